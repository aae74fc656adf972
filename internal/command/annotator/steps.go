package annotator

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/slurm"
)

// keptSteps is how many of an attempt's steps are kept: that many of the first that did not complete, and of the last.
const keptSteps = 32

// askSteps gives their steps to attempts whose state has just been learnt. It is a call of its own, since a job can have more
// steps than sacct lists in time, and that must not cost any job its state.
func (c *cluster) askSteps(ctx context.Context, attempts ...*attempt) {
	t := c.accounting
	if len(attempts) == 0 || time.Now().Before(t.noStepsUntil) {
		return
	}
	var ids []uint32
	for _, a := range attempts {
		ids = append(ids, a.Job.RawID)
	}
	asked := time.Now()
	steps, err := t.Steps(ctx, ids...)
	if err != nil {
		t.noStepsUntil = time.Now().Add(10 * time.Since(asked))
		c.log.Warn("accounting does not list the steps of some jobs", zap.Error(err))
	}
	for _, a := range attempts {
		a.Steps = a.ownSteps(steps[a.Job.RawID])
	}
}

func (a *attempt) ownSteps(all []slurm.Step) (kept []slurm.Step) {
	all = slices.DeleteFunc(slices.Clone(all), func(s slurm.Step) bool {
		return a.Job.Start == nil || a.Job.End == nil || s.Start.Before(*a.Job.Start) || s.Start.After(*a.Job.End)
	})
	for i, s := range all {
		if s.State != "COMPLETED" && len(kept) < keptSteps || s.ID == "batch" || i >= len(all)-keptSteps {
			s.Name = string([]rune(s.Name)[:min(len([]rune(s.Name)), 200)])
			kept = append(kept, s)
		}
	}
	return kept
}
