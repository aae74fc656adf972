package main

import (
	"github.com/goccy/go-json"
	"github.com/urfave/cli/v2"

	"jobwire/internal/record"
	"jobwire/internal/report"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:        "diff",
		Usage:       "say what changed between two runs",
		ArgsUsage:   "A B",
		Description: "Compares path, components, settings, nodes, bytes and findings. A and B are\njob ids or files, as for show.",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print the changes as JSON"}, clusterFlag()},
		Action:      diff,
	}
}

func diff(c *cli.Context) error {
	if c.NArg() != 2 {
		return usageError(c, "diff takes two job ids or files")
	}
	var sides [2]record.Record
	for i, name := range c.Args().Slice() {
		target, err := find(c, name)
		if err != nil {
			return err
		}
		r, err := target.Record()
		if err != nil {
			return err
		}
		sides[i] = report.Step(r, target.Step)
	}
	changes := report.Compare(c.Args().Get(0), &sides[0], c.Args().Get(1), &sides[1])
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(changes)
	}
	return changes.Text(c.App.Writer, report.For(c.App.Writer))
}
