package main

import (
	"github.com/urfave/cli/v2"

	"jobwire/internal/command/watcher"
	"jobwire/internal/counters"
)

// watchCommand is started by the prolog, by itself, and under `jobwire run` by the first rank of a node. The job's id stands on
// the command line for the sake of ps.
func watchCommand() *cli.Command {
	return &cli.Command{
		Name: "watch", Hidden: true,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "keep"}, &cli.BoolFlag{Name: "listen"}, &cli.StringFlag{Name: "read"},
			&cli.StringFlag{Name: "node"}, &cli.StringFlag{Name: "sysfs"}, &cli.StringSliceFlag{Name: "exclude"},
		},
		Action: func(c *cli.Context) error {
			switch {
			case c.IsSet("keep"):
				watcher.Keep(c.Bool("listen"))
				return nil
			case c.IsSet("read"):
				return watcher.Read()
			case c.IsSet("node"):
				return watcher.Serve(c.String("node"), counters.Source{Sysfs: c.String("sysfs"), Exclude: c.StringSlice("exclude")})
			}
			return usageError(c, "jobwire starts its watchers itself; to look at a running job, use 'jobwire JOB'")
		},
	}
}
