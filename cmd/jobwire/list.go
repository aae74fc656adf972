package main

import (
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"jobwire/internal/command/fleet"
)

func listCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list jobs with the path that each took",
		ArgsUsage:   "[JOB...|-]",
		Description: selectionHelp,
		Flags:       selectionFlags(),
		Action: func(c *cli.Context) error {
			debug.SetGCPercent(50) // The rows of a table stay in use, and are most of the memory.
			return withSelection(c, fleet.List)
		},
	}
}
