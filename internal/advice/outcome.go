package advice

import "jobwire/internal/evidence"

// The messages about what came of a launch.
var (
	Fallback        = Says("tcp-fallback", "Messages between nodes go over TCP although RDMA is there.", "", ToRDMA)
	CountedFallback = Says("tcp-fallback", "Most bytes went over TCP although RDMA is there.",
		"The counters cannot tell why, nor whether those bytes were MPI's.",
		Run("jobwire doctor"), Comment("or see what each rank chose: jobwire run -- mpirun ..."))
	Restricted = Says("component-excluded", "{subject} keeps the job off RDMA.", "", ToRDMA)

	WitnessesDisagree = Says("witnesses-disagree", "The network that the log names was quiet, and the other one was busy.",
		"Something that the log does not show moved the bytes: a collective library, storage, IPoIB or another program.")

	Harmless = Says("harmless-message", "{subject}", "")
)

// The reasons that rules give for a library's use of TCP. The library's guide words them.
const (
	NoFabric     evidence.Reason = "no-fabric"   // the nodes have none
	BySetting    evidence.Reason = "by-setting"  // one of its restrictions is in force
	SpareLane    evidence.Reason = "spare-lane"  // it may be idle
	BesideRDMA   evidence.Reason = "beside-rdma" // it carries a share
	OneNode      evidence.Reason = "one-node"    // nothing shows that the job has a second node
	OwnFabric    evidence.Reason = "own-fabric"
	ThroughVerbs evidence.Reason = "through-verbs" // the fabric has a faster interface
	Mixed        evidence.Reason = "mixed"         // some ranks have sockets and others RDMA, and cannot talk
)

// Noise returns the words for a message that looks like trouble and is none.
func Noise(reason evidence.Reason, text string) Message {
	return Case("harmless-message", reason, text, "")
}

// Summary returns what a message says in its first sentence.
func (m Message) Summary() string { return m.summary }
