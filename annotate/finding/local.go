package finding

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// sharedMemoryUnused finds ranks of Open MPI that reach their neighbours on the node through a network or loopback.
func sharedMemoryUnused(l *launch) *diagnosis {
	if l.Collectives != "" {
		return nil
	}
	var overBTL, overLanes, overProvider []observation
	next, ruledOut := 0, l.setup.Restricting(library.Named(openmpi.Beneath("ucx")).Advice.NoSharedMemory)
	for _, part := range l.Parts {
		var here []int
		count := 0
		for i := range part.Ranks {
			rank := &part.Ranks[i]
			here, count = rank.Alike.AppendTo(here), count+1+rank.Alike.Len()
			if rank.Rank != nil {
				here = append(here, *rank.Rank)
			}
		}
		for range part.Ranks {
			by := &l.all[next]
			next++
			switch f, o := &by.rank.Facts, (observation{noClue, by}); {
			case f.PML == "ob1" && routesLocally(by.rank, here):
				overBTL = append(overBTL, o)
			case count < 2:
			case f.PML == "ucx" && lanesSkipSharedMemory(f, ruledOut != nil, l.Path == record.PathLocal):
				overLanes = append(overLanes, o)
			case f.PML == "cm" && slices.ContainsFunc(f.Lanes, socketProvider):
				overProvider = append(overProvider, o)
			}
		}
	}
	d := cmp.Or(
		diagnose(openmpi.NoSharedMemoryBTL, record.Warning, overBTL),
		diagnose(openmpi.NoSharedMemoryLane, record.Warning, overLanes),
		diagnose(openmpi.NoSharedMemoryProvider, record.Warning, overProvider),
	)
	switch {
	case overBTL != nil && slices.ContainsFunc(overBTL[0].rank.Facts.BTLFailed, fabric.StaysOnNode):
		d.amend(openmpi.SharedMemoryFailed)
	case overBTL != nil:
		d.quote(l.setup.Setting("btl"))
	case overLanes != nil:
		d.quoteSettings(l.setup, ruledOut...)
	}
	return d
}

// routesLocally reports whether a BTL that leaves the node serves another rank of the same node, and no other BTL serves any.
func routesLocally(rank *evidence.Rank, here []int) bool {
	routes := rank.Facts.Routes
	if slices.ContainsFunc(routes, func(r evidence.Route) bool { return r.BTL != "self" && fabric.StaysOnNode(r.BTL) }) {
		return false
	}
	for _, route := range routes {
		if route.World != "" || fabric.StaysOnNode(route.BTL) {
			continue
		}
		for first, last := range route.Peers.Runs() {
			other := func(peer int) bool { return first <= peer && peer <= last && peer != record.Or(rank.Rank, -1) }
			if slices.ContainsFunc(here, other) || !route.Remote && (first != last || other(first)) {
				return true
			}
		}
	}
	return false
}

// lanesSkipSharedMemory needs a sign that the rank's neighbours were served otherwise, since a log may lack their lanes.
func lanesSkipSharedMemory(f *evidence.Facts, ruledOut, allLocal bool) bool {
	networked := ruledOut
	for _, lane := range f.Lanes {
		if lane.Library != openmpi.Beneath(f.PML) || lane.Use != evidence.Tag || lane.Scope == evidence.Self {
			continue
		}
		if fabric.StaysOnNode(lane.Transport) {
			return false
		}
		networked = networked || lane.Scope == evidence.IntraNode || allLocal
	}
	return networked
}

func socketProvider(l evidence.Lane) bool {
	return l.Library == openmpi.Beneath("cm") && fabric.PathOf(l.Transport) == record.PathTCP
}

func cmaDenied(l *launch) *diagnosis {
	return l.explainClues("cma-denied", record.Warning, l.find(evidence.CMADenied))
}
