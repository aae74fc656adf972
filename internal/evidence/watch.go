package evidence

import (
	"slices"
	"time"
)

// Watch is what a job's watcher saw of its node, beside the launches.
type Watch struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"` // of the last look. It is well before the report's Closed if the watcher was killed
	// Occupied is for how many seconds the job had a process on the node. One that lives for a few milliseconds can be missed.
	Occupied  float64  `json:"occupied"`
	Addresses []string `json:"addresses,omitempty"` // the node's own, by which other nodes name it as a peer
	Output    []string `json:"output,omitempty"`    // the files that the batch script had as stdout and stderr
	// OutputBefore is, for each of those files, how many bytes of it an earlier job had written.
	OutputBefore []int64   `json:"output_before,omitempty"`
	Timeline     *Timeline `json:"timeline,omitempty"` // nil for a job of one node
}

// MaxPoints is the longest that a timeline gets.
const MaxPoints = 64

// Timeline is the bytes that a node had moved at some moments since Watch.Start. The last few moments are the latest readings,
// 1 to 30 seconds apart, and the others are spread over the job. Each list has an entry for each moment, or is nil if unknown.
type Timeline struct {
	Seconds  []float64 `json:"seconds"`
	RDMA     Series    `json:"rdma,omitzero"`
	Ethernet Series    `json:"ethernet,omitzero"`
	IPoIB    Series    `json:"ipoib,omitzero"`
	OwnTCP   Series    `json:"own_tcp,omitzero"` // of the ranks' sockets to other nodes
}

// Series is the running totals of one class.
type Series struct {
	Tx []uint64 `json:"tx,omitempty"`
	Rx []uint64 `json:"rx,omitempty"`
	// Peak is the highest rate in either direction between two readings, in bytes a second, also of readings that were dropped.
	Peak float64 `json:"peak,omitempty"`
}

// RunningGaps returns the gaps of a watcher's report, less the one that it has only for the case that no epilog follows.
func (r *Report) RunningGaps() []Gap {
	return slices.DeleteFunc(slices.Clone(r.Gaps), func(g Gap) bool { return g == GapNoEpilog })
}
