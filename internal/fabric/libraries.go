package fabric

import (
	"strings"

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
