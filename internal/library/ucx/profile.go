package ucx

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Profile is UCX.
var Profile = profile.Profile{
	Name: record.UCX, Title: "UCX", Role: profile.Transport,
	Traits:   profile.SpareLanes | profile.OnlyVerbs | profile.AbortsOnLoss,
	Objects:  profile.Objects{Threads: []string{"async"}, Names: []string{"libucp."}},
	Settings: profile.Settings{Prefixes: []string{"UCX_"}, Harmless: harmless, Read: readFiles},
	Lines:    [][]scan.Entry{lines, failureLines},
	Advice: &advice.Guide{
		Wording: wording, Restrictions: restrictions, ToRDMA: ToRDMA, ToPorts: ToPorts,
		Rails: []string{"UCX_NET_DEVICES", "UCX_MAX_RNDV_RAILS"}, ToRails: toRails, OverSockets: "ucx-over-tcp",
		NoSharedMemory: []advice.Restriction{{Variable: "UCX_TLS", Restricts: admitsNoSharedMemory}},
	},
}

var harmless = []profile.Names{
	{Prefix: "UCX_", Rests: `TLS NET_DEVICES SHM_DEVICES ACC_DEVICES SELF_DEVICES LOG_LEVEL LOG_FILE WARN_UNUSED_ENV_VARS
		WARN_INVALID_CONFIG MODULES RNDV_THRESH RNDV_SCHEME ZCOPY_THRESH BCOPY_THRESH MAX_RNDV_RAILS MAX_RNDV_LANES
		MAX_EAGER_RAILS MAX_EAGER_LANES MAX_RMA_RAILS MEMTYPE_CACHE MEM_EVENTS MEM_MMAP_HOOK_MODE MEM_MALLOC_HOOKS PROTO_ENABLE
		PROTO_INFO UNIFIED_MODE ATOMIC_MODE SOCKADDR_TLS_PRIORITY HANDLE_ERRORS ERROR_SIGNALS POSIX_USE_PROC_LINK RCACHE_ENABLE
		RCACHE_MAX_REGIONS UD_TIMEOUT UD_VERBS_ETH_DGID_CHECK RC_TIMEOUT RC_RETRY_COUNT RC_MLX5_TM_ENABLE DC_MLX5_TM_ENABLE
		DC_MLX5_NUM_DCI TCP_PORT_RANGE TCP_CM_REUSEADDR TCP_AF_PRIO`},
	{Prefix: "UCX_IB_", Rests: `GID_INDEX PKEY SL TRAFFIC_CLASS ADDR_TYPE PATH_MTU GPU_DIRECT_RDMA PCI_RELAXED_ORDERING
		MLX5_DV MLX5_DEVX FORK_INIT REG_METHODS ROCE_LOCAL_SUBNET ROCE_REACHABILITY_MODE NUM_PATHS AR_ENABLE`},
}

// readFiles follows ucs_config_parse_config_files.
func readFiles(in profile.Installation) []record.Setting {
	paths := []string{"/etc/ucx/ucx.conf"}
	if in.Object != "" {
		paths = append(paths, filepath.Join(filepath.Dir(in.Object), "../etc/ucx/ucx.conf"))
	}
	for _, dir := range []string{in.Env.Get("HOME"), in.Env.Get("UCX_CONFIG_DIR"), "."} {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, "ucx.conf"))
		}
	}
	return slices.DeleteFunc(in.Assignments(paths...), func(s record.Setting) bool { return !strings.HasPrefix(s.Name, "UCX_") })
}

var restrictions = []advice.Restriction{
	{Variable: "UCX_TLS", Default: "all", Restricts: func(s advice.Setup, tls string) bool {
		admits := func(d *fabric.Driver) bool { return fabric.UCXAdmitsRDMA(tls, d) }
		return !slices.ContainsFunc(s.Drivers, admits) && (s.Drivers != nil || !admits(fabric.Named("")))
	}},
	// An RDMA port is "device:number". A plain name is a network interface, which UCX uses for TCP.
	{Variable: "UCX_NET_DEVICES", Default: "all", Restricts: func(s advice.Setup, devices string) bool {
		if s.Ports != nil && strings.Contains(s.Ports[0], ":") {
			return !slices.ContainsFunc(s.Ports, func(port string) bool { return fabric.Admits(devices, port) })
		}
		return devices != "" && devices != "all" && !strings.ContainsAny(devices, ":^")
	}},
}

func admitsNoSharedMemory(_ advice.Setup, tls string) bool {
	admits := func(transport string) bool { return fabric.Admits(tls, transport, "sm", "shm", "mm") }
	return !slices.ContainsFunc([]string{"posix", "sysv", "xpmem"}, admits)
}

// Restricting returns the variables that leave UCX no RDMA transport or device.
func Restricting(s advice.Setup) []string { return s.Restricting(restrictions) }

// ToRDMA lets UCX use the fabric.
func ToRDMA(s advice.Setup) advice.Remedy {
	steps := []advice.Step{advice.Lift(restrictions...)}
	if ports := strings.Join(s.Ports, ","); s.OtherPorts && advice.PlainList(ports) {
		steps = []advice.Step{advice.Lift(restrictions[0]), advice.Export("UCX_NET_DEVICES=" + ports)}
	}
	return s.Remedy(append(steps, OnSoftRoCE, advice.Overruling(Restricting(s)...))...)
}

// OnSoftRoCE turns off a check of the packets' IP headers, by which UCX drops all that Soft-RoCE delivers (ud_iface.h).
func OnSoftRoCE(s advice.Setup) advice.Remedy {
	if !s.Has(fabric.Software) || s.Has(fabric.NoUCX) || s.Value("UCX_UD_VERBS_ETH_DGID_CHECK") == "n" {
		return nil
	}
	return advice.Export("UCX_UD_VERBS_ETH_DGID_CHECK=n")(s)
}

// ToPorts keeps UCX on the ports of a set-up.
func ToPorts(s advice.Setup) advice.Remedy {
	return s.Remedy(advice.Export("UCX_NET_DEVICES="+strings.Join(s.Ports, ",")), advice.Overruling("UCX_NET_DEVICES"))
}

// toRails lets a large message take the ports of a set-up. UCX takes two by default.
func toRails(s advice.Setup) advice.Remedy {
	const most = 4
	return s.Remedy(ToPorts, advice.Export("UCX_MAX_RNDV_RAILS="+strconv.Itoa(min(len(s.Ports), most))))
}

// reset gives a variable its default, also over a file.
func reset(variable string) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		if setting := s.Setting(variable); setting != nil && setting.File != nil {
			return advice.Export(variable + "=all")(s)
		}
		return s.Remedy(advice.Unset(variable), advice.Overruling(variable))
	}
}

// The steps that other libraries need of UCX. UCX_TLS only ever excludes, since a list without cuda and rocm would keep UCX
// from recognising GPU memory.
var (
	ShowLanes     = advice.Export("UCX_LOG_LEVEL=info")
	AllTransports = reset("UCX_TLS")
	NoRestriction = advice.Export("UCX_TLS=all", "UCX_NET_DEVICES=all")

	unrestrict = advice.Unset("UCX_TLS", "UCX_NET_DEVICES")
	noProcLink = advice.Export("UCX_POSIX_USE_PROC_LINK=n")
)

const (
	overTCP = "UCX sends messages between nodes over TCP."
	goesOn  = "UCX goes on with what is left, which may be TCP or nothing."
)

var nameWhatIsThere = advice.Comment("or name only what `ucx_info -d` lists on every node")

var wording = []advice.Message{
	advice.Says("ucx-over-tcp", overTCP, "UCX_TLS or UCX_NET_DEVICES leaves it nothing else, or it found no usable RDMA device.",
		unrestrict, advice.Comment("if that does not help, see whether `ucx_info -d` lists rc, dc or ud")),
	advice.Case("ucx-over-tcp", advice.NoFabric, "UCX uses TCP, as there is no RDMA fabric.", ""),
	advice.Case("ucx-over-tcp", advice.SpareLane,
		"UCX lists a TCP lane beside RDMA. It stays idle unless it has a quarter of the speed.",
		"No counters tell. UCX_TLS=^tcp rules it out."),
	advice.Case("ucx-over-tcp", advice.BySetting, "{subject} leaves UCX no RDMA lane, so it uses TCP.", "", advice.ToRDMA),
	advice.Case("ucx-over-tcp", advice.BesideRDMA, "UCX sends some messages over TCP, beside an RDMA lane.",
		"It spreads large transfers over every device that it may use.", advice.Export("UCX_TLS=^tcp")).Likely(),
	advice.Case("ucx-over-tcp", evidence.NoDevice, overTCP, "It found no usable RDMA device on both ends.",
		advice.Run("ucx_info -d | grep -E 'Transport|Device'"),
		advice.Comment("with no rc, dc or ud there, check the ports and how UCX was built")),

	advice.Says("ucx-device-missing", "UCX_NET_DEVICES names {subject}, which UCX does not find on {nodes}.", goesOn,
		reset("UCX_NET_DEVICES"), nameWhatIsThere),
	advice.Case("ucx-device-missing", evidence.NoTransport, "UCX_TLS names {subject}, which UCX does not find on {nodes}.", goesOn,
		AllTransports, nameWhatIsThere),

	advice.Says("fabric-unavailable", "UCX could not open the network adapter.",
		"One device that cannot be opened is enough to stop it.", advice.Run("ucx_info -d | grep Device"),
		advice.Comment("then name a port that works in UCX_NET_DEVICES")),
	advice.Case("fabric-unavailable", evidence.NoAccess, "UCX could not open the network adapter.", ""),
	advice.Case("fabric-unavailable", evidence.NoTransport, "UCX has no transport that it may use.",
		"UCX_TLS or UCX_NET_DEVICES names only what this node, or this build of UCX, lacks or cannot send messages over.",
		unrestrict, advice.Comment("`ucx_info -d` on a compute node lists what they may name")),
	advice.Case("component-missing", evidence.Listed, "UCX lists no RDMA transport, although {subject} is active.",
		"Its module for verbs is not installed, or it was built without one.",
		advice.Comment("load a UCX whose `ucx_info -d` lists rc or ud"), advice.Admin("Install the package ucx-ib, and rdma-core.")),
	advice.Says("peer-unreachable", "", "", unrestrict),
	advice.Says("tcp-connect-failed", "",
		"UCX tries every interface, also bridges such as docker0 that lead nowhere; or the peer had already died.",
		advice.Run("ucx_info -d | grep Device"),
		advice.Comment("then name the RDMA port, or the cluster's interface, in UCX_NET_DEVICES")),
	advice.Says("address-failed", "", "", advice.ShowGIDs, advice.Comment("on both nodes, then ping the peer from that interface; "+
		"name a port that reaches it\nin UCX_NET_DEVICES, and its RoCE v2 entry in UCX_IB_GID_INDEX")),
	advice.Case("adapter-limit", evidence.QueuePairs, "", "", advice.ShowMemlock,
		advice.Comment("otherwise use dc or ud, which need no connections: UCX_TLS=^rc_verbs,rc_mlx5")),
	advice.Case("library-too-old", evidence.UnknownAdapter, "", "This UCX does not know the port's speed or width.",
		advice.Run("ucx_info -v"),
		advice.Comment("in the job; load a newer UCX, and see that no older one is first in LD_LIBRARY_PATH")),

	advice.Case("link-slow", advice.ThroughVerbs, "UCX drove {subject} through verbs, which is this fabric's slow way.", "",
		advice.ToRDMA),
	advice.Says("cma-denied", "", "", advice.Export("UCX_TLS=^cma")),
	advice.Case("shm-failed", evidence.NoAccess, "", "", noProcLink),
	advice.Case("shm-failed", evidence.NoPeer, "{subject} did not find its peer's shared memory.",
		"The peer had already ended, or the ranks of a node are in different PID namespaces, as with one container for each rank.",
		noProcLink, advice.Comment("for containers; otherwise look for an earlier error of the peer")),

	advice.Noise("unfinished", "UCX found messages or requests that were never completed. That is a matter of the program's "+
		"receives and waits, not of the network."),
}

// Message returns how UCX's part in a finding is told, whichever library is above it.
func Message(id advice.ID, reason evidence.Reason) advice.Message {
	return advice.Setup{Below: []*advice.Guide{Profile.Advice}}.Message(id, reason)
}
