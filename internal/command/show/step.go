package show

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/config"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
	"jobwire/internal/report"
	"jobwire/internal/slurm"
)

// CheckStep returns an error unless a job had a step. A record knows only the steps that were captured, so sacct is asked about
// others.
func CheckStep(ctx context.Context, r *record.Record, step string) error {
	if step == "" || r.Job == nil || len(report.Step(*r, step).Launches) > 0 {
		return nil
	}
	cfg, err := config.Load()
	if err != nil {
		return err
	}
	byJob, err := slurm.Accounting{Commands: slurm.Commands(cfg.SlurmBinDir), Cluster: r.Job.Cluster}.Steps(ctx, r.Job.RawID)
	steps, shown := byJob[r.Job.RawID]
	stem, cut := strings.CutSuffix(step, "+") // sacct cuts a name that is too long for its column
	switch {
	case slices.ContainsFunc(steps, func(s slurm.Step) bool { return s.ID == step || cut && strings.HasPrefix(s.ID, stem) }):
		return nil
	case len(steps) > 0:
		return fmt.Errorf("job %s has no step %s; its steps are %s", r.Job.ID, step, stepList(steps))
	case shown:
		return fmt.Errorf("job %s has no step %s, nor any other", r.Job.ID, step)
	case presumed(r, step):
		return nil
	case err != nil:
		return fmt.Errorf("no step %s is known of job %s: none was captured, and sacct cannot be asked (%w)", step, r.Job.ID, err)
	}
	return fmt.Errorf("no step %s is known of job %s: none was captured, and sacct does not show the job", step, r.Job.ID)
}

// presumed is the answer without sacct. Slurm numbers steps without gaps, and makes those that have a name by itself.
func presumed(r *record.Record, step string) bool {
	number, err := strconv.Atoi(step)
	return err != nil || slices.ContainsFunc(r.Launches, func(l record.Launch) bool {
		captured, err := strconv.Atoi(report.StepOf(&l))
		return err == nil && captured > number
	})
}

// stepList is "batch, 0-12".
func stepList(steps []slurm.Step) string {
	var names []string
	var numbers []int
	for _, step := range steps {
		if number, err := strconv.Atoi(step.ID); err == nil {
			numbers = append(numbers, number)
		} else if !slices.Contains(names, step.ID) {
			names = append(names, step.ID)
		}
	}
	if numbers != nil {
		names = append(names, ranges.Of(numbers...).String())
	}
	return strings.Join(names, ", ")
}
