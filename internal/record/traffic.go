package record

import "slices"

// Traffic is wire bytes by class, headers and storage included. The classes do not overlap.
type Traffic struct {
	RDMA     Flow `json:"rdma"`
	Ethernet Flow `json:"ethernet"`
	IPoIB    Flow `json:"ipoib"`
}

// OwnTraffic is the bytes that are the job's alone, whoever shared its nodes.
type OwnTraffic struct {
	TCP  Flow  `json:"tcp" jsonschema:"of its own sockets to other nodes"`
	RDMA Share `json:"rdma" jsonschema:"its share of traffic.rdma: none, all, at_most or unknown"`
}

// Share is how much of a port's bytes were a job's. No counter tells that, so it follows from who opened the device.
type Share string

// The shares.
const (
	ShareNone    Share = "none" // the job never opened a device
	ShareAll     Share = "all"  // no other job did
	ShareAtMost  Share = "at_most"
	ShareUnknown Share = "unknown"
)

// Flow is the bytes of one class. No such hardware is 0; no counter is null.
type Flow struct {
	TxBytes *uint64  `json:"tx_bytes"`
	RxBytes *uint64  `json:"rx_bytes"`
	Basis   Basis    `json:"basis" jsonschema:"measured, estimated or unknown"`
	Caveats []Caveat `json:"caveats" jsonschema:"why the figure may be more or less than the job's own"`
}

// Basis says how a figure was obtained.
type Basis string

// The bases, strongest first.
const (
	Measured  Basis = "measured"
	Estimated Basis = "estimated" // from packets, or one counter minus another
	Unknown   Basis = "unknown"
)

// Caveat is a reason why a figure may not be the job's own, or not all of it.
type Caveat string

// The caveats.
const (
	SharedNode        Caveat = "shared_node"
	OverlappingLaunch Caveat = "overlapping_launch"
	NodesMissing      Caveat = "nodes_missing"
	Saturated         Caveat = "saturated"
	Reset             Caveat = "reset"
	DevicesMissing    Caveat = "devices_missing" // some devices of the class gave no figure
	Sampled           Caveat = "sampled"         // what a socket moved after the last look is missing
)

// NewFlow returns a known flow.
func NewFlow(tx, rx uint64, basis Basis) Flow {
	return Flow{TxBytes: &tx, RxBytes: &rx, Basis: basis, Caveats: []Caveat{}}
}

// UnknownFlow returns the flow of a class that has no counter.
func UnknownFlow() Flow { return Flow{Basis: Unknown, Caveats: []Caveat{}} }

// UnknownTraffic returns the traffic of a node that was not measured.
func UnknownTraffic() Traffic { return Traffic{UnknownFlow(), UnknownFlow(), UnknownFlow()} }

// Fuller returns the bytes of the direction that carried more.
func (f Flow) Fuller() float64 { return float64(max(Or(f.TxBytes, 0), Or(f.RxBytes, 0))) }

// Plus sums two flows. The sum takes the weaker basis and all caveats, and is unknown in a direction where either part is.
func (f Flow) Plus(g Flow) Flow {
	sum := Flow{TxBytes: plus(f.TxBytes, g.TxBytes), RxBytes: plus(f.RxBytes, g.RxBytes), Basis: f.Basis, Caveats: f.Caveats}
	if f.Basis == Measured || g.Basis == Unknown {
		sum.Basis = g.Basis
	}
	return sum.With(g.Caveats...)
}

func plus(a, b *uint64) *uint64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// With returns the flow with further caveats.
func (f Flow) With(caveats ...Caveat) Flow {
	all := append(append([]Caveat{}, f.Caveats...), caveats...)
	slices.Sort(all)
	f.Caveats = slices.Compact(all)
	return f
}

// Plus sums each class.
func (t Traffic) Plus(u Traffic) Traffic {
	return Traffic{t.RDMA.Plus(u.RDMA), t.Ethernet.Plus(u.Ethernet), t.IPoIB.Plus(u.IPoIB)}
}

// With returns the traffic with further caveats on every class.
func (t Traffic) With(caveats ...Caveat) Traffic {
	return Traffic{t.RDMA.With(caveats...), t.Ethernet.With(caveats...), t.IPoIB.With(caveats...)}
}

// Storage is the bytes that a file system's client counted for itself.
type Storage struct {
	Name    string `json:"name" jsonschema:"lustre, nfs or nfs-rdma"`
	Path    *Path  `json:"path" jsonschema:"rdma or tcp; null when it may use either"`
	TxBytes uint64 `json:"tx_bytes"`
	RxBytes uint64 `json:"rx_bytes"`
}
