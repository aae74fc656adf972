// Package counters reads a node's RDMA and Ethernet counters, and turns two readings into bytes.
package counters

import "time"

// Snapshot is one reading of a node's counters.
type Snapshot struct {
	Version int       `json:"snapshot"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	BootID  string    `json:"boot_id"`
}
