package fabric

// Source is one place where a device's bytes are counted. A device uses exactly one.
type Source struct {
	Dir   string      // below the port's folder
	Names [2][]string // sent and received, each summed; only the first of each must exist
	Unit  uint64      // bytes per count
	Width Width
}

// Width is what a counter does when it runs out of bits.
type Width int

// The widths.
const (
	Wide     Width = iota
	MayStick       // 32 bits on old adapters, under the same name as 64, and then it stays at all ones
	Wraps          // truncated to 32 bits
)

// The sources that several drivers share.
var (
	// The factor 4 is a fixed shift of the octet count, whatever the link's width (hw/mlx5/mad.c).
	PortData  = Source{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 4, MayStick}
	standard  = []Source{PortData}
	hwBytes   = Source{"hw_counters", [2][]string{{"tx_bytes"}, {"rx_bytes"}}, 1, Wide}
	hwPackets = []string{"hw_counters/tx_pkts"}
	NetBytes  = Source{"statistics", [2][]string{{"tx_bytes"}, {"rx_bytes"}}, 1, Wide}
	// VportBytes are not files but `ethtool -S` of the port's interfaces.
	VportBytes = Source{"", [2][]string{
		{"tx_vport_rdma_unicast_bytes", "tx_vport_rdma_multicast_bytes"},
		{"rx_vport_rdma_unicast_bytes", "rx_vport_rdma_multicast_bytes"},
	}, 1, Wide}
)

// Directions returns for how many of the two directions there is a value.
func (s Source) Directions(values map[string]uint64) (n int) {
	for _, names := range s.Names {
		if _, ok := values[names[0]]; ok {
			n++
		}
	}
	return n
}
