package main

import (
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
			softMemoryLimit(64)
			return withSelection(c, fleet.List)
		},
	}
}
