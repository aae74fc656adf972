package record

// Node is one allocated node and what its counters showed.
type Node struct {
	Name       *string   `json:"name" jsonschema:"null for pasted counters that name no host"`
	Status     Status    `json:"status" jsonschema:"complete, no_baseline, missing or same_host"`
	SharedJobs *int      `json:"shared_jobs" jsonschema:"other jobs that ran here at the same time; null without the hooks"`
	Traffic    Traffic   `json:"traffic"`
	Storage    []Storage `json:"storage"`
	Devices    []Device  `json:"devices"`
}

// Status says whether a node delivered both snapshots.
type Status string

// The statuses.
const (
	Complete   Status = "complete"
	NoBaseline Status = "no_baseline"
	Missing    Status = "missing"
	SameHost   Status = "same_host" // its bytes are in those of another node, whose slurmd runs on the same host
)

// Device is an RDMA port or a bottom-level network interface.
type Device struct {
	Name        string      `json:"name" jsonschema:"such as mlx5_0:1 or eth0"`
	Driver      *string     `json:"driver"`
	Class       Class       `json:"class" jsonschema:"rdma, ethernet or ipoib"`
	State       *string     `json:"state" jsonschema:"active, down, or the kernel's word in lower case"`
	LinkLayer   *string     `json:"link_layer" jsonschema:"of an RDMA port: infiniband, ethernet, or the kernel's word"`
	Role        *Role       `json:"role" jsonschema:"of an RDMA port: fabric, or other for one that is not there for jobs"`
	RateBits    *uint64     `json:"rate_bits" jsonschema:"the link's speed, in bits a second"`
	Model       *string     `json:"model" jsonschema:"of an RDMA port's adapter, such as MT4123"`
	Bond        *string     `json:"bond" jsonschema:"the bond that an interface is a member of, or that a port runs on"`
	PCIe        *PCIe       `json:"pcie"`
	Traffic     Flow        `json:"traffic" jsonschema:"its share of the node's traffic, after subtractions"`
	PeakShare   *float64    `json:"peak_share" jsonschema:"how full it was in the busiest step of its node's timeline, from 0 to 1"`
	LostShare   *float64    `json:"lost_share" jsonschema:"the part of its packets, or of the job's TCP, that was lost or resent"`
	PausedShare *float64    `json:"paused_share" jsonschema:"the part of the time in which the switch held it back"`
	Counters    []Counter   `json:"counters" jsonschema:"the raw values that traffic was computed from"`
	Errors      []PortError `json:"errors" jsonschema:"the error and congestion counters that rose"`
}

// PCIe is how an adapter is attached.
type PCIe struct {
	Card    string   `json:"card" jsonschema:"its PCI address without the function, which the ports of one card share"`
	Current PCIeLink `json:"current"`
	Best    PCIeLink `json:"best" jsonschema:"what the card is capable of"`
}

// PCIeLink is the width and speed of a PCIe link.
type PCIeLink struct {
	Lanes         int     `json:"lanes"`
	Gigatransfers float64 `json:"gigatransfers" jsonschema:"of each lane, in a second"`
}

// Role is what an RDMA port is there for.
type Role string

// The roles.
const (
	RoleFabric Role = "fabric"
	RoleOther  Role = "other"
)

// Class is a kind of traffic.
type Class string

// The classes.
const (
	ClassRDMA     Class = "rdma"
	ClassEthernet Class = "ethernet"
	ClassIPoIB    Class = "ipoib"
)

// The states of a device that can carry traffic, and of one without a link.
const (
	Active = "active"
	Down   = "down"
)

// Counter is a raw reading. The values are decimal strings, because JSON readers round large numbers.
type Counter struct {
	Name      string  `json:"name"`
	UnitBytes *int    `json:"unit_bytes" jsonschema:"null for a counter of packets"`
	Before    *string `json:"before"`
	After     *string `json:"after"`
}

// PortError is an error or congestion counter that rose.
type PortError struct {
	Name  string    `json:"name"`
	Kind  ErrorKind `json:"kind" jsonschema:"link, loss or congestion"`
	Count uint64    `json:"count"`
}

// ErrorKind groups error counters by who should look at them.
type ErrorKind string

// The kinds of error.
const (
	LinkError  ErrorKind = "link"       // the cable, the port or the switch
	Loss       ErrorKind = "loss"       // drops, time-outs and retransmissions
	Congestion ErrorKind = "congestion" // waiting and flow control, which are no faults
)
