package site

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// slurmConfig is what the running Slurm says of itself.
type slurmConfig struct {
	values     slurm.Conf
	partitions []string
	hasOption  bool // srun knows --jobwire, so the shim has loaded

	path string
	file slurm.Conf // nil if it cannot be read
}

func (s slurmConfig) value(key string) string { return strings.Join(s.values.All(key), ",") }

func askSlurm(ctx context.Context, cfg config.Config) (slurmConfig, error) {
	commands := slurm.Commands(cfg.SlurmBinDir)
	values, err := commands.ShowConfig(ctx, "scontrol")
	if err != nil {
		return slurmConfig{}, err
	}
	s := slurmConfig{values: values}
	s.readFile()
	help, _ := commands.Run(ctx, "srun", "--help") // a controller need not have srun
	partitions, err := commands.Run(ctx, "sinfo", "--all", "--noheader", "--format=%R")
	s.hasOption, s.partitions = strings.Contains(help, "--jobwire"), strings.Fields(partitions)
	return s, err
}

// allocFlags are the PrologFlags that are or imply Alloc.
var allocFlags = regexp.MustCompile(`(?i)alloc|contain|x11|deferbatch|runinjob|forcerequeueonfail`)

func (r *Report) slurm(cfg config.Config, s slurmConfig) {
	flags := strings.Split(s.value("PrologFlags"), ",")
	allocLost := s.file != nil && !allocFlags.MatchString(s.file.Last("PrologFlags"))
	user, _, _ := strings.Cut(s.value("SlurmUser"), "(")
	unknown := slices.DeleteFunc(slices.Clone(cfg.Partitions), func(p string) bool { return slices.Contains(s.partitions, p) })
	shortest := time.Duration(65534) * time.Second // how Slurm shows "none"
	for _, key := range []string{"PrologEpilogTimeout", "PrologTimeout", "EpilogTimeout"} {
		if limit, err := time.ParseDuration(strings.TrimSuffix(s.value(key), " sec") + "s"); err == nil && limit > 0 {
			shortest = min(shortest, limit)
		}
	}
	for _, rule := range []struct {
		broken bool
		Result
	}{
		{!slices.Contains(flags, "Alloc"), Result{"PrologFlags", Fail,
			"Add Alloc to PrologFlags, or a node that runs no step gets no baseline."}},
		{slices.Contains(flags, "Alloc") && allocLost, Result{"PrologFlags", Fail,
			fmt.Sprintf("slurmctld has PrologFlags=Alloc, but the last such line of %s does not.", s.path)}},
		{!slices.Contains(flags, "DeferBatch"), Result{"PrologFlags", Warn,
			"Add DeferBatch to PrologFlags, or a job may start before every node has its baseline."}},
		{slices.Contains(flags, "RunInJob"), Result{"PrologFlags", Warn,
			"Under RunInJob, Slurm may end a hand-over with the job. The node's next job then completes it."}},
		{user != cfg.StoreUser, Result{"SlurmUser", Fail,
			fmt.Sprintf("The annotator runs as SlurmUser, so set store_user = %q.", user)}},
		// Until it has read the settings, a hook keeps to the default.
		{shortest <= max(cfg.Deadline, config.Default().Deadline), Result{"deadline", Fail,
			fmt.Sprintf("Slurm drains a node whose hook takes %v. That must be more than deadline, and than 5s.", shortest)}},
		{len(unknown) > 0, Result{"partitions", Warn,
			fmt.Sprintf("The setting partitions names %q, which this cluster lacks.", unknown)}},
		{cfg.SacctField != "off" && !strings.HasSuffix(s.value("AccountingStorageType"), "slurmdbd"), Result{"accounting", Warn,
			`Without slurmdbd there is no line in sacct; set sacct_field = "off".`}},
	} {
		if rule.broken {
			r.Checks = append(r.Checks, rule.Result)
		}
	}
}

// controller checks what only the controller has: the annotator's queue.
func (r *Report) controller(cfg config.Config, s slurmConfig) {
	host, _ := os.Hostname()
	short, _, _ := strings.Cut(host, ".")
	isThis := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "(") // head(10.0.0.1)
		return name == host || name == short
	}
	owner, err := store.User(cfg)
	if err != nil || !slices.ContainsFunc(s.values.All("SlurmctldHost"), isThis) {
		return
	}
	var stat syscall.Stat_t
	if syscall.Stat(queue.Dir(cfg), &stat) != nil || stat.Uid != owner.Uid {
		r.add("queue", Fail, "%s needs %s on the controller; run `jobwire init` here.", cfg.StoreUser, queue.Dir(cfg))
	} else {
		r.add("queue", OK, "The annotator's queue is %s.", queue.Dir(cfg))
	}
	if _, err := exec.LookPath(cfg.ReportCommand); cfg.ReportCommand != "" && err != nil {
		r.add("report_command", Warn, "report_command cannot be run: %v", err)
	}
}
