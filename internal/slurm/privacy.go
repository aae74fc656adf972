package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Privacy is what a cluster's Slurm lets users see of each other.
type Privacy struct {
	Cluster     string
	JobsPrivate bool // squeue or sacct hides other users' jobs
}

// AskPrivacy reads PrivateData from slurmctld and from slurmdbd. Each has a setting of its own.
func AskPrivacy(ctx context.Context, binDir string) (Privacy, error) {
	controller, err := showConfig(ctx, binDir, "scontrol")
	p := Privacy{controller["ClusterName"], hidesJobs(controller)}
	if err != nil || p.JobsPrivate || !strings.HasSuffix(controller["AccountingStorageType"], "slurmdbd") {
		return p, err
	}
	database, err := showConfig(ctx, binDir, "sacctmgr")
	if _, answered := database["DbdHost"]; err == nil && !answered { // sacctmgr prints its own half even so
		err = errors.New("sacctmgr show config has nothing from slurmdbd")
	}
	p.JobsPrivate = hidesJobs(database)
	return p, err
}

// ClusterName returns the name of this host's cluster, or "" if slurmctld does not answer.
func ClusterName(ctx context.Context, binDir string) string {
	config, _ := showConfig(ctx, binDir, "scontrol")
	return config["ClusterName"]
}

func hidesJobs(config map[string]string) bool {
	return slices.Contains(strings.Split(strings.ToLower(config["PrivateData"]), ","), "jobs")
}

func showConfig(ctx context.Context, binDir, program string) (map[string]string, error) {
	out, err := Accounting{BinDir: binDir}.run(ctx, program, "show", "config")
	values := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if err == nil && values["PrivateData"] == "" {
		err = fmt.Errorf("%s show config does not name PrivateData", program)
	}
	return values, err
}
