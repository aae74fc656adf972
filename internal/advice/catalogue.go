// Package advice is the catalogue of findings: their ids and thresholds, and wording and remedies that suit every library. What
// one library says otherwise is in the Guide of its profile. The annotator and doctor decide which message applies.
package advice

import (
	"slices"
)

// ID names a finding. Ids are public and keep their meaning.
type ID string

// Entry is one kind of finding.
type Entry struct {
	ID     ID
	Traits Traits
	When   string // for the manual; it holds nothing of a job
	Causes []ID   // the findings that can lead to this one
}

// Area is a section of the catalogue, and of docs/reference/findings.md.
type Area struct {
	Name    string
	Entries []Entry
}

// Catalogue is every finding.
var Catalogue = []Area{
	{"UCX, libfabric and PSM", []Entry{
		{"btl-bypassed", SetUp, "pml ucx or cm carries the messages, so BTL settings and warnings do not apply. Likely when the log " +
			"does not name the PML, but RDMA moved although every RDMA BTL failed.", nil},
		{"ucx-declined", SetUp, "pml ucx steps aside: it saw no RDMA transport, an adapter outside `pml_ucx_devices`, or a thread " +
			"level or UCX version that it refuses. Likely without a verbose log, where ob1 won although nothing excludes ucx.",
			[]ID{"memlock-low", "port-down", "ucx-device-missing"}},
		{"ucx-over-tcp", SetUp, "UCX sent messages between nodes over TCP. A note for a spare TCP lane that no counter shows to be " +
			"idle.", []ID{"memlock-low", "port-down", "ucx-device-missing", "fabric-unavailable"}},
		{"ucx-device-missing", SetUp, "`UCX_NET_DEVICES` or `UCX_TLS` names something that a node lacks.", nil},
		{"ofi-over-tcp", SetUp, "pml cm won with a libfabric provider that uses TCP or UDP sockets.", nil},
		{"fabric-unavailable", SetUp, "UCX, libfabric or PSM could not open the adapter, or openib found none.",
			[]ID{"memlock-low", "port-down", "ucx-device-missing"}},
	}},
	{"openib", []Entry{
		{"rdmacm-first-qp", SetUp, "rdmacm was skipped because the first receive queue is not per-peer. Harmless where openib starts " +
			"anyway.", nil},
		{"rdmacm-threads", SetUp, "rdmacm was skipped with no reason given, which it does for any thread level above " +
			"MPI_THREAD_SINGLE.", nil},
		{"rdmacm-no-ip", SetUp, "rdmacm was skipped because the port has no IP address.", nil},
		{"openib-no-cpc", SetUp, "openib dropped a port because no connection manager (CPC) works on it. mpirun keeps that help " +
			"message from the capture, which infers it when openib fails on a RoCE port or under a restricted list of CPCs.",
			[]ID{"rdmacm-first-qp", "rdmacm-threads", "rdmacm-no-ip", "memlock-low"}},
		{"openib-ib-not-allowed", SetUp, "openib 4.0 or 4.1 left an InfiniBand port to UCX, as is its policy.", nil},
		{"openib-device-failed", SetUp, "openib could not initialise a device.", []ID{"openib-ib-not-allowed", "memlock-low"}},
	}},
	{"Set-up", []Entry{
		{"component-excluded", SetUp, "A setting keeps out the component that the job needed. Likely when a log shows the gap but " +
			"not the settings.", nil},
		{"component-missing", SetUp, "A component that was asked for is not installed or declined, or an Open MPI without UCX fell " +
			"back to TCP.", []ID{"ucx-declined", "fabric-unavailable", "port-down", "library-too-old", "adapter-limit", "shm-failed"}},
		{"memlock-low", Limit | AboutNode, "A library could not lock memory. Likely when verbs ran out of memory, or the limit was " +
			"64 MiB or less.", nil},
		{"tcp-connect-failed", Network, "A TCP connection failed, or reached the wrong rank.", nil},
		{"harmless-message", SetUp, "A message that looks like trouble and is none.", nil},
	}},
	{"Within a node", []Entry{
		{"shared-memory-unused", SetUp | WithinNode, "Ranks of one node talked over the network or loopback.", []ID{"shm-failed"}},
		{"cma-denied", SetUp | WithinNode, "Ranks on one node may not read each other's memory, as in many containers.", nil},
	}},
	{"Failures", []Entry{
		{"peer-timeout", Network, "A transport gave up on a peer: retries exceeded, or an endpoint timed out.",
			append([]ID{"port-down"}, deaths...)},
		{"peer-failed", Anywhere, "A peer's adapter refused an operation, or connections were reset, most often because another rank " +
			"died first.", append([]ID{"unrecognised-error"}, deaths...)},
		{"address-failed", Network, "An address handle, GID, partition key or route could not be resolved.", nil},
		{"adapter-limit", Limit, "Queue pairs, contexts, completion queues or match entries ran out.", nil},
		{"registration-failed", Anywhere, "Memory could not be registered, and nothing shows memlock to be the reason.", nil},
		{"library-too-old", SetUp, "A library does not know the adapter or its speed, or versions do not match. A warning where the " +
			"run went on.", nil},
		{"shm-failed", SetUp, "Shared memory between the ranks of a node could not be set up.", nil},
		{"pmi-missing", SetUp, "A direct launch found no matching PMI, or N ranks ran as N jobs of one. Likely when only the ranks' " +
			"worlds show it, since a task farm may want that.", nil},
		{"fork-unsafe", SetUp, "A library refused a fork, or warned of one: a warning if the run failed, and otherwise a note.", nil},
		{"unrecognised-error", Anywhere, "A library's error or fatal line that no rule explains. It is quoted as it is.", nil},
	}},
	{"How a job ended", []Entry{
		{"out-of-memory", Limit | JobsOwn, "Slurm saw the kernel kill a process of the job for lack of memory.", nil},
		{"rank-killed", Limit | JobsOwn, "A process was killed from outside, or by a limit of its own. Signal 9 is most often for " +
			"memory.", nil},
		{"program-failed", Program | JobsOwn, "A process crashed, aborted or exited with an error, and no library reported one " +
			"before it.", nil},
		{"bad-buffer", Program | JobsOwn, "MPI could not read a buffer that the program gave it.", nil},
		{"launch-failed", SetUp, "The launcher could not start the program or its own helpers, or lost one of those.", nil},
		{"time-limit", Limit | JobsOwn, "The job reached its time limit.", []ID{"connection-stalled", "no-progress", "straggler"}},
		{"node-failed", Anywhere, "Slurm lost one of the job's nodes.", nil},
	}},
	{"GPU libraries", []Entry{
		{"nccl-over-sockets", SetUp, "NCCL or RCCL uses TCP sockets between nodes. Likely when no line shows that the job has a " +
			"second node.", []ID{"component-excluded", "fabric-unavailable", "port-down"}},
		{"gpu-failed", SetUp, "A GPU ran out of memory, was given to two ranks, or failed in another way. It is not the network.", nil},
		{"rendezvous-failed", SetUp, "PyTorch's ranks did not all meet at the start, or the port of its store was taken.", nil},
		{"sockets-only", SetUp, "Gloo, which has no RDMA, uses the best interface that the nodes have.", nil},
		{"gpudirect-off", SetUp, "NCCL or RCCL uses RDMA, but copies GPU data through host memory.", nil},
	}},
	{"One-sided", []Entry{
		{"osc-pt2pt", SetUp, "osc pt2pt emulated one-sided operations with messages, or refused `MPI_THREAD_MULTIPLE`. Harmless " +
			"without RDMA and with PSM2.", []ID{"component-excluded", "openib-no-cpc", "openib-ib-not-allowed", "openib-device-failed"}},
		{"osc-over-tcp", SetUp, "One-sided operations went over TCP although RDMA is there.", obstacles},
		{"osc-none-available", SetUp, "Creating a window failed with `MPI_ERR_WIN`. Likely when only the exit status, 53, shows it, " +
			"as under mpirun.", []ID{"component-excluded"}},
		{"osc-not-shown", AboutEvidence, "A pasted log shows no path, and loads OSC components without showing which one served a " +
			"window.", nil},
	}},
	{"Outcome", []Entry{
		{"tcp-fallback", SetUp, "Messages between nodes went over TCP although the counters or the log show a working fabric.",
			orObstacles("nccl-over-sockets", "ucx-over-tcp", "ofi-over-tcp", "osc-over-tcp", "ranks-disagree")},
		{"ranks-disagree", SetUp, "Ranks of one launch chose different PMLs, which ends the job, or some had only TCP while others " +
			"had RDMA.", orObstacles("ucx-over-tcp")},
		{"witnesses-disagree", SetUp, "The network that the log names was quiet, and the other was not. The verdict follows the " +
			"counters.", nil},
		{"peer-unreachable", SetUp, "A rank had no way to a peer. Likely when ranks on several nodes have only BTLs that cannot " +
			"leave a node.", orObstacles("ranks-disagree", "tcp-connect-failed", "ucx-over-tcp")},
	}},
	{"Links", []Entry{
		{"port-down", Network | AboutNode, "A port of the fabric is not active: a node's only one, one rail, or a member of a bond. " +
			"A port that is down on every node and never carried a byte has no cable, and is passed over.", nil},
		{"link-slow", Network | Slows, "A port, or the interface that carried the job, is slower than the same one on the job's " +
			"other nodes; or the job passed over a better one, or drove Omni-Path through verbs.", []ID{"port-down"}},
		{"link-errors", Network | Slows, "A link went down, was trained more than once, or damaged more than a sound one may. A note " +
			"for a few errors.", nil},
		{"pcie-slow", SetUp | Slows, "An adapter's PCIe link cannot carry its port's rate, and is below the card's own or its peers'.",
			nil},
		{"rails-unused", SetUp | Slows, "The job filled some ports and left equal ones idle.", nil},
	}},
	{"Slow or hung", []Entry{
		{"packets-lost", Network | Slows, "Loss or retransmission is a share of the packets that costs time, over RDMA or TCP.",
			[]ID{"link-errors", "connection-stalled"}},
		{"link-congested", Network | Hint | Slows, "A port was paused, or TCP was held up on links that had room, for a telling " +
			"share of the time. A note where only `port_xmit_wait` shows it.", []ID{"packets-lost", "pcie-slow", "link-slow"}},
		{"bandwidth-measured", SetUp | Hint, "A pasted table of OSU's, IMB's or nccl-tests' gives a rate. At that of gigabit " +
			"Ethernet, the first two are `tcp-fallback`.", nil},
		{"connection-stalled", Network | Slows, "Data has waited for a peer without progress.", nil},
		{"no-progress", Anywhere, "All ranks of a job that still runs, or ran out of time, wait in MPI while no message arrives.", nil},
		{"straggler", Anywhere | Slows, "The other ranks wait for those of one node, or for one rank.", nil},
		{"nodes-idle", SetUp | Hint | Slows, "Allocated nodes ran nothing. A note for a short job.", nil},
	}},
	{"Evidence", []Entry{
		{"traffic-unexplained", AboutEvidence, "The job's nodes exchanged much over a network that no launch was seen to use. A " +
			"note, which still withholds the all-clear, when storage or other jobs could be the reason.", nil},
		{"shared-node", AboutEvidence, "Other jobs ran on a node at the same time, and no log settles the path.", nil},
		{"node-missing", AboutEvidence, "A node delivered no pair of snapshots, so its bytes are left out.", nil},
		{"counter-unreliable", AboutEvidence, "A counter was reset or stood at its maximum, or an active port has no byte counter.",
			nil},
		{"capture-incomplete", AboutEvidence, "Some ranks' output was lost, cut short or never captured. A note when that cost only " +
			"detail, or the counters make up for it.", nil},
		{"input-passed-over", AboutEvidence, "A paste holds the output of a tool that `explain` does not read.", nil},
		{"gpudirect-not-shown", AboutEvidence, "NCCL or RCCL uses RDMA, and the job's output has no log that shows whether with " +
			"GPUDirect.", nil},
		{"no-evidence", AboutEvidence, "What was given to `explain` does not show the path. The remedy lists the settings that would.",
			nil},
	}},
}

// obstacles are the findings that can keep a rank off RDMA.
var obstacles = []ID{
	"component-excluded", "component-missing", "ucx-declined", "ucx-device-missing", "fabric-unavailable", "memlock-low",
	"port-down", "openib-no-cpc", "openib-ib-not-allowed", "openib-device-failed", "rdmacm-threads",
	"rdmacm-first-qp", "rdmacm-no-ip",
}

// deaths are the findings about a rank that its peers can lose.
var deaths = []ID{"out-of-memory", "rank-killed", "program-failed", "bad-buffer", "launch-failed", "node-failed", "time-limit"}

func orObstacles(causes ...ID) []ID { return slices.Concat(causes, obstacles) }

// IDs returns the id of every finding.
func IDs() (ids []string) {
	for _, area := range Catalogue {
		for _, e := range area.Entries {
			ids = append(ids, string(e.ID))
		}
	}
	return ids
}

// Lookup returns the entry of an id, or nil for one of a later release.
func Lookup(id string) *Entry {
	for _, area := range Catalogue {
		if i := slices.IndexFunc(area.Entries, func(e Entry) bool { return string(e.ID) == id }); i >= 0 {
			return &area.Entries[i]
		}
	}
	return nil
}
