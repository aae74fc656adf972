package watch

import (
	"cmp"
	"slices"
	"time"

	"jobwire/internal/evidence"
)

// launch is the ranks that one launch has on the node, until all have ended.
type launch struct {
	id, dir string
	ranks   []*rank
	version int
	// after is the counters of when its ranks had last all finalized or ended, under `jobwire run`. stage says which it was.
	after *evidence.Snapshot
	stage stage
}

type stage int

const (
	working stage = iota
	finalized
	ended
)

// start begins to sample a rank.
func (w *Watcher) start(r *rank, parent int) {
	r.Rank, r.start = w.node.NewRank(r.pid, parent), time.Now()
	at := slices.IndexFunc(w.running, func(l *launch) bool { return l.id == r.place.Launch })
	if at < 0 {
		at, w.running = len(w.running), append(w.running, &launch{id: r.place.Launch})
	}
	l := w.running[at]
	l.ranks, l.dir = append(l.ranks, r), cmp.Or(l.dir, r.dir)
	slices.SortStableFunc(l.ranks, func(a, b *rank) int { return a.place.Rank - b.place.Rank })
}

// readLogs asks for a sample of the ranks whose logs have told of something brief.
func (w *Watcher) readLogs() {
	for _, l := range w.running {
		for _, r := range l.ranks {
			if r.log == nil {
				continue
			}
			var wantsSample bool
			if r.logVersion, wantsSample, r.logEnded = r.log.News(); wantsSample {
				r.SampleSoon()
			}
		}
	}
}

// lastSegments is how long a connection may outlive its rank, until the peer has acknowledged everything.
const lastSegments = 50 * time.Millisecond

// closeLaunches takes note of what has changed, and moves the launches that are over to the accounts. With all, none goes on.
// It returns the time until it should be called again.
func (w *Watcher) closeLaunches(all bool) (pause time.Duration) {
	pause = time.Hour
	w.running = slices.DeleteFunc(w.running, func(l *launch) bool {
		l.ranks = slices.DeleteFunc(l.ranks, func(r *rank) bool { return r.ended() && !r.listed() })
		w.review(l)
		open := slices.ContainsFunc(l.ranks, func(r *rank) bool { return r.Connected() && time.Since(r.Ended) < lastSegments })
		if l.stage == ended && open && !all {
			pause = min(pause, lastSegments/8)
		}
		if !all && len(l.ranks) > 0 && (l.stage != ended || open) {
			return false
		}
		w.close(l)
		return true
	})
	return pause
}

// review describes a launch's ranks, and tells the accounts of any change.
func (w *Watcher) review(l *launch) {
	version, now, listed := 0, ended, false
	for _, r := range l.ranks {
		if !r.ended() {
			now = min(now, map[bool]stage{true: finalized}[r.Finalized()])
		}
		if r.listed() {
			r.describe(&w.installations)
			version, listed = version+1+r.Version+r.logVersion, true
		}
	}
	advanced := now > l.stage && listed
	if advanced && l.dir != "" {
		l.after = w.meter.take()
	}
	if version != l.version || advanced {
		for _, a := range w.accountsOf(l) {
			if a.news = true; advanced && a != w.job {
				a.urgent = true
				w.record(a, l.after)
			}
		}
	}
	l.version, l.stage = version, now
}

func (w *Watcher) close(l *launch) {
	report, logs, listed := l.report(w.meter.latest)
	if listed && report.End.IsZero() { // the job is over, or its `jobwire run` is
		report.End = time.Now().UTC()
	}
	for _, a := range w.accountsOf(l) {
		if listed {
			a.finished.add(report, logs)
			a.news, a.urgent = true, a.urgent || a != w.job
		}
		for _, r := range l.ranks {
			if r.log != nil && r.logEnded && a != w.job {
				a.waiting = append(a.waiting, r.log.Release)
			}
			if r.plan.Gap == evidence.GapContainer && r.listed() {
				a.note(r.plan.Gap)
			}
		}
	}
}

// report returns the launch as it stands, unless none of its ranks is listed. now is the latest reading of the counters.
func (l *launch) report(now *evidence.Snapshot) (report evidence.Launch, logs []evidence.Log, listed bool) {
	for _, r := range l.ranks {
		if !r.listed() {
			continue
		}
		part, raw := r.report()
		part.Before = r.baseline
		report.Merge(part)
		if raw != "" {
			logs = append(logs, evidence.Log{Launch: l.id, Rank: r.place.Rank, Text: raw})
		}
	}
	if report.Before != nil && l.stage != working {
		report.After = l.after
	} else if report.Before != nil && now != nil && now.Time.After(report.Before.Time) {
		report.After = now
	}
	return report, logs, report.Ranks != nil
}

// guarded returns the running launches that are to be stopped if they are on TCP. `jobwire run` guards its own.
func (w *Watcher) guarded() (all []Guarded) {
	for _, l := range w.running {
		var g Guarded
		for _, r := range l.ranks {
			if pid, _ := r.Objects(); r.required != "" && l.dir == "" && r.Communicates() && !r.ended() && !r.superseded {
				if g.PIDs == nil {
					g.Place, g.Required = r.place, r.required
				}
				g.PIDs = append(g.PIDs, pid)
			}
		}
		if g.PIDs != nil {
			all = append(all, g)
		}
	}
	return all
}
