package check

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/environ"
	"jobwire/internal/slurm/hostlist"
)

// allocation is the nodes to measure.
type allocation struct {
	variables environ.Env // those that lead a launcher to them
	nodes     []string
	partial   bool // the job has more
	release   func()
}

// current returns the nodes of the job that this runs in, or those of them that the options choose. It is nil outside a job.
func (o *Options) current() (*allocation, error) {
	job := o.Env.Get("SLURM_JOB_ID")
	if job == "" {
		return nil, nil
	}
	if o.Partition != "" || o.Account != "" {
		return nil, fmt.Errorf("inside job %s check uses that job's nodes, so it takes neither -p nor -A", job)
	}
	all, err := hostlist.Expand(cmp.Or(o.Env.Get("SLURM_JOB_NODELIST"), o.Env.Get("SLURM_NODELIST")))
	if err != nil {
		return nil, fmt.Errorf("the nodes of job %s: %w", job, err)
	}
	nodes := slices.Clone(o.NodeList)
	for _, node := range nodes {
		if !slices.Contains(all, node) {
			return nil, fmt.Errorf("job %s has %s, and not %s", job, hostlist.Fold(all), node)
		}
	}
	want := max(len(all), 2)
	if o.Nodes > 0 || nodes != nil {
		want = o.count()
	}
	if len(all) < want {
		return nil, fmt.Errorf("job %s has only %s: run check in a job of %d nodes, or outside any", job, hostlist.Fold(all), want)
	}
	for _, node := range all {
		if len(nodes) < want && !slices.Contains(o.NodeList, node) {
			nodes = append(nodes, node)
		}
	}
	// The shell that this was typed in may be a step. That may hold every processor, and launchers would take its nodes for all.
	variables := environ.Env{
		"SLURM_OVERLAP=1", "SLURM_NODELIST=" + hostlist.Fold(all), fmt.Sprintf("SLURM_TASKS_PER_NODE=1(x%d)", len(all)),
		fmt.Sprint("SLURM_NNODES=", len(all)), fmt.Sprint("SLURM_JOB_NUM_NODES=", len(all)),
	}
	return &allocation{variables: variables, nodes: nodes, partial: want < len(all), release: func() {}}, nil
}

func (o *Options) count() int { return max(o.Nodes, len(o.NodeList), 2) }

func (o *Options) sallocOptions(limit time.Duration) []string {
	args := []string{
		"--job-name=jobwire-check", "--nodes=" + strconv.Itoa(o.count()), "--ntasks-per-node=1", "--no-bell",
		fmt.Sprintf("--time=%d", limit/time.Minute+1),
		"--partition=" + o.Partition, "--account=" + o.Account, "--nodelist=" + hostlist.Fold(o.NodeList),
	}
	return slices.DeleteFunc(args, func(option string) bool { return strings.HasSuffix(option, "=") })
}

// allocate asks Slurm for nodes. salloc's command prints its environment and then reads a pipe, so the job ends with this
// process, however that ends.
func (o *Options) allocate(ctx context.Context, limit time.Duration) (*allocation, error) {
	salloc := environ.Which("salloc", o.Env.Dirs("PATH"))
	if salloc == "" {
		return nil, errors.New("there is no salloc on PATH, and this is not inside a Slurm job")
	}
	o.say("Asking Slurm for %d nodes, and waiting for at most %v.", o.count(), o.Wait)
	// The job outlasts ctx, so that a launch can end in order.
	held, cancel := context.WithCancel(context.WithoutCancel(ctx))
	const script = `/usr/bin/env -0; printf '\0'; read _; :`
	cmd := command(held, o.Env, salloc, append(o.sallocOptions(limit), "/bin/sh", "-c", script)...)
	var messages strings.Builder
	cmd.Stderr = &messages
	hold, inErr := cmd.StdinPipe()
	printed, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		cancel()
		return nil, err
	}
	a := &allocation{release: func() {
		_ = hold.Close() // salloc then gives the nodes back
		defer time.AfterFunc(grace, cancel).Stop()
		_ = wait(cmd)
	}}
	waiting, stop := context.WithTimeout(ctx, o.Wait)
	defer stop()
	keep := context.AfterFunc(waiting, cancel)
	entries := bufio.NewReader(printed)
	for entry, _ := entries.ReadString(0); len(entry) > 1; entry, _ = entries.ReadString(0) {
		if strings.HasPrefix(entry, "SLURM_") {
			a.variables = append(a.variables, strings.TrimSuffix(entry, "\x00"))
		}
	}
	a.nodes = hostlist.Names(a.variables.Get("SLURM_JOB_NODELIST"))
	inTime := keep()
	if inTime && len(a.nodes) > 0 {
		return a, nil
	}
	a.release()
	if !inTime {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("no nodes were free within %v: try another partition, a longer --wait, "+
			"or a batch job that runs check", o.Wait))
	}
	return nil, fmt.Errorf("no nodes were granted:\n%s", strings.TrimSpace(messages.String()))
}
