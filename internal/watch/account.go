package watch

import (
	"bytes"
	"slices"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/process"
)

// account is the evidence for one record: the job's, or that of one `jobwire run`.
type account struct {
	dir      string          // of the run
	report   evidence.Report // all but the launches
	timeline *timeline       // nil for a job of one node
	finished finished
	write    func(Saved, func())
	// waiting is called when the next report has been written.
	waiting []func()

	stale  bool // numbers have changed
	news   bool // and more than those
	urgent bool
	saved  time.Time
	cost   time.Duration // of the last save
}

func newJobAccount(job *Job) *account {
	a := &account{report: job.Report, stale: true, write: func(s Saved, written func()) { job.Save(s); written() }}
	if a.report.Watch == nil {
		a.report.Watch = &evidence.Watch{Start: job.Report.Opened}
	}
	if !job.OneNode && a.report.Before != nil {
		a.timeline = newTimeline(a.report.Before, a.report.Watch)
	}
	return a
}

func (w *Watcher) accounts() []*account {
	if w.job == nil {
		return w.runs
	}
	return append([]*account{w.job}, w.runs...)
}

func (w *Watcher) accountsOf(l *launch) []*account {
	return slices.DeleteFunc(slices.Clone(w.accounts()), func(a *account) bool { return a != w.job && a.dir != l.dir })
}

func (a *account) note(gap evidence.Gap) {
	if !slices.Contains(a.report.Gaps, gap) {
		a.report.Gaps = append(a.report.Gaps, gap)
	}
}

// saveIfDue returns the time until a change will be saved. The start of a run is followed closely, since its watcher may be
// killed at any time, and a rank that makes a window in every time step keeps no file system busy.
func (w *Watcher) saveIfDue(a *account) time.Duration {
	if !a.stale && !a.news {
		return time.Hour
	}
	pause := time.Second
	if a != w.job {
		pause = min(time.Since(a.report.Opened)/4, pause)
	}
	if pause = max(pause, 200*a.cost); !a.urgent && time.Since(a.saved) < pause {
		return pause - time.Since(a.saved)
	}
	w.save(a, false)
	return time.Hour
}

func (w *Watcher) save(a *account, last bool) {
	before := process.CPUTime()
	r, logs := a.report, a.finished.logs
	r.Launches = slices.Clone(a.finished.launches)
	for _, l := range w.running {
		if !slices.Contains(w.accountsOf(l), a) {
			continue
		}
		if running, more, listed := l.report(w.meter.latest); listed {
			r.Launches, logs = append(r.Launches, running), append(slices.Clip(logs), more...)
		}
	}
	if a.finished.dropped {
		r.Gaps = append(slices.Clip(r.Gaps), evidence.GapManyLaunches)
	}
	watch := *r.Watch
	watch.End, watch.Addresses, watch.Timeline = time.Now().UTC(), w.meter.addresses(), a.timeline.series()
	watch.Occupied = float64(w.tree.occupied.Milliseconds()) / 1000
	s := Saved{News: a.news, Last: last}
	if r.Watch = &watch; a == w.job {
		watch.Output, watch.OutputBefore, s.Guarded = w.tree.output, w.tree.outputBefore, w.guarded()
	}
	s.Report, _ = evidence.Encode(r) // every field has a JSON form
	if (last || a.urgent) && len(logs) > 0 {
		var packed bytes.Buffer
		_ = evidence.WriteLogs(&packed, logs) // a buffer takes everything
		s.Logs = packed.Bytes()
	}
	waiting := a.waiting
	a.write(s, func() {
		for _, call := range waiting {
			call()
		}
	})
	a.waiting, a.stale, a.news, a.urgent, a.saved, a.cost = nil, false, false, false, time.Now(), process.CPUTime()-before
}
