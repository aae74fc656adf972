package fabric

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// The providers and libraries that rules speak of. OFI is Open MPI's component for libfabric.
const (
	OFI   = "ofi"
	Verbs = "verbs"
	PSM   = "psm"
	PSM2  = "psm2"
	PSM3  = "psm3"
)

// carriers says where each BTL, MTL, UCX transport and libfabric provider sends its bytes. Where two share a name they agree.
// What is not listed is unknown: btl ofi and mtl ofi, for example, are as good as their provider.
var carriers = []struct {
	path  record.Path
	names []string
}{
	{record.PathLocal, []string{
		"self", "vader", "sm", "smcuda", "scif", // BTLs
		"sysv", "posix", "mm", "cma", "knem", "xpmem", "cuda_copy", "cuda_ipc", "gdr_copy", "rocm_copy", "rocm_ipc", "ze_copy", // UCX
		"shm", "sm2", // libfabric
		"p2p", "nvls", // NCCL
	}},
	{record.PathNVLink, []string{NVLinkLane}}, // NCCL
	{record.PathTCP, []string{
		"tcp", "sctp", "net", "sockets", "udp",
		"socket", "gpudirecttcpx", "fastrak", "tcpx", // NCCL
	}},
	{record.PathRDMA, []string{
		"openib", "udapl", "ugni", "uct", "usnic", "portals4", "mx", // BTLs
		"psm", "psm2", "mxm", // MTLs
		"rc", "rc_verbs", "rc_mlx5", "dc", "dc_mlx5", "ud", "ud_verbs", "ud_mlx5", "gga_mlx5", "srd", // UCX
		"ugni_rdma", "ugni_udt", "ugni_smsg",
		"verbs", "efa", "psm3", "opx", "cxi", "gni", "mlx", // libfabric
		InfiniBandLane, RoCELane, "ib", "ibext", "gib", "gdrdma", // NCCL
		"dapl", "ofa", "tmi", "mrail", // Intel MPI up to 2018, and MVAPICH2
	}},
}

// PathOf classifies a BTL, an MTL, a UCX transport or a libfabric provider such as "verbs;ofi_rxm".
func PathOf(name string) record.Path {
	core, _, _ := strings.Cut(name, ";")
	for _, c := range carriers {
		if slices.Contains(c.names, core) {
			return c.path
		}
	}
	return record.PathUnknown
}

// LanePath classifies a lane.
func LanePath(l evidence.Lane) record.Path { return LanePathOn(l, nil) }

// LanePathOn classifies a lane of a node whose devices may be known.
func LanePathOn(l evidence.Lane, devices []evidence.Device) record.Path {
	switch {
	case l.Scope == evidence.Self || l.Scope == evidence.IntraNode || l.Device == "lo":
		return record.PathLocal
	case l.Transport == PSM3:
		return psm3Path(l.Device, devices)
	}
	return PathOf(l.Transport)
}

// The starts of the names that udev and the kernel give. "ibp1s0" can be a verbs device as well as an IPoIB interface.
var (
	verbsNames     = []string{"roce", "iw", "rdma"}
	interfaceNames = []string{"eth", "en", "em", "bond", "team", "vlan", "br", "hsn", "ib0", "ib1", "ib2", "ib3"}
)

// psm3Path tells by psm3's domain whether it took verbs or sockets: it is a verbs device or an interface, or a list of them
// after "autoselect_one:" (prov/psm3/src/psmx3_init.c).
func psm3Path(domain string, devices []evidence.Device) record.Path {
	unit, _, _ := strings.Cut(domain[strings.IndexByte(domain, ':')+1:], ";")
	if unit == "" || strings.HasPrefix(unit, "autoselect") {
		return record.PathUnknown
	}
	isPort := func(d evidence.Device) bool {
		return d.Class == record.ClassRDMA && strings.HasPrefix(d.Name, unit+":")
	}
	switch {
	case slices.ContainsFunc(devices, isPort), Behind(unit).Name != "", HasPrefix(unit, verbsNames):
		return record.PathRDMA
	case slices.ContainsFunc(devices, func(d evidence.Device) bool { return d.Name == unit }), HasPrefix(unit, interfaceNames):
		return record.PathTCP
	}
	return record.PathUnknown
}

// NamesPort reports whether a lane's device is a port, such as "mlx5_0:1". libfabric leaves out the number, may add "-rdm", and
// under psm3 lists several adapters.
func NamesPort(device, port string) bool {
	adapter, _, _ := strings.Cut(port, ":")
	if strings.HasPrefix(device, adapter+":") {
		return device == port
	}
	return slices.Contains(strings.FieldsFunc(device, func(r rune) bool { return strings.ContainsRune(":;-", r) }), adapter)
}

// LNetPath classifies a network of Lustre, such as "o2ib1". Only its socket driver uses TCP.
func LNetPath(network string) record.Path {
	if strings.HasPrefix(network, "tcp") {
		return record.PathTCP
	}
	return record.PathRDMA
}

// StaysOnNode reports whether a transport cannot leave its node.
func StaysOnNode(name string) bool { return PathOf(name) == record.PathLocal }
