package finding

import (
	"iter"

	"jobwire/internal/evidence"
)

// processes yields what was seen of each process on a node.
func processes(report *evidence.Report) iter.Seq[*evidence.Process] {
	return func(yield func(*evidence.Process) bool) {
		for l := range report.Launches {
			ranks := report.Launches[l].Ranks
			for i := range ranks {
				if p := ranks[i].Process; p != nil && !yield(p) {
					return
				}
			}
		}
	}
}

// Segments sums the TCP segments that the ranks of a node sent to other nodes.
func Segments(report *evidence.Report) (sum evidence.Segments) {
	for p := range processes(report) {
		sum.Sent, sum.Retransmitted = sum.Sent+p.Segments.Sent, sum.Retransmitted+p.Segments.Retransmitted
	}
	return sum
}
