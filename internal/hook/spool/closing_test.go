package spool

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
)

// outcome is what a report would be made of.
type outcome struct {
	Attempt  int
	Baseline bool
	Captured bool // the folder is there, with this attempt's file
	Gaps     []evidence.Gap
}

func outcomeOf(c *Closing) outcome {
	root, err := c.Capture()
	if err == nil {
		defer root.Close()
		_, err = root.Stat(name(uint32(c.Job.Attempt)))
	}
	return outcome{c.Job.Attempt, c.Before != nil, err == nil, c.Gaps}
}

func salvage(t *testing.T, s *Spool) (outcomes []outcome) {
	t.Helper()
	for c := range s.Salvage() {
		outcomes = append(outcomes, outcomeOf(c))
		finish(t, c)
	}
	return outcomes
}

func TestClose(t *testing.T) {
	rewrite := func(text string) func(*Spool) *Spool {
		return func(s *Spool) *Spool { write(t, s.path(windows, "7.a"), text); return s }
	}
	lost := outcome{Attempt: 1, Gaps: []evidence.Gap{evidence.GapWindowLost}}
	for name, c := range map[string]struct {
		meanwhile func(*Spool) *Spool
		want      outcome
	}{
		"requeue":      {func(s *Spool) *Spool { return s }, outcome{0, true, true, nil}},
		"reboot":       {func(s *Spool) *Spool { return boot(t, s.dir, "b") }, outcome{0, false, true, []evidence.Gap{evidence.GapRebooted}}},
		"no prolog":    {func(*Spool) *Spool { return boot(t, t.TempDir(), "a") }, outcome{1, false, false, []evidence.Gap{evidence.GapNoProlog}}},
		"full disk":    {rewrite(""), lost},
		"cut short":    {rewrite(`{"version":1}`), lost},
		"newer format": {rewrite(`{"version":2}` + "\n"), lost},
	} {
		s := boot(t, t.TempDir(), "a")
		start(t, s, 7, 0)
		s = c.meanwhile(s)
		closing := s.Close(window(7, 1)) // as after a requeue
		if diff := cmp.Diff(c.want, outcomeOf(closing)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		finish(t, closing)
		if got := handedOver(t, s); len(got) != 1 || got[0].Job.Attempt != c.want.Attempt {
			t.Errorf("%s: handed over %+v", name, got)
		}
	}
}

func TestSalvage(t *testing.T) {
	unfinished := []outcome{{0, true, true, []evidence.Gap{evidence.GapNoEpilog}}}
	for name, c := range map[string]struct {
		meanwhile func(*Spool)
		want      []outcome
	}{
		"running":       {func(*Spool) {}, nil},
		"a busy epilog": {func(s *Spool) { t.Cleanup(s.Close(window(7, 0)).Release) }, nil},
		"a killed one":  {func(s *Spool) { s.Close(window(7, 0)).Release() }, unfinished},
		"one killed between renames": {
			func(s *Spool) { must(t, os.Rename(s.path(windows, "7.a"), s.path(closing, newKey("7")))) }, unfinished,
		},
		"one killed after saving, and a reboot": {
			func(s *Spool) { c := s.Close(window(7, 0)); must(t, c.Save()); c.Release(); s.bootID = "b" }, []outcome{{0, true, true, nil}},
		},
		"the next attempt":    {func(s *Spool) { start(t, s, 7, 1) }, unfinished},
		"abandoned":           {func(s *Spool) { age(t, s, "7", abandonedAfter+time.Hour) }, unfinished},
		"a clock that jumped": {func(s *Spool) { jump(t, s, "7", 365*24*time.Hour) }, nil},
		"a very long job":     {func(s *Spool) { age(t, s, "7", abandonedAfter+time.Hour); addStep(t, s, "slurmstepd: [7.0]") }, nil},
		"a reboot":            {func(s *Spool) { s.bootID = "b" }, []outcome{{0, false, true, []evidence.Gap{evidence.GapRebooted}}}},
	} {
		s := boot(t, t.TempDir(), "a")
		start(t, s, 7, 0)
		c.meanwhile(s)
		if diff := cmp.Diff(c.want, slices.Concat(salvage(t, s), salvage(t, s))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAReportIsWholeOrRebuiltWhereverItsWriteWasCut(t *testing.T) {
	line := `{"version":1,"report":{"name":"first"}}` + "\n"
	for n := range len(line) + 1 {
		s := boot(t, t.TempDir(), "a")
		start(t, s, 7, 0)
		c := s.Close(window(7, 0))
		_, err := c.file.WriteAt([]byte(line[:n]), c.length)
		must(t, err)
		c.Release()
		salvage(t, s)
		want := `{"version":1}`
		if n == len(line) {
			want = `{"name":"first"}`
		}
		if got := handedOver(t, s); len(got) != 1 || string(got[0].Report) != want {
			t.Errorf("cut after %d bytes: %+v", n, got)
		}
	}
}
