package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Privacy is what a cluster's Slurm lets users see of each other.
type Privacy struct {
	Cluster     string
	JobsPrivate bool // squeue or sacct hides other users' jobs
	Unsure      bool // squeue does not, and whether sacct does cannot be learned on this host
}

// AskPrivacy reads PrivateData from slurmctld and from slurmdbd. Each has a setting of its own.
func AskPrivacy(ctx context.Context, binDir string) (Privacy, error) {
	controller, err := showConfig(ctx, binDir, "scontrol")
	p := Privacy{Cluster: controller.Last("ClusterName"), JobsPrivate: hidesJobs(controller.Last("PrivateData"))}
	if err != nil || p.JobsPrivate || !strings.HasSuffix(controller.Last("AccountingStorageType"), "slurmdbd") {
		return p, err
	}
	database, err := showConfig(ctx, binDir, "sacctmgr")
	if err == nil && database.Last("DbdHost") == "" { // sacctmgr prints its own half even so
		err = errors.New("sacctmgr show config has nothing from slurmdbd")
	}
	p.JobsPrivate = hidesJobs(database.Last("PrivateData"))
	// From 26.05 sacctmgr prints slurm.conf's value as slurmdbd's too (slurmdb_config_get_keypairs), so only the file tells.
	if database.Last("SLURM_VERSION") >= "26.05" && !p.JobsPrivate {
		conf, unreadable := ReadConf(database.Last("SLURMDBD_CONF"))
		p.JobsPrivate = hidesJobs(conf.Last("PrivateData"))
		p.Unsure = unreadable != nil || !strings.EqualFold(conf.Last("DbdHost"), database.Last("DbdHost"))
	}
	return p, err
}

// ClusterName returns the name of this host's cluster, or "" if slurmctld does not answer.
func ClusterName(ctx context.Context, binDir string) string {
	config, _ := showConfig(ctx, binDir, "scontrol")
	return config.Last("ClusterName")
}

// hidesJobs reads a value of PrivateData as Slurm does, by the words that it contains.
func hidesJobs(value string) bool {
	value = strings.ToLower(value)
	return strings.Contains(value, "job") || strings.Contains(value, "all")
}

func showConfig(ctx context.Context, binDir, program string) (Conf, error) {
	values, err := Commands(binDir).ShowConfig(ctx, program)
	if err == nil && values.Last("PrivateData") == "" {
		err = fmt.Errorf("%s show config does not name PrivateData", program)
	}
	return values, err
}
