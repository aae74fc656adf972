package main

import (
	"github.com/urfave/cli/v2"

	"jobwire/internal/hook/output"
	"jobwire/internal/library"
	"jobwire/internal/store"
)

// outputCommand is what a node's epilog starts to read a job's output files.
func outputCommand() *cli.Command {
	return &cli.Command{
		Name:   output.Command,
		Hidden: true,
		Action: func(c *cli.Context) error {
			store.DieOnSignals()
			return output.Serve(c.App.Reader, c.App.Writer, library.ReadOutput)
		},
	}
}
