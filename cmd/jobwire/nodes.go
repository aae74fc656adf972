package main

import (
	"github.com/urfave/cli/v2"

	"jobwire/internal/command/fleet"
)

func nodesCommand() *cli.Command {
	return &cli.Command{
		Name:  "nodes",
		Usage: "name the nodes and ports that differ from their peers",
		Description: "A suspect has a port that is down, slow or counting errors, or is in more\n" +
			"fallbacks than its jobs explain. Judges by the jobs of the last 7 days, unless\n-S or -E is given. Never drains a node.",
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "hostlist", Usage: "print only the suspects, as a host list"},
			&cli.BoolFlag{Name: "current", Usage: "leave out the faults that are over"},
		}, someSelectionFlags("partition", "nodelist", "starttime", "endtime", "cluster", "format")...),
		Action: func(c *cli.Context) error {
			o := fleet.NodesOptions{Hostlist: c.Bool("hostlist"), Current: c.Bool("current")}
			switch {
			case c.Args().Present():
				return usageError(c, "nodes takes no arguments; -N names nodes")
			case o.Hostlist && c.IsSet("format"):
				return usageError(c, "--hostlist takes no --format")
			}
			softMemoryLimit()
			return withSelection(c, func(out fleet.Output, index fleet.Index, q *fleet.Query) error {
				return fleet.Nodes(out, index, q, o)
			})
		},
	}
}
