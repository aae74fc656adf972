package openmpi

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
)

const stepsAside = "pml ucx steps aside."

var (
	listTransports = advice.Steps(advice.Run("ucx_info -d | grep Transport"), advice.Comment("with no rc, dc or ud there, check "+
		"the ports and how UCX was built;\non a node without RDMA, ob1 is the right choice and nothing is wrong"))
	newerUCX = advice.Steps(advice.Run("ucx_info -v"), advice.Comment("use UCX 1.9 or later, configured with --enable-mt"))
)

// The reasons that these words are for.
const (
	fromUCX   evidence.Reason = "from-ucx" // pml ucx passes on a bare status
	noSlots   evidence.Reason = "no-slots"
	noPairing evidence.Reason = "no-pairing" // btl tcp has no interface that reaches the peer's
)

var wording = []advice.Message{
	advice.Says("ucx-declined", stepsAside, "With pml_ucx_verbose=2 it says why; mostly it has found no RDMA device.",
		listTransports),
	advice.Case("ucx-declined", evidence.NoTransport, stepsAside,
		"UCX offers no RDMA transport here: the node has no usable port, or this UCX was built without verbs.", listTransports),
	advice.Case("ucx-declined", OtherDevices, "pml ucx steps aside, since the adapter is not in pml_ucx_devices.",
		"By default it takes only those of the mlx drivers.", anyDevice),
	advice.Case("ucx-declined", evidence.Threads, stepsAside, "This UCX was built without support for MPI_THREAD_MULTIPLE.",
		newerUCX),
	advice.Case("ucx-declined", ucxVersion, stepsAside, "Open MPI refuses this version of UCX.", newerUCX),

	advice.Says("ofi-over-tcp", "libfabric's provider {subject} carries the messages, over sockets.",
		"It is not on Open MPI's list of those to refuse, or was asked for, and cm outranks ob1.", offSockets),
	advice.Says("tcp-connect-failed", "",
		"Open MPI tries every interface, also bridges such as docker0 and virbr0 that lead nowhere; or a firewall is in the way.",
		withoutBridges),
	advice.Case("tcp-connect-failed", evidence.WrongPeer, "", "", withoutBridges),
	advice.Case("peer-unreachable", noPairing, "btl tcp has no interface that reaches another node.",
		"btl_tcp_if_include or _exclude leaves it none, as lo alone does; or the nodes' addresses are in different networks.",
		setParameter("btl_tcp_if_include", "")),
	advice.Case("unrecognised-error", fromUCX, "UCX could not connect two ranks, and pml ucx passed on only its status.",
		"The line of UCX that says why goes to stdout. With hundreds of ranks on a node, the adapter's queue pairs often run out.",
		advice.Comment(`look for "UCX  ERROR" in stdout; for many ranks, use dc: UCX_TLS=^rc_verbs,rc_mlx5`)),
	advice.Says("cma-denied", "", "", advice.Before("5.0", advice.Export("OMPI_MCA_btl_vader_single_copy_mechanism=none")),
		advice.Since("5.0", advice.Export("OMPI_MCA_smsc=^cma"))),

	advice.Case("unrecognised-error", daemon, "mpirun lost its daemon on a node, or could not start it.",
		"At the start: ssh or srun to the node fails, it lacks this Open MPI at the same path, or a firewall stops its call back. "+
			"Later on: the node failed, or the daemon was killed, as for lack of memory.",
		advice.Run("mpirun --mca plm_base_verbose 10 hostname"),
		advice.Comment("on the same nodes; if that works, look for an OOM kill or a reboot")).Under("launch-failed"),
	advice.Case("unrecognised-error", security, "PMIx lacks the security plugin that the launcher asks for.",
		"Slurm's PMIx was built with munge and the program's was not, as in many containers. It is not about the network.",
		advice.Export("PMIX_MCA_psec=native")).Under("pmi-missing"),
	advice.Case("unrecognised-error", noSlots, "mpirun was asked for more ranks than it has slots.",
		"It counts the allocation's tasks, or outside one the cores. No rank was started.",
		advice.Comment("ask Slurm for as many tasks as -np says, or leave -np out")).Under("launch-failed"),

	advice.Noise("osc-ucx-priority",
		`"OSC UCX component priority set inside component query failed" only says that osc ucx declined.`),
	advice.Noise("no-preset", `"No preset parameters" only says that openib uses its defaults for this adapter.`),
	advice.Noise("rd-win", `"rd_win specification is non optimal" is tuning advice for openib's receive queues.`),
	advice.Noise("hcoll", "hcoll could not start, so Open MPI uses its own collectives. OMPI_MCA_coll_hcoll_enable=0 skips it."),
	advice.Noise("ucc", "UCC was built without threads, so Open MPI uses its own collectives."),
	advice.Noise("oob-ud", "The message about UD-capable devices concerns mpirun's own channel, not MPI traffic."),
}
