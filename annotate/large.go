package annotate

import (
	"slices"

	"github.com/sourcegraph/conc"

	"jobwire/internal/record"
)

// inBatches works on a large job with every core. A panic is passed to the caller, so that it costs only this job.
func inBatches(n int, work func(start, end int)) {
	const batch = 8192
	if n <= batch {
		work(0, n)
		return
	}
	var batches conc.WaitGroup
	for start := 0; start < n; start += batch {
		batches.Go(func() { work(start, min(start+batch, n)) })
	}
	batches.Wait()
}

// shareEqual lets a rank share what it has in common with its neighbour, which is most of a large record's memory.
func shareEqual(r, last *record.Rank) {
	if samePointee(r.PML, last.PML) {
		r.PML = last.PML
	}
	if r.Lanes != nil && last.Lanes != nil && slices.EqualFunc(r.Lanes, last.Lanes, func(a, b record.Lane) bool {
		same := samePointee(a.Device, b.Device) && samePointee(a.Scope, b.Scope)
		a.Device, a.Scope = b.Device, b.Scope
		return same && a == b
	}) {
		r.Lanes = last.Lanes
	}
}

func samePointee(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
