package nccl

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Profile is NCCL and RCCL.
var Profile = profile.Profile{
	Name: record.NCCL, Title: "NCCL", Role: profile.Collectives,
	Objects: profile.Objects{
		Names: []string{"libnccl.", "librccl."}, VersionAfter: []string{"CCL version : ", "CCL version "},
		VersionInPath: "/libnccl.so.", // RCCL's file has other numbers
		Variants:      map[string]string{"librccl.": rccl},
		Segments:      []string{"nccl-"}, // the queue of its proxy thread, among others
	},
	Settings: profile.Settings{Prefixes: []string{"NCCL_", "RCCL_", "OFI_NCCL_"}, Read: readFiles, Harmless: []profile.Names{
		{Prefix: "NCCL_", Rests: `NET NET_PLUGIN NET_GDR_LEVEL NET_GDR_READ IB_DISABLE IB_HCA IB_GID_INDEX IB_PKEY IB_SL IB_TC
				IB_TIMEOUT IB_RETRY_CNT IB_CUDA_SUPPORT IB_QPS_PER_CONNECTION IB_ROCE_VERSION_NUM IB_MERGE_NICS SOCKET_IFNAME
				SOCKET_FAMILY SOCKET_NTHREADS NSOCKS_PERTHREAD P2P_DISABLE P2P_LEVEL SHM_DISABLE CROSS_NIC COLLNET_ENABLE NVLS_ENABLE
				DMABUF_ENABLE ALGO PROTO DEBUG DEBUG_SUBSYS`},
		{Prefix: "OFI_NCCL_", Rests: `PROTOCOL`},
		{Prefix: "RCCL_", Rests: `MSCCL_ENABLE MSCCLPP_ENABLE`},
	}},
	Lines: [][]scan.Entry{networkLines, errorLines, relayedLines, testLines, lines},
	Advice: &advice.Guide{
		Title: "NCCL", Wording: wording, Restrictions: restrictions, Sockets: fabric.NCCLSocket, OverSockets: "nccl-over-sockets",
		NoGPUDirect: []advice.Restriction{{Variable: "NCCL_NET_GDR_LEVEL", Restricts: advice.OneOf("0", "LOC")}},
		ToRDMA:      toRDMA, ToPorts: toPorts, ToTCP: toTCP, ShowTransport: showNetwork,
		Rails: []string{"NCCL_IB_HCA"}, ToRails: toPorts,
	},
}

// rccl is the title of AMD's build, which has NCCL's variables and prints NCCL's lines.
const rccl = "RCCL"

// The reasons that only NCCL's lines give.
const (
	noVerbs      evidence.Reason = "no-verbs"
	noPlugin     evidence.Reason = "no-plugin"
	noPeerMemory evidence.Reason = "no-peer-memory"
	overPlugin   evidence.Reason = "plugin"
	distance     evidence.Reason = "distance"
	noInterface  evidence.Reason = "no-interface"
	noNetwork    evidence.Reason = "no-network"
	gpuMemory    evidence.Reason = "gpu-memory"
	noIMEX       evidence.Reason = "no-imex"
	withoutMPI   evidence.Reason = "without-mpi"
	wrongResults evidence.Reason = "wrong-results"
	multicast    evidence.Reason = "multicast" // NVLink's
	topology     evidence.Reason = "topology"
	sizesDiffer  evidence.Reason = "sizes-differ"
)

// readFiles follows initEnvFunc in misc/param.cc, where the user's file wins.
func readFiles(in profile.Installation) []record.Setting {
	return in.Assignments("/etc/nccl.conf", cmp.Or(in.Env.Get("NCCL_CONF_FILE"), in.Env.Get("HOME")+"/.nccl.conf"))
}

var switches = []advice.Restriction{
	{Variable: "FI_PROVIDER", Restricts: advice.OnlySockets},
	{Variable: "NCCL_IB_DISABLE", Restricts: advice.OneOf("1"), Default: "0"},
	{Variable: "NCCL_NET", Restricts: advice.OneOf(fabric.NCCLSocket), Default: "IB"},
}

var (
	hcaList      = advice.Restriction{Variable: "NCCL_IB_HCA", Restricts: namesNoPort}
	restrictions = append(switches, hcaList)
)

// Admits applies NCCL_IB_HCA or NCCL_SOCKET_IFNAME to a port or an interface: "^" excludes, "=" asks for whole names, and an
// item may name a port, as in "mlx5_0:1" (matchIfList in src/misc/utils.cc).
func Admits(list, device string) bool {
	list, negated := strings.CutPrefix(list, "^")
	list, exact := strings.CutPrefix(list, "=")
	name, port, _ := strings.Cut(device, ":")
	items := fabric.Split(list)
	return negated != (len(items) == 0 || slices.ContainsFunc(items, func(item string) bool {
		fields := append(strings.Split(item, ":"), "")
		named := fields[0] == name || !exact && strings.HasPrefix(name, fields[0])
		return named && (fields[1] == "" || port == "" || fields[1] == port)
	}))
}

// namesNoPort is no restriction on EFA and Slingshot, whose plugin does not read the list.
func namesNoPort(s advice.Setup, list string) bool {
	return s.Families&fabric.VerbsFamily != 0 && len(s.Ports) > 0 &&
		!slices.ContainsFunc(s.Ports, func(port string) bool { return Admits(list, port) })
}

var showNetwork = advice.Export("NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,ENV,NET")

func toRDMA(s advice.Setup) advice.Remedy {
	lifted := advice.Lift(restrictions...)
	switch d := s.Matching(); {
	case d != nil && d.MTL == fabric.OFI:
		return s.Remedy(lifted, advice.Export("FI_PROVIDER="+s.Provider()), addPlugin)
	case slices.Contains(s.Restricting(restrictions), hcaList.Variable) && advice.PlainList(strings.Join(s.Ports, ",")):
		return s.Remedy(advice.Lift(switches...), toPorts)
	case s.Restricting(restrictions) != nil:
		return s.Remedy(lifted, advice.Comment("also in ~/.nccl.conf and /etc/nccl.conf"))
	case s.Families&(fabric.EFA|fabric.Slingshot) != 0:
		return addPlugin(s)
	}
	return s.Remedy(advice.Unset("NCCL_IB_DISABLE", "NCCL_NET", "NCCL_IB_HCA"), listAdapters,
		advice.On(fabric.EFA|fabric.Slingshot, advice.Comment("EFA and Slingshot need the aws-ofi-nccl plugin")))
}

func addPlugin(s advice.Setup) advice.Remedy {
	plugin := "aws-ofi-nccl"
	if s.Variant == rccl {
		plugin = "aws-ofi-rccl"
	}
	return s.Remedy(advice.On(fabric.EFA|fabric.Slingshot,
		advice.Comment("this fabric needs the "+plugin+" plugin: its lib folder must be in LD_LIBRARY_PATH")),
		advice.OnlyOn(fabric.VerbsFamily|fabric.OmniPath, advice.Unset("NCCL_NET_PLUGIN")))
}

// toPorts has a second sign, which asks for these names exactly.
func toPorts(s advice.Setup) advice.Remedy {
	return advice.Export("NCCL_IB_HCA==" + strings.Join(s.Ports, ","))(s)
}

// choosesNet is the first version that reads NCCL_NET.
const choosesNet = "2.10"

func toTCP(s advice.Setup) advice.Remedy {
	if s.OlderThan(choosesNet) {
		return advice.Export("NCCL_IB_DISABLE=1")(s)
	}
	return advice.Export("NCCL_NET=Socket")(s)
}
