// Package annotate turns node reports into a record. It reads no file, clock or process.
package annotate

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/annotate/finding"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/version"
)

// Input is all that a record is made from.
type Input struct {
	Mode          record.Mode
	Generated     time.Time
	Final         bool
	Job           *record.Job
	Allocated     []string // every node of the job, or nil where that is not known
	Reports       []evidence.Report
	Steps         []slurm.Step      // as far as accounting knows them
	FabricDevices []string          // the setting
	Omitted       []record.Omission // what was thinned out of the reports
	Status        int               // the exit status of the command of `jobwire run`; a job's is in Job
}

// Record judges a job. The order of the reports does not matter.
func Record(in Input) record.Record {
	in, ends := in.withOutput()
	r := record.Record{
		Schema:     record.Version,
		Producer:   record.Producer{Version: version.Version, Mode: in.Mode},
		Generated:  in.Generated.UTC().Truncate(time.Second),
		Final:      in.Final,
		AgeSeconds: in.age(),
		Job:        in.Job,
		Omitted:    in.omissions(),
	}
	reports := inNodeOrder(in.Reports)
	ports := survey(reports, in.FabricDevices)
	r.Nodes, r.Seconds = nodes(reports, in.Allocated, ports), watched(reports)
	r.Traffic, r.Storage = totals(r.Nodes)

	history := newHistory(reports, len(r.Nodes))
	cgroup := cgroupTCP(reports, len(r.Nodes))
	counted := count(r.Nodes, record.Or(r.Seconds, 0)).withHistory(history).withOwn(record.OwnTraffic{TCP: cgroup}, len(r.Nodes))
	launches := gather(reports, in, r.Nodes, counted)
	verdict := judge(in, launches, counted)
	r.Verdict, r.OwnTraffic = verdict.Verdict, ownTraffic(&r, launches, cgroup)
	r.Timeline, r.MPITime = history.timeline(verdict), mpiTime(verdict.launches)

	r.Launches = make([]record.Launch, len(launches))
	judged := make([]finding.Launch, len(launches))
	for i, l := range launches {
		r.Launches[i] = l.Launch
		judged[i] = finding.Launch{
			Launch: &r.Launches[i], Parts: l.parts, Order: l.order, UncheckedSpare: l.uncheckedSpare(),
			Collectives: l.collectives,
		}
	}
	job := finding.NewJob(&r, reports, judged, in.status())
	job.Ports, job.Unexplained, job.Doubtful = ports, verdict.stray.surely.path(), verdict.stray.maybe.path()
	job.Accounted, job.RDMAInBulk, job.RolesSet = verdict.accounted(), counted.inBulk().has(rdma), len(in.FabricDevices) > 0
	job.AddEnds(slices.Concat(ends, in.stateClues()))
	r.Verdict.Failed = in.failed(job)
	r.Findings, r.Fix = job.Findings(), job.Fix()
	r.Verdict.AllClear = outcome{verdict, &r, job}.allClear()
	r.Verdict.Summary = summary(&r, &verdict.counted, job)
	return r
}

// omissions adds the launches that a watcher only counted to what the caller left out.
func (in Input) omissions() []record.Omission {
	omitted := append([]record.Omission{}, in.Omitted...)
	repeats := func(r evidence.Report) bool {
		return slices.ContainsFunc(r.Launches, func(l evidence.Launch) bool { return l.Repeats > 0 })
	}
	if !slices.Contains(omitted, record.OmittedLaunches) && slices.ContainsFunc(in.Reports, repeats) {
		omitted = append(omitted, record.OmittedLaunches)
	}
	return omitted
}

// age returns how many seconds old the oldest report of a running job is, by the clocks of its node and of the reader.
func (in Input) age() (seconds *float64) {
	for _, r := range in.Reports {
		if !in.Final && in.state() == "RUNNING" && r.Watch != nil && !r.Watch.End.IsZero() {
			seconds = new(max(record.Or(seconds, 0), in.Generated.Sub(r.Watch.End).Round(time.Second).Seconds()))
		}
	}
	return seconds
}

// oneNode reports whether the job had no second node. A component of a heterogeneous job has those of the others.
func (in Input) oneNode() bool { return len(in.Allocated) == 1 && !in.Job.IsComponent() }

func (in Input) status() int {
	if in.Job == nil || in.Job.ExitCode == nil {
		return in.Status
	}
	code, _, _ := strings.Cut(*in.Job.ExitCode, ":")
	status, _ := strconv.Atoi(code) // what is no number tells nothing, like 0
	return status
}
