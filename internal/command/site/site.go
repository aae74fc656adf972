// Package site checks an installation on the host where it runs, for `jobwire doctor --site`. The hooks never fail, so this is
// where a mistake in setting them up shows.
package site

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"jobwire/internal/config"
	"jobwire/internal/report/screen"
	"jobwire/internal/store"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn" // jobs get records, but not all that the settings ask for
	Fail Status = "fail" // jobs get no records, or Slurm is at risk
)

// Result is the outcome of one check.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Report is the outcome of all.
type Report struct {
	OK     bool     `json:"ok"` // none failed
	Checks []Result `json:"checks"`
}

func (r *Report) add(check string, status Status, format string, args ...any) {
	r.Checks = append(r.Checks, Result{check, status, fmt.Sprintf(format, args...)})
}

// Check examines the settings, this host and Slurm's configuration.
func Check(ctx context.Context) Report {
	store.DieOnSignals()
	var r Report
	cfg, err := config.Load()
	if err != nil {
		r.add("settings", Fail, "The hooks do nothing until this is mended: %v", err)
		return r
	}
	if _, err := os.Stat(config.Path()); err != nil {
		r.add("settings", OK, "There is no %s, so the defaults apply.", config.Path())
	} else {
		r.add("settings", OK, "%s is valid.", config.Path())
	}
	r.programs()
	r.spool(cfg)
	r.store(cfg)
	r.counters(cfg)
	if s, err := askSlurm(ctx, cfg); err != nil {
		r.add("slurm", Fail, "Slurm's configuration could not be read: %v", err)
	} else {
		r.hooks(s)
		r.slurm(cfg, s)
		r.capture(cfg, s)
		r.controller(cfg, s)
		r.privacy(ctx, cfg)
	}
	r.OK = !slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Status == Fail })
	return r
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	styles := map[Status]screen.Style{OK: screen.Green, Warn: screen.Yellow, Fail: screen.Red}
	page := screen.Page{Colour: screen.Colour(w)}
	for _, c := range r.Checks {
		page.Item(styles[c.Status], string(c.Status), screen.Plain, c.Detail)
	}
	_, err := page.WriteTo(w)
	return err
}
