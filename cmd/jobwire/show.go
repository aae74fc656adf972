package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"jobwire/internal/command/fleet"
	"jobwire/internal/command/show"
	"jobwire/internal/record"
	"jobwire/internal/report"
	"jobwire/internal/store/index"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "report on a job; 'jobwire JOB' is short for this",
		ArgsUsage: "JOB|FILE",
		Description: "JOB is any id that sacct prints: 42, 42_7, 42+1 or 42.0. The id of an array\n" +
			"lists its tasks, and 1,3 is two jobs. FILE is a record in JSON, and - is\nstandard input.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "ranks", Usage: "list every rank with its peers"},
			&cli.BoolFlag{Name: "settings", Usage: "list the settings and where each was made"},
			&cli.BoolFlag{Name: "findings", Usage: "list every finding with all its evidence"},
			&cli.UintFlag{Name: "log", Usage: "print what the libraries wrote in `RANK`", DefaultText: "none"},
			&cli.BoolFlag{Name: "json", Usage: "print the record"},
			&cli.BoolFlag{Name: "html", Usage: "print one self-contained web page"},
			&cli.UintFlag{Name: "attempt", Usage: "attempt `N` of a requeued job, from 0", DefaultText: "the newest"},
			&cli.BoolFlag{Name: "live", Usage: "report on a job that is still running"},
			jobsFlag(),
			clusterFlag(),
		},
		Action: showJobs,
	}
}

func clusterFlag() cli.Flag {
	return &cli.StringFlag{Name: "cluster", Aliases: []string{"M"}, Usage: "look in this `CLUSTER` only"}
}

func find(c *cli.Context, name string) (*show.Target, error) {
	query, err := jobQuery(c, name)
	if err != nil {
		return nil, err
	}
	return show.Find(query)
}

func jobsFlag() cli.Flag {
	return &cli.StringFlag{Name: "jobs", Aliases: []string{"j"}, Usage: "name the jobs as sacct does, by a `LIST` such as 1,3"}
}

// named returns the jobs and files that --jobs and the arguments name.
func named(c *cli.Context) (names []string) {
	words := c.Args().Slice()
	if c.IsSet("jobs") {
		words = append([]string{c.String("jobs")}, words...)
	}
	for _, word := range words {
		names = append(names, splitJobs(word)...)
	}
	return names
}

// recordOf reads a target's one record, and makes sure of the step that its name may end in.
func recordOf(c *cli.Context, target *show.Target) (record.Record, error) {
	r, err := target.Record()
	if err != nil {
		return r, err
	}
	return r, show.CheckStep(c.Context, &r, target.Step)
}

func wantsDetails(c *cli.Context) bool {
	return c.Bool("ranks") || c.Bool("settings") || c.Bool("findings")
}

// showJobs reports on each job in turn. One that cannot be shown does not hold back the others.
func showJobs(c *cli.Context) error {
	names := named(c)
	forms := []bool{wantsDetails(c), c.IsSet("log"), c.Bool("json"), c.Bool("html")}
	forms = slices.DeleteFunc(forms, func(on bool) bool { return !on })
	switch {
	case len(names) == 0 || c.NArg() > 1:
		return usageError(c, "show takes a job id, a list such as 1,3, or a file; for many jobs there is 'jobwire list'")
	case len(forms) > 1:
		return usageError(c, "--json, --html and --log go with no other choice of output")
	case len(names) > 1 && (c.Bool("html") || c.IsSet("log")):
		return usageError(c, "--html and --log take one job")
	case c.Bool("live") && (c.IsSet("log") || c.IsSet("attempt")):
		return usageError(c, "--live goes with neither --log nor --attempt")
	}
	showOne := showJob
	if c.Bool("live") {
		showOne = showLive
	}
	var failures []error
	for i, name := range names {
		if i > len(failures) && !c.Bool("json") {
			fmt.Fprintln(c.App.Writer)
		}
		if err := showOne(c, name); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func showJob(c *cli.Context, name string) error {
	target, err := find(c, name)
	if err != nil {
		if running, liveErr := showIfRunning(c, name); running {
			return liveErr
		}
		return err
	}
	if target.Members() > 1 && !wantsDetails(c) && !c.IsSet("log") && !c.Bool("html") {
		return showMembers(c, target)
	}
	r, err := recordOf(c, target)
	if err != nil {
		return err
	}
	if wasRequeued(&r) {
		if running, err := showIfRunning(c, name); running && err == nil {
			return nil
		}
	}
	if !c.IsSet("log") {
		return render(c, &r, target.Step)
	}
	logs, err := target.Logs(new(report.Step(r, target.Step)), int(c.Uint("log")))
	if err != nil {
		return err
	}
	return report.Logs(c.App.Writer, logs)
}

// render writes a record in the form that the flags choose.
func render(c *cli.Context, r *record.Record, step string) error {
	switch {
	case c.Bool("json"):
		return record.Encode(c.App.Writer, new(report.Step(*r, step)))
	case c.Bool("html"):
		return report.HTML(c.App.Writer, r, step)
	}
	options := report.For(c.App.Writer)
	options.Step, options.Ranks, options.Settings, options.Findings = step, c.Bool("ranks"), c.Bool("settings"), c.Bool("findings")
	return report.Text(c.App.Writer, r, options)
}

// showMembers lists an array's tasks or a heterogeneous job's components, or prints their records, one a line.
func showMembers(c *cli.Context, target *show.Target) error {
	var entries []*index.Entry
	for i := range target.Members() {
		r, err := target.Member(i)
		if err == nil && c.Bool("json") {
			err = record.Encode(c.App.Writer, &r)
		}
		if err != nil {
			return err
		}
		entries = append(entries, new(index.NewEntry(&r)))
	}
	if c.Bool("json") {
		return nil
	}
	return fleet.Members(c.App.Writer, entries)
}
