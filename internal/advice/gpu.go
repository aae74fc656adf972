package advice

import (
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Awaited is the reason of a straggler that a library named itself.
const Awaited evidence.Reason = "awaited"

// SlowBus is the MB/s of bus bandwidth that 10 Gb/s Ethernet allows.
const SlowBus = 1250

// The messages about a benchmark of collectives. {subject} is its best rate.
var (
	BusBandwidth    = Says("bandwidth-measured", "The benchmark's bus bandwidth reached {subject}.", "")
	SlowCollectives = Says("link-slow", "The benchmark's bus bandwidth reached only {subject} between nodes.",
		"That is no more than 10 Gb/s Ethernet carries. If the nodes have a faster network, the ranks did not use it.",
		ShowTransport).Likely()
)

// The messages about a library that has only TCP. {subject} is its interface, and {detail} a better one.
var (
	// A report prints its own answer in place of the summary of tcp-fallback, so the cause must stand alone.
	OffFabric = Says("tcp-fallback", "{library} sends over {subject}, although {detail} is on the fabric.",
		"{library} has no RDMA, and takes the management interface {subject}, which has the host's name, unless told otherwise.")
	SlowInterface = Says("link-slow", "{library} sends over the interface {subject}, although {detail} is faster.",
		"Unless told otherwise it takes the interface of the host's name.")
	SocketsOnly = Says("sockets-only",
		"{library} has no RDMA, and uses TCP over {subject}, which is the best that it can do here.", "")
	UnknownInterface = Amendment("{library} has no RDMA, and uses TCP over {subject}. "+
		"Whether the nodes have a better one is not known.", "")
)

// OnInterface returns a message with the remedy that moves a library to an interface.
func (m Message) OnInterface(name string) Message {
	return m.Fix(func(s Setup) Remedy {
		s.Interface = name
		return s.Library.ToInterface(s)
	})
}

// GPUDirectNotShown is about a job that was only watched.
var GPUDirectNotShown = Says("gpudirect-not-shown", "Only {library}'s log can show whether it uses GPUDirect.", "", ShowTransport)

const notTheNetwork = "That is not the network. "

var listGPUs = Steps(Run("nvidia-smi || rocm-smi"), Comment("on that node, inside the job"))

// gpuWording words what any library may pass on from a GPU's runtime. {subject} is a rank and its host.
var gpuWording = []Message{
	Says("gpu-failed", "{subject} got an error from its GPU.", "That is not the network.", listGPUs).Blaming(Nothing),
	Case("gpu-failed", evidence.NoMemory, "{subject} ran out of GPU memory.",
		notTheNetwork+"The model and its batch must leave room for the library's own buffers too.",
		Comment("take a smaller batch, or spread the model over more GPUs")).Blaming(record.BlameLimit),
	Case("gpu-failed", evidence.SharedGPU, "{subject} was given the same GPU as another process.",
		notTheNetwork+"Each rank needs a GPU of its own: there are more ranks than GPUs on the node, or all choose the first.",
		Comment("start one rank for each GPU: make --ntasks-per-node or --nproc-per-node agree with\n"+
			"--gpus-per-node, and have each rank choose the GPU of its local rank")),
	Case("gpu-failed", evidence.NoDevice, "{subject} asked for a GPU that it does not have.",
		notTheNetwork+"The job asked Slurm for fewer GPUs than it has ranks on a node, or Slurm shows each task only its own.",
		Comment("ask with --gpus-per-node for as many as there are ranks on a node, and not with --gpus-per-task")),
	Case("gpu-failed", evidence.BadAddress, "{subject} ran a faulty kernel on its GPU.",
		notTheNetwork+"Most often the program used an index that is out of range.",
		Export("CUDA_LAUNCH_BLOCKING=1"), Comment("the error then comes from the call that caused it")).Blaming(record.BlameProgram),
	Case("gpu-failed", evidence.Mismatch, "{subject} has software that does not fit its GPU.",
		notTheNetwork+"The driver is older than the runtime, or the program was not built for this model."),
	Case("gpu-failed", evidence.Broken, "{subject} has a faulty GPU.", notTheNetwork+"It reports an error that it cannot correct.",
		avoidNodes, Admin("Look for Xid errors in the kernel's log on {nodes}.")).Blaming(Nothing),

	Says("rendezvous-failed", "The ranks did not all meet at the start.", ""),
	Case("harmless-message", evidence.Outlived, "A library printed a warning, and the run went on.", ""),
}
