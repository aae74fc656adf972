package main

import (
	"github.com/urfave/cli/v2"

	"jobwire/internal/record/schema"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "print the record's JSON Schema",
		Action: func(c *cli.Context) error {
			s, err := schema.Record()
			if err != nil {
				return err
			}
			return writeJSON(c.App.Writer, s)
		},
	}
}
