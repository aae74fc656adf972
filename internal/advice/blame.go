package advice

import (
	"slices"

	"jobwire/internal/record"
)

// blames lists the findings that do not point to the set-up. An empty blame is for those that could point anywhere.
var blames = map[record.Blame][]ID{
	record.BlameNetwork: {
		"peer-timeout", "address-failed", "tcp-connect-failed", "port-down", "link-slow", "link-errors", "packets-lost",
		"link-congested", "connection-stalled",
	},
	record.BlameLimit:   {"out-of-memory", "time-limit", "rank-killed", "memlock-low", "adapter-limit"},
	record.BlameProgram: {"program-failed", "bad-buffer"},
	"":                  {"unrecognised-error", "peer-failed", "node-failed", "registration-failed", "straggler", "no-progress"},
}

// Blame returns what is at fault, as a rule, when the finding ends a job.
func (e *Entry) Blame() record.Blame {
	for blame, ids := range blames {
		if slices.Contains(ids, e.ID) {
			return blame
		}
	}
	return record.BlameSetup
}
