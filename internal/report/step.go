package report

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/record"
)

// Step returns the record with only the launches and findings of one Slurm step, or all of it if that step has no launch.
// The verdict and the bytes stay the job's: the hooks read counters around a job, not around a step.
func Step(r record.Record, step string) record.Record {
	launches := slices.DeleteFunc(slices.Clone(r.Launches), func(l record.Launch) bool { return !inStep(l, step) })
	if len(launches) == 0 {
		return r
	}
	r.Launches = launches
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f record.Finding) bool {
		return f.Launch != nil && !slices.ContainsFunc(launches, func(l record.Launch) bool { return l.ID == *f.Launch })
	})
	return r
}

func inStep(l record.Launch, step string) bool { return l.Step != nil && *l.Step == step }

// stepNote sets the step's own path beside the job's verdict.
func stepNote(r *record.Record, step string) string {
	if step == "" {
		return ""
	}
	var paths []string
	for _, l := range r.Launches {
		if inStep(l, step) {
			paths = append(paths, join(" ", string(l.Path), bracket(sentSummary(l.Traffic))))
		}
	}
	if paths == nil {
		return fmt.Sprintf("Nothing was captured in step %s; this report is about the whole job.", step)
	}
	return fmt.Sprintf("Step %s alone: %s. The bars are the whole job's.", step, strings.Join(first(distinct(paths), 3), ", "))
}
