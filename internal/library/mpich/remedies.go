package mpich

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ofi"
	"jobwire/internal/library/ucx"
)

var (
	withPMI2 = advice.Steps(advice.UsePMI("pmi2"),
		advice.Comment("or launch with this MPI's own mpiexec, not that of another"))
	withoutCMABelow = advice.Export("UCX_TLS=^cma", "FI_SHM_DISABLE_CMA=1")
)

// lift takes back a library's restrictions and those of UCX.
func lift(restrictions []advice.Restriction) advice.Step {
	return advice.Lift(slices.Concat(ucx.Profile.Advice.Restrictions, restrictions)...)
}

// ch4ToRDMA serves MPICH and MVAPICH from 3.0. Naming a network module that a build lacks crashes it, so that is only advice.
func ch4ToRDMA(netmod string, restrictions []advice.Restriction) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		switch p := s.Provider(); {
		case p != "" && p != fabric.Verbs:
			return s.Remedy(lift(restrictions), ofi.ChooseProvider,
				advice.Comment("if `mpichversion` lists ucx before ofi: export "+netmod+"=ofi"))
		case ucx.Restricting(s) != nil:
			return s.Remedy(advice.Lift(restrictions...), ucx.ToRDMA)
		}
		return s.Remedy(lift(restrictions), ofi.ChooseProvider, ucx.OnSoftRoCE,
			advice.Comment("if `mpichversion` lists ucx, prefer "+netmod+"=ucx; ch3:nemesis has only TCP"))
	}
}

func mvapichToRDMA(s advice.Setup) advice.Remedy {
	if !s.OlderThan("3.0") {
		return ch4ToRDMA("MVP_CH4_NETMOD", mvapichProviders)(s)
	}
	return s.Remedy(advice.Run("mpiname -a"),
		advice.Comment("the channel is built in: load a ch3:mrail build, or ch3:psm on Omni-Path;\non RoCE also export MV2_USE_RoCE=1"))
}

// onlyLibfabric is the release from which on Intel MPI has no fabrics of its own.
const onlyLibfabric = "2019"

func intelToRDMA(s advice.Setup) advice.Remedy {
	lifted := lift(intelRestrictions)
	switch p := s.Provider(); {
	case s.OlderThan(onlyLibfabric):
		return intelOwnFabric(s)
	case s.Has(fabric.Mellanox):
		return s.Remedy(lifted, advice.Export("FI_PROVIDER="+fabric.MLX))
	case s.Matching() != nil && s.Matching().MTL == fabric.OFI: // the system's libfabric is the one that matches the driver
		return s.Remedy(lifted, advice.Export("I_MPI_OFI_LIBRARY_INTERNAL=0", "FI_PROVIDER="+p),
			advice.Comment("set the first before Intel MPI's module or vars.sh is loaded"))
	case p == "" && s.Restricting(intelRestrictions) == nil:
		return s.Remedy(advice.Unset("FI_PROVIDER", "I_MPI_OFI_PROVIDER"),
			advice.Comment("if it still takes TCP, `fi_info` on a compute node must list mlx, verbs, psm2 or psm3"))
	case p == "":
		return lifted(s)
	}
	return s.Remedy(lifted, ofi.ChooseProvider)
}

func intelOwnFabric(s advice.Setup) advice.Remedy {
	if s.Matching() != nil || s.Families == fabric.OmniPath {
		return advice.Export("I_MPI_FABRICS=shm:"+fabric.TMI, "I_MPI_FALLBACK=0")(s)
	}
	return s.Remedy(advice.Export("I_MPI_FABRICS=shm:"+fabric.OFA, "I_MPI_FALLBACK=0"),
		advice.On(fabric.OmniPath, advice.Comment("on Omni-Path, shm:"+fabric.TMI)))
}

func intelToTCP(s advice.Setup) advice.Remedy {
	if s.OlderThan(onlyLibfabric) {
		return advice.Export("I_MPI_FABRICS=shm:tcp")(s)
	}
	return s.Remedy(advice.Unset("I_MPI_OFI_PROVIDER"), advice.Export("FI_PROVIDER=tcp"))
}
