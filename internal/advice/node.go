package advice

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// neutral holds the words that suit every library.
var neutral = Guide{Wording: slices.Concat(peerWording, ownWording, nodeWording, gpuWording)}

// nodeWording is for what keeps a library from a node's network.
var nodeWording = []Message{
	Memlock,
	Case("memlock-low", evidence.DriverLimit, "", "The adapter's driver can register only part of the memory.",
		Admin("Raise mlx4_core's log_num_mtt.")),
	Case("memlock-low", evidence.Listed, "", "").Likely(),
	PortDown,
	Case("port-down", evidence.NoLink, "No RDMA port is active: {subject} has no link.", "",
		Admin("Check the cable and the switch port of {subject}.")),
	Case("port-down", evidence.NoManager, "No RDMA port is active: {subject} has a link, but no subnet manager has set it up.", "",
		Admin("Start opensm on one node, or the subnet manager of the switch.")),
	Case("port-down", evidence.WentDown, "An RDMA port on {nodes} went down during the job.", ""),

	Says("fabric-unavailable", "A library could not open the network adapter.", ""),
	Case("fabric-unavailable", evidence.NoAccess, "", "A container or cgroup hides the adapter's device files, or their "+
		"permissions forbid it.", On(^fabric.Slingshot, Run("ls -l /dev/infiniband")), ShowPorts),
	Case("fabric-unavailable", evidence.ExecutableStack, "",
		"The driver refused a mapping that an executable stack made executable.",
		Comment("if `readelf -lW` shows the program's GNU_STACK as RWE,\nlink it with -Wl,-z,noexecstack")).Likely(),
	Case("fabric-unavailable", evidence.NoQueue, "The network adapter is open, but refused to create a queue.",
		"The library asks for a feature or a size that this adapter lacks, or rdma-core does not match the kernel's driver.",
		On(^fabric.Slingshot, Run("ibv_devinfo -v | grep max_")),
		Comment("try a newer library; in a container, match its rdma-core to the host's driver")),
	Case("fabric-unavailable", evidence.NoVNI, "The Slingshot adapter refuses the job's traffic.",
		"The two ends do not share a virtual network (VNI), as happens between job steps.",
		On(fabric.Slingshot, Export("SLURM_NETWORK=job_vni"))).As(record.Error),

	Case("component-missing", evidence.NoLibrary, "The program cannot start, as {subject} is not found.",
		"The job lacks a module that the program was built with, or the node or container lacks that package.",
		Comment("load the modules that the program was built with; in the job, ldd shows what it lacks")),

	Says("tcp-connect-failed", "A TCP connection to {subject} failed.",
		"The interface that was taken does not reach the peer, a firewall is in the way, or the peer had died.", ResolveHosts),
	Case("tcp-connect-failed", evidence.WrongPeer, "A TCP connection reached the wrong process.",
		"Several nodes have the same address, usually on a bridge such as docker0 or virbr0.").Blaming(record.BlameSetup),
	Says("peer-unreachable", "A rank could not reach a peer, which ends the job.", "", ToTCP),

	Says("cma-denied", "Ranks on one node may not read each other's memory (cross-memory attach).",
		"A container without SYS_PTRACE or a ptrace policy forbids it. This is not about the network.",
		Comment("start the container with --cap-add=SYS_PTRACE")),
	Fallback,
	Says("ranks-disagree", "Ranks on {nodes} had only TCP, while others used RDMA.", "",
		Comment("compare the output of `jobwire doctor` there and on another node")),
	Says("ofi-over-tcp", "MPI runs over libfabric's provider {subject}, which uses sockets between nodes.",
		"A setting asks for it, or libfabric finds no provider for an RDMA adapter.", ToRDMA),
}

// Memlock is the general message of memlock-low.
var Memlock = Says("memlock-low", "The limit on locked memory is too low for RDMA.",
	"An adapter can use only memory that is locked.", Run("ulimit -l unlimited"),
	Admin("If ulimit is refused or does not reach the ranks: set LimitMEMLOCK=infinity for slurmd, "+
		"and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf."))

// CausedElsewhere amends a finding whose cause and remedy are those of another.
var CausedElsewhere = Amendment("", NoCause, Steps())
