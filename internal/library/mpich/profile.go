package mpich

import (
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/ofi"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

const familyName = "mpich-family"

// The reasons that only the family's lines give.
const (
	noLibfabric   evidence.Reason = "no-libfabric"
	noFallback    evidence.Reason = "no-fallback"
	noGTL         evidence.Reason = "no-gtl"
	receive       evidence.Reason = "receive"
	transmit      evidence.Reason = "transmit"
	pmiLibrary    evidence.Reason = "pmi-library"
	pmiVersion    evidence.Reason = "pmi-version"
	pmiClosed     evidence.Reason = "pmi-closed"
	pmiBarrier    evidence.Reason = "pmi-barrier"
	proxy         evidence.Reason = "proxy" // it concerns Hydra's own processes
	retransmitted evidence.Reason = "retransmitted"
)

// Family has the lines of all its members, and advises where they do not tell which one printed them.
var Family = profile.Profile{
	Name: familyName, Title: "MPI", Role: profile.Family, Advice: &family,
	Lines: [][]scan.Entry{intelLines, mvapichLines, crayLines, hydraLines, stackLines, causeLines, summaryLines},
}

var family = advice.Guide{
	Wording: familyWording, Option: "-genv", Restrictions: providers(),
	ToRDMA: advice.Steps(lift(providers()), ofi.ChooseProvider),
	ToTCP:  advice.Export("FI_PROVIDER=tcp", "UCX_NET_DEVICES=all", "UCX_TLS=^ib"),
	MatchPMI: advice.Steps(withPMI2,
		advice.Comment("Intel MPI: under srun, I_MPI_PMI_LIBRARY must name Slurm's libpmi2.so;\nunder mpiexec, unset it")),
	ShowTransport: advice.Steps(advice.Export("I_MPI_DEBUG=5", "MPIR_CVAR_DEBUG_SUMMARY=1"), ucx.ShowLanes,
		advice.Comment("the first is for Intel MPI, the second for MPICH and MVAPICH")),
}

// providers returns the restrictions of FI_PROVIDER and of a library's own names for it.
func providers(variables ...string) (all []advice.Restriction) {
	for _, variable := range append([]string{"FI_PROVIDER"}, variables...) {
		all = append(all, ofi.Provider(variable))
	}
	return all
}

// ProviderVariables returns the variables by which a member of the family is told libfabric's provider.
func ProviderVariables(member *advice.Guide) (names []string) {
	for _, r := range member.Restrictions {
		if strings.HasSuffix(r.Variable, "_PROVIDER") {
			names = append(names, r.Variable)
		}
	}
	return names
}

var versionSymbols = []string{"MPII_Version_string", "MPIR_Version_string"}

// MPICH is the library itself.
var MPICH = profile.Profile{
	Name: record.MPICH, Title: "MPICH", Role: profile.MPI,
	Objects: profile.Objects{
		Names: []string{"libmpi"}, Marks: []string{"MPICH Version"}, Segments: []string{"mpich_sh"}, VersionSymbols: versionSymbols,
	},
	Settings: profile.Settings{
		Prefixes: []string{"MPIR_CVAR_", "MPICH_", "HYDRA_"},
		Internal: []string{
			"HYDRA_BSTRAP_", "HYDRA_LAUNCH_TYPE", "HYDRA_IP_VERSION", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "MPICH_INTERFACE_HOSTNAME",
		},
		Harmless: []profile.Names{
			{Prefix: "MPIR_CVAR_", Rests: `CH4_NETMOD CH4_SHM NEMESIS_NETMOD OFI_USE_PROVIDER NOLOCAL NO_LOCAL ODD_EVEN_CLIQUES
				NUM_CLIQUES ENABLE_GPU CH4_NUM_VCIS CH4_OFI_MAX_NICS CH4_XPMEM_ENABLE CH4_CMA_ENABLE ASYNC_PROGRESS PMI_VERSION
				DEBUG_SUMMARY NEMESIS_TCP_NETWORK_IFACE CH3_NOLOCAL DEFAULT_THREAD_LEVEL`},
			{Prefix: "MPICH_", Rests: `CH4_NETMOD CH4_SHM NEMESIS_NETMOD OFI_USE_PROVIDER NOLOCAL NO_LOCAL ASYNC_PROGRESS
				MAX_THREAD_SAFETY OFI_NIC_POLICY OFI_NIC_MAPPING OFI_NUM_NICS OFI_NIC_VERBOSE OFI_VERBOSE OFI_STARTUP_CONNECT
				OFI_CXI_COUNTER_REPORT UCX_VERBOSE GPU_SUPPORT_ENABLED GPU_IPC_ENABLED SMP_SINGLE_COPY_MODE SINGLE_HOST_ENABLED
				RANK_REORDER_METHOD ENV_DISPLAY VERSION_DISPLAY`},
			{Prefix: "HYDRA_", Rests: `IFACE LAUNCHER BOOTSTRAP`},
		},
	},
	Advice: &advice.Guide{
		Like: &family, Restrictions: mpichProviders, MatchPMI: withPMI2, ToRDMA: ch4ToRDMA("MPIR_CVAR_CH4_NETMOD", mpichProviders),
		ShowTransport: advice.Steps(advice.Since("4.0", advice.Export("MPIR_CVAR_DEBUG_SUMMARY=1")), ucx.ShowLanes),
		Wording: []advice.Message{
			noProvider,
			advice.Says("cma-denied", "", "", advice.Since("4.3", advice.Export("MPIR_CVAR_CH4_CMA_ENABLE=0")),
				advice.Before("4.3", withoutCMABelow)),
		},
	},
}

var mpichProviders = providers("MPIR_CVAR_OFI_USE_PROVIDER", "MPICH_OFI_USE_PROVIDER")

// MVAPICH is MVAPICH2, and MVAPICH from 3.0.
var MVAPICH = profile.Profile{
	Name: record.MVAPICH, Title: "MVAPICH", Role: profile.MPI,
	Objects: profile.Objects{
		Names: []string{"libmpi"}, Marks: []string{"MVAPICH Version", "MVAPICH2 Version"}, VersionSymbols: versionSymbols,
		Segments: []string{"mpich_sh"},
	},
	Settings: profile.Settings{Prefixes: []string{"MV2_", "MVP_"}, Harmless: []profile.Names{
		{Prefix: "MV2_", Rests: `IBA_HCA NUM_HCAS NUM_PORTS DEFAULT_PORT DEFAULT_GID_INDEX DEFAULT_PKEY USE_RoCE USE_ROCE_MODE
				USE_RDMA_CM USE_IWARP_MODE USE_SHARED_MEM USE_UD_HYBRID USE_ONLY_UD USE_XRC USE_CUDA USE_GPUDIRECT SMP_USE_CMA
				ENABLE_AFFINITY HOMOGENEOUS_CLUSTER SHOW_ENV_INFO`},
		{Prefix: "MVP_", Rests: `CH4_NETMOD OFI_USE_PROVIDER NOLOCAL IBA_HCA NUM_HCAS USE_ROCE USE_RDMA_CM USE_SHARED_MEM
				USE_CUDA ENABLE_GPU SMP_USE_CMA ENABLE_AFFINITY PMI_VERSION SHOW_ENV_INFO`},
	}},
	Advice: &advice.Guide{
		Rails: []string{"MV2_IBA_HCA", "MV2_NUM_HCAS"},
		Like:  &family, Restrictions: mvapichProviders, ToRDMA: mvapichToRDMA,
		MatchPMI: advice.Steps(withPMI2,
			advice.Before("3.0", advice.Comment("MVAPICH2 must be built with --with-pm=slurm --with-pmi=pmi2 for srun"))),
		ShowTransport: advice.Steps(advice.Before("3.0", advice.Export("MV2_SHOW_ENV_INFO=2")),
			advice.Since("3.0", advice.Export("MVP_SHOW_ENV_INFO=2"), ucx.ShowLanes)),
		Wording: []advice.Message{
			noProvider,
			advice.Says("cma-denied", "", "", advice.Before("3.0", advice.Export("MV2_SMP_USE_CMA=0")),
				advice.Since("3.0", advice.Export("MVP_SMP_USE_CMA=0"))),
			advice.Case("fabric-unavailable", evidence.NoDevice, "", "", advice.ShowPorts,
				advice.Comment("with an active port, check UCX_NET_DEVICES and MV2_IBA_HCA;\nwithout one, use a build of MPI for TCP")),
		},
	},
}

var mvapichProviders = providers("MPIR_CVAR_OFI_USE_PROVIDER", "MPICH_OFI_USE_PROVIDER", "MVP_OFI_USE_PROVIDER")

// Intel is Intel MPI.
var Intel = profile.Profile{
	Name: record.IntelMPI, Title: "Intel MPI", Role: profile.MPI,
	Objects: profile.Objects{
		Names: []string{"libmpi"}, Marks: []string{"Intel(R) MPI Library"}, VersionSymbols: []string{"I_MPI_Library_version"},
		Segments: []string{"Intel_MPI_"},
	},
	Settings: profile.Settings{
		Prefixes: []string{"I_MPI_"},
		Internal: []string{
			"I_MPI_INFO_", "I_MPI_PIN_INFO", "I_MPI_PIN_MAPPING", "I_MPI_INTERNAL_", "I_MPI_HYDRA_UUID", "I_MPI_HYDRA_TOPOLIB",
			"I_MPI_BIND_WIN_ALLOCATE", "I_MPI_RETURN_WIN_MEM_NUMA", "I_MPI_MPIRUN",
		},
		Harmless: []profile.Names{
			{Prefix: "I_MPI_", Rests: `FABRICS FABRICS_LIST FALLBACK OFI_PROVIDER OFI_LIBRARY OFI_LIBRARY_INTERNAL SHM SHM_LMT PMI
				PMI_LIBRARY ROOT DEBUG HYDRA_BOOTSTRAP HYDRA_IFACE TCP_NETMASK DAPL_PROVIDER MULTIRAIL OFFLOAD OFFLOAD_RDMA PIN
				PIN_DOMAIN ASYNC_PROGRESS THREAD_SPLIT LIBRARY_KIND`},
		},
	},
	Advice: &advice.Guide{
		Like: &family, Wording: intelWording, Restrictions: intelRestrictions, ToRDMA: intelToRDMA, ToTCP: intelToTCP,
		ShowTransport: advice.Steps(advice.Export("I_MPI_DEBUG=5"), advice.Since("2019", ucx.ShowLanes)),
		MatchPMI: advice.Steps(advice.UsePMI("pmi2"), advice.Unset("I_MPI_PMI_LIBRARY"),
			advice.Comment("if srun still fails, as with older versions, name Slurm's libpmi2.so in\nI_MPI_PMI_LIBRARY; or launch "+
				"with Intel's mpiexec")),
	},
}

var intelRestrictions = slices.Concat(providers("I_MPI_OFI_PROVIDER"), []advice.Restriction{
	{Variable: "I_MPI_FABRICS", Restricts: func(s advice.Setup, fabrics string) bool {
		return advice.OnlySockets(s, fabrics[strings.LastIndex(fabrics, ":")+1:])
	}},
	{Variable: "I_MPI_FABRICS_LIST", Restricts: func(s advice.Setup, list string) bool {
		return advice.OnlySockets(s, strings.Split(list, ",")[0])
	}},
})

// Cray is Cray MPICH. Its modules keep the version in the path: /opt/cray/pe/mpich/8.1.25/ofi/gnu/9.1/lib/libmpi_gnu_91.so.12.
var Cray = profile.Profile{
	Name: record.CrayMPICH, Title: "Cray MPICH", Role: profile.MPI,
	Objects: profile.Objects{
		Names: []string{"libmpi"}, Marks: []string{"CRAY MPICH version "},
		VersionAfter: []string{"CRAY MPICH version "}, VersionInPath: "/mpich/", Segments: []string{"mpich_sh"},
	},
	Advice: &advice.Guide{
		Like: &family, Wording: crayWording, Restrictions: providers("MPICH_OFI_USE_PROVIDER"),
		ToRDMA: advice.Steps(advice.Unset("MPICH_OFI_USE_PROVIDER", "FI_PROVIDER"),
			advice.Comment("Cray MPICH then takes the fabric's adapters by itself")),
		ToTCP:         advice.Export("MPICH_OFI_USE_PROVIDER='tcp;ofi_rxm'"),
		ShowTransport: advice.Export("MPICH_VERSION_DISPLAY=1", "MPICH_OFI_VERBOSE=1", "MPICH_OFI_NIC_VERBOSE=2"),
		MatchPMI: advice.Steps(advice.Run("srun --mpi=list"),
			advice.Comment("Cray MPICH needs cray_shasta there, or the mpiexec of PALS")),
	},
}
