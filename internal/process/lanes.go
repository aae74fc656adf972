package process

import (
	"cmp"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// kernel is what the kernel shows of a rank's ways to other nodes.
type kernel struct {
	// Sockets prove TCP only where no RDMA device was open: every library has some beside RDMA, to find its peers.
	onlyTCP    bool
	interfaces []string // that its connections left by
	tcp        totals
	ports      []string // on which it connected a queue pair
	// hidesQueuePairs says that it has opened a device whose queue pairs the kernel may not list, and that the ports have moved.
	hidesQueuePairs bool

	proxyPorts, mpiPorts []string // see Rank
	portsMoved           bool
	provider             string // the only one that can drive a device that it has opened, if the ports have moved
	among                amongRanks
	payload              bool // those bytes are more than set-up
}

// bootstrapBytes is more than a library moves over sockets to find its peers.
const bootstrapBytes = 1 << 20

func lane(library, transport, device string) evidence.Lane {
	return evidence.Lane{Library: library, Transport: transport, Device: device, Use: evidence.Tag, Inferred: true}
}

func lanesOver(library, transport string, devices []string) (lanes []evidence.Lane) {
	for _, device := range devices {
		lanes = append(lanes, lane(library, transport, device))
	}
	return lanes
}

// lanes infers the transports of a rank's MPI, which may be nil, and of its libraries for collectives.
func (k kernel) lanes(m *mpi, segments bool, collectives []string) (lanes []evidence.Lane) {
	if m != nil && segments && m.nodeSize > 1 {
		lanes = append(lanes, lane(m.library.Name, fabric.SharedMemory, ""))
		lanes[0].Scope = evidence.IntraNode
	}
	switch {
	case m == nil || m.idle:
	case m.provider != "":
		lanes = append(lanes, k.underProvider(m.provider, m.domain)...)
	case m.nodes == 1: // the sockets are the program's own
	case m.library.Name != record.OpenMPI || m.netmod == record.UCX: // or else its BTLs or its MTL tell
		lanes = append(lanes, k.under(cmp.Or(m.netmod, m.library.Name), len(collectives) == 0)...)
	}
	return append(lanes, k.collectiveLanes(m, collectives)...)
}

// under returns the lanes of a library that names no transport. With an RDMA device open they follow by elimination, and beside
// another library only from its own queue pairs.
func (k kernel) under(library string, alone bool) []evidence.Lane {
	carried := k.tcp.all.Tx+k.tcp.all.Rx >= bootstrapBytes
	// Connections that it opened itself may be the program's own, to some server, while the messages go unseen.
	fromPeers := k.tcp.accepted.Tx+k.tcp.accepted.Rx >= bootstrapBytes
	switch {
	case k.onlyTCP:
		return lanesOver(library, fabric.KernelTCP, k.interfaces)
	case !alone:
		return lanesOver(library, fabric.KernelVerbs, k.mpiPorts)
	case len(k.ports) > 0:
		return lanesOver(library, fabric.KernelVerbs, k.ports)
	case fromPeers, carried && !k.hidesQueuePairs:
		return lanesOver(library, fabric.KernelTCP, k.interfaces)
	case k.hidesQueuePairs && !carried:
		return []evidence.Lane{lane(library, fabric.KernelVerbs, "")}
	}
	return nil
}

func (k kernel) underProvider(provider, domain string) []evidence.Lane {
	switch path := fabric.PathOf(provider); {
	case path == record.PathRDMA && k.onlyTCP: // it can do without, as those on top of PSM3 and UCX can
		return lanesOver(record.Libfabric, fabric.KernelTCP+";"+provider, k.interfaces)
	case domain == "" && path == record.PathTCP && len(k.interfaces) > 0:
		return lanesOver(record.Libfabric, provider, k.interfaces)
	case domain == "" && path == record.PathRDMA && len(k.ports) > 0:
		return lanesOver(record.Libfabric, provider, k.ports)
	}
	return []evidence.Lane{lane(record.Libfabric, provider, domain)}
}
