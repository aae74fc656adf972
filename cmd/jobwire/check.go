package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"
	"github.com/urfave/cli/v2"

	"jobwire/internal/command/check"
	"jobwire/internal/slurm/hostlist"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "measure the network between nodes with the MPI on PATH, and try the fix",
		Description: "Builds a small ping-pong with mpicc, runs it, and prints its path, latency and bandwidth.\n" +
			"Inside a job it uses that job's nodes; outside it asks Slurm for two. Among three or more it names a slow node.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "partition", Aliases: []string{"p"}, Usage: "ask for nodes of this `PARTITION`"},
			&cli.StringFlag{Name: "account", Aliases: []string{"A"}, Usage: "charge this `ACCOUNT`"},
			&cli.IntFlag{Name: "nodes", Aliases: []string{"N"}, Usage: "measure `N` nodes", DefaultText: "2, or the job's"},
			&cli.StringFlag{Name: "nodelist", Aliases: []string{"w"}, Usage: "measure this `LIST` of nodes, such as n[1-4]"},
			&cli.StringSliceFlag{Name: "modules", Usage: "check each module of a `LIST` such as openmpi/4.1,mpich"},
			&cli.BoolFlag{Name: "srun", Usage: "launch with srun instead of mpirun"},
			&cli.StringFlag{Name: "expect", Usage: "exit 0 if the `PATH` was rdma, 3 if not, and 4 if that cannot be told"},
			&cli.DurationFlag{Name: "wait", Value: 10 * time.Minute, Usage: "wait for nodes for at most `TIME`"},
			&cli.DurationFlag{Name: "timeout", Usage: "stop a launch after `TIME`", DefaultText: "90s, and 1s for every 10 nodes"},
			&cli.StringFlag{
				Name: "dir", TakesFile: true, Usage: "work in `DIR`, which all nodes share", DefaultText: "the working directory",
			},
			&cli.BoolFlag{Name: "json", Usage: "print JSON, a line for each module"},
		},
		Action: runCheck,
	}
}

func checkOptions(c *cli.Context) (o *check.Options, err error) {
	o = &check.Options{
		Env: os.Environ(), Srun: c.Bool("srun"), Dir: c.String("dir"), Progress: c.App.ErrWriter,
		Partition: c.String("partition"), Account: c.String("account"), Nodes: c.Int("nodes"),
		Wait: c.Duration("wait"), Timeout: c.Duration("timeout"),
	}
	for _, module := range commas(c.StringSlice("modules")) {
		if module = strings.TrimSpace(module); module != "" {
			o.Modules = append(o.Modules, module)
		}
	}
	if c.IsSet("nodelist") {
		o.NodeList, err = hostlist.Expand(c.String("nodelist"))
		slices.SortFunc(o.NodeList, hostlist.Compare)
		o.NodeList = slices.Compact(o.NodeList)
	}
	switch {
	case err != nil:
		return nil, usageError(c, "--nodelist: %v", err)
	case c.Args().Present():
		return nil, usageError(c, "check takes no arguments; for a program of your own there is 'jobwire run'")
	case c.IsSet("expect") && c.String("expect") != "rdma":
		return nil, usageError(c, "--expect takes only rdma, not %q", c.String("expect"))
	case c.IsSet("nodes") && o.Nodes < max(len(o.NodeList), 2):
		return nil, usageError(c, "--nodes must be at least %d", max(len(o.NodeList), 2))
	case c.IsSet("modules") && o.Modules == nil:
		return nil, usageError(c, "--modules names no module")
	case o.Wait < time.Second || c.IsSet("timeout") && o.Timeout < time.Second:
		return nil, usageError(c, "--wait and --timeout must be at least 1s")
	}
	o.Jobwire, err = os.Executable()
	return o, err
}

func runCheck(c *cli.Context) error {
	options, err := checkOptions(c)
	if err != nil {
		return err
	}
	// A reader of the progress that has gone must not end this before it has tidied up.
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	results, err := check.Check(ctx, options)
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case err != nil && c.IsSet("expect"):
		return exitError{statusCannotTell, "cannot tell: " + err.Error()}
	case err != nil:
		return err
	case c.Bool("json"):
		for _, r := range results {
			err = cmp.Or(err, json.NewEncoder(c.App.Writer).Encode(r))
		}
	default:
		err = check.WriteText(c.App.Writer, results)
	}
	return cmp.Or(err, checkStatus(results, c.IsSet("expect")))
}

func checkStatus(results []check.Result, expectRDMA bool) error {
	some := func(test func(check.Result) bool) bool { return slices.ContainsFunc(results, test) }
	switch {
	case expectRDMA && some(func(r check.Result) bool { return r.RDMA() != nil && !*r.RDMA() }):
		return exitStatus(statusNo)
	case expectRDMA && some(func(r check.Result) bool { return r.RDMA() == nil }):
		return exitStatus(statusCannotTell)
	case some(func(r check.Result) bool { return r.Error != nil }):
		return exitStatus(1)
	}
	return nil
}
