package slurm

import (
	"context"
	"crypto/rand"
	"fmt"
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

// StepStates returns the steps of some jobs by raw id, those of all their attempts.
func (a Accounting) StepStates(ctx context.Context, rawIDs []uint32) (map[uint32][]Step, error) {
	ids := make([]string, len(rawIDs))
	for i, id := range rawIDs {
		ids[i] = fmt.Sprint(id)
	}
	delimiter := rand.Text() // A step's name could forge rows with any other.
	columns := []string{"JobIDRaw", "JobName", "State", "ExitCode", "NodeList", "Start", "End"}
	out, err := a.run(ctx, "sacct", "--allusers", "--duplicates", "--noheader", "--parsable", "--delimiter="+delimiter,
		"--clusters="+a.Cluster, "--jobs="+strings.Join(ids, ","), "--format="+strings.Join(columns, ","))
	steps := map[uint32][]Step{}
	for f := strings.Split(out, delimiter); len(f) > len(columns); f = f[len(columns):] {
		if id, err := ParseJobID(strings.TrimSpace(f[0])); err == nil && id.Step != "" {
			state, _, _ := strings.Cut(f[2], " ") // It may be "CANCELLED by 1000".
			steps[id.Number] = append(steps[id.Number], Step{id.Step, f[1], state, f[3], f[4], epoch(f[5]), epoch(f[6])})
		}
	}
	return steps, err
}
