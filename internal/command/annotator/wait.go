package annotator

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/command/annotator/thin"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

const (
	// provisionalAfter is when a job that still awaits nodes gets a record that is not final.
	provisionalAfter = 10 * time.Second
	// accountingLag is how long a record waits for its job's state. slurmctld sends short jobs to slurmdbd every 5 s.
	accountingLag = 10 * time.Second
)

// past reports whether period has passed since then, and otherwise makes w wake up when it has. The annotator's own
// waiting counts too, so that a wrong clock cannot make it wait for ever.
func (w *watch) past(then time.Time, period time.Duration) bool {
	left := period - max(time.Since(then), time.Since(w.since))
	if left > 0 {
		w.wakeIn(left)
	}
	return left <= 0
}

func (w *watch) wakeIn(d time.Duration) {
	w.waiting = true
	if at := time.Now().Add(d); at.Before(w.next) {
		w.next = at
	}
}

// planLook sets when to list the incoming folder next. Nodes that are slow to report are asked after less and less often.
func (c *cluster) planLook() {
	const longest = 5 * time.Second
	pause := longest
	for id, w := range c.watches {
		if w.lagging != nil || c.building[id] > 0 {
			continue
		}
		pause = min(pause, time.Until(w.next))
		if w.waiting {
			pause = min(pause, time.Since(w.since)/4)
		}
	}
	c.nextLook = time.Now().Add(max(pause, 0))
}

func (c *cluster) waits() bool {
	for _, w := range c.watches {
		if w.waiting {
			return true
		}
	}
	return c.behind
}

// askAgain asks after the jobs that wait only for accounting, which needs no look at the store.
func (c *cluster) askAgain(ctx context.Context) {
	var lagging []*attempt
	for _, w := range c.watches {
		if w.lagging != nil && !time.Now().Before(w.next) {
			lagging = append(lagging, w.lagging)
		}
	}
	if len(lagging) <= batch { // for more, the look is the smaller cost
		c.askAccounting(ctx, lagging)
	}
	for _, a := range lagging {
		w := c.watch(a.Job.RawID)
		w.next = time.Now().Add(time.Second)
		if len(lagging) > batch || !c.lags(a, w) {
			w.lagging, w.next, c.nextLook = nil, time.Time{}, time.Time{}
		}
	}
}

// lags reports whether accounting is about to know an attempt's state.
func (c *cluster) lags(a *attempt, w *watch) bool {
	return a.ending != nil && a.Job.State == nil && c.accounting.answers() && !w.past(a.Queued, accountingLag)
}

// ready reports whether an attempt has something to be written now, and sets whether that is final.
func (c *cluster) ready(a *attempt, w *watch, now bool) bool {
	switch {
	case a.ending != nil:
		a.Final = a.Final || now || a.complete() || w.past(a.Queued, c.cfg.NodeWait)
		doubtful := a.echoes() || a.unwanted()
		return a.Final || a.stored == nil && !doubtful && w.past(a.Queued, min(provisionalAfter, c.cfg.NodeWait/2))
	case a.stored != nil: // a late report
		// After an outage thousands of nodes hand over one by one, and each rewrites the whole record.
		a.Final = true
		return len(a.deliveries)+len(a.repeats) > 0 && (now || a.complete() || w.past(a.Generated, c.cfg.NodeWait))
	}
	// The controller's hook runs beside the nodes' and may yet come.
	first := &a.deliveries[0]
	if err := c.store.Stat(first); err != nil {
		c.jobFailed(first.RawID, err)
		return false
	}
	if !now && !w.past(first.Arrived, c.cfg.NodeWait) {
		return false
	}
	c.describe(a, *first)
	return true
}

// describe completes an attempt whose controller hook never ran from one of its node reports.
func (c *cluster) describe(a *attempt, d store.Delivery) {
	a.Final = true
	end := filingTime(d.Arrived)
	r, err := c.store.Peek(d, thin.Head)
	if err == nil && r.Job != nil { // if it is damaged, build says so
		a.Job.User, a.Job.Account = record.Known(r.Job.User), record.Known(r.Job.Account)
		a.Job.Partition = record.Known(r.Job.Partition)
		a.allocate(r.Job.Nodes)
		// The node knows better when the job ended, unless its clock would have the record expire at once.
		if plausible(r.Closed) && r.Closed.Before(end) && end.Sub(r.Closed).Hours()/24 < float64(c.cfg.KeepRecords) {
			end = r.Closed
		}
	}
	a.Job.End = new(end.UTC().Truncate(time.Second))
	a.key = store.Key{Cluster: c.name, RawID: d.RawID, Attempt: d.Attempt, Filed: *a.Job.End}
}

// conclude writes an attempt that is ready, unless accounting is about to know its state, and then removes its input.
func (c *cluster) conclude(a *attempt, w *watch, now bool) {
	if a.Final && !now && !a.unwanted() && c.lags(a, w) {
		w.wakeIn(time.Second)
		w.lagging = a
		return
	}
	done := func(err error) {
		if errors.Is(err, errOvertaken) {
			w.items = 0
			return
		}
		if err == nil && now {
			c.builtNow[a.key] = true
		}
		if err == nil {
			w.items = 0 // as many items may come as are removed
			err = c.store.Discard(slices.Concat(a.deliveries, a.repeats))
		}
		if a.Final && !a.key.Filed.IsZero() && !a.echoes() && err == nil {
			err = c.store.DiscardLive(a.key, *a.Job.UID)
		}
		if a.ending != nil && a.Final && err == nil {
			err = c.queue.Remove(a.ending.Name())
		}
		c.jobFailed(a.Job.RawID, err)
	}
	switch {
	case a.unwanted():
		done(nil)
	case a.echoes():
		c.log.Info("ignored a repeated epilog", zap.String("job", a.Job.ID))
		done(nil)
	default:
		(&build{attempt: a, cluster: c, follow: true, done: done}).start()
	}
}
