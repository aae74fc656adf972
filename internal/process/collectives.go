package process

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

// A process can hold an MPI and several libraries of collectives, and each of those has sockets to find its peers, whichever
// network carries its data. This file tells which queue pairs and sockets are whose.

// amongRanks is the payload of a rank's connections to other ranks, by interface.
type amongRanks map[string]uint64

// ephemeralPorts are those that the kernel hands out. Ranks have them at both ends, and a server has a port of its own.
var ephemeralPorts = sync.OnceValues(func() (lowest, highest int) {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range") // without it, no connection is among ranks
	if fields := strings.Fields(string(text)); len(fields) == 2 {
		lowest, _ = strconv.Atoi(fields[0])
		highest, _ = strconv.Atoi(fields[1])
	}
	return lowest, highest
})

func isAmongRanks(d diagMessage) bool {
	lowest, highest := ephemeralPorts()
	return int(min(d.port, d.remotePort)) >= lowest && int(max(d.port, d.remotePort)) <= highest
}

func (a amongRanks) total() (bytes uint64) {
	for _, n := range a {
		bytes += n
	}
	return bytes
}

// carrying returns the interfaces that have a tenth of the bytes.
func (a amongRanks) carrying() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return a[name] < a.total()/10 })
}

// isPayload reports whether the bytes are more than set-up and keep-alives come to in a rank of some age.
func (a amongRanks) isPayload(age time.Duration) bool {
	const setUp, perSecond = 8 << 20, 16 << 10
	return a.total() >= setUp+perSecond*uint64(age.Seconds())
}

// usesSocketsOnly reports whether a loaded library that leaves no other sign is in use: the rank listens as such a library
// does, and nothing else accounts for that.
func (m *member) usesSocketsOnly(r *Rank) bool {
	switch {
	case !r.tcp.listensOnAddress, m.mpi != nil && !m.mpi.idle:
		return false
	case len(m.collectives()) > 0:
		return len(r.ports) > 0 && r.tcp.amongRanks.isPayload(time.Since(r.started))
	case m.awaitsSegment(): // that library may be finding its peers just now
		return r.tcp.amongRanks.total() >= bootstrapBytes
	}
	return true
}

// collectiveLanes returns the lanes of the libraries in use, of which the first that can use RDMA is the one that does.
func (k kernel) collectiveLanes(m *mpi, libraries []string) (lanes []evidence.Lane) {
	socketsTaken := false
	for _, name := range libraries {
		p := library.Named(name)
		sockets := lanesOver(name, cmp.Or(p.Advice.Sockets, fabric.KernelTCP), k.among.carrying())
		switch {
		case socketsTaken:
		case p.Objects.SocketsOnly:
			lanes = append(lanes, sockets...)
		case k.onlyTCP && len(k.ports) == 0:
			lanes, socketsTaken = append(lanes, sockets...), true
		case m != nil && k.isOnRDMA(m) && k.payload && len(k.proxyPorts) > 0: // either may have an owner that was not told apart
		case len(k.portsOfCollectives(m)) > 0:
			for _, port := range k.portsOfCollectives(m) {
				lanes = append(lanes, lane(name, linkLayer(port), port))
			}
		case m == nil && k.provider != "":
			lanes = append(lanes, lane(name, k.provider, ""))
		case k.payload && (m == nil || !k.portsMoved || k.isOnRDMA(m)):
			lanes, socketsTaken = append(lanes, sockets...), true
		}
	}
	return lanes
}

// portsOfCollectives returns the ports that are not an MPI's.
func (k kernel) portsOfCollectives(m *mpi) []string {
	if m == nil {
		return k.ports
	}
	return k.proxyPorts
}

// isOnRDMA reports whether an MPI is known to leave the sockets to others.
func (k kernel) isOnRDMA(m *mpi) bool {
	if m.provider != "" {
		return fabric.PathOf(m.provider) == record.PathRDMA
	}
	return len(k.mpiPorts) > 0 || k.hidesQueuePairs && m.netmod != ""
}

// linkLayer returns the transport for a port such as "mlx5_0:1".
func linkLayer(port string) string {
	adapter, number, _ := strings.Cut(port, ":")
	text, _ := os.ReadFile(filepath.Join("/sys/class/infiniband", adapter, "ports", number, "link_layer")) // it may have gone
	return fabric.LaneOver(strings.ToLower(strings.TrimSpace(string(text))))
}

// driverOf returns the kernel module behind a file of verbs. Software has none.
func driverOf(deviceFile string) string {
	driver, _ := os.Readlink("/sys/class/infiniband_verbs/" + filepath.Base(deviceFile) + "/device/driver")
	return filepath.Base(driver)
}

// providerOf returns the libfabric provider without which one of some device files is of no use, or "".
func providerOf(deviceFiles []string) (provider string) {
	for _, file := range deviceFiles {
		provider = cmp.Or(provider, fabric.OnlyProvider(file, driverOf(file)))
	}
	return provider
}
