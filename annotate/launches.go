package annotate

import (
	"cmp"
	"slices"
	"time"

	"jobwire/annotate/finding"
	"jobwire/internal/counters"
	"jobwire/internal/node"
	"jobwire/internal/record"
)

// launch is a launch of the record while it is put together from its parts on each node.
type launch struct {
	record.Launch
	parts         []finding.Part
	named, stated classes // by its ranks' logs
	heard         hearing // its own counters, if it has any
}

// gather joins the parts of each launch, and orders the launches by their start.
func gather(reports []*node.Report, in Input, job counted) []*launch {
	var launches []*launch
	byID := map[string]*launch{}
	worlds := map[string]*string{}
	for _, report := range reports {
		for i := range report.Launches {
			part := &report.Launches[i]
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
	for _, l := range launches {
		l.count()
		context := rankContext{pasted: in.Mode == record.ModeExplain, worlds: worlds, loud: cmp.Or(l.heard.loud, job.all.loud)}
		l.describeRanks(context, len(in.Allocated) == 1)
	}
	slices.SortStableFunc(launches, func(a, b *launch) int {
		return record.Or(a.Start, time.Time{}).Compare(record.Or(b.Start, time.Time{}))
	})
	return launches
}

func (l *launch) join(report *node.Report, part *node.Launch) {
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
	if slices.ContainsFunc(part.Ranks, func(r node.Rank) bool { return r.Facts.OpenMPI }) {
		l.MPI = cmp.Or(l.MPI, &record.MPI{Name: record.OpenMPI})
		l.MPI.Version = cmp.Or(l.MPI.Version, record.Known(part.MPI))
	}
	if l.Settings == nil {
		l.Settings = part.Settings
	}
}

// count sums the snapshots that `jobwire run` took around the launch.
func (l *launch) count() {
	var t tally
	ranks := 0
	for _, part := range l.parts {
		ranks += len(part.Ranks)
		if part.Before == nil || part.After == nil {
			t.missing++
			continue
		}
		traffic := counters.Diff(part.Before, part.After).Traffic
		if record.Or(part.Node.SharedJobs, 0) > 0 {
			traffic = traffic.With(record.SharedNode)
		}
		if overlapped(part) {
			traffic = traffic.With(record.OverlappingLaunch)
		}
		t.add(traffic)
	}
	if ranks < record.Or(l.Size, 0) {
		t.missing++
	}
	l.Traffic = t.sum()
	l.heard = hear(l.Traffic, t.measured, t.missing == 0 && t.measured > 1)
}

func overlapped(part finding.Part) bool {
	for i := range part.Node.Launches {
		other := &part.Node.Launches[i]
		if other != part.Launch && other.Start.Before(part.End) && (other.End.IsZero() || part.Start.Before(other.End)) {
			return true
		}
	}
	return false
}

func (l *launch) describeRanks(context rankContext, jobOnOneNode bool) {
	count := 0
	for _, part := range l.parts {
		count += len(part.Ranks)
	}
	whole := !context.pasted && count >= record.Or(l.Size, count+1)
	context.oneNode = jobOnOneNode || whole && len(l.parts) == 1
	if l.MPI != nil {
		context.version = record.Or(l.MPI.Version, "")
	}

	l.Ranks = make([]record.Rank, 0, count)
	allLocal := whole
	for _, part := range l.parts {
		host := record.Known(part.Node.Name)
		for i := range part.Ranks {
			rank := context.describe(&part.Ranks[i], host)
			l.Ranks = append(l.Ranks, rank)
			if l.named |= classesOf(rank.Path); !slices.Contains(rank.Inferred, "path") {
				l.stated |= classesOf(rank.Path)
			}
			allLocal = allLocal && rank.Path == record.PathLocal
		}
	}
	if l.Path = l.named.path(); context.oneNode || allLocal {
		l.Path = record.PathLocal
	}
	const last = 1 << 31
	slices.SortStableFunc(l.Ranks, func(a, b record.Rank) int { return record.Or(a.Rank, last) - record.Or(b.Rank, last) })
}
