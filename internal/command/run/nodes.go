package run

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"time"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/watch"
)

// lastReportWait is how long watchers get to save their last reports after the command. One that was killed never does.
const lastReportWait = time.Second

// collect returns a report for each node that wrote to the capture folder, and the ranks' logs. It calls progress for each.
func collect(folder string, isLauncher bool, progress func()) (reports []evidence.Report, logs []evidence.Log) {
	hasLaunches := func(r evidence.Report) bool { return r.Launches != nil }
	for end := time.Now().Add(lastReportWait); ; time.Sleep(20 * time.Millisecond) {
		reports, logs = watch.ReadRuns([]string{folder}, true, progress)
		whole := evidence.Complete(reports) || !isLauncher && !slices.ContainsFunc(reports, hasLaunches)
		if whole && !evidence.Running(reports) || time.Now().After(end) {
			return reports, logs
		}
	}
}

// allocated returns the nodes that a command ran on, or nil if that is not known.
// A command that is not itself a launcher may have made launches that were not seen.
func allocated(reports []evidence.Report, isLauncher bool, env environ.Env) []string {
	job := hostlist.Names(env.Get("SLURM_JOB_NODELIST"))
	if env.Get("SLURM_HET_SIZE") != "" {
		job = nil // that was the first component's
		for i := 0; env.Get("SLURM_JOB_NODELIST_HET_GROUP_"+strconv.Itoa(i)) != ""; i++ {
			job = append(job, hostlist.Names(env.Get("SLURM_JOB_NODELIST_HET_GROUP_"+strconv.Itoa(i)))...)
		}
	}
	if !evidence.Complete(reports) {
		return job
	}
	if len(reports) == 1 && !isLauncher && len(job) != 1 {
		return nil
	}
	var names []string
	for _, r := range reports {
		names = append(names, r.Name)
	}
	return names
}

// slurmJob returns the job that a command runs in, or nil. Its state is left unknown, since it goes on.
func slurmJob(env environ.Env) *record.Job {
	raw, err := strconv.ParseUint(env.Get("SLURM_JOB_ID"), 10, 32)
	if err != nil {
		return nil
	}
	attempt, _ := strconv.Atoi(env.Get("SLURM_RESTART_COUNT")) // unset at first
	job := &record.Job{
		Cluster: env.Get("SLURM_CLUSTER_NAME"), ID: env.Get("SLURM_JOB_ID"), RawID: uint32(raw), Attempt: attempt,
		Name: record.Known(env.Get("SLURM_JOB_NAME")), User: record.Known(cmp.Or(env.Get("SLURM_JOB_USER"), env.Get("USER"))),
		UID: new(uint32(os.Getuid())), Account: record.Known(env.Get("SLURM_JOB_ACCOUNT")),
		Partition: record.Known(env.Get("SLURM_JOB_PARTITION")),
	}
	if task := env.Get("SLURM_ARRAY_TASK_ID"); task != "" {
		job.ID = env.Get("SLURM_ARRAY_JOB_ID") + "_" + task
	}
	return job
}
