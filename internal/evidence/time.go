package evidence

import "slices"

// longest is more seconds than any job runs.
const longest = 1e9

// Possible reports whether a span is known and could have been measured. A user can forge one under `jobwire run`.
func (t *Time) Possible() bool {
	return t != nil && t.Own() > 0 && !slices.ContainsFunc([]float64{t.Wall, t.Running, t.Queued, t.InMPI, t.Unsampled},
		func(seconds float64) bool { return seconds < 0 || seconds > longest })
}

// Possible reports whether a timeline has moments in order that could have been measured.
func (t *Timeline) Possible() bool {
	return t != nil && len(t.Seconds) > 1 && slices.IsSorted(t.Seconds) && t.Seconds[0] > -longest && slices.Max(t.Seconds) < longest
}

// Unanswered returns for how long, up to its last reading, a node has kept sending over RDMA without receiving one byte.
func (t *Timeline) Unanswered() float64 {
	if !t.Possible() || len(t.RDMA.Tx) != len(t.Seconds) || len(t.RDMA.Rx) != len(t.Seconds) {
		return 0
	}
	last := len(t.Seconds) - 1
	silent := t.Seconds[last] - t.Seconds[slices.Index(t.RDMA.Rx, t.RDMA.Rx[last])]
	halfway, _ := slices.BinarySearch(t.Seconds, t.Seconds[last]-silent/2)
	if t.RDMA.Tx[last] <= t.RDMA.Tx[min(halfway, last-1)] {
		return 0
	}
	return silent
}

// Own returns the seconds in which the thread did not have to wait for a processor.
func (t *Time) Own() float64 { return t.Wall - t.Queued }

// Asleep returns the seconds in which the thread neither ran nor wanted to.
func (t *Time) Asleep() float64 { return max(0, t.Own()-t.Running) }

// Share returns some seconds as a part of the thread's own time, from 0 to 1. The span must be Possible.
func (t *Time) Share(seconds float64) float64 {
	return max(0, min(1, seconds/t.Own()))
}

// ResentShare returns the part of the segments that were sent again, from 0 to 1.
func (s Segments) ResentShare() float64 {
	return float64(s.Retransmitted) / float64(max(1, s.Sent, s.Retransmitted))
}
