// Package process is the third witness: what the kernel and a rank's memory show of it. It never stops or signals a rank, writes
// to its memory or holds one of its sockets. See docs/internals/process.md.
package process

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Node samples the ranks that one job has on a node. It belongs to one goroutine, which must be locked to its thread.
type Node struct {
	// PortsMoved reports whether the node's RDMA ports have moved more than chatter since a time. It may be nil.
	PortsMoved func(since time.Time) bool

	open       Opener
	buffer     []byte
	images     map[fileID]*image
	sockets    *sockets
	queuePairs queuePairs
	ranks      []*Rank
	turn       int // of the rank whose phase is polled next
}

// NewNode returns a node without ranks.
func NewNode(open Opener) *Node {
	n := &Node{open: open, buffer: make([]byte, bufferSize), images: map[fileID]*image{}}
	n.sockets = newSockets(n.buffer)
	return n
}

// Closings returns a descriptor that is readable when a TCP socket of the node has closed, or -1.
func (n *Node) Closings() int { return n.sockets.closings }

// Step takes the samples that are due, and returns the time until the next.
func (n *Node) Step() (pause time.Duration) {
	n.ranks = slices.DeleteFunc(n.ranks, func(r *Rank) bool { return !r.Ended.IsZero() })
	closed := n.sockets.readClosings()
	pause = n.pollPhases(closed)
	for _, r := range n.ranks {
		if !time.Now().Before(r.due) {
			before := CPUTime()
			r.sample()
			r.schedule(CPUTime()-before, len(n.ranks))
		}
		pause = min(pause, time.Until(r.due), r.readTiming())
	}
	n.queuePairs.update(n.ranks, n.buffer)
	return max(min(pause, n.sockets.update()), 0)
}

// Finish takes the last sample of everything.
func (n *Node) Finish() {
	for _, r := range n.ranks {
		r.SampleSoon()
	}
	n.Step()
	n.sockets.list()
}

// pollPhases reads how far the ranks' MPIs have come, which takes one word of memory each. The end of MPI_Init and the start of
// MPI_Finalize come to all ranks together, and the second leaves only milliseconds for a last sample. So one rank in turn is
// polled often, and all are once that one has changed or one of their sockets has closed.
func (n *Node) pollPhases(all bool) (pause time.Duration) {
	pause = longestPoll
	var running []*Rank
	for _, r := range n.ranks {
		if r.polled() {
			running, pause = append(running, r), min(pause, pollPause(time.Since(r.changed)))
		}
	}
	if len(running) == 0 {
		return pause
	}
	n.turn++
	if all || running[n.turn%len(running)].pollPhase() {
		for _, r := range running {
			r.pollPhase()
		}
	}
	return pause
}

// CPUTime returns that of the calling thread.
func CPUTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // this clock always exists
	return time.Duration(now.Nano())
}
