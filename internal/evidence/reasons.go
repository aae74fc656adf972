package evidence

// Reason says which case of its kind a clue is, and chooses the wording of its finding. Reasons are stored and keep their
// spelling. One that only a single library's lines and advice use is declared in that library's folder.
type Reason string

// Why a process or a step ended (RunFailed).
const (
	Signal     Reason = "signal"
	Aborted    Reason = "aborted" // it called MPI_Abort
	Exited     Reason = "exited"
	NotStarted Reason = "not-started" // the launcher could not execute the program
	BadCall    Reason = "bad-call"    // MPI refused the arguments of a call
	OutOfRAM   Reason = "out-of-memory"
	TimeLimit  Reason = "time-limit"
	NodeLost   Reason = "node-lost"
	Cancelled  Reason = "cancelled" // Slurm ended the step
)

// Why a peer was lost or not reached.
const (
	NotReady      Reason = "not-ready" // the peer answered, but posted no receive
	RemoteAccess  Reason = "remote-access"
	Undeliverable Reason = "undeliverable"
	OverSockets   Reason = "sockets"
	Watchdog      Reason = "watchdog"
	WrongPeer     Reason = "wrong-peer"
	BadGID        Reason = "gid"
	BadPKey       Reason = "pkey"
	HostName      Reason = "host-name"
	AddressMap    Reason = "address-map"
	LinkLayers    Reason = "link-layers" // InfiniBand met RoCE
	WentDown      Reason = "went-down"   // a port, during the run
)

// What an adapter ran out of, or why it refused memory.
const (
	QueuePairs       Reason = "qp"
	CompletionQueues Reason = "cq"
	Contexts         Reason = "context"
	MatchEntries     Reason = "match-entries"
	MemoryKeys       Reason = "memory-keys"
	NoMemory         Reason = "no-memory"
	DriverLimit      Reason = "driver" // the limit on locked memory is the driver's, and not the process's
	BadAddress       Reason = "bad-address"
	Protection       Reason = "protection" // the adapter was given a buffer that is not registered
)

// Why a library could not use a network, or passed over it.
const (
	NoDevice        Reason = "no-device"
	NoTransport     Reason = "no-transport"
	NoProvider      Reason = "no-provider"
	NoQueue         Reason = "no-queue" // the adapter is open, and refused to make one
	NoLink          Reason = "no-link"
	NoManager       Reason = "no-manager" // no subnet manager has made the port active
	Listed          Reason = "listed"     // a tool shows it, and no run
	NoEndpoint      Reason = "no-endpoint"
	NoVNI           Reason = "no-vni"
	NoLibrary       Reason = "no-library" // the dynamic loader lacks it
	NoAccess        Reason = "no-access"
	UnknownAdapter  Reason = "adapter"
	Mismatch        Reason = "mismatch" // of versions
	ExecutableStack Reason = "executable-stack"
	Threads         Reason = "threads"
	Silently        Reason = "silently"      // the log shows that no reason came before it
	NoOSC           Reason = "no-osc"        // creating a window ended with MPI_ERR_WIN
	BetweenNodes    Reason = "between-nodes" // a line shows that the chosen network is needed
)

// Why shared memory failed.
const (
	NoSpace     Reason = "no-space"
	BusError    Reason = "bus-error"
	NotWritable Reason = "not-writable"
	NoPeer      Reason = "no-peer" // the peer is not in /proc
)

// Why a GPU failed, besides NoMemory, NoDevice, BadAddress and Mismatch.
const (
	SharedGPU Reason = "shared-gpu"
	Broken    Reason = "broken"
)

// The other reasons.
const (
	Outlived   Reason = "outlived"     // a warning after which the run went on
	Refused    Reason = "refused"      // a fork
	WorldOfOne Reason = "world-of-one" // a rank addressed a peer in a communicator without any
	Cleanup    Reason = "cleanup"      // an error that may only follow the end of a rank
	BadBuffer  Reason = "bad-buffer"   // a copy between ranks of a node could not read it
)
