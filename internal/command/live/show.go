package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"jobwire/annotate"
	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/watch"
)

// ErrEnded says that Slurm runs no such job, so a stored record is all that there can be.
var ErrEnded = errors.New("no such job is running")

// UnseenError says that a job is running, and why nothing can be shown of it.
type UnseenError struct{ error }

// Record returns the record of a running job so far. It reads what the job's watchers have put in the store or, without
// the hooks, in the folder of a `jobwire run`. The job is not touched.
func Record(ctx context.Context, id slurm.JobID, cluster string) (*record.Record, error) {
	cfg, err := config.Load()
	if err != nil {
		return nil, err
	}
	commands := slurm.Commands(cfg.SlurmBinDir)
	job, err := findJob(ctx, commands, id)
	switch {
	case err != nil:
		return nil, err
	case cluster != "" && cluster != job.Cluster:
		return nil, fmt.Errorf("--live reaches only this cluster, %s", job.Cluster)
	}
	in := annotate.Input{Mode: record.ModeHooks, Job: &job.Job, Allocated: job.nodes, FabricDevices: cfg.FabricDevices}
	s, err := store.Open(cfg)
	if err == nil {
		in.Reports, err = s.Live(job.Cluster, job.RawID, job.Attempt, *job.UID)
	}
	isOwn := os.Geteuid() == 0 || os.Geteuid() == int(*job.UID)
	if len(in.Reports) == 0 && isOwn {
		in.Mode = record.ModeRun
		in.Reports, _ = watch.ReadRuns(findRuns(fmt.Sprint(job.RawID), *job.UID, *job.Start, job.workDir, "."), false, func() {})
	}
	switch {
	case len(in.Reports) > 0:
		err = nil
	case !isOwn:
		err = fmt.Errorf("job %s is %s's: only its user and the administrators may look into a running job", job.ID, *job.User)
	case err != nil:
		err = fmt.Errorf("job %s is running, but no `jobwire run` of it has its folder here or in %s, and %w", job.ID, job.workDir, err)
	default:
		err = fmt.Errorf("job %s is running, but no node has reported on it. That takes a few seconds, and the site's hooks "+
			"with watch = true", job.ID)
	}
	if err != nil {
		return nil, UnseenError{err}
	}
	others := neighbours(ctx, commands, job) // More may have run before, or be hidden from the user, so none is not known.
	for i, r := range in.Reports {
		in.Reports[i].Gaps, in.Reports[i].SharedJobs = r.RunningGaps(), record.Known(others[r.Name])
	}
	in.Generated = time.Now()
	return new(annotate.Record(in)), nil
}
