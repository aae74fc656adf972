// Command jobwire tells why a Slurm job failed, hung or was slow, and which network it used.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"jobwire/internal/report/screen"
	"jobwire/internal/version"
)

// commands lists the subcommands in the order of the help text. Each has a file of its own.
func commands() []*cli.Command {
	return []*cli.Command{
		// Reports on one job.
		showCommand(),
		explainCommand(),
		diffCommand(),

		// Before and during a job.
		runCommand(),
		doctorCommand(),
		checkCommand(),
		snapshotCommand(),

		// Many jobs.
		listCommand(),
		summaryCommand(),
		nodesCommand(),
		metricsCommand(),

		// For administrators.
		initCommand(),
		annotateCommand(),

		// About jobwire itself.
		schemaCommand(),
		completionCommand(),
		manCommand(),

		// Hidden: jobwire starts these itself.
		probeCommand(),
		watchCommand(),
		outputCommand(),
	}
}

func main() {
	shortenFlagHelp()
	app := newApp()
	err := app.Run(arrange(app, os.Args))
	if err == nil {
		return
	}
	if err.Error() != "" {
		fmt.Fprintln(os.Stderr, "jobwire:", screen.Lines(err.Error()))
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		os.Exit(exit.status)
	}
	os.Exit(1)
}

func newApp() *cli.App {
	app := &cli.App{
		Name:      "jobwire",
		Usage:     "tell why a Slurm job failed, hung or was slow, and which network it used",
		UsageText: "jobwire JOB\njobwire COMMAND [options] [arguments]",
		Version:   version.Version,
		Commands:  commands(),
		Action:    unknownCommand,
		// By default urfave/cli splits repeated flags at commas, and exits from inside Run.
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              onUsageError,
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true // or an argument "help" or "h" never reaches the command
		command.OnUsageError = onUsageError
		command.Description = reflow(command.Description)
	}
	return app
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	return usageError(c, "%q is not a command, a job id or a file", c.Args().First())
}

// exitError ends the program with a status of its own, where any other error gives 1.
type exitError struct {
	status  int
	message string
}

func (e exitError) Error() string { return e.message }

// exitStatus ends the program with the given status and no message.
func exitStatus(status int) error { return exitError{status: status} }

// usageError ends the program with status 2 and says where the help is.
func usageError(c *cli.Context, format string, args ...any) error {
	return exitError{2, fmt.Sprintf(format, args...) + fmt.Sprintf("\nSee '%s --help'.", c.Command.HelpName)}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usageError(c, "%v", err) }
