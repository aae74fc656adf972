package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/record"
)

// Step returns the record with only the launches and findings of one Slurm step, and a fix for those. The verdict and the bytes
// stay the job's: the hooks read counters around a job, not around a step.
func Step(r record.Record, step string) record.Record {
	if step == "" {
		return r
	}
	job := r
	r.Launches, r.Findings, r.MPITime = []record.Launch{}, []record.Finding{}, nil
	for _, l := range job.Launches {
		if StepOf(&l) == step {
			r.Launches = append(r.Launches, l)
		}
	}
	for _, f := range job.Findings {
		if slices.ContainsFunc(r.Launches, func(l record.Launch) bool { return slices.Contains(f.Launches, l.ID) }) {
			r.Findings = append(r.Findings, f)
		} else if harmful(f) && (f.Remedy != nil || f.Admin != nil) {
			r.Fix = record.Fix{} // the merged fix answers this finding too
		}
	}
	if r.Fix.Admin == nil {
		r.Fix = record.FirstFix(r.Findings)
	}
	return r
}

// StepOf returns a launch's step. An mpirun that stays on the first node makes none, and runs in the batch script's.
func StepOf(l *record.Launch) string { return record.Or(l.Step, "batch") }

// stepAnswer is the path of a step's launches, and a sentence that says it.
func stepAnswer(launches []record.Launch, step string) (record.Path, string) {
	if len(launches) == 0 {
		return record.PathUnknown, fmt.Sprintf("Nothing was captured in step %s.", step)
	}
	var paths []string
	for i := range launches {
		l := &launches[i]
		path := string(l.Path)
		if l.Negligible && l.Path == record.PathUnknown {
			path = "next to no traffic"
		}
		paths = append(paths, join(" ", path, bracket(sentSummary(l))))
	}
	slowest := slices.MinFunc(launches, func(a, b record.Launch) int { return slowFirst(a.Path, b.Path) })
	text := fmt.Sprintf("Step %s alone: %s", step, strings.Join(first(distinct(paths), 3), ", "))
	if seconds := between(span(launches)); seconds != nil {
		text += ", " + duration(*seconds)
	}
	return slowest.Path, text + "."
}

// wholeJob sets the job's answer above its bytes, and counts the findings that are not the step's.
func wholeJob(r *record.Record, others int) string {
	text := "For the whole job, " + answer(r)
	if others > 0 {
		job := record.Or(r.Job, record.Job{})
		text += fmt.Sprintf(" `jobwire %s` has %s.", cmp.Or(job.ID, "JOB"), count(others, "more finding"))
	}
	return text
}

// StepAlone is Step with the step's own path, time and bytes in place of the job's, for comparing two steps.
func StepAlone(job record.Record, step string) record.Record {
	r := Step(job, step)
	if step == "" {
		return r
	}
	r.Verdict.Path, _ = stepAnswer(r.Launches, step)
	r.Job, r.Seconds, r.Traffic, r.OwnTraffic.TCP = nil, nil, record.UnknownTraffic(), record.UnknownFlow()
	if len(r.Launches) == 1 { // the bytes of several may overlap
		r.Traffic, r.OwnTraffic = r.Launches[0].Traffic, r.Launches[0].OwnTraffic
	}
	return r
}
