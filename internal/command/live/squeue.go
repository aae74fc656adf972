package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/slurm/hostlist"
)

// runningJob is what Slurm tells of a job that runs.
type runningJob struct {
	record.Job
	nodes   []string
	workDir string
}

var jobFields = []string{
	"JobID", "JobArrayID", "State", "UserID", "UserName", "StartTime", "RestartCnt", "NodeList", "Cluster", "Partition",
	"Account", "WorkDir", "Name",
}

// findJob returns the one running job that an id names.
func findJob(ctx context.Context, commands slurm.Commands, id slurm.JobID) (*runningJob, error) {
	rows, err := commands.Squeue(ctx, jobFields, "--jobs="+id.String())
	if err != nil {
		return nil, err
	}
	inState := func(states ...string) [][]string {
		return slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return !slices.Contains(states, row[2]) })
	}
	running, waiting := inState("RUNNING"), inState("PENDING", "CONFIGURING", "SUSPENDED", "STOPPED")
	switch {
	case len(running) > 1:
		return nil, fmt.Errorf("job %s has %d running members: name one, such as %s", id, len(running), running[0][1])
	case len(running) == 1:
		return parseJob(running[0])
	case len(waiting) > 0:
		return nil, fmt.Errorf("job %s is not running: it is %s", id, waiting[0][2])
	}
	return nil, ErrEnded
}

func parseJob(row []string) (*runningJob, error) {
	var failures []error
	field := func(name string) string { return row[slices.Index(jobFields, name)] }
	number := func(name string) uint32 {
		n, err := strconv.ParseUint(field(name), 10, 32)
		failures = append(failures, err)
		return uint32(n)
	}
	job := &runningJob{
		Job: record.Job{
			Cluster: field("Cluster"), ID: field("JobArrayID"), RawID: number("JobID"), Attempt: int(number("RestartCnt")),
			Name: new(field("Name")), User: new(cmp.Or(field("UserName"), field("UserID"))), UID: new(number("UserID")),
			Account: record.Known(strings.TrimPrefix(field("Account"), "(null)")), Partition: new(field("Partition")),
			State: new(field("State")), Start: new(time.Unix(int64(number("StartTime")), 0).UTC()),
		},
		workDir: field("WorkDir"),
	}
	nodes, err := hostlist.Expand(field("NodeList"))
	if err := errors.Join(append(failures, err)...); err != nil {
		return nil, fmt.Errorf("unexpected output from squeue: %w", err)
	}
	job.nodes = nodes
	return job, nil
}

// neighbours counts the other jobs that run on each node of a job.
func neighbours(ctx context.Context, commands slurm.Commands, job *runningJob) map[string]int {
	// A failure leaves them unknown.
	rows, _ := commands.Squeue(ctx, []string{"JobID", "NodeList"}, "--states=RUNNING", "--nodelist="+hostlist.Fold(job.nodes))
	jobs := map[string]int{}
	for _, row := range rows {
		for _, node := range hostlist.Names(row[1]) {
			if row[0] != fmt.Sprint(job.RawID) {
				jobs[node]++
			}
		}
	}
	return jobs
}
