package annotate

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
)

// limits are the states by which Slurm says that it ended a job or a step itself.
var limits = map[string]evidence.Reason{
	"OUT_OF_MEMORY": evidence.OutOfRAM, "TIMEOUT": evidence.TimeLimit, "NODE_FAIL": evidence.NodeLost,
}

// stepFailed leaves out a cancelled step: a script may end its own helpers.
func stepFailed(s slurm.Step) bool { return s.State == "FAILED" || limits[s.State] != "" }

// stateClues returns what Slurm's accounting says about the end of the job and its steps. It is told after all that was printed.
func (in Input) stateClues() (clues []evidence.Clue) {
	job := record.Or(in.Job, record.Job{})
	whole := slurm.Step{ID: "the job", State: in.state(), ExitCode: record.Or(job.ExitCode, "")}
	for _, s := range append(slices.Clip(in.Steps), whole) {
		c := evidence.Clue{
			Kind: evidence.RunFailed, Reason: limits[s.State], Order: evidence.Last - 1,
			Text: fmt.Sprintf("sacct: %s %s, exit code %s", s.ID, s.State, s.ExitCode),
		}
		if !strings.ContainsAny(s.Nodes, "[,") {
			c.Host = s.Nodes
		}
		if _, _ = fmt.Sscanf(s.ExitCode, "%d:%d", &c.ExitCode, &c.Signal); c.Reason != "" {
			c.ExitCode, c.Signal = 0, 0
		} else if c.Signal != 0 && s.State == "FAILED" {
			c.Reason = evidence.Signal
		}
		if c.Reason != "" {
			clues = append(clues, c)
		}
	}
	return clues
}
