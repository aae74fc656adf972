package evidence

import (
	"time"

	"jobwire/internal/record"
)

// Snapshot is one reading of a node's counters.
type Snapshot struct {
	Version int              `json:"snapshot"`
	Host    string           `json:"host,omitempty"`
	Time    time.Time        `json:"time,omitzero"`
	BootID  string           `json:"boot_id,omitempty"`
	Devices []Device         `json:"devices"`
	Unseen  []record.Class   `json:"unseen,omitempty"` // classes for which an absence of devices proves nothing
	Storage []record.Storage `json:"storage,omitempty"`
}

// Device is an RDMA port or a bottom-level network interface. A zero value means "unknown".
type Device struct {
	Name      string       `json:"name"`
	Class     record.Class `json:"class"`
	ID        string       `json:"id,omitempty"` // survives a rename: the GUID and port, or the interface index
	Driver    string       `json:"driver,omitempty"`
	State     string       `json:"state,omitempty"`
	LinkLayer string       `json:"link_layer,omitempty"`
	RateBits  uint64       `json:"rate_bits,omitempty"` // of an active link
	Model     string       `json:"model,omitempty"`     // hca_type
	Bond      string       `json:"bond,omitempty"`      // that an interface is a member of, or that a port runs on
	PCIe      *record.PCIe `json:"pcie,omitempty"`
	Parent    string       `json:"parent,omitempty"` // of an IPoIB partition
	IWARP     bool         `json:"iwarp,omitempty"`
	Internal  bool         `json:"internal,omitempty"`  // it leads to a switch within the node
	Netdevs   []string     `json:"netdevs,omitempty"`   // the interfaces that share a port's link
	InNetdev  bool         `json:"in_netdev,omitempty"` // those interfaces count the port's RDMA bytes too
	// Counters holds the raw values of the byte source, by file name.
	Counters map[string]uint64 `json:"counters,omitempty"`
	// Packets is how many a port has sent.
	Packets *uint64 `json:"packets,omitempty"`
	// Errors leaves out zeros, which nearly all are, unless they show that nothing was lost or paused.
	// Checked is how many were read, zeros included.
	Errors  map[string]uint64 `json:"errors,omitempty"`
	Checked int               `json:"checked,omitempty"`
}

// The link layers of an RDMA port that decide what shares it.
const (
	InfiniBand = "infiniband"
	Ethernet   = "ethernet"
)
