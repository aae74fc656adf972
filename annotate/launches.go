package annotate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"jobwire/annotate/finding"
	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

// launch is a launch of the record while it is put together from its parts on each node.
type launch struct {
	record.Launch
	parts   []finding.Part
	order   []int // See finding.Launch.
	running bool
	whole   bool // Every rank was captured.

	logged, stated classes // Its ranks were seen to use these, the stated ones without an inference.
	collectives    string  // The program hands its data to this library beside MPI,
	collective     classes // which was seen to use these.
	failed         bool    // It ended badly.
	local          bool    // No rank had to leave its node.
	partial        bool    // The path of some ranks or windows is not known.
	fastSpare      bool    // A TCP lane beside an RDMA lane may get a share of large messages.
	stayed         bool    // A pasted log shows ranks of one host that talked only to each other.

	counted  counted
	measured bool // The counted bytes are its own, and not the job's.
	verdict  record.Verdict
}

// gather joins the parts of each launch, and orders the launches by their start.
func gather(reports []*evidence.Report, in Input, nodes []record.Node, job counted) []*launch {
	measured := make(map[string]*record.Node, len(nodes))
	for i := range nodes {
		measured[record.Or(nodes[i].Name, "")] = &nodes[i]
	}
	var launches []*launch
	byID := map[string]*launch{}
	worlds := map[string]*string{}
	overlapped := map[*evidence.Launch]bool{}
	for _, report := range reports {
		spans := make([]evidence.Span, len(report.Launches))
		for i := range spans {
			spans[i] = evidence.Span{Start: report.Launches[i].Start, End: report.Launches[i].End}
		}
		for i, overlaps := range evidence.Overlapping(spans) {
			part := &report.Launches[i]
			overlapped[part] = overlaps || part.Overlapped
			l := byID[part.ID]
			if l == nil {
				l = &launch{Launch: record.Launch{ID: part.ID}}
				byID[part.ID], launches = l, append(launches, l)
			}
			l.join(report, part)
			for j := range part.Ranks {
				if world := part.Ranks[j].Facts.World; world != "" && worlds[world] == nil {
					worlds[world] = new(l.ID)
				}
			}
		}
	}
	slices.SortStableFunc(launches, func(a, b *launch) int {
		return cmp.Or(record.Or(a.Start, time.Time{}).Compare(record.Or(b.Start, time.Time{})), a.parts[0].Run-b.parts[0].Run)
	})
	pasted := in.Mode == record.ModeExplain
	for i, l := range launches {
		l.nameMPI()
		l.collectives = l.leadingCollectives()
		l.failed = l.showsFailure() || i == len(launches)-1 && in.endedBadly() && l.communicates()
		l.running = !in.Final && l.End == nil
		l.whole = in.Mode != record.ModeExplain && finding.Captured(l.parts) >= record.Or(l.Size, math.MaxInt)
		alone := l.count(job, overlapped)
		l.describeRanks(rankContext{
			pasted: pasted, worlds: worlds, nodes: measured, busy: l.counted.all.busy(),
			oneHost: pasted && len(l.parts) < 2,
			oneNode: in.oneNode() || l.whole && len(l.parts) == 1 || pasted && l.provenOnOneNode(),
		})
		l.OwnTraffic = l.ownTraffic(alone, job.all[tcp])
		l.counted = l.counted.withOwn(l.OwnTraffic, len(l.parts))
		l.measured = l.measured || l.OwnTraffic.TCP.TxBytes != nil && l.OwnTraffic.RDMA == record.ShareNone
	}
	return launches
}

func (l *launch) join(report *evidence.Report, part *evidence.Launch) {
	l.parts = append(l.parts, finding.Part{Node: report, Launch: part})
	l.Step = cmp.Or(l.Step, record.Known(part.Step))
	l.Parent = cmp.Or(l.Parent, record.Known(part.Parent))
	l.Size = cmp.Or(l.Size, record.Known(part.Size))
	l.Program = cmp.Or(l.Program, record.Known(part.Program))
	if !part.Start.IsZero() && (l.Start == nil || part.Start.Before(*l.Start)) {
		l.Start = new(part.Start.UTC())
	}
	if !part.End.IsZero() && (l.End == nil || part.End.After(*l.End)) {
		l.End = new(part.End.UTC())
	}
	l.addLibraries(part)
	if l.Settings == nil {
		l.Settings = library.WithoutSecrets(part.Settings)
	}
}

// provenOnOneNode reports whether a paste shows that the launch had one rank, or all its ranks on one node.
func (l *launch) provenOnOneNode() bool {
	single := func(c evidence.Clue) bool { return c.Kind == evidence.SingleNode }
	return record.Or(l.Size, 0) == 1 && finding.Captured(l.parts) <= 1 || slices.ContainsFunc(l.parts[0].Clues, single)
}

// showsFailure reports whether a rank or the launcher printed that something failed.
func (l *launch) showsFailure() bool {
	failure := func(c evidence.Clue) bool { return c.Kind.Is(evidence.Ordered) && c.Kind != evidence.ForkUnsafe }
	return slices.ContainsFunc(l.parts, func(part finding.Part) bool {
		return slices.ContainsFunc(part.Clues, failure) ||
			slices.ContainsFunc(part.Ranks, func(r evidence.Rank) bool { return slices.ContainsFunc(r.Facts.Clues, failure) })
	})
}

// count sums the snapshots that were taken around the launch, and reports whether it had its nodes to itself.
func (l *launch) count(job counted, overlapped map[*evidence.Launch]bool) (alone bool) {
	nodes := make([]record.Node, 0, len(l.parts)+1)
	alone, concurrent := true, false
	for _, part := range l.parts {
		n := record.Node{Status: record.Missing, SharedJobs: part.Node.SharedJobs}
		if part.Before != nil && part.After != nil {
			usage := counters.Diff(part.Before, part.After)
			n.Status, n.Traffic, n.Devices, n.Storage = record.Complete, usage.Traffic, usage.Devices, usage.Storage
		}
		if shared(&n) {
			n.Traffic = n.Traffic.With(record.SharedNode)
		}
		if overlapped[part.Launch] {
			n.Traffic, concurrent = n.Traffic.With(record.OverlappingLaunch), true
		}
		nodes, alone = append(nodes, n), alone && record.Or(n.SharedJobs, 1) == 0
	}
	if finding.Captured(l.parts) < record.Or(l.Size, 0) {
		nodes = append(nodes, record.Node{Status: record.Missing})
	}
	l.Traffic, _ = totals(nodes)
	l.counted = job
	own := count(nodes, duration(l.Start, l.End))
	unread := job.all[rdma].complete && !own.all[rdma].complete // as when a port did not answer in time
	if l.Traffic.Ethernet.Basis != record.Unknown && !slices.Contains(l.Traffic.Ethernet.Caveats, record.NodesMissing) && !unread {
		l.counted, l.measured = own, !concurrent
	}
	return alone && !concurrent
}

func duration(start, end *time.Time) float64 {
	if start == nil || end == nil {
		return 0
	}
	return end.Sub(*start).Seconds()
}
