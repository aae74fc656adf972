package annotate

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// rankContext is what a rank's own facts do not tell about it.
type rankContext struct {
	pasted       bool // the log may be a fragment, so silence means nothing
	oneNode      bool
	oneHost      bool   // a pasted log shows no second one
	solitary     bool   // a pasted log shows one process, and no counters
	failed       bool   // the launch may have ended before it reached its peers
	collectives  string // the library beside MPI that the program hands its data to
	otherMPI     bool
	namesWindows bool               // from 5.0, every window is logged with its component
	worlds       map[string]*string // launch ids by the MPI's own names for them
	nodes        map[string]*record.Node
	busy         classes
}

// offNode is where a rank's bytes of one kind go when they leave its node.
type offNode struct {
	classes      classes
	collective   classes // those of the library that the program hands its data to, where that is not MPI
	unknown      bool    // some leave by a way that cannot be classified
	inferred     bool
	fastSpare    bool // see launch
	communicates bool // the rank showed a library, and is not just a process that printed something
}

func (w offNode) plus(v offNode) offNode {
	w.inferred = w.inferred || v.inferred && v.classes&^w.classes != 0
	w.classes, w.unknown, w.fastSpare = w.classes|v.classes, w.unknown || v.unknown, w.fastSpare || v.fastSpare
	return w
}

func (w *offNode) add(p record.Path) {
	w.classes |= classesOf(p)
	w.unknown = w.unknown || p == record.PathUnknown
}

func (c *rankContext) path(w offNode) record.Path {
	if c.oneNode || w.classes == 0 && !w.unknown && !c.pasted && !c.failed {
		return record.PathLocal
	}
	return w.classes.path()
}

func (c *rankContext) describe(from *evidence.Rank, node *rankNode) (record.Rank, offNode) {
	f, process := &from.Facts, cmp.Or(from.Process, unwatched)
	r := record.Rank{
		Rank: from.Rank, Host: node.name, PID: record.Known(from.PID), PML: record.Known(f.PML),
		BTL: c.btls(f), Lanes: c.lanes(f, node), Inferred: []string{},
	}
	r.Threads, r.CPUs = record.Known(process.Threads), knownRanges(process.CPUs)
	r.MPIShare, r.MPIBasis = mpiShare(process.Time)
	if i := slices.Index(record.ThreadLevels, process.ThreadLevel); i >= 0 {
		r.ThreadLevel = &record.ThreadLevels[i]
	}
	if f.PML == "cm" {
		r.MTL = record.Known(f.MTL)
	}
	if len(f.BTLAvailable)+len(f.BTLFailed) > 0 {
		r.BTLAvailable, r.BTLFailed = orEmpty(f.BTLAvailable), orEmpty(f.BTLFailed)
	}

	var all, oneSided offNode
	oscInferred := false
	if c.hasComponents(f) {
		all = pointToPoint(f, node)
		lost := slices.ContainsFunc(from.Gaps, evidence.Gap.Hides)
		all.unknown = all.unknown || all.classes == 0 && !c.oneNode && (lost || cutOff(f))
		r.OSC, oneSided, oscInferred = c.windows(f, process, node, all)
		all = all.plus(oneSided)
		if slices.ContainsFunc(f.Lanes, ofCollectives) {
			all = all.plus(node.over(f.Lanes, ofCollectives))
		}
	} else { // other libraries name a lane when they first need it, if at all, so silence does not mean that none left the node
		all = node.over(f.Lanes, func(l evidence.Lane) bool { return l.Use == evidence.Tag })
		all.unknown = all.unknown || all.classes == 0 && !c.oneNode
	}
	all.collective = node.over(f.Lanes, c.leads).classes
	if c.solitary && all.classes == rdma && f.PML != "" && !namesPeer(f) {
		all = offNode{unknown: true}
	}
	all.communicates = !c.pasted || f.PML != "" || len(f.Lanes) > 0
	r.Path = c.path(all)

	for _, key := range []struct {
		name     string
		inferred bool
	}{
		{"path", all.inferred && classesOf(r.Path) != 0}, {"pml", f.PMLInferred},
		{"btl", f.PML == "" && r.BTL != nil}, {"osc", oscInferred},
		{"lanes", slices.ContainsFunc(f.Lanes, func(l evidence.Lane) bool { return l.Inferred })},
	} {
		if key.inferred {
			r.Inferred = append(r.Inferred, key.name)
		}
	}
	return r, all
}

// namesPeer reports whether a rank showed that there is another. Without one it still chooses a network to reach itself.
func namesPeer(f *evidence.Facts) bool {
	return slices.ContainsFunc(f.Routes, func(r evidence.Route) bool { return r.Remote }) ||
		slices.ContainsFunc(f.Lanes, func(l evidence.Lane) bool { return l.Scope != "" && l.Scope != evidence.Self })
}

func (c *rankContext) leads(l evidence.Lane) bool { return l.Library == c.collectives }

var unwatched = &evidence.Process{}

// knownRanges returns nil for text that is no list of ranges.
func knownRanges(text string) *string {
	if text == "" || strings.Trim(text, "0123456789,-") != "" {
		return nil
	}
	return &text
}

func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}
