package process

import (
	"math/bits"
	"time"
)

// The pace of samples. They are close together after a rank has changed, because a job may be over in a few milliseconds more.
// Then the pause grows until all ranks together take one part in cpuShare of a core, whatever a sample costs.
const (
	shortestPause = 2 * time.Millisecond
	steadyPause   = 500 * time.Millisecond
	startUp       = time.Second
	cpuShare      = 1000
	longestPoll   = time.Second
)

// samplePause is given how long a rank has been unchanged, and the CPU time that a sample of every rank takes.
func samplePause(unchanged, cost time.Duration) time.Duration {
	if unchanged < startUp {
		return max(shortestPause, unchanged/16, 8*cost)
	}
	return max(min(unchanged/2, max(cost*cpuShare, steadyPause)), 100*cost)
}

// pollPause is the time between two reads of a phase.
func pollPause(unchanged time.Duration) time.Duration {
	const shortJob = 5 * time.Second
	return min(shortestPause+unchanged/400+max(unchanged-shortJob, 0)/100, longestPoll)
}

func (r *Rank) schedule(cost time.Duration, ranks int) {
	usual := min(cost, r.lastCost) // a symbol table is read only once
	pause := samplePause(time.Since(r.changed), usual*time.Duration(ranks))
	// Ranks that are due at about the same time are sampled together, since waking costs as much as a sample.
	grid := time.Duration(1) << (bits.Len64(uint64(pause)) - 2)
	r.lastCost, r.due = cost, time.Now().Add(pause-time.Duration(time.Now().Add(pause).UnixNano())%grid)
}
