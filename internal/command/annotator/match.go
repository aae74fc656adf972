package annotator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// Nothing that Slurm 22.05 tells a hook identifies an attempt: ids wrap, node hooks know no start time, and after a requeue
// the epilogs see the next attempt's number. Clocks differ too. So matching goes by number, user and node, and uses time only
// to choose between attempts that fit equally well.

const (
	// maxSkew is how far past a stored attempt's end a late report may claim to be, and still be its report.
	maxSkew = 48 * time.Hour
	// adoptWithin is how long after a record was built from node reports alone the controller's hook may still claim it.
	adoptWithin = time.Minute
)

// attempt is one run of a job while the annotator works on it.
type attempt struct {
	store.Manifest
	key        store.Key
	stored     *store.Manifest  // as committed; nil if it never was
	ending     *queue.Ending    // its item in the queue, if it has one
	allocated  map[string]bool  // nil if unknown
	deliveries []store.Delivery // reports to add
	repeats    []store.Delivery // second reports from nodes that it has one of
	stray      bool             // it began with a report without a prolog, from a node that had reported already
	previous   *attempt         // the last one with this id that the controller's hook ended
}

func (a *attempt) allocate(nodes string) {
	a.Nodes, a.allocated = nodes, nil
	if names := hostlist.Names(nodes); len(names) > 0 {
		a.allocated = make(map[string]bool, len(names))
		for _, name := range names {
			a.allocated[name] = true
		}
	}
}

// complete reports whether every allocated node has been heard from.
func (a *attempt) complete() bool {
	for name := range a.allocated {
		if _, ok := a.Reports[name]; !ok {
			return false
		}
	}
	return a.allocated != nil
}

// unwanted reports whether a is below min_nodes and no node has reported, so that it gets no record.
func (a *attempt) unwanted() bool {
	return a.ending != nil && a.ending.Optional && len(a.Reports) == 0
}

// fits reports whether d can be a report of a.
func (a *attempt) fits(d store.Delivery) bool {
	when, numbered := d.Opened, d.Attempt == a.Job.Attempt
	if d.Opened.IsZero() {
		when, numbered = d.Arrived, numbered || d.Attempt == a.Job.Attempt+1
	}
	return numbered && d.UID == *a.Job.UID && (a.allocated == nil || a.allocated[d.Node]) &&
		(a.ending != nil || a.stored == nil || when.Sub(a.key.Filed) < maxSkew)
}

func (a *attempt) lacks(d store.Delivery) bool {
	_, has := a.Reports[d.Node]
	return !has && a.fits(d)
}

// has reports whether a holds a report of the same window as d.
func (a *attempt) has(d store.Delivery) bool {
	r, ok := a.Reports[d.Node]
	return ok && a.fits(d) && (r.Checksum == d.Checksum || !d.Opened.IsZero() && r.Opened.Equal(d.Opened))
}

func (a *attempt) take(d store.Delivery) {
	if r, ok := a.Reports[d.Node]; ok && r.Checksum != d.Checksum {
		a.repeats = append(a.repeats, d)
		return
	}
	if a.Reports == nil {
		a.Reports = map[string]store.Receipt{}
	}
	receipt := store.Receipt{Opened: d.Opened, Checksum: d.Checksum}
	forget(&receipt.Opened)
	a.Reports[d.Node] = receipt
	a.deliveries = append(a.deliveries, d)
}

// echoes reports whether nothing but a hook shows that a is not its predecessor over again. A controller that restarts
// runs the epilog again for the jobs that are completing.
func (a *attempt) echoes() bool {
	p := a.previous
	return a.stray || p != nil && a.stored == nil && len(a.Reports) == 0 && a.Job.State == nil &&
		p.Restarts == a.Restarts && p.Nodes == a.Nodes && *p.Job.UID == *a.Job.UID
}

// match adds the endings of one raw id to its stored attempts, and deals out its node reports. Attempts and endings are
// oldest first. Reports that no attempt takes make attempts of their own, without a key.
func match(attempts []*attempt, endings []queue.Ending, deliveries []store.Delivery) []*attempt {
	for i := range endings {
		attempts = place(attempts, &endings[i], deliveries)
	}
	var previous *attempt
	for _, a := range attempts {
		a.previous = previous
		if !a.Queued.IsZero() {
			previous = a
		}
	}
	// Newest first, so that a stale report cannot take the place of the true one. Those without a prolog come last.
	slices.SortStableFunc(deliveries, func(a, b store.Delivery) int {
		return cmp.Or(b.Opened.Compare(a.Opened), a.Arrived.Compare(b.Arrived))
	})
	for _, d := range deliveries {
		a := owner(attempts, d)
		if a == nil {
			a = &attempt{stray: d.Opened.IsZero() && slices.ContainsFunc(attempts, func(a *attempt) bool { return a.fits(d) })}
			a.Job = record.Job{Cluster: d.Cluster, ID: fmt.Sprint(d.RawID), RawID: d.RawID, Attempt: d.Attempt, UID: &d.UID}
			attempts = append(attempts, a)
		}
		a.take(d)
	}
	return attempts
}

// owner returns the attempt that has d already, else the first that lacks it and ended after its prolog, else the last
// that lacks it.
func owner(attempts []*attempt, d store.Delivery) *attempt {
	if i := slices.IndexFunc(attempts, func(a *attempt) bool { return a.has(d) }); i >= 0 {
		return attempts[i]
	}
	var last *attempt
	for _, a := range attempts {
		if !a.lacks(d) || last != nil && a.key.Filed.IsZero() {
			continue
		}
		last = a
		if !a.key.Filed.Before(d.Opened) {
			break
		}
	}
	return last
}

// place finds or adds the attempt that an ending belongs to.
func place(attempts []*attempt, e *queue.Ending, deliveries []store.Delivery) []*attempt {
	i := slices.IndexFunc(attempts, func(a *attempt) bool { return a.Queued.Equal(e.Queued) })
	if i >= 0 {
		attempts[i].ending = e
		return attempts
	}
	i = slices.IndexFunc(attempts, func(a *attempt) bool {
		return a.Queued.IsZero() && *a.Job.UID == *e.Job.UID && e.Queued.Sub(a.Generated) < adoptWithin &&
			(a.Job.Attempt == e.Restarts || a.Job.Attempt == e.Restarts-1)
	})
	if i < 0 {
		key := store.Key{Cluster: e.Job.Cluster, RawID: e.Job.RawID, Filed: filingTime(e.Queued)}
		key.Attempt = number(attempts, e, deliveries)
		i, attempts = len(attempts), append(attempts, &attempt{key: key})
	}
	a := attempts[i]
	a.ending, a.Job, a.Queued, a.Restarts = e, e.Job, e.Queued, e.Restarts
	a.Job.Attempt = a.key.Attempt
	if !plausible(e.Queued) {
		a.Job.Start, a.Job.End = nil, nil
	}
	a.allocate(e.Nodes)
	return attempts
}

// number decides whether an ending closed the attempt that its restart count names, or the one before.
func number(earlier []*attempt, e *queue.Ending, deliveries []store.Delivery) int {
	// unclaimed: does some node have more reports with this number than the earlier attempts can take?
	unclaimed := func(attempt int, by time.Time) bool {
		reports := map[string]int{} // by node
		for _, d := range deliveries {
			if d.Attempt != attempt || d.UID != *e.Job.UID || d.Opened.IsZero() || d.Opened.After(by) {
				continue
			}
			reports[d.Node]++
			takers := 0
			for _, a := range earlier {
				if a.has(d) || a.lacks(d) {
					takers++
				}
			}
			if reports[d.Node] > takers {
				return true
			}
		}
		return false
	}
	before := e.Restarts - 1
	if before < 0 {
		return 0
	} else if unclaimed(before, e.Queued.Add(maxSkew)) {
		return before
	}
	if n := len(earlier); n > 0 && *earlier[n-1].Job.UID == *e.Job.UID && earlier[n-1].Job.Attempt >= before ||
		unclaimed(e.Restarts, e.Queued) {
		return e.Restarts
	}
	return before
}
