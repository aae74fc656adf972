package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/command/live"
	"jobwire/internal/command/show"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
)

// showLive reports on a running job. One that has ended meanwhile gets its stored record.
func showLive(c *cli.Context, name string) error {
	err := showRunning(c, name)
	if !errors.Is(err, live.ErrEnded) {
		return err
	}
	if err := showJob(c, name); err != nil {
		return fmt.Errorf("job %s is not running, and %w", name, err)
	}
	return nil
}

func showRunning(c *cli.Context, name string) error {
	query, err := jobQuery(c, name)
	if err != nil {
		return err
	}
	id, err := slurm.ParseJobID(query.ID)
	if err != nil {
		return err
	}
	r, err := live.Record(c.Context, id, c.String("cluster"))
	if err != nil {
		return err
	}
	if query.Attempt != nil && *query.Attempt != r.Job.Attempt { // it has been requeued since
		return live.ErrEnded
	}
	if err := show.CheckStep(c.Context, r, id.Step); err != nil {
		return err
	}
	return render(c, r, id.Step)
}

// showIfRunning is for a job that has no record, or none but of an attempt that was requeued. Only then is Slurm asked.
func showIfRunning(c *cli.Context, name string) (running bool, err error) {
	if c.Bool("live") || c.IsSet("log") || c.IsSet("attempt") {
		return false, nil
	}
	err = showRunning(c, name)
	if _, unseen := errors.AsType[live.UnseenError](err); err != nil && !unseen {
		return false, nil
	}
	return true, err
}

func wasRequeued(r *record.Record) bool {
	return r.Job != nil && slices.Contains([]string{"REQUEUED", "NODE_FAIL", "PREEMPTED"}, record.Or(r.Job.State, ""))
}

func requireFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "require", EnvVars: []string{launcher.Require},
		Usage: "with `rdma`, stop a launch that is sure to be on TCP between nodes, and exit with 3",
		Action: func(c *cli.Context, value string) error {
			if value != live.RDMA && value != "" {
				return usageError(c, "--require and %s take only %s, not %q", launcher.Require, live.RDMA, value)
			}
			return nil
		},
	}
}

// probeCommand is how `run` reads its folder, which may hang.
func probeCommand() *cli.Command {
	return &cli.Command{Name: "probe", Hidden: true, Action: func(c *cli.Context) error {
		return live.ProbeFolder(c.App.Writer, c.Args().First())
	}}
}
