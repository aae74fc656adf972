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

// settle is how long watchers get to save their last reports after the command. One that was killed never does.
const settle = time.Second

// collect returns a report for each node that wrote to the capture folder, and the ranks' logs. It calls progress for each.
func collect(folder string, isLauncher bool, progress func()) (reports []evidence.Report, logs []evidence.Log) {
	running := func(r evidence.Report) bool {
		return slices.ContainsFunc(r.Launches, func(l evidence.Launch) bool { return l.End.IsZero() })
	}
	for end := time.Now().Add(settle); ; time.Sleep(20 * time.Millisecond) {
		reports, logs = watch.ReadRuns([]string{folder}, true, progress)
		whole := complete(reports) || !isLauncher && !hasLaunches(reports)
		if whole && !slices.ContainsFunc(reports, running) || time.Now().After(end) {
			return reports, logs
		}
	}
}

func hasLaunches(reports []evidence.Report) bool {
	return slices.ContainsFunc(reports, func(r evidence.Report) bool { return r.Launches != nil })
}

// complete reports whether there were launches, and every rank of each was seen.
func complete(reports []evidence.Report) bool {
	unseen := map[string]int{}
	for _, r := range reports {
		for _, l := range r.Launches {
			if _, ok := unseen[l.ID]; !ok {
				unseen[l.ID] = l.Size
			}
			unseen[l.ID] -= len(l.Ranks)
		}
	}
	for _, n := range unseen {
		if n != 0 {
			return false
		}
	}
	return len(unseen) > 0
}

// allocated returns the nodes that a command ran on, or nil if that is not known.
// A command that is not itself a launcher may have made launches that were not seen.
func allocated(reports []evidence.Report, isLauncher bool, env environ.Env) []string {
	job, _ := hostlist.Expand(env.Get("SLURM_JOB_NODELIST")) // nil outside Slurm
	if env.Get("SLURM_HET_SIZE") != "" {
		job = nil // that was the first component's
		for i := 0; env.Get("SLURM_JOB_NODELIST_HET_GROUP_"+strconv.Itoa(i)) != ""; i++ {
			more, _ := hostlist.Expand(env.Get("SLURM_JOB_NODELIST_HET_GROUP_" + strconv.Itoa(i)))
			job = append(job, more...)
		}
	}
	if !complete(reports) {
		if len(job) == 0 {
			return nil
		}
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
