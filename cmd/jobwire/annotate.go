package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/urfave/cli/v2"

	"jobwire/internal/command/annotator"
	"jobwire/internal/config"
	"jobwire/internal/logging"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

func annotateCommand() *cli.Command {
	return &cli.Command{
		Name:      "annotate",
		Usage:     "build or rebuild records from node reports",
		ArgsUsage: "JOB | --pending | --all",
		Description: "Run it on the controller, as root or store_user. It is safe to repeat and to run twice at once.\n" +
			"With JOB, it waits for no node and prints the paths of the records.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "pending", Usage: "work off the queue and late reports, then apply retention"},
			&cli.BoolFlag{Name: "all", Usage: "rebuild every record and the index, with the present rules and privacy"},
			&cli.StringFlag{Name: "cluster", Aliases: []string{"M"}, Usage: "the cluster `NAME` of JOB or --all"},
		},
		Action: annotateAction,
	}
}

func annotateAction(c *cli.Context) error {
	if c.NArg()+c.Count("pending")+c.Count("all") != 1 {
		return usageError(c, "annotate takes one of JOB, --pending and --all")
	}
	query, err := jobQuery(c, c.Args().First())
	if err != nil {
		return err
	}
	id, err := slurm.ParseJobID(query.ID)
	if c.Args().Present() && err != nil {
		return usageError(c, "%v", err)
	}
	cfg, err := config.Load()
	if err != nil {
		return err
	}
	// Most jobs need a few megabytes. For the largest, collect seldom until the limit is near.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(annotator.MemoryLimit)
	store.DieOnSignals()
	days := annotator.AllDays
	if c.Bool("pending") {
		days = annotator.RecentDays
	}
	a, err := annotator.New(cfg, logging.New("annotator", queue.Dir(cfg)), days)
	switch {
	case err != nil:
		return err
	case c.Bool("pending"):
		return a.Pending(c.Context)
	case c.Bool("all"):
		n, err := a.All(c.Context, c.String("cluster"), rebuildProgress(c.App.ErrWriter))
		fmt.Fprintln(c.App.ErrWriter, "Records rebuilt:", n)
		return err
	}
	paths, err := a.Job(c.Context, query.Cluster, id, rebuildProgress(c.App.ErrWriter))
	for _, path := range paths {
		_, printErr := fmt.Fprintln(c.App.Writer, path)
		err = errors.Join(err, printErr)
	}
	return err
}

// rebuildProgress prints a line every few seconds.
func rebuildProgress(w io.Writer) annotator.Progress {
	started, printed := time.Now(), time.Now()
	return func(done, total int) {
		if done < total && time.Since(printed) > 5*time.Second {
			printed = time.Now()
			left := time.Since(started) / time.Duration(done) * time.Duration(total-done)
			fmt.Fprintf(w, "%d of %d records, about %s to go\n", done, total, left.Round(time.Second))
		}
	}
}
