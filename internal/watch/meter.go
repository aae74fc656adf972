package watch

import (
	"slices"
	"time"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/process"
	"jobwire/internal/record"
)

// meter reads the node's counters now and then.
type meter struct {
	source counters.Source
	stuck  bool // a counter did not answer, and each further reading would leave another thread behind
	due    time.Time
	latest *evidence.Snapshot
	// busyAt is the start of the latest span between two readings in which the RDMA ports moved more than chatter.
	busyAt time.Time
	own    []string
}

// take returns a reading, or nil.
func (m *meter) take() *evidence.Snapshot {
	const timeout, chatter = 2 * time.Second, 1 << 20
	if m.stuck {
		return nil
	}
	began, source := time.Now(), m.source
	source.Timeout = timeout
	snapshot := new(counters.Take(source))
	m.stuck = time.Since(began) >= timeout
	if rdma := counters.Diff(m.latest, snapshot).Traffic.RDMA; record.Or(rdma.TxBytes, 0)+record.Or(rdma.RxBytes, 0) >= chatter {
		m.busyAt = snapshot.Time
	}
	m.latest = snapshot
	return snapshot
}

func (m *meter) portsMoved(since time.Time) bool { return m.busyAt.After(since) }

// addresses returns those by which other nodes can reach this one.
func (m *meter) addresses() []string {
	const most = 32
	if m.own == nil {
		m.own = []string{}
		for address := range process.LocalAddresses() {
			if address.IsGlobalUnicast() {
				m.own = append(m.own, address.String())
			}
		}
		slices.Sort(m.own)
	}
	return m.own[:min(len(m.own), most)]
}

// measure reads the counters if that is due, and returns the time until it next is. The pause grows with the age of the youngest
// account. A job of one node has no timeline, and needs them only for `show --live`.
func (w *Watcher) measure() time.Duration {
	if time.Now().Before(w.meter.due) {
		return time.Until(w.meter.due)
	}
	pause := 10 * time.Minute
	var open []*account
	for _, a := range w.accounts() {
		age := time.Since(a.report.Opened)
		switch {
		case a != w.job && !w.tree.serves(a.dir):
			continue
		case a.timeline != nil:
			pause = min(pause, age/16, 30*time.Second)
		default:
			pause = min(pause, age/2)
		}
		open = append(open, a)
	}
	if slices.ContainsFunc(open, func(a *account) bool { return a.report.Before != nil }) {
		snapshot := w.meter.take()
		for _, a := range open {
			w.record(a, snapshot)
		}
	}
	w.meter.due = time.Now().Add(max(pause, time.Second))
	return time.Until(w.meter.due)
}

// record makes a reading an account's latest.
func (w *Watcher) record(a *account, snapshot *evidence.Snapshot) {
	if a.stale = true; snapshot == nil || a.report.Before == nil {
		return
	}
	a.report.Closed, a.report.After = snapshot.Time, snapshot
	a.timeline.add(snapshot, w.node.TCP())
}
