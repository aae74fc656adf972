package main

import (
	"github.com/goccy/go-json"
	"github.com/urfave/cli/v2"

	"jobwire/internal/command/show"
	"jobwire/internal/record"
	"jobwire/internal/report"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "say why one of two runs was slower, and what changed",
		ArgsUsage: "A B | JOB",
		Description: "Compares time, waiting, loss, bytes, path, libraries, settings, placement, binding, threads,\n" +
			"nodes and findings. A and B are job ids or files, as for show.\n" +
			"One JOB is compared with its user's previous run of that program and size.",
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print the changes as JSON"}, clusterFlag()},
		Action: diff,
	}
}

func diff(c *cli.Context) error {
	names := named(c)
	if len(names) == 0 || len(names) > 2 {
		return usageError(c, "diff takes one or two job ids or files")
	}
	var sides [2]record.Record
	for i, name := range names {
		target, err := find(c, name)
		if err != nil {
			return err
		}
		r, err := recordOf(c, target)
		if err != nil {
			return err
		}
		sides[i] = report.StepAlone(r, target.Step)
	}
	if len(names) == 1 {
		previous, err := show.Previous(&sides[0])
		if err != nil {
			return err
		}
		sides[1], names = sides[0], []string{previous.Name, names[0]}
		if sides[0], err = previous.Record(); err != nil {
			return err
		}
	}
	changes := report.Compare(names[0], &sides[0], names[1], &sides[1])
	if c.Bool("json") {
		return json.NewEncoder(c.App.Writer).Encode(changes)
	}
	return changes.Text(c.App.Writer, report.For(c.App.Writer))
}
