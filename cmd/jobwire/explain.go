package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"jobwire/annotate"
	"jobwire/internal/command/explain"
	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "make a report from saved or pasted output",
		ArgsUsage: "[FILE...]",
		Description: "FILE holds the output of MPI, UCX or NCCL in any state, or a whole terminal\n" +
			"with its commands and the output of ibstat, ucx_info and the like; - is\n" +
			"standard input. It may hold counters, under headings that say before and\n" +
			"after: the output of `jobwire snapshot`, `ethtool -S`, `ifconfig` or\n" +
			"`ip -s link`, or path:value lines from sysfs. For several nodes, repeat\n" +
			"--before HOST=FILE --after HOST=FILE.",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "before", Usage: "the counters before the run, in `FILE` or HOST=FILE", TakesFile: true},
			&cli.StringSliceFlag{Name: "after", Usage: "the counters after the run, in `FILE` or HOST=FILE", TakesFile: true},
			&cli.BoolFlag{Name: "json", Usage: "print the record"},
			&cli.BoolFlag{Name: "ranks", Usage: "list every rank, with its peers"},
			&cli.BoolFlag{Name: "settings", Usage: "list the settings that the output shows"},
			&cli.BoolFlag{Name: "findings", Usage: "print every finding in full"},
		},
		Action: explainAction,
	}
}

func explainAction(c *cli.Context) error {
	files := explain.Files{Logs: c.Args().Slice(), Before: c.StringSlice("before"), After: c.StringSlice("after"), Stdin: os.Stdin}
	switch nothing := len(files.Logs)+len(files.Before) == 0; {
	case len(files.Before) != len(files.After):
		return usageError(c, "each --before needs an --after")
	case nothing && term.IsTerminal(int(os.Stdin.Fd())):
		return usageError(c, "name a file, or - to paste into standard input")
	case nothing:
		files.Logs = []string{"-"}
	}
	debug.SetGCPercent(25) // a large log on a login node: nearly all that is allocated stays in use
	reports, warning, err := files.Reports()
	if err != nil {
		return err
	}
	if warning != nil {
		fmt.Fprintln(c.App.ErrWriter, "jobwire:", screen.Lines(warning.Error()))
	}
	cfg, _ := config.Load() // a paste needs no settings
	r := annotate.Record(annotate.Input{
		Mode: record.ModeExplain, Generated: time.Now(), Final: true, Reports: reports, FabricDevices: cfg.FabricDevices,
		Omitted: explain.Omitted(reports),
	})
	return render(c, &r, "")
}
