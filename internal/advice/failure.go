package advice

import (
	"cmp"
	"fmt"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// The reasons by which a rule tells apart the kinds of clue that share a finding.
const (
	Reset evidence.Reason = "reset" // of peer-failed: the connection ended, and no adapter refused anything
	Alone evidence.Reason = "alone" // of pmi-missing: the ranks went on without each other
)

var (
	peerLog    = Steps(Run("dmesg | tail"), Comment("on the peer's node; and look for an earlier error of the peer"))
	fewerRanks = Comment("otherwise run fewer ranks on a node")
	forkSafe   = On(^fabric.Slingshot, Export("RDMAV_FORK_SAFE=1"))
)

// peerWording and ownWording word a first cause. {subject} is its device and host, and {detail} its peer.
var peerWording = []Message{
	Says("peer-timeout", "{subject} got no answer from {detail} and gave up.",
		"In this order: the peer or its node died or hung; a link between them is down or drops packets; "+
			"if it was the first message, the two ports cannot reach each other.",
		On(^fabric.Slingshot, Run("grep . /sys/class/infiniband/*/ports/*/{state,counters/link_downed}")),
		OnlyOn(fabric.Slingshot, Run("cxi_stat")),
		Comment("on both nodes; if the ports stayed up, look for the peer's own error or an OOM kill")),
	Case("peer-timeout", evidence.NotReady, "{subject} gave up on {detail}, which posted no receive.",
		"The peer's adapter answered, so the link works. Its process was stopped, swapping or flooded.",
		Run("top -b -n 1 | head -20"), Comment("on the peer's node, while the job runs")).Blaming(record.BlameProgram),
	Case("peer-timeout", evidence.Undeliverable, "",
		"The peer or its node died, a link on the way is down, or a firewall drops the traffic.",
		Comment("look for an earlier error or a failed node; if there is none, give the\nadministrator the time and the nodes"),
		OnlyOn(fabric.EFA, Comment("EFA's security group must admit all traffic from and to itself"))),
	Case("peer-timeout", evidence.OverSockets, "A TCP connection to a peer timed out.",
		"The peer's node went down, or the network or a firewall dropped the connection.",
		Comment("look for a failed node or an earlier error")),

	Says("peer-failed", "{subject} had an operation refused by {detail}.",
		"The link works. The peer had just died, or its adapter could not reach the memory: freed, or on a GPU without GPUDirect.",
		peerLog),
	Case("peer-failed", evidence.RemoteAccess, "{subject} was denied access to memory by {detail}.",
		"The link works. The peer had died, or had freed the buffer or window while it was in use, or the access was out of bounds."),
	Case("peer-failed", Reset, "{subject} lost its connection to {detail}.",
		"Most often another rank died first, and this is only its peers noticing.",
		showSteps, Comment("then read the first error of the rank that ended first")),
}

var ownWording = []Message{
	Says("address-failed", "{subject} could not resolve the address of {detail}.",
		"The chosen port has no route to the peer's. On RoCE that is usually another subnet or rail, or the wrong GID index.",
		ShowGIDs, Comment("on both nodes, then ping the peer from that interface; use only ports that reach each other")),
	Case("address-failed", evidence.BadGID, "{subject} has no usable GID.",
		"The GID index that was asked for is empty, or the port's interface has no IP address, as in many containers.",
		ShowGIDs, Comment("choose an index that is listed, or leave it to the library")).Blaming(record.BlameSetup),
	Case("address-failed", evidence.BadPKey, "{subject} is not in the InfiniBand partition.",
		"The partition key that was asked for is not on the port, or not with full membership.",
		On(^fabric.Slingshot, Run("grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*")),
		Comment("choose a key from 0x8001 up, or leave it to the library")).Blaming(record.BlameSetup),
	Case("address-failed", evidence.HostName, "A node's name cannot be resolved, which ends the job.",
		"It is misspelt, or missing from DNS and /etc/hosts.", ResolveHosts).Blaming(record.BlameSetup),

	Says("adapter-limit", "{subject} ran out of adapter resources.", "",
		On(^fabric.Slingshot, Run("ibv_devinfo -v | grep max_")), Comment("run fewer ranks on a node")),
	Case("adapter-limit", evidence.QueuePairs, "{subject} could not create another queue pair.",
		"In this order: the limit on locked memory is low; or connections between all ranks used up the adapter's queue pairs.",
		ShowMemlock, fewerRanks),
	Case("adapter-limit", evidence.CompletionQueues, "{subject} ran out of room in completion queues.", "", ShowMemlock, fewerRanks),
	Case("adapter-limit", evidence.Contexts, "{subject} got no context on the adapter.",
		"Each process needs one. There are too many ranks on the node, or other processes hold them.",
		On(^fabric.Slingshot, Run("fuser -v /dev/infiniband/uverbs* /dev/hfi1* /dev/ipath*")),
		OnlyOn(fabric.Slingshot, Run("fuser -v /dev/cxi*")),
		Comment("on that node; if only this job is there, run fewer ranks on it")),

	Says("registration-failed", "{subject} could not register memory.",
		"In this order: the limit on locked memory is low; the buffer is on a GPU without GPUDirect, or is not valid; "+
			"the adapter's tables are full.", ShowMemlock),
	Case("registration-failed", evidence.NoMemory, "{subject} could not register more memory.",
		"In this order: the limit on locked memory is low; the node or the job is out of memory; the adapter's tables are full."),
	Case("registration-failed", evidence.BadAddress, "{subject} could not register a buffer.",
		"The kernel cannot pin that address: it is on a GPU without the GPUDirect module, is read-only, "+
			"or is shorter than the program says.", Run("lsmod | grep -E 'nvidia_peermem|nv_peer_mem'"),
		Comment("for GPU buffers one must be loaded; otherwise check the call's buffer and count")),
	Case("registration-failed", evidence.Protection, "{subject} was refused its own buffer by the adapter.",
		"The buffer was freed or remapped while in use, or is on a GPU that the adapter cannot reach.", Run("dmesg | tail"),
		Comment("an IOMMU fault there points to the GPU; otherwise check the life of the program's buffers")),

	Says("library-too-old", "{subject} loaded libraries whose versions do not match.",
		"The program found another version at run time than it, or its MPI, was built for.",
		Comment("load the modules that the program was built with; in the job, ldd shows what it finds")),
	Case("library-too-old", evidence.UnknownAdapter, "{subject} is newer than the library that drives it.",
		"The library does not know this adapter or its link speed.", Comment("load a newer release of the library")),

	Says("shm-failed", "{subject} could not set up shared memory.",
		"In this order: /dev/shm is full; a peer on the node had died; something removed the segment, as logind's RemoveIPC does.",
		Run("df -h /dev/shm; ipcs -lm")),
	Case("shm-failed", evidence.NoSpace, "{subject} found no room for shared memory.",
		"/dev/shm or the temporary folder is full or too small. Docker gives a container 64 MiB.",
		Run("df -h /dev/shm /tmp"), Comment("remove what old jobs left there, or start the container with a larger --shm-size")),
	Case("shm-failed", evidence.NoAccess, "{subject} may not attach its peer's shared memory.",
		"The ranks of a node are in different user or IPC namespaces, as with one container for each rank.",
		Run("ls -l /proc/self/ns"), Comment("as the ranks; give those of a node one namespace")),
	Case("shm-failed", evidence.NotWritable, "{subject} may not open its file of shared memory.",
		"Another user's job left a file of the same name behind, or the folder is not writable.",
		Run("ls -la /dev/shm"), Comment("on that node; its owner or the administrator removes what old jobs left")),
	Case("shm-failed", evidence.BusError, "A rank died of a bus error, as it does when /dev/shm has no room.",
		"Otherwise the program or a file that it maps was changed while it ran, or it has a bug.", ShowShm).Likely(),

	Says("pmi-missing", "The ranks found no PMI that they speak, and could not start.",
		"The launcher offers another process management interface than this MPI was built for, or none. No network was opened.",
		MatchPMI),
	Case("pmi-missing", Alone, "Each rank ran as a job of its own, so none of them communicated.",
		"The launcher offered no process management interface that this MPI speaks, and every process took itself for rank 0 of 1."),
	Case("pmi-missing", evidence.WorldOfOne, "A rank found itself alone in its communicator.",
		"If several were launched, the launcher has no PMI that this MPI speaks, and each ran as a job of its own.").Likely(),

	Says("fork-unsafe", "{subject} forked after MPI_Init, and a library warned of it.",
		"It does no harm if the child only runs another program, as with system(). A child that touches MPI buffers can corrupt them.",
		forkSafe),
	Case("fork-unsafe", evidence.Refused, "A library ended the run because it cannot make a fork safe.",
		"Memory that is registered with the adapter would be copied on write."),

	Says("unrecognised-error", "{subject} got an error from a library that jobwire cannot explain.",
		"The first is quoted as it is. Search the library's issues for it."),
	Case("unrecognised-error", evidence.BadBuffer, "MPI could not copy a buffer that the program gave it.",
		"It is not about the network. The buffer is on a GPU and MPI takes it for host memory, or it was freed or is too short.",
		Comment("GPU buffers need an MPI that is built for them; otherwise check the\ncall's buffer and count")).Under("bad-buffer"),
}

// Place names where a failure happened, at the start of a sentence. Either part may be empty.
func Place(device, host string) string {
	switch {
	case device != "" && host != "":
		return device + " on " + host
	case host != "":
		return "A rank on " + host
	}
	return cmp.Or(device, "A rank")
}

// Peer names the other end of a failure.
func Peer(name string) string { return cmp.Or(name, "a peer") }

// Echoes amends a first cause with the number of other processes whose errors follow from it.
func Echoes(n int) Message {
	if n == 1 {
		return Amendment("", "{cause} The error of 1 other process is an echo of this one.")
	}
	return Amendment("", fmt.Sprintf("{cause} The errors of %d other processes are echoes of this one.", n))
}

// UsePMI has srun offer a process management interface. Its own option would overrule the variable.
func UsePMI(name string) Step {
	return Steps(Export("SLURM_MPI_TYPE="+name), Comment("and remove any other --mpi= from the srun line"))
}
