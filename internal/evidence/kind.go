package evidence

import "slices"

// Kind is what a clue shows. Kinds are stored in node reports and keep their spelling.
type Kind string

// What carried traffic. The clue's Component names it.
const (
	PMLChosen     Kind = "pml"
	RemoteRoute   Kind = "route"       // a BTL reaches another node
	NetworkLane   Kind = "lane"        // a transport of UCX or libfabric leaves the node
	NetworkChosen Kind = "network"     // a library chose among networks of its own
	OwnFabric     Kind = "own-fabric"  // an MPI uses a fabric of its own between nodes
	IPoIBLane     Kind = "ipoib-lane"  // a TCP lane is on a Device that is named like IPoIB
	TCPTraffic    Kind = "tcp-traffic" // the tcp BTL opened a connection
	WindowServed  Kind = "window"
	OSCLoaded     Kind = "osc-loaded"  // the log traces the OSC framework
	FamilyLine    Kind = "family-line" // a line says no more than whose catalogue has it

	SingleNode   Kind = "single-node"   // all ranks are on this node
	BusBandwidth Kind = "bus-bandwidth" // the best Megabytes a second that a benchmark of collectives reached
	Awaited      Kind = "awaited"       // the other ranks wait for some Ranks
	RDMASkipped  Kind = "rdma-skipped"  // a library passed over RDMA
	GPUDirect    Kind = "gpudirect"     // a channel uses it
	HostStaged   Kind = "host-staged"   // RDMA goes without GPUDirect
	SendsStaged  Kind = "sends-staged"  // sends go without GPUDirect, and no line shows how receives go
)

// What became of openib, pml ucx and the other components.
const (
	OpenibProbed   Kind = "openib-probed"
	OpenibFailed   Kind = "openib-failed"
	OpenibNoDevice Kind = "openib-no-device"
	OpenibThreads  Kind = "openib-threads" // a line names the thread level as the reason
	DeviceFailed   Kind = "device-failed"
	IBNotAllowed   Kind = "ib-not-allowed"
	NoCPC          Kind = "no-cpc"
	CPCSkipped     Kind = "cpc-skipped"
	FirstQP        Kind = "first-qp"
	NoIP           Kind = "no-ip"
	UCXDeclined    Kind = "ucx-declined"
	UCXDeviceFound Kind = "ucx-device-found"
	DeviceMissing  Kind = "ucx-device-missing" // a setting names a Device or a transport that is not there
	LoadFailed     Kind = "load-failed"
	Noise          Kind = "noise" // a message that looks like trouble and is none
)

// What tools and benchmarks print.
const (
	PortListed Kind = "port-listed" // without a reason, it is active
	Offered    Kind = "offered"     // a library's own tool lists a component, a transport or a provider
	Bandwidth  Kind = "bandwidth"
	RankOfOne  Kind = "rank-of-one" // a program greets as rank 0 of 1
	PassedOver Kind = "passed-over" // a command whose output is not read
)

// What went wrong. Each is a row of failures.
const (
	PMIMissing         Kind = "pmi-missing"
	TooOld             Kind = "too-old"
	ShmFailed          Kind = "shm-failed"
	AddressFailed      Kind = "address-failed"
	AdapterLimit       Kind = "adapter-limit"
	RegistrationFailed Kind = "registration-failed"
	GPUFailed          Kind = "gpu-failed"
	RendezvousFailed   Kind = "rendezvous-failed" // the ranks did not all meet at the start

	PeerTimeout Kind = "peer-timeout"
	PeerFailed  Kind = "peer-failed" // the peer's adapter refused an operation
	Echo        Kind = "echo"        // a process noticed that a peer had gone: a reset, a flushed request

	Unreachable      Kind = "unreachable"
	PMLMismatch      Kind = "pml-mismatch"
	ComponentMissing Kind = "component-missing"
	FabricFailed     Kind = "fabric-failed"
	ConnectFailed    Kind = "connect-failed"
	Memlock          Kind = "memlock"
	OutOfMemory      Kind = "out-of-memory" // from verbs, which is how a low memlock limit often shows
	WindowFailed     Kind = "window-failed" // MPI_Win_* ended the program
	PT2PTRefused     Kind = "pt2pt-refused" // because of MPI_THREAD_MULTIPLE
	CMADenied        Kind = "cma-denied"
	PortDown         Kind = "port-down"
	NetsDiffer       Kind = "nets-differ" // two ranks chose networks that cannot talk
	Singleton        Kind = "singleton"   // the ranks go on, each as a job of its own

	ForkUnsafe   Kind = "fork-unsafe"
	Unrecognised Kind = "unrecognised" // a library's error that its catalogue does not explain
	Warned       Kind = "warned"       // it is Unrecognised or Noise, once the scan knows whether the run went on
	Aftermath    Kind = "aftermath"    // a library passed on an error without naming its cause
	RunFailed    Kind = "run-failed"   // a process or a step ended badly
)

// Class is the part that a kind of clue plays in a failure. Classes can be combined as a set.
type Class uint8

// The classes. A kind that shows no failure has none.
const (
	SetupFailure Class = 1 << iota // it keeps a library from a network or a peer, and a run may get round it
	OwnFailure                     // it happens within one process, whatever its peers do
	PeerFailure                    // it is what a process sees of another
	OtherFailure                   // it says nothing of the network by itself

	// Ordered are the classes whose clues have an Order.
	Ordered    = OwnFailure | PeerFailure | OtherFailure
	AnyFailure = SetupFailure | Ordered
)

// Case is a kind of clue with one reason, or with any if Reason is empty.
type Case struct {
	Kind   Kind
	Reason Reason
}

var (
	adapterUnopened = []Case{{Kind: FabricFailed}, {Kind: OpenibNoDevice}}
	peerUnreached   = []Case{{Kind: Unreachable}, {Kind: ConnectFailed}}
)

// failures gives each kind its class, and the clues that it supersedes: beside it, those tell the same failure less exactly.
var failures = []struct {
	kind       Kind
	class      Class
	supersedes [][]Case
}{
	{PMIMissing, OwnFailure, nil},
	{TooOld, OwnFailure, [][]Case{adapterUnopened}},
	// libfabric sets up shared memory while it maps the addresses.
	{ShmFailed, OwnFailure, [][]Case{adapterUnopened, peerUnreached, {{AddressFailed, AddressMap}}}},
	{AddressFailed, OwnFailure, [][]Case{adapterUnopened, peerUnreached}},
	{AdapterLimit, OwnFailure, [][]Case{adapterUnopened}},
	{RegistrationFailed, OwnFailure, [][]Case{adapterUnopened}},
	{GPUFailed, OwnFailure, [][]Case{{{Kind: RendezvousFailed}}}},
	{RendezvousFailed, OwnFailure, nil},

	{PeerTimeout, PeerFailure, [][]Case{peerUnreached}},
	{PeerFailed, PeerFailure, nil},
	{Echo, PeerFailure, nil},

	{Unreachable, SetupFailure, nil},
	{PMLMismatch, SetupFailure, nil},
	{ComponentMissing, SetupFailure, nil},
	{FabricFailed, SetupFailure, nil},
	{ConnectFailed, SetupFailure, nil},
	{Memlock, SetupFailure, [][]Case{{{Kind: AdapterLimit}, {Kind: RegistrationFailed}}}},
	{OutOfMemory, SetupFailure, nil},
	{WindowFailed, SetupFailure, nil},
	{PT2PTRefused, SetupFailure, [][]Case{{{Kind: WindowFailed}}}},
	{CMADenied, SetupFailure, nil},
	{PortDown, SetupFailure, nil},
	{NetsDiffer, SetupFailure, nil},
	{Singleton, SetupFailure, [][]Case{{{Kind: PMIMissing}}}},

	{ForkUnsafe, OtherFailure, nil},
	{Warned, OtherFailure, nil},
	{Unrecognised, OtherFailure, nil},
	{Aftermath, OtherFailure, nil},
	{RunFailed, OtherFailure, [][]Case{{{Aftermath, Cleanup}}}},
}

// Is reports whether the kind has one of some classes.
func (k Kind) Is(classes Class) bool {
	for i := range failures {
		if failures[i].kind == k {
			return failures[i].class&classes != 0
		}
	}
	return false
}

// Kinds returns the kinds that have one of the classes.
func (classes Class) Kinds() (kinds []Kind) {
	for _, f := range failures {
		if f.class&classes != 0 {
			kinds = append(kinds, f.kind)
		}
	}
	return kinds
}

// SupersededBy returns the kinds beside which a clue says nothing new.
func (c *Clue) SupersededBy() (kinds []Kind) {
	fits := func(cases []Case) bool {
		return slices.Contains(cases, Case{Kind: c.Kind}) || slices.Contains(cases, Case{c.Kind, c.Reason})
	}
	for _, f := range failures {
		if slices.ContainsFunc(f.supersedes, fits) {
			kinds = append(kinds, f.kind)
		}
	}
	return kinds
}
