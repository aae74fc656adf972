package slurm

import (
	"context"
	"strings"
	"time"
)

// Step is how one step of a job ended. It is stored with a job's node reports.
type Step struct {
	ID       string    `json:"id"` // It is such as "batch" or "0".
	Name     string    `json:"name"`
	State    string    `json:"state"`
	ExitCode string    `json:"exit_code"`
	Nodes    string    `json:"nodes"`
	Start    time.Time `json:"start,omitzero"`
	End      time.Time `json:"end,omitzero"`
}

// Steps returns the steps of some jobs by raw id, those of all their attempts. A job that sacct does not show has no entry.
func (a Accounting) Steps(ctx context.Context, rawIDs ...uint32) (map[uint32][]Step, error) {
	rows, err := a.sacct(ctx, []string{"JobIDRaw", "JobName", "State", "ExitCode", "NodeList", "Start", "End"}, jobs(rawIDs))
	steps := map[uint32][]Step{}
	for _, f := range rows {
		id, _ := ParseJobID(f[0])
		list := steps[id.Number]
		if state, _, _ := strings.Cut(f[2], " "); id.Step != "" { // It may be "CANCELLED by 1000".
			list = append(list, Step{id.Step, f[1], state, f[3], f[4], epoch(f[5]), epoch(f[6])})
		}
		steps[id.Number] = list
	}
	return steps, err
}
