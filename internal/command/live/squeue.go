package live

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/slurm/hostlist"
)

// slurmTools runs Slurm's commands, from a folder or else from PATH.
type slurmTools struct{ binDir string }

// patience bounds one command.
const patience = time.Minute

// command prepares one of Slurm's programs. It gets next to none of our environment: SQUEUE_* would filter its answer.
func (t slurmTools) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(t.binDir, program), args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = []string{"SLURM_TIME_FORMAT=%s"}, "/", time.Second
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func (t slurmTools) output(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := t.command(ctx, program, args...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return "", fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}

// squeue returns some fields of each job. It escapes nothing, so a job's name could forge rows with any delimiter that its user
// can guess.
func (t slurmTools) squeue(ctx context.Context, fields []string, args ...string) (rows [][]string, err error) {
	delimiter := "@" + rand.Text()
	format := "--Format=" + strings.Join(fields, ":"+delimiter+",") + ":" + delimiter
	out, err := t.output(ctx, "squeue", append(args, "--noheader", "--all", "--noconvert", format)...)
	for cells := strings.Split(out, delimiter); len(cells) > len(fields); cells = cells[len(fields):] {
		cells[0] = strings.TrimSpace(cells[0])
		rows = append(rows, cells[:len(fields)])
	}
	return rows, err
}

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
func (t slurmTools) findJob(ctx context.Context, id slurm.JobID) (*runningJob, error) {
	rows, err := t.squeue(ctx, jobFields, "--jobs="+id.String())
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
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
func (t slurmTools) neighbours(ctx context.Context, job *runningJob) map[string]int {
	// A failure leaves them unknown.
	rows, _ := t.squeue(ctx, []string{"JobID", "NodeList"}, "--states=RUNNING", "--nodelist="+hostlist.Fold(job.nodes))
	jobs := map[string]int{}
	for _, row := range rows {
		nodes, _ := hostlist.Expand(row[1])
		for _, node := range nodes {
			if row[0] != fmt.Sprint(job.RawID) {
				jobs[node]++
			}
		}
	}
	return jobs
}
