package verbs

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
)

// Profile is rdma-core.
var Profile = profile.Profile{
	Name: fabric.Verbs, Title: "libibverbs", Lines: [][]scan.Entry{lines, toolLines},
	Settings: profile.Settings{Prefixes: []string{"RDMAV_", "IBV_"}, Harmless: []profile.Names{
		{Prefix: "RDMAV_", Rests: `FORK_SAFE HUGEPAGES_SAFE`},
		{Prefix: "IBV_", Rests: `FORK_SAFE`},
	}},
	Advice: &advice.Guide{Wording: []advice.Message{
		advice.Says("fabric-unavailable", cannotOpen, "The adapter's provider is not installed there.",
			advice.ShowPorts, advice.Comment("install rdma-core's providers, in the container too")),
		advice.Case("fabric-unavailable", evidence.NoAccess, cannotOpen, ""),
		// UCX's cache has no limit by default, and libfabric's holds 1024 regions.
		advice.Case("registration-failed", evidence.MemoryKeys, "An adapter ran out of memory keys.",
			"The node's processes keep too many buffers registered, most often in a library's cache.",
			advice.Export("UCX_RCACHE_MAX_REGIONS=10000", "UCX_IB_RCACHE_MAX_REGIONS=10000", "FI_MR_CACHE_MAX_COUNT=256")),
		advice.Noise("verbs-driver",
			"libibverbs could not load one of its drivers. That matters only if `ibv_devinfo` lacks the node's adapter."),
	}},
}

const cannotOpen = "libibverbs could not open the network adapter."
