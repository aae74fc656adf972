// Package pytorch knows what PyTorch prints around its libraries of collectives: c10d's store, torchrun and its rendezvous, and
// errors of the GPU.
package pytorch

import (
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

const name = "pytorch"

// Profile is PyTorch 1.9 and later.
var Profile = profile.Profile{
	Name: name, Title: "PyTorch", Lines: [][]scan.Entry{storeLines, torchrunLines, gpuLines},
	Advice: &advice.Guide{Wording: wording},
}

// The reasons that only PyTorch's lines give.
const (
	noIPv6       evidence.Reason = "no-ipv6"
	noPeerName   evidence.Reason = "no-peer-name"
	portTaken    evidence.Reason = "port-taken"
	store        evidence.Reason = "store" // it cannot be reached, or has gone
	storeUnnamed evidence.Reason = "store-unnamed"
	storeLocal   evidence.Reason = "store-on-loopback"
)

// storeLines are those of torch/csrc/distributed/c10d/{socket,TCPStore}.cpp and of torch.distributed.elastic.rendezvous. A client
// reports each failed attempt while the store is still starting, so those are only warnings.
var storeLines = []scan.Entry{
	{Pattern: "socket cannot be initialized *errno: 97", Kind: evidence.Noise, Reason: noIPv6, Reported: true},
	{Pattern: "The hostname of the client socket cannot be retrieved", Kind: evidence.Noise, Reason: noPeerName, Reported: true},

	{Pattern: "RuntimeError: The server socket has failed to listen", Fold: listenFailed},
	{Pattern: "DistNetworkError: The server socket has failed to listen", Fold: listenFailed},
	{Pattern: "The client socket has timed out after % while trying to connect to (%,", Fold: func(_ *scan.Process, m scan.Message) {
		unreached(m, evidence.ConnectFailed, m.Word(1), store)
	}},
	{Pattern: "The client socket has failed to connect to any network address of (%,", Fold: func(_ *scan.Process, m scan.Message) {
		unreached(m, evidence.ConnectFailed, m.Word(0), store)
	}},
	{Pattern: "The client socket has failed to connect to [%]:% (errno: %", Fold: func(_ *scan.Process, m scan.Message) {
		const timedOut, noRoute = 110, 113
		if errno := m.Int(2); errno == timedOut || errno == noRoute {
			unreached(m, evidence.Warned, m.Word(0), store)
		}
	}},
	{Pattern: "RuntimeError: connect() timed out", Kind: evidence.ConnectFailed, Reason: store, Reported: true}, // up to 1.10
	{Pattern: "The IPv6 network addresses of (%, %) cannot be retrieved", Fold: func(_ *scan.Process, m scan.Message) {
		scan.State[lookUp](m.Unsigned()).failed = m.Word(0) // older versions go on with IPv4
	}},
	{Pattern: "The IPv4 network addresses of (%, %) cannot be retrieved", Fold: func(_ *scan.Process, m scan.Message) {
		unreached(m, evidence.Warned, m.Word(0), storeUnnamed)
	}},

	{Pattern: "Timed out after % seconds waiting for clients.", Kind: evidence.RendezvousFailed, Reported: true},
	{Pattern: "Timed out initializing process group in store based barrier", Kind: evidence.RendezvousFailed, Reported: true},
	{Pattern: "api.RendezvousTimeoutError", Kind: evidence.RendezvousFailed, Reported: true},
	{Pattern: "DistStoreError: Socket Timeout", Kind: evidence.RendezvousFailed, Reason: evidence.Watchdog, Reported: true},
	{Pattern: "DistStoreError: wait timeout", Kind: evidence.RendezvousFailed, Reason: evidence.Watchdog, Reported: true},
	{Pattern: "key-value store by key *got error: wait timeout",
		Kind: evidence.RendezvousFailed, Reason: evidence.Watchdog, Reported: true},
	{Pattern: "key-value store by key *got error: Socket Timeout",
		Kind: evidence.RendezvousFailed, Reason: evidence.Watchdog, Reported: true},

	{Pattern: "key-value store by key *got error: Connection reset", Kind: evidence.Echo, Reason: store, Reported: true},
	{Pattern: "DistNetworkError: Connection reset", Kind: evidence.Echo, Reason: store, Reported: true},
	{Pattern: "DistNetworkError: Broken pipe", Kind: evidence.Echo, Reason: store, Reported: true},
	{Pattern: "DistNetworkError: %ailed to recv, got 0 bytes", Kind: evidence.Echo, Reason: store, Reported: true},
	{Pattern: "got error: %ailed to recv, got 0 bytes", Kind: evidence.Echo, Reason: store, Reported: true},
	{Pattern: "api.RendezvousConnectionError", Fold: func(_ *scan.Process, m scan.Message) {
		if f := &m.Unsigned().Facts; f.Has(evidence.ConnectFailed) || f.Has(evidence.Warned) { // it never had one
			m.Report(m.Clue(evidence.RunFailed, ""))
		} else {
			m.Report(m.Clue(evidence.Echo, store))
		}
	}},
	{Pattern: "api.RendezvousClosedError", Kind: evidence.RunFailed, Reported: true},
}

// listenFailed reads the exception. The same words are logged by a torchrun that then goes on as a client.
func listenFailed(_ *scan.Process, m scan.Message) {
	c := m.Clue(evidence.Unrecognised, "")
	if _, taken := m.Find("ddress already in use"); taken {
		c.Kind, c.Reason = evidence.RendezvousFailed, portTaken
	}
	m.Report(c)
}

// lookUp remembers the name that could not be resolved.
type lookUp struct{ failed string }

func unreached(m scan.Message, kind evidence.Kind, host string, reason evidence.Reason) {
	switch {
	case host == "localhost", host == "::1", strings.HasPrefix(host, "127."):
		reason = storeLocal
	case host == scan.State[lookUp](m.Unsigned()).failed:
		reason = storeUnnamed
	}
	m.Report(evidence.Clue{Kind: kind, Reason: reason, Peer: host, Text: m.Rest()})
}

// torchrunLines tell how workers ended. The summary's root cause is the first that the agent of one node noticed.
var torchrunLines = []scan.Entry{
	{Pattern: "(first observed failure): *host : % rank : % (local_rank: %) exitcode : %", Fold: rootCause},
	{Pattern: "failed (exitcode: %) local_rank:", Fold: func(_ *scan.Process, m scan.Message) {
		c := ended(m.Word(0))
		c.Text = m.Rest()
		m.Report(c)
	}},
	{Pattern: "SignalException: Process % got signal:", Kind: evidence.RunFailed, Reason: evidence.Cancelled, Reported: true},
	{Pattern: "death signal, shutting down workers", Kind: evidence.RunFailed, Reason: evidence.Cancelled, Reported: true},
}

func rootCause(_ *scan.Process, m scan.Message) {
	host, _, _ := strings.Cut(m.Word(1), ".")
	c := ended(m.Word(4))
	unnamed := &m.Unsigned().Facts.Clues // The agent has just logged the same end, without its host and rank.
	*unnamed = slices.DeleteFunc(*unnamed, func(o evidence.Clue) bool {
		return o.Library == name && o.Reason == c.Reason && o.Signal == c.Signal && o.ExitCode == c.ExitCode
	})
	c.Host, c.Ranks, c.Text = host, strconv.Itoa(m.Int(2)), m.Quote()
	m.Report(c)
}

// ended reads Python's return code of a process, which is negative for a signal.
func ended(code string) evidence.Clue {
	n, _ := strconv.ParseInt(code, 10, 16)
	if n < 0 {
		return evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Signal, Signal: uint8(-n)}
	}
	return evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Exited, ExitCode: uint8(n)}
}

// gpuLines are exceptions that nobody caught. A program that searches for its batch size prints the same words without the type.
var gpuLines = []scan.Entry{
	{Pattern: "OutOfMemoryError: % out of memory", Fold: gpuFailed},
	{Pattern: "RuntimeError: CUDA out of memory", Fold: gpuFailed},
	{Pattern: "RuntimeError: HIP out of memory", Fold: gpuFailed},
	{Pattern: "RuntimeError: CUDA error: %", Fold: gpuFailed},
	{Pattern: "RuntimeError: HIP error: %", Fold: gpuFailed},
	{Pattern: "AcceleratorError: % error: %", Fold: gpuFailed},
	{Pattern: "terminated with exception: CUDA error: %", Fold: gpuFailed},
	{Pattern: "terminated with exception: HIP error: %", Fold: gpuFailed},
}

func gpuFailed(_ *scan.Process, m scan.Message) { m.Report(scan.GPUError(m)) }

var findStore = advice.Steps(advice.Export(`MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)`),
	advice.Comment("in the batch script; give torchrun the same in --rdzv-endpoint or --master-addr"))

var wording = []advice.Message{
	advice.Case("harmless-message", noIPv6, "PyTorch's store tried IPv6, which the nodes lack, and went on with IPv4.", ""),
	advice.Case("harmless-message", noPeerName, "PyTorch's store found no name for an address, and does not need one.", ""),

	advice.Case("tcp-connect-failed", store, "PyTorch could not reach its store on {subject}, so the ranks never met.",
		"In this order: rank 0 had not started there, or had died; the address is not that of its node, or resolves there to "+
			"loopback; a firewall blocks the port.", findStore).Blaming(advice.Nothing),
	advice.Case("tcp-connect-failed", storeUnnamed, "PyTorch cannot resolve {subject}, the host of its store.",
		"The name is misspelt, is a list of nodes, or is not known on the compute nodes.", findStore).Blaming(record.BlameSetup),
	advice.Case("tcp-connect-failed", storeLocal, "PyTorch looked for its store on {subject}, where none answered.",
		"That address is right only on the node of rank 0. If there is no other, rank 0 had not started or had died.", findStore).
		Blaming(record.BlameSetup),
	advice.Case("peer-failed", store, "A rank lost its connection to PyTorch's store.",
		"The store lives in rank 0 or its torchrun, which ended first. This is only the others noticing.",
		advice.Comment("read the first error on the first node of the job")),

	advice.Says("rendezvous-failed", "Not all ranks arrived at PyTorch's start, and the others gave up.",
		"In this order: WORLD_SIZE or --nnodes is larger than what was started; a rank died first; "+
			"a node looks for the store elsewhere.",
		advice.Comment("start one torchrun on each node, with the same --rdzv-endpoint and --rdzv-id:\n"+
			"srun --ntasks-per-node=1 torchrun --nnodes=$SLURM_NNODES ...")),
	advice.Case("rendezvous-failed", evidence.Watchdog, "The ranks gave up waiting for a rank to enter itself in PyTorch's store.",
		"That rank, most often the first of a group, had died, or was still busy, as with loading data. "+
			"It does not show a network fault.",
		advice.Comment("read what rank 0 printed last; if it is only slow, raise the timeout of init_process_group")).
		Blaming(advice.Nothing),
	advice.Case("rendezvous-failed", portTaken, "PyTorch could not open its store, because the port is taken.",
		"Another job on the node has the same port, or several processes of this one each take themselves for the first.",
		advice.Export("MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))"),
		advice.Comment("give torchrun the same port, and start only one torchrun on each node")),
}
