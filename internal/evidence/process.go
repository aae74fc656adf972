package evidence

import (
	"time"

	"jobwire/internal/record"
)

// Process is what the kernel and a rank's memory showed of it. It is sampled, and a zero value means "unknown".
type Process struct {
	ThreadLevel record.ThreadLevel `json:"thread_level,omitempty"`
	WorldSize   int                `json:"world_size,omitempty"` // of MPI_COMM_WORLD
	// Windows names components that served a window, without counts. The log may know of more. It is empty, and not nil, only
	// when the rank is known to have made none.
	Windows    []Window `json:"windows"`
	TCP        *Bytes   `json:"tcp,omitempty"`         // of its sockets to other nodes
	Accepted   Bytes    `json:"accepted,omitzero"`     // the part of TCP on connections that a peer opened to this MPI rank
	Brief      Bytes    `json:"brief,omitzero"`        // the part of Accepted on connections that the peer may have missed
	OpenedRDMA *bool    `json:"opened_rdma,omitempty"` // whether it ever held an RDMA device open

	Segments Segments `json:"segments,omitzero"` // of the connections that TCP counts
	Peers    []Peer   `json:"peers,omitempty"`   // the few addresses to which it resent most, waited most or has stalled
	Looks    int      `json:"looks,omitempty"`   // how often its open connections were sampled

	Time    *Time  `json:"time,omitempty"`   // from the end of MPI_Init to the last sample
	Recent  *Time  `json:"recent,omitempty"` // the last 5 to 60 seconds of that
	Threads int    `json:"threads,omitempty"`
	CPUs    string `json:"cpus,omitempty"` // that it may run on, such as "0-3,8"
}

// Segments counts the TCP segments with data that were sent. Those that were sent again are in both numbers.
type Segments struct {
	Sent          uint64 `json:"sent"`
	Retransmitted uint64 `json:"retransmitted,omitempty"`
}

// Peer is the connections of a rank to one address. Watch.Addresses tells which node has it.
type Peer struct {
	Address  string   `json:"address"`
	Segments Segments `json:"segments"`
	// Backlogged counts the looks at which data waited for the network, and not for the peer to read.
	Backlogged int `json:"backlogged,omitempty"`
	// InNode counts those of them at which some had not yet left the node. At the others, only the peer's answer may be late.
	InNode int `json:"in_node,omitempty"`
	// StalledSince is when the peer last acknowledged anything, on a connection that at the last sample had been sending the
	// same data again for some seconds. A peer that only does not read is not stalled.
	StalledSince time.Time `json:"stalled_since,omitzero"`
}

// Time divides a span of a rank's main thread, in seconds. What is neither running nor queued was spent asleep, in MPI or not.
type Time struct {
	Wall    float64 `json:"wall"`
	Running float64 `json:"running"` // on a processor, in the kernel too
	Queued  float64 `json:"queued"`  // ready to run, while others had the processors
	// Samples is how often the running thread was looked at. It is 0 where the kernel refused, and InMPI is then unknown.
	Samples int     `json:"samples,omitempty"`
	InMPI   float64 `json:"in_mpi,omitempty"` // the part of Running that was spent in MPI and the libraries below it
	// Unsampled is the part of Running that was spent in the kernel, where only user time could be sampled. It may be MPI's.
	Unsampled float64 `json:"unsampled,omitempty"`
}

// Bytes is payload sent and received.
type Bytes struct {
	Tx uint64 `json:"tx"`
	Rx uint64 `json:"rx"`
}

// Plus returns the sum of two.
func (b Bytes) Plus(more Bytes) Bytes { return Bytes{b.Tx + more.Tx, b.Rx + more.Rx} }

// Plus returns the sum of two.
func (s Segments) Plus(more Segments) Segments {
	return Segments{s.Sent + more.Sent, s.Retransmitted + more.Retransmitted}
}
