package advice

import "jobwire/internal/record"

// ClassNames words the classes of traffic.
var ClassNames = map[record.Path]string{record.PathRDMA: "RDMA", record.PathTCP: "TCP", record.PathMixed: "RDMA and TCP"}

var captureAll = Comment("start every launch with: jobwire run -- ...")

// The messages about the evidence.
var (
	Unexplained = Says("traffic-unexplained", "The nodes exchanged much over {subject} that no launch accounts for.",
		"A launch was not captured, or another library, a copied file or storage moved those bytes.", captureAll)
	MaybeUnexplained = Says("traffic-unexplained",
		"Much went over {subject} that no launch accounts for. It may be storage or other jobs, or a launch that was not seen.", "")

	SharedNode = Says("shared-node", "Other jobs ran on {nodes} too, and the bytes include theirs.", "",
		Comment("for a verdict without counters: jobwire run -- mpirun ...\nfor bytes of its own: sbatch --exclusive"))
	NodeMissing       = Says("node-missing", "The bytes of {nodes} are missing.", "")
	SmallJob          = Says("node-missing", "This site counts no bytes for a job this small.", "")
	CounterUnreliable = Says("counter-unreliable", "Not all bytes could be counted on {nodes}.", "")
	CaptureIncomplete = Says("capture-incomplete", "The capture is incomplete: {subject}.", "")
	NoEvidence        = Says("no-evidence", "To see the transport, run on several nodes like this, and keep stdout and stderr.", "",
		ShowTransport)
)
