// Command jobwire tells which network a Slurm job really used.
package main

import (
	"os"

	"github.com/urfave/cli/v2"
)

func main() {
	app := &cli.App{Name: "jobwire", Commands: []*cli.Command{}}
	if app.Run(os.Args) != nil {
		os.Exit(1)
	}
}
