package live

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"jobwire/annotate"
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/report"
)

// StoppedStatus is the exit status of what was stopped for not using RDMA, as it is that of `doctor --expect`.
const StoppedStatus = 3

// RDMA is the one thing that a user can require.
const RDMA = string(record.PathRDMA)

// Watch follows launches while they run, until it is sure that one is on TCP between nodes.
type Watch struct {
	Read    func() []evidence.Report // the nodes' evidence so far
	Input   annotate.Input           // all else that a record needs. With Allocated set, a launch is known to span nodes
	Require bool                     // any TCP counts, and not only a fallback from a fabric

	since map[string]time.Time // when a launch was first seen on TCP, without a doubt since
	over  map[string]bool      // launches that were judged after their end
	fresh time.Time            // when the newest launch was first seen
}

// The pace of a watch. It looks less often as a launch ages, and spends at most a twentieth of its time looking.
const (
	shortestPause = 250 * time.Millisecond
	requirePause  = 5 * time.Second
	noticePause   = time.Minute
	restFactor    = 20
	// confirm is how long a verdict must stand. Until all ranks have started, its cause may be missing.
	confirm = time.Second
)

// Until returns the record of the first launch that is sure to be on TCP, or nil once done is closed.
func (w *Watch) Until(done <-chan struct{}) *record.Record {
	longest := noticePause
	if w.Require {
		longest = requirePause
	}
	w.fresh = time.Now()
	for pause := shortestPause; ; {
		select {
		case <-done:
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		if r := w.look(began); r != nil {
			return r
		}
		pause = min(max(time.Since(w.fresh)/4, shortestPause), longest)
		if len(w.since) > 0 {
			pause = min(pause, confirm)
		}
		pause = max(pause, restFactor*time.Since(began))
	}
}

// last looks once more, after the command: a launch may have come and gone between two looks.
func (w *Watch) last() *record.Record {
	now := time.Now()
	if r := w.look(now); r != nil || len(w.since) == 0 {
		return r
	}
	return w.look(now.Add(confirm))
}

// look judges each launch by itself.
func (w *Watch) look(now time.Time) *record.Record {
	if w.over == nil {
		w.since, w.over = map[string]time.Time{}, map[string]bool{}
	}
	launches := byLaunch(w.Read())
	for _, id := range slices.Sorted(maps.Keys(launches)) {
		over, known := w.over[id]
		if !known {
			w.fresh = now
		}
		if over {
			continue
		}
		in := w.Input
		in.Generated, in.Reports = now, launches[id]
		w.over[id] = evidence.Complete(in.Reports) && !evidence.Running(in.Reports)
		if len(in.Reports) < 2 && in.Allocated == nil {
			continue
		}
		r := annotate.Record(in)
		since, before := w.since[id]
		switch {
		case !onTCP(&r) || !w.Require && !slices.ContainsFunc(r.Findings, isFallback):
			delete(w.since, id)
		case w.over[id] || before && now.Sub(since) >= confirm:
			return &r
		case !before:
			w.since[id] = now
		}
	}
	return nil
}

// byLaunch gives each launch node reports of its own.
func byLaunch(reports []evidence.Report) map[string][]evidence.Report {
	launches := map[string][]evidence.Report{}
	for _, node := range reports {
		for _, l := range node.Launches {
			l.After = cmp.Or(l.After, l.Before) // it shows no bytes yet, but the node's adapters
			own := evidence.Report{Name: node.Name, Before: l.Before, After: l.After, Launches: []evidence.Launch{l}}
			launches[l.ID] = append(launches[l.ID], own)
		}
	}
	return launches
}

// onTCP reports whether the record of one launch is certain that some of its ranks reach other nodes by TCP alone.
func onTCP(r *record.Record) bool {
	if r.Verdict.Confidence != record.Certain || len(r.Launches) != 1 || r.Launches[0].Negligible {
		return false
	}
	onlyTCP := slices.ContainsFunc(r.Launches[0].Ranks, func(rank record.Rank) bool { return rank.Path == record.PathTCP })
	return r.Verdict.Path == record.PathTCP || r.Verdict.Path == record.PathMixed && onlyTCP
}

func isFallback(f record.Finding) bool {
	return f.ID == "tcp-fallback" && f.Severity != record.Info && f.Confidence == record.Certain
}

// Refuse says that a launch does not meet what was required by a flag or a variable, with the cause and the fix.
func Refuse(w io.Writer, required string, r *record.Record) {
	// A look at a running launch lacks nodes and ranks, which is no finding about the launch.
	r.Findings = slices.DeleteFunc(r.Findings, func(f record.Finding) bool { return advice.Is(f.ID, advice.AboutEvidence) })
	if r.Producer.Mode == record.ModeHooks { // only one node was looked at, which does not set it apart
		for i := range r.Findings {
			r.Findings[i].Hosts = nil
		}
	}
	r.Verdict.AllClear = false // TCP may be the best that these nodes offer, but it is not what was asked for
	if r.Fix.User == nil && len(r.Fix.Admin) == 0 {
		r.Fix.User = new("# run on nodes with an RDMA fabric, or leave out " + required)
	}
	heading := fmt.Sprintf("jobwire: %s is not met by %s", required, record.Or(r.Launches[0].Program, "the launch"))
	_ = report.Brief(w, heading, r, report.For(w)) // there is nowhere else to say so
}
