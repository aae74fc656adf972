package ofi

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Profile is libfabric.
var Profile = profile.Profile{
	Name: record.Libfabric, Title: "libfabric", Role: profile.Transport, Traits: profile.ChoosesFirst,
	Objects: profile.Objects{Names: []string{"libfabric."}},
	Settings: profile.Settings{Prefixes: []string{"FI_"}, Harmless: []profile.Names{
		{Prefix: "FI_", Rests: `PROVIDER PROVIDER_PATH LOG_LEVEL LOG_PROV LOG_SUBSYS FORK_UNSAFE HMEM UNIVERSE_SIZE
				MR_CACHE_MONITOR MR_CACHE_MAX_COUNT MR_CACHE_MAX_SIZE TCP_IFACE NET_IFACE UDP_IFACE SOCKETS_IFACE VERBS_IFACE
				VERBS_DEVICE_NAME VERBS_GID_IDX MLX_TLS MLX_DEVICES UCX_TLS UCX_DEVICES OFI_RXM_USE_SRX OFI_RXM_BUFFER_SIZE
				OFI_RXM_SAR_LIMIT OFI_MRAIL_ADDR LNX_PROV_LINKS EFA_IFACE EFA_USE_DEVICE_RDMA EFA_FORK_SAFE EFA_ENABLE_SHM_TRANSFER
				CXI_DEVICE_NAME CXI_RX_MATCH_MODE CXI_DEFAULT_CQ_SIZE CXI_DEFAULT_TX_SIZE CXI_RDZV_THRESHOLD CXI_DISABLE_HOST_REGISTER
				OPX_HFI_SELECT PSM2_DISCONNECT SHM_DISABLE_CMA`},
	}},
	Lines: [][]scan.Entry{lines, providerErrors},
	Advice: &advice.Guide{
		Wording: wording, ToRDMA: advice.Steps(advice.Lift(Provider("FI_PROVIDER")), ChooseProvider), OverSockets: "ofi-over-tcp",
		Choosers: []string{"FI_PROVIDER", "mtl_ofi_provider_include", "opal_common_ofi_provider_include"},
	},
}

// Provider returns the restriction of a variable that names libfabric's provider.
func Provider(variable string) advice.Restriction {
	return advice.Restriction{Variable: variable, Restricts: advice.OnlySockets}
}

// ListProviders shows the providers that find a device.
var ListProviders = advice.Run("fi_info | grep provider: | sort -u")

// ChooseProvider names the provider of the job's ports.
func ChooseProvider(s advice.Setup) advice.Remedy {
	if p := s.Provider(); p != "" {
		return advice.Export("FI_PROVIDER=" + p)(s)
	}
	return s.Remedy(ListProviders,
		advice.Comment("on a compute node; name the adapter's in FI_PROVIDER. With only tcp, udp,\n"+
			"sockets and shm there, check the ports"))
}

// MoreCompletions doubles the completion queues of the provider cxi, which hold 131072 entries from libfabric 2.2.
var MoreCompletions = advice.Export("FI_CXI_DEFAULT_CQ_SIZE=262144")

var (
	withoutPSM3 = advice.Export("FI_PROVIDER=^" + fabric.PSM3)
	oneNodeVNI  = advice.On(fabric.Slingshot, advice.Comment("on Slingshot, a job needs a VNI: srun --network=single_node_vni"))

	// NoEndpoint is for a provider that was chosen and then failed, whichever library reports it.
	NoEndpoint = advice.Case("fabric-unavailable", evidence.NoEndpoint,
		"libfabric chose a provider, which then could not open the adapter.",
		"The provider does not suit the adapter, or locked memory or the adapter's contexts ran out.",
		advice.Export("FI_LOG_LEVEL=warn"),
		advice.Comment("the provider then says why. Another one is named in FI_PROVIDER, tcp as\na last resort"), oneNodeVNI)
)

var wording = []advice.Message{
	advice.Says("fabric-unavailable", "libfabric could not open the network adapter.",
		"Its provider claimed the adapter and then failed.", advice.Run("fi_info -l"),
		advice.On(fabric.VerbsFamily,
			advice.Comment("psm3 claims adapters that are not Intel's; if it is there: export FI_PROVIDER=^psm3")),
		oneNodeVNI),
	NoEndpoint,
	advice.Case("fabric-unavailable", evidence.Listed, "fi_info finds no provider of the kind that it was asked for.",
		"The provider is not built in, or it finds no device: the driver is not loaded, or a container hides it.",
		advice.Run("fi_info -l"), advice.ShowPorts),
	advice.Case("component-missing", evidence.Listed, "libfabric has no provider for RDMA, although {subject} is active.",
		"It was built without the adapter's provider, or the library that this needs is not installed.",
		advice.Run("fi_info -l"), advice.Comment("load or build a libfabric that lists the adapter's provider")),
	advice.Case("adapter-limit", evidence.CompletionQueues, "", "", advice.OnlyOn(fabric.Slingshot, MoreCompletions),
		advice.On(^fabric.Slingshot, advice.ShowMemlock, advice.Comment("otherwise run fewer ranks on a node"))),
	advice.Case("adapter-limit", evidence.MatchEntries, "{subject} ran out of the adapter's match entries.",
		"More messages were unexpected, or receives posted, than it can match in hardware.",
		advice.On(fabric.Slingshot, advice.Export("FI_CXI_RX_MATCH_MODE=hybrid"))),
	advice.Case("fork-unsafe", evidence.Refused, "", "",
		advice.On(fabric.EFA, advice.Export("FI_EFA_FORK_SAFE=1", "RDMAV_FORK_SAFE=1"))),
}

// PSM, PSM2 and PSM3 serve programs with libfabric or without. Their lines are alike, so the first has them all.
var (
	PSM = profile.Profile{
		Name: fabric.PSM, Title: "PSM", Lines: [][]scan.Entry{psmLines},
		Settings: profile.Settings{Prefixes: []string{"PSM_"}, Harmless: []profile.Names{
			{Prefix: "PSM_", Rests: `DEVICES SHAREDCONTEXTS SHAREDCONTEXTS_MAX`},
		}},
		Advice: &advice.Guide{Wording: noContexts("PSM", advice.Run("ibstat"))},
	}
	PSM2 = profile.Profile{
		Name: fabric.PSM2, Title: "PSM2",
		Settings: profile.Settings{Prefixes: []string{"PSM2_"}, Harmless: []profile.Names{
			{Prefix: "PSM2_", Rests: `DEVICES MULTIRAIL MULTI_EP CUDA GPUDIRECT KASSIST_MODE SHAREDCONTEXTS MAX_CONTEXTS_PER_JOB`},
		}},
		Advice: &advice.Guide{Wording: noContexts("PSM2", advice.Run("opainfo"))},
	}
	PSM3 = profile.Profile{
		Name: fabric.PSM3, Title: "PSM3",
		Settings: profile.Settings{Prefixes: []string{"PSM3_"}, Harmless: []profile.Names{
			{Prefix: "PSM3_", Rests: `DEVICES HAL NIC RDMA MULTIRAIL MULTI_EP CUDA GPUDIRECT KASSIST_MODE SOCKETS SUBNETS ADDR_FMT
				ALLOW_ROUTERS IDENTIFY`},
		}},
		Advice: &advice.Guide{Wording: []advice.Message{
			advice.Says("fabric-unavailable", "PSM3 could not open the network adapter.", "It claims adapters that are not Intel's.",
				withoutPSM3),
			advice.Case("fabric-unavailable", evidence.NoQueue, "", "", withoutPSM3),
			advice.Says("ofi-over-tcp", "",
				"It takes sockets when it finds no active verbs device, or PSM3_HAL or PSM3_NIC asks for them.", psm3ToVerbs),
		}},
	}
)

func noContexts(title string, showPort advice.Step) []advice.Message {
	summary := title + " could not open the network adapter."
	return []advice.Message{
		advice.Says("fabric-unavailable", summary, "The link is down, or other processes hold all of the adapter's contexts.",
			showPort, advice.Comment("the port must be Active; if it is, run fewer ranks on the node")),
		advice.Case("fabric-unavailable", evidence.ExecutableStack, summary, ""),
	}
}

// psm3ToVerbs keeps psm3 where it is the fabric's own provider.
func psm3ToVerbs(s advice.Setup) advice.Remedy {
	switch {
	case s.Drivers == nil:
		return withoutPSM3(s)
	case s.Provider() != fabric.PSM3 || s.CutOff:
		return advice.ToRDMA(s)
	}
	return s.Remedy(advice.Export("PSM3_HAL=verbs"), advice.Unset("PSM3_NIC"))
}
