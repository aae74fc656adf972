package mpich

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ofi"
	"jobwire/internal/record"
)

var nameProvider = advice.Steps(ofi.ListProviders,
	advice.Comment("on a compute node; name one of those in FI_PROVIDER, tcp as a last resort"))

const noTMI evidence.Reason = "no-tmi-conf"

// noProvider is for the members that use the system's libfabric.
var noProvider = advice.Case("fabric-unavailable", evidence.NoProvider, "", "", advice.Unset("FI_PROVIDER"), nameProvider)

// No member of the family goes on to another network when the one that it chose fails, so those findings are errors.
var familyWording = []advice.Message{
	advice.Case("fabric-unavailable", evidence.NoProvider, "libfabric has no provider that MPI can use, which ends the job.",
		"FI_PROVIDER names one that is not installed or has no device here, or libfabric finds none of its providers.",
		advice.Unset("FI_PROVIDER", "I_MPI_OFI_PROVIDER"), nameProvider,
		advice.Comment("Intel MPI finds its providers only through FI_PROVIDER_PATH, which vars.sh sets")).As(record.Error),
	advice.Case("fabric-unavailable", noLibfabric, "MPI could not start libfabric, which ends the job.",
		"Intel MPI fails so when it cannot load libfabric.so.1, as without the environment that its vars.sh sets.",
		advice.Comment("load the MPI's module in the job itself")).As(record.Error).Likely(),
	advice.Case("fabric-unavailable", evidence.NoDevice, "MPI finds no network device that it may use, which ends the job.",
		"The node has no active RDMA port, a container hides it, or a setting names another.", advice.ShowPorts,
		advice.Comment("with an active port, check UCX_TLS and UCX_NET_DEVICES;\nwithout one, use a build of MPI for TCP"),
	).As(record.Error),
	ofi.NoEndpoint.As(record.Error),
	advice.Case("memlock-low", evidence.NoMemory, "", "").As(record.Error),

	advice.Says("tcp-connect-failed", "",
		"The peer's name leads to an address that does not reach it, a firewall is in the way, or the peer had died.",
		advice.ResolveHosts, advice.Comment("mpiexec -iface chooses the interface")),
	advice.Case("tcp-connect-failed", proxy, "A proxy of mpiexec cannot connect back to {subject}.",
		"That name leads to an address that the node cannot reach, or a firewall is in the way.", advice.ResolveHosts,
		advice.Comment("mpiexec -iface chooses the interface, and MPIEXEC_PORT_RANGE the ports")),
	advice.Case("address-failed", evidence.AddressMap, "libfabric cannot use the addresses of other ranks, which ends the job.",
		"The nodes chose different providers or networks, or UCX below the provider mlx has no transport that reaches them.",
		advice.Export("FI_LOG_LEVEL=warn"), advice.Comment("name one provider for all in FI_PROVIDER"),
		advice.On(fabric.VerbsFamily, advice.Comment("on adapters before Connect-IB, mlx needs UCX_TLS=all"))),

	advice.Says("shm-failed", "", "/dev/shm is full, too small or not writable, or the file was gone too early.", advice.ShowShm),
	advice.Case("fabric-unavailable", noTMI, "Intel MPI finds no tmi.conf, so it passes over Omni-Path and True Scale.",
		"That file names the library of its fabric tmi. Without it, DAPL or TCP takes over.",
		advice.Comment("name the etc/tmi.conf of this Intel MPI in TMI_CONFIG")),
	advice.Says("cma-denied", "", "", advice.Export("MPIR_CVAR_CH4_CMA_ENABLE=0")), // its own line, from MPICH 4.3 as the variable

	advice.Case("pmi-missing", pmiVersion, "", "The launcher offers a version of PMI that this MPI was built without.", withPMI2),
	advice.Case("pmi-missing", pmiClosed, "The ranks' connection to the launcher was closed before MPI_Init.",
		"They inherit it as the descriptor PMI_FD. A container or a wrapper such as Python's subprocess closed it, or an earlier "+
			"MPI program of the same rank used it up.",
		advice.Comment("let the launcher start the program itself, or keep that descriptor open;\nMPICH's mpiexec does without it "+
			"under -pmi-port")),
	advice.Case("unrecognised-error", proxy, "mpiexec could not start its proxy on a node.",
		"The node is down, ssh or srun to it fails, it lacks this MPI at the same path, or a firewall stops its call back.",
		advice.Comment("mpiexec -v prints the command; -bootstrap and -iface change it")).Under("launch-failed"),
	advice.Noise("no-such-key", "MPICH asks PMI for the key -NONEXIST-KEY on purpose, to wait for the other ranks."),
}

var intelWording = []advice.Message{
	advice.Case("tcp-fallback", advice.OwnFabric, "Intel MPI uses its tcp fabric between nodes.",
		"I_MPI_FABRICS asks for the tcp fabric, or no RDMA fabric started and Intel MPI fell back.", intelOwnFabric),
	advice.Case("fabric-unavailable", noLibfabric, "", "", advice.Export("I_MPI_DEBUG=5"),
		advice.Comment("that says why; source vars.sh in the job, and unset I_MPI_OFI_LIBRARY")),
	advice.Case("fabric-unavailable", noFallback, "Intel MPI cannot start its fabric {subject}, and may not fall back to another.",
		"I_MPI_FABRICS names a fabric that these nodes lack, or its library failed.", advice.Export("I_MPI_DEBUG=5"),
		advice.Comment("that shows why; shm:ofa is for InfiniBand, shm:tmi for Omni-Path, and\n"+
			"shm:tcp runs anywhere")).As(record.Error),
	advice.Case("pmi-missing", pmiLibrary, "", "Intel MPI cannot use the library that I_MPI_PMI_LIBRARY names."),
	advice.Says("cma-denied", "", "", advice.Export("I_MPI_SHM_CMA=0")),
	advice.Case("unrecognised-error", proxy, "", "", advice.Export("I_MPI_HYDRA_DEBUG=1"),
		advice.Comment("that prints the command; I_MPI_HYDRA_BOOTSTRAP and I_MPI_HYDRA_IFACE change it")),
}

var crayWording = []advice.Message{
	advice.Case("fabric-unavailable", evidence.NoProvider, "", "", ofi.ListProviders,
		advice.On(fabric.Slingshot, advice.Comment("on a compute node; a container needs the host's libfabric and /dev/cxi*"))),
	advice.Case("adapter-limit", receive, "Cray MPICH cannot post a receive, and suspects that the completion queue is full.",
		"Too many messages are outstanding at once, and the job may hang.", advice.On(fabric.Slingshot, ofi.MoreCompletions),
	).As(record.Warning),
	advice.Case("adapter-limit", transmit, "Cray MPICH has run out of resources for large sends, and may hang.",
		"Too many are outstanding at once.", advice.On(fabric.Slingshot, advice.Export("FI_CXI_DEFAULT_TX_SIZE=16384")),
	).As(record.Warning),
	advice.Case("pmi-missing", pmiBarrier, "Not all ranks of a node reached Cray's PMI in time.",
		"Some started late, as from a slow file system, or died before MPI_Init; or the launcher does not serve Cray's PMI.",
		advice.Export("PMI_MMAP_SYNC_WAIT_TIME=600")),
	advice.Case("component-missing", noGTL, "MPICH_GPU_SUPPORT_ENABLED is set, but the program lacks Cray's GPU transport library.",
		"", advice.Export("MPICH_GPU_SUPPORT_ENABLED=0"),
		advice.Comment("if it passes GPU buffers to MPI, relink it with a craype-accel module loaded")),
	advice.Says("cma-denied", "", "", advice.Export("MPICH_SMP_SINGLE_COPY_MODE=NONE")),
	advice.Case("unrecognised-error", evidence.BadBuffer, "", "", advice.Comment("for GPU buffers, Cray MPICH needs "+
		"MPICH_GPU_SUPPORT_ENABLED=1 and its GTL\nlibrary; otherwise check the call's buffer and count")),
	advice.Case("unrecognised-error", retransmitted, "Slingshot had to resend packets that timed out.",
		"Nothing was lost. A few are usual; many mean a flapping link, and cost time.",
		advice.On(fabric.Slingshot, advice.Export("MPICH_OFI_CXI_COUNTER_REPORT=3"),
			advice.Comment("that names the adapters, for the administrator"))).As(record.Warning),
}
