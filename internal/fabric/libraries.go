package fabric

import (
	"cmp"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// The networks of NCCL, the fabrics of Intel MPI up to 2018, and the provider of its own that it has had since.
const (
	NCCLSocket     = "socket"
	InfiniBandLane = "infiniband"
	RoCELane       = "roce"
	NVLinkLane     = "mnnvl"
	OFA            = "ofa"
	TMI            = "tmi"
	MLX            = "mlx"
)

// titles are the fabrics that a transport's name gives away.
var titles = map[string]string{InfiniBandLane: "InfiniBand", RoCELane: "RoCE", "efa": "EFA", "cxi": "Slingshot"}

// Title returns the fabric under a transport, as its makers write it, or "".
func Title(transport string) string { return titles[transport] }

// PlainTCP reports whether a network of NCCL is the kernel's TCP. Google's GPUDirect-TCPX is TCP too, but the best that its
// nodes have.
func PlainTCP(network string) bool {
	return PathOf(network) == record.PathTCP && !strings.HasSuffix(network, "tcpx") && network != "fastrak"
}

// LaneOver returns the transport for verbs over a port's link layer.
func LaneOver(linkLayer string) string {
	return cmp.Or(map[string]string{evidence.InfiniBand: InfiniBandLane, evidence.Ethernet: RoCELane}[linkLayer], Verbs)
}

// OnlyProvider returns the libfabric provider through which alone a device file can be used, or "".
func OnlyProvider(deviceFile, driverModule string) string {
	switch {
	case strings.HasPrefix(deviceFile, "/dev/cxi"):
		return "cxi"
	case driverModule == "efa":
		return "efa"
	}
	return ""
}
