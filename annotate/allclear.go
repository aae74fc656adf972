package annotate

import (
	"slices"

	"jobwire/annotate/finding"
	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// outcome is what the all-clear is decided from.
type outcome struct {
	*job
	record *record.Record
	found  *finding.Job
}

// condition is one thing that the all-clear needs.
type condition struct {
	text  string // in the words of docs/reference/verdict.md
	holds func(outcome) bool
}

var allClear = []condition{
	{"The path is `certain`.", func(o outcome) bool { return o.Confidence == record.Certain }},
	{"It is the best that the nodes offer: `tcp` only on nodes known to have no fabric, and never `mixed`.", func(o outcome) bool {
		hardware := o.found.Hardware()
		return !classesOf(o.Path).has(tcp) || hardware.Absent && !hardware.Guessed
	}},
	{"A launch was seen to use a communication library.", func(o outcome) bool {
		return slices.ContainsFunc(o.launches, (*launch).communicates)
	}},
	{"The path of all such ranks is known, or the counters leave no room for TCP.", func(o outcome) bool {
		return o.accounted() || every(o.launches, (*launch).fullyKnown)
	}},
	{"No class outside the path could hide a launch, even if storage or a neighbour could be the reason.", func(o outcome) bool {
		return o.stray.maybe == 0
	}},
	{"No launch of a very large job was left out.", func(o outcome) bool {
		return !slices.Contains(o.record.Omitted, record.OmittedLaunches)
	}},
	{"Nothing failed: not the job, by Slurm's account, and no rank, by its output.", func(o outcome) bool {
		return !record.Or(o.record.Verdict.Failed, false)
	}},
	{"If the job still runs, every node has reported in the last 15 minutes.", func(o outcome) bool {
		return record.Or(o.record.AgeSeconds, 0) <= advice.StaleSeconds
	}},
	{"If a library for GPUs is on RDMA, one of its channels shows that GPUDirect works.", func(o outcome) bool {
		return !o.found.GPUDirectInDoubt()
	}},
	{"A pasted log has no warning that jobwire does not know, even if the run went on after it.", func(o outcome) bool {
		return !o.found.WarningInDoubt()
	}},
	{"No finding is a warning or an error. A library's error that no rule explains is one.", func(o outcome) bool {
		return !slices.ContainsFunc(o.record.Findings, warns)
	}},
}

func (o outcome) allClear() bool {
	return every(allClear, func(c condition) bool { return c.holds(o) })
}

// fullyKnown reports whether no message of the launch can have left its node unseen.
func (l *launch) fullyKnown() bool { return !l.communicates() || !l.partial && !l.uncheckedSpare() }

// failed reports whether the job ended badly. It is nil while the job runs, and for a log that shows no failure.
func (in Input) failed(found *finding.Job) *bool {
	switch {
	case found.Failed(), in.endedBadly():
		return new(true)
	case in.state() == "COMPLETED", in.Mode == record.ModeRun && in.Final:
		return new(false)
	}
	return nil
}

// endedBadly reports whether Slurm, or the status of `jobwire run`, tells of a bad end.
func (in Input) endedBadly() bool {
	return in.Status != 0 || record.Or(record.Or(in.Job, record.Job{}).ExitCode, "0:0") != "0:0" ||
		!slices.Contains([]string{"", "COMPLETED", "COMPLETING", "RUNNING"}, in.state())
}

func (in Input) state() string { return record.Or(record.Or(in.Job, record.Job{}).State, "") }

func warns(f record.Finding) bool { return f.Severity != record.Info }
