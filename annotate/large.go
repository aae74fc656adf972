package annotate

import "github.com/sourcegraph/conc"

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
