package annotate

import (
	"cmp"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// This file and windows.go read Open MPI's PML, BTL and OSC, which are keys of the record. No other file here names a library.

// addComponentLibraries adds the libraries that a rank's components give away.
func (l *launch) addComponentLibraries(f *evidence.Facts) {
	if f.OpenMPI {
		l.addLibrary(record.Library{Name: record.OpenMPI})
	}
	if name := openmpi.LaneLibrary(f); name != "" && len(f.Lanes) > 0 {
		l.addLibrary(record.Library{Name: name})
	}
}

// addComponentVersion takes the version that a node report states beside its libraries.
func (l *launch) addComponentVersion(part *evidence.Launch) {
	if i := slices.IndexFunc(l.Libraries, func(x record.Library) bool { return x.Name == record.OpenMPI }); i >= 0 {
		l.Libraries[i].Version = cmp.Or(l.Libraries[i].Version, record.Known(part.MPI))
	}
}

// useMPI notes whether a launch's MPI has components, and how much it logs of them.
func (c *rankContext) useMPI(mpi *record.MPI) {
	if mpi != nil {
		c.otherMPI = mpi.Name != record.OpenMPI
		c.namesWindows = advice.Setup{Version: record.Or(mpi.Version, "")}.Major() >= 5
	}
}

// hasComponents reports whether a rank's path follows from its PML. Otherwise it follows from its lanes alone.
func (c *rankContext) hasComponents(f *evidence.Facts) bool {
	return f.OpenMPI || !c.otherMPI && openmpi.LaneLibrary(f) != "" || len(f.Lanes) == 0
}

// cutOff reports whether a rank had no way to other nodes, so that its silence says nothing about what it wanted.
func cutOff(f *evidence.Facts) bool {
	leaves := func(btl string) bool { return !fabric.StaysOnNode(btl) }
	return f.Has(evidence.Unreachable) || !fabric.BypassesBTLs(f.PML) && !slices.ContainsFunc(f.BTLAvailable, leaves)
}

func pointToPoint(f *evidence.Facts, node *rankNode) offNode {
	w := offNode{inferred: f.PML == ""}
	switch lib := openmpi.LaneLibrary(f); {
	case lib != "":
		w = node.over(f.Lanes, func(l evidence.Lane) bool { return l.Library == lib && l.Use == evidence.Tag })
		w.inferred = w.inferred || f.PML == ""
	case fabric.BypassesBTLs(f.PML):
		w.add(fabric.PathOf(f.MTL))
	default:
		w = overRoutes(f)
		w.inferred = f.PML == ""
		if w.classes == 0 && len(f.Routes) == 0 && f.Has(evidence.TCPTraffic) {
			w.classes, w.inferred = tcp, true // the peer may be on the same node
		}
		w.unknown = w.unknown || f.PML == "" || len(f.Routes) == 0
	}
	return w
}

func overRoutes(f *evidence.Facts) offNode {
	var w offNode
	for _, route := range f.Routes {
		if route.Remote {
			w.add(fabric.PathOf(route.BTL))
		}
	}
	return w
}

// btls lists the routes of point-to-point traffic. Under pml ucx and cm, routes exist only because osc rdma asked for them.
func (c *rankContext) btls(f *evidence.Facts) []record.BTL {
	switch {
	case fabric.BypassesBTLs(f.PML):
		return []record.BTL{}
	case len(f.Routes) == 0 || openmpi.LaneLibrary(f) != "":
		return nil
	}
	btls := make([]record.BTL, len(f.Routes))
	for i, route := range f.Routes {
		btls[i] = record.BTL{Name: route.BTL, Peers: new(route.Peers.String())}
		if route.World != "" && f.World != "" {
			btls[i].PeerLaunch = cmp.Or(c.worlds[route.World], new(route.World))
		}
	}
	slices.SortStableFunc(btls, func(a, b record.BTL) int {
		return cmp.Or(cmp.Compare(record.Or(a.PeerLaunch, ""), record.Or(b.PeerLaunch, "")), reach(a.Name)-reach(b.Name))
	})
	return btls
}

func reach(btl string) int {
	switch {
	case btl == "self":
		return 0
	case fabric.StaysOnNode(btl):
		return 1
	}
	return 2
}
