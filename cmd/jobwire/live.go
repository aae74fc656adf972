package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/command/live"
	"jobwire/internal/command/run"
	"jobwire/internal/command/show"
	"jobwire/internal/slurm"
)

// showLive reports on a running job. One that has ended meanwhile gets its stored record.
func showLive(c *cli.Context, name string) error {
	query, err := jobQuery(c, name)
	if err != nil {
		return err
	}
	id, err := slurm.ParseJobID(query.ID)
	if err != nil {
		return err
	}
	r, err := live.Record(c.Context, id, c.String("cluster"))
	requeued := err == nil && query.Attempt != nil && *query.Attempt != r.Job.Attempt
	if errors.Is(err, live.ErrEnded) || requeued {
		if err := showJob(c, name); err != nil {
			return fmt.Errorf("job %s is not running, and %w", id, err)
		}
		return nil
	}
	if err == nil {
		err = show.CheckStep(c.Context, r, id.Step)
	}
	if err != nil {
		return err
	}
	return render(c, r, id.Step)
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

// probeCommand is the task of the step that `show --live` runs. With a folder, it is how `run` reads that.
func probeCommand() *cli.Command {
	return &cli.Command{Name: "probe", Hidden: true, Action: func(c *cli.Context) error {
		if c.Args().Present() {
			return live.ProbeFolder(c.App.Writer, c.Args().First())
		}
		return live.Probe(c.App.Writer)
	}}
}

// guardCommand is started by jobwire-rank and the SPANK plugin.
func guardCommand() *cli.Command {
	return &cli.Command{
		Name: "guard", Hidden: true,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "via"}, &cli.StringFlag{Name: "path"}, &cli.IntFlag{Name: "child"}, &cli.IntFlag{Name: "proxy"},
		},
		Action: func(c *cli.Context) error {
			guard := run.Guard{
				Via: launcher.Via(c.String("via")), Path: c.String("path"), Command: c.Args().Slice(),
				Child: c.Int("child"), Proxy: c.Int("proxy"),
			}
			return exitStatus(guard.Run())
		},
	}
}
