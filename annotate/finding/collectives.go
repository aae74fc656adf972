package finding

import (
	"cmp"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

func isCollectives(name string) bool { return library.Named(name).Role == profile.Collectives }

func mpiOverTCP(r record.Rank) bool {
	return slices.ContainsFunc(r.Lanes, func(l record.Lane) bool { return l.Path == record.PathTCP && !isCollectives(l.Library) }) ||
		slices.ContainsFunc(r.BTL, func(b record.BTL) bool { return fabric.PathOf(b.Name) == record.PathTCP })
}

// collectivesOnTCP returns the ranks whose library of collectives has plain TCP between nodes, by its log or else by their
// sockets.
func (l *launch) collectivesOnTCP() []observation {
	for _, x := range l.Libraries {
		if l.Path == record.PathLocal || !isCollectives(x.Name) {
			continue
		}
		chosen := filter(l.find(evidence.NetworkChosen), func(o observation) bool { return o.Library == x.Name })
		where := filter(chosen, func(o observation) bool { return fabric.PlainTCP(o.Component) })
		if chosen == nil {
			where = l.onSockets(x.Name)
		}
		if where != nil && (!hasOnlySockets(x.Name) || l.Path == record.PathTCP || l.Path == record.PathMixed) {
			return where
		}
	}
	return nil
}

// withLane returns the ranks in which a library has a lane on some path.
func (l *launch) withLane(name string, path record.Path) []observation {
	return ofLibrary(name, l.ranksInRecord(func(r *record.Rank) bool {
		return slices.ContainsFunc(r.Lanes, func(lane record.Lane) bool { return lane.Library == name && lane.Path == path })
	}))
}

// onSockets returns the ranks that have a TCP lane of a library.
func (l *launch) onSockets(name string) []observation {
	where := l.withLane(name, record.PathTCP)
	if where != nil {
		where[0].Component, where[0].Reason = library.Named(name).Advice.Sockets, evidence.BetweenNodes
	}
	return where
}

// ownSockets tells a library's own network of sockets from a plugin's.
func ownSockets(o observation) bool {
	guide := library.Named(o.Library).Advice
	return guide != nil && o.Component == guide.Sockets
}

// slowLibrary returns the library of collectives if only that is on TCP, and otherwise "".
func (l *launch) slowLibrary() string {
	if where := l.collectivesOnTCP(); where != nil && !slices.ContainsFunc(l.Ranks, mpiOverTCP) {
		return where[0].Library
	}
	return ""
}

// leavesNode reports whether anything shows a second node. These libraries choose a network on a single one too, and never use
// it.
func (l *launch) leavesNode(where []observation) bool {
	return l.spansNodes() || slices.ContainsFunc(where, func(o observation) bool { return o.Reason == evidence.BetweenNodes })
}

// slowChoice explains a network over TCP. Without a second node it may not matter, and beside a failure it is left out.
func (l *launch) slowChoice(id advice.ID, reason evidence.Reason, where []observation) *diagnosis {
	switch {
	case l.job.hardware.Absent:
		return l.explain(id, advice.NoFabric, record.Info, where)
	case l.leavesNode(where):
		return l.explain(id, reason, record.Warning, where)
	case l.failed(evidence.Ordered):
		return nil
	}
	d := l.explain(id, reason, record.Warning, where)
	if d != nil {
		d.likely = true
		d.amend(l.setupFor(where[0].Clue).Message(id, advice.OneNode))
	}
	return d
}

func collectivesOverSockets(l *launch) *diagnosis {
	where := filter(l.collectivesOnTCP(), ownSockets)
	if where == nil || library.Named(where[0].Library).Advice.OverSockets == "" {
		return nil
	}
	id := library.Named(where[0].Library).Advice.OverSockets
	if l.restricting(where[0].Library) != nil {
		return l.slowChoice(id, advice.BySetting, where)
	}
	skipped, reason := l.find(evidence.RDMASkipped), evidence.Reason("")
	for _, o := range skipped {
		if reason == "" || reason == evidence.NoDevice { // which follows from the others
			reason = o.Reason
		}
	}
	d := l.slowChoice(id, reason, where)
	if d != nil && !l.job.hardware.Absent {
		d.quotes = quote(skipped, 2)
	}
	return d
}

func pluginOverTCP(l *launch) *diagnosis {
	return l.slowChoice("ofi-over-tcp", "", filter(l.collectivesOnTCP(), func(o observation) bool { return !ownSockets(o) }))
}

func netsDiffer(l *launch) *diagnosis {
	where := l.find(evidence.NetsDiffer)
	if where == nil {
		return nil
	}
	return l.explain("ranks-disagree", cmp.Or(where[0].Reason, advice.Mixed), record.Error, where)
}

// GPUDirectInDoubt reports whether a library is on RDMA and was never seen to use GPUDirect. Older GPUs send without it in any
// case, and in a ring the rank that sends is not the one that receives.
func (j *Job) GPUDirectInDoubt() bool {
	return slices.ContainsFunc(j.launches, func(l *launch) bool {
		return l.Path != record.PathLocal && (l.has(evidence.SendsStaged) || l.mayUseGPUDirect() != nil) && !l.has(evidence.GPUDirect)
	})
}

// mayUseGPUDirect returns the ranks of which a library for GPUs is on RDMA.
func (l *launch) mayUseGPUDirect() []observation {
	for _, x := range l.Libraries {
		if guide := library.Named(x.Name).Advice; guide != nil && guide.NoGPUDirect != nil {
			return l.withLane(x.Name, record.PathRDMA)
		}
	}
	return nil
}

func gpuDirectNotShown(l *launch) *diagnosis {
	if l.job.pasted() || l.has(evidence.GPUDirect, evidence.HostStaged, evidence.SendsStaged) || l.failed(evidence.AnyFailure) {
		return nil
	}
	return diagnose(advice.GPUDirectNotShown, record.Info, l.mayUseGPUDirect())
}

// WarningInDoubt reports whether a paste has a warning that no rule knows. That more output follows it is all that speaks for
// the run.
func (j *Job) WarningInDoubt() bool {
	return j.pasted() && slices.ContainsFunc(j.launches, func(l *launch) bool {
		return slices.ContainsFunc(l.find(evidence.Noise), func(o observation) bool { return o.Reason == evidence.Outlived })
	})
}

func gpuDirectOff(l *launch) *diagnosis {
	where := l.find(evidence.HostStaged)
	if l.Path == record.PathLocal || where == nil {
		return nil
	}
	names := l.setup.Restricting(record.Or(l.setupFor(where[0].Clue).Library, advice.Guide{}).NoGPUDirect)
	if names == nil {
		return l.explainClues("gpudirect-off", record.Warning, where)
	}
	d := l.explain("gpudirect-off", advice.BySetting, record.Warning, where)
	d.quoteSettings(l.setup, names...)
	return d
}
