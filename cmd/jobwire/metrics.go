package main

import (
	"bytes"
	"errors"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"jobwire/internal/command/fleet"
	"jobwire/internal/command/show"
	"jobwire/internal/config"
)

func metricsCommand() *cli.Command {
	return &cli.Command{
		Name:  "metrics",
		Usage: "print metrics for Prometheus's node_exporter",
		Description: "Sums the jobs of the last 7 days, unless -S is given. Run it on the controller\n" +
			"as store_user, who can also read the annotator's queue.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "replace `FILE` in one step, instead of printing"},
			&cli.BoolFlag{Name: "users", Usage: "add the fallbacks of the 20 costliest users"},
		}, someSelectionFlags("starttime", "cluster")...),
		Action: metrics,
	}
}

func metrics(c *cli.Context) error {
	if c.Args().Present() {
		return usageError(c, "metrics takes no arguments")
	}
	q, err := parseSelection(c)
	if err != nil {
		return usageError(c, "%v", err)
	}
	cfg, err := config.Load()
	if err != nil {
		return err
	}
	o := fleet.MetricsOptions{
		Config: cfg, Cluster: c.String("cluster"), Users: c.Bool("users"), Now: time.Now(), Notes: c.App.ErrWriter,
	}
	index := func(yield func([]byte, error) bool) { // a store that does not open is a metric too
		s, err := show.OpenStore()
		if err != nil {
			yield(nil, err)
			return
		}
		s.Index(o.Cluster, q.Start, time.Time{})(yield)
	}
	softMemoryLimit()
	out := c.String("out")
	if out == "" {
		return fleet.Metrics(c.App.Writer, index, q, o)
	}
	var text bytes.Buffer
	err = fleet.Metrics(&text, index, q, o)
	beside := renameio.WithTempDir(filepath.Dir(out))
	return errors.Join(err, renameio.WriteFile(out, text.Bytes(), 0o644, renameio.IgnoreUmask(), beside))
}
