package record

// What the record of a very large job can leave out. Each applies only where those before it were not enough.
const (
	// OmittedRanks: of the ranks of a launch that are alike on one node, only the first is listed. Findings name them all.
	OmittedRanks Omission = "alike_ranks"
	// OmittedLaunches: of the launches that are alike, only a few are listed and judged.
	OmittedLaunches Omission = "alike_launches"
	// OmittedEvidence: some of what was left out is unlike all that was kept, so there is no verdict.
	OmittedEvidence Omission = "evidence"
)

// OmittedPrivate marks the copy of a record that other users get. It lacks all text that came from the job.
const OmittedPrivate Omission = "private"
