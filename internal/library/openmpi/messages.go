package openmpi

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ucx"
)

// The messages about the PML. The rules of the annotator and of doctor choose among them.
var (
	Bypassed = advice.Says("btl-bypassed",
		"pml {subject} carries the messages, so BTL settings and warnings do not apply to them.", "")
	LikelyBypassed = advice.Says("btl-bypassed",
		"The RDMA BTLs failed, yet RDMA carried the bytes: a PML that needs no BTL (ucx or cm) did.", "").Likely()

	DeclinedAsMeant    = advice.Amendment("pml ucx steps aside for pml {subject}, as it is meant to on this fabric.", advice.NoCause)
	DeclinedNoFabric   = advice.Amendment("pml ucx steps aside, as there is no working fabric.", advice.NoCause)
	DeclinedRestricted = advice.Amendment("", "{subject} leaves UCX no RDMA transport.", advice.ToRDMA)
	DeclinedWantsCM    = advice.Amendment("", "This fabric is served by pml cm.", advice.ToRDMA)

	NoPML      = advice.Says("fabric-unavailable", "No PML that the settings allow finds a network that it accepts.", "")
	PMLsDiffer = advice.Says("ranks-disagree", "Ranks chose different PMLs: {subject}.",
		"Each rank chooses alone, so a node with another device, library or setting chooses differently, and MPI_Init fails.")
	NothingCrosses = advice.Says("peer-unreachable", "pml {subject} is left with nothing that crosses nodes.", "")
)

const notShared = "Ranks on the same node talk through the network stack, not shared memory."

// The messages about the BTLs.
var (
	NoRemoteBTL = advice.Amendment("No BTL reaches other nodes, so the first message to one ends the job.", "").Likely()
	BTLsTried   = advice.Amendment("", "The BTLs that it had were: {detail}.")
	NeedsSelf   = advice.Amendment("", "{cause} A list of BTLs must include self.")
	BTLNoDevice = advice.Says("fabric-unavailable", "btl {subject} found no device, which matters only if the node has one.", "")

	NoSharedMemoryBTL  = advice.Says("shared-memory-unused", notShared, "The list of BTLs leaves it out.", withSharedMemory)
	SharedMemoryFailed = advice.Amendment("", "Its BTL failed to start, as it does when /dev/shm is full or missing.",
		advice.Run("df -h /dev/shm"))
	NoSharedMemoryLane = advice.Says("shared-memory-unused", notShared, "UCX_TLS leaves it out, or /dev/shm cannot be used.",
		ucx.AllTransports)
	NoSharedMemoryProvider = advice.Says("shared-memory-unused", notShared, "pml cm sends everything through libfabric's sockets.",
		offSockets)
)

// The messages about windows.
var (
	PT2PTRefused = advice.Says("osc-pt2pt", "osc pt2pt was chosen and refuses MPI_THREAD_MULTIPLE, so no window could be made.",
		"It is the last resort, when no BTL has RDMA and atomics to every peer.",
		toOSCUCX, advice.Comment("or ask for a lower thread level, or use Open MPI 5"))
	PT2PT = advice.Says("osc-pt2pt", "osc pt2pt emulates one-sided operations with messages.",
		"osc ucx is not chosen, and osc rdma is excluded or has no BTL with RDMA and atomics to every peer.")
	PT2PTWithoutRDMA = advice.Says("osc-pt2pt", "osc pt2pt emulates one-sided operations with messages, as is usual without RDMA.",
		"")
	PT2PTUnderCM = advice.Says("osc-pt2pt",
		"osc pt2pt emulates one-sided operations with messages, as is usual on this fabric.", "")

	WindowsOverTCP  = advice.Says("osc-over-tcp", "One-sided operations go over TCP, through osc {subject}.", "")
	WindowsOverBTLs = advice.Amendment("",
		"Despite its name, osc rdma runs over the BTLs and not over pml {detail}, and no BTL has RDMA.")

	NoOSC = advice.Says("osc-none-available", "No one-sided component can serve a window that spans nodes.",
		"osc sm stays on one node, osc rdma needs a BTL with RDMA, and ucx and pt2pt are excluded or decline.")
	OSCNotShown = advice.Says("osc-not-shown", "OSC components were loaded, but none is shown serving a window: that takes "+
		"osc_base_verbose=40 and, up to Open MPI 4.1, the output through MPI_Win_free.", "")
)

// The messages about components that are excluded or missing.
var (
	Excluded       = advice.Says("component-excluded", "A setting excludes {subject}.", "")
	LikelyExcluded = advice.Says("component-excluded", "Open MPI did not load {subject}.",
		"That means excluded (by --mca, or by openmpi-mca-params.conf as on Debian), or else not installed.").Likely()

	LoadFailed = advice.Says("component-missing", "Open MPI could not load {subject}.",
		"A library that it needs is missing on the node, or it is left over from another version.",
		advice.Run("ompi_info --mca mca_base_component_show_load_errors 1 >/dev/null"),
		advice.Comment("then install or load the library that this names"))
	UnneededLoadFailed = advice.Says("component-missing",
		"{subject} did not load, which matters only on a node with that network.", "")
	NotBuilt = advice.Says("component-missing", "This Open MPI has no {subject}.",
		"It was built without UCX, or UCX's libraries are not found.", buildUCX)
	MTLNotBuilt = advice.Says("component-missing", "This Open MPI has no {subject}.", "This fabric needs it.", buildMTL)
)

// NotAvailable returns the message about a component that was asked for by name.
func NotAvailable(framework, component string) advice.Message {
	m := advice.Says("component-missing", "The {detail} {subject} that was asked for is not available, so MPI_Init failed.",
		"It is not in this Open MPI, or its libraries are not found; `ompi_info` lists what is there.")
	if !slices.Contains(fabric.Frameworks, framework) {
		return m
	}
	fix := unchoose(framework)
	switch framework + " " + component {
	case "pml ucx":
		return m.With(advice.Amendment("",
			"UCX declines on a node without an RDMA device that it knows, even when forced; or it is not in this Open MPI.",
			fix, advice.Since("4.0.6", advice.Comment("or, to insist: --mca pml_ucx_tls any --mca pml_ucx_devices any"))))
	case "pml cm":
		return m.With(advice.Amendment("",
			"cm needs an MTL, and none could start: there is no such adapter, or libfabric has no provider that is allowed.",
			fix, advice.Comment("with mtl_base_verbose=10 each MTL says why; `fi_info -l` lists providers")))
	case "btl openib":
		return m.With(advice.Amendment("", "It is not in this Open MPI: 5.0 removed it, and pml ucx took its place.", fix))
	case "btl ofi":
		return m.Fix(fix, advice.Comment("libfabric is usually reached through: --mca pml cm --mca mtl ofi"))
	}
	return m.Fix(fix)
}
