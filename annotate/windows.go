package annotate

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// windows lists the OSC components that served a rank, where their bytes leave the node, and whether any of that is inferred.
func (c *rankContext) windows(
	f *evidence.Facts, p *evidence.Process, node *rankNode, messages offNode,
) (list []record.OSC, all offNode, inferred bool) {
	served := slices.Clip(f.Windows)
	has := func(osc string) bool {
		return slices.ContainsFunc(served, func(w evidence.Window) bool { return w.OSC == osc })
	}
	for _, window := range p.Windows {
		if !has(window.OSC) {
			served = append(served, window)
		}
	}
	namesEvery := c.namesWindows && f.Has(evidence.OSCLoaded)
	madeNone := p.Windows != nil && len(p.Windows) == 0
	if !namesEvery && !madeNone && !has("ucx") && ucxServed(f) {
		served, inferred = append(served, evidence.Window{OSC: "ucx"}), true
	}

	all.inferred = inferred
	if f.OpenMPI && (namesEvery && !c.pasted || madeNone) {
		list = []record.OSC{}
	}
	for _, window := range served {
		osc := record.OSC{Name: window.OSC, Windows: record.Known(window.Count)}
		w := offNode{unknown: true}
		switch window.OSC {
		case "sm":
			osc.Via, w = []string{}, offNode{}
		case "pt2pt":
			w = messages
			if f.PML != "" {
				osc.Via = []string{f.PML}
			}
		case "ucx":
			osc.Via, w = underOSCUCX(f, node)
		case "rdma":
			osc.Via, w = c.underRDMA(f, window.Via)
		}
		osc.Path = c.path(w)
		if window.OSC == "sm" {
			osc.Path = record.PathLocal
		}
		list = append(list, osc)
		all, inferred = all.plus(w), inferred || w.inferred && window.OSC != "pt2pt"
	}
	return list, all, inferred
}

// ucxServed reports whether osc ucx, which is silent up to 4.1, shows in the log of the library beneath it.
func ucxServed(f *evidence.Facts) bool {
	return f.OpenMPI && !slices.Contains(f.Absent, "osc ucx") &&
		slices.ContainsFunc(f.Lanes, func(l evidence.Lane) bool { return l.Use != evidence.Tag })
}

func underOSCUCX(f *evidence.Facts, node *rankNode) (via []string, w offNode) {
	oneSided := func(l evidence.Lane) bool { return l.Library == openmpi.Beneath("ucx") && l.Use != evidence.Tag }
	for _, lane := range f.Lanes {
		if oneSided(lane) {
			via = append(via, lane.Transport)
		}
	}
	slices.Sort(via)
	return slices.Compact(via), node.over(f.Lanes, oneSided)
}

// underRDMA finds the BTLs under osc rdma. 5.0 names them. Up to 4.1 it takes openib, ugni or uct outright, and otherwise asks
// for a route to every peer and takes a BTL with RDMA operations beside it, which may be btl ofi over a TCP provider.
func (c *rankContext) underRDMA(f *evidence.Facts, named []string) ([]string, offNode) {
	if len(f.Routes) > 0 && slices.Contains(named, "tcp") || len(named) > 1 { // emulated over the routes
		return named, overRoutes(f)
	}
	via, w := named, offNode{inferred: len(named) == 0}
	routes := overRoutes(f)
	if len(via) == 0 {
		for _, btl := range slices.Concat(fabric.WindowBTLs, []string{fabric.OFI, fabric.Vader}) {
			askedForRoutes := fabric.BypassesBTLs(f.PML) && len(f.Routes) > 0
			if slices.Contains(f.BTLAvailable, btl) && (btl != fabric.UCT || !askedForRoutes) {
				via = []string{btl}
				break
			}
		}
	}
	switch {
	case len(via) > 0 && via[0] != fabric.OFI:
		w.add(fabric.PathOf(via[0]))
	case routes == offNode{} && len(f.Routes) > 0: // every peer is on this node
	case c.busy == rdma || c.busy == tcp: // no line names btl ofi's provider, but only one network was busy
		w.classes, w.inferred = c.busy, true
	default:
		w.unknown = true
	}
	return via, w
}
