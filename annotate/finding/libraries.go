package finding

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// carrier returns the library in whose terms a launch is advised: its MPI, else the family of MPIs whose lines it has, else a
// library of collectives. It has no name if none is known.
func (l *launch) carrier() (p *profile.Profile, version string) {
	if l.MPI != nil {
		return library.Named(l.MPI.Name), record.Or(l.MPI.Version, "")
	}
	for _, p := range library.Profiles {
		if p.Role == profile.Family && l.printedBy[p.Name] {
			return p, ""
		}
	}
	if i := slices.IndexFunc(l.Libraries, func(x record.Library) bool { return isCollectives(x.Name) }); i >= 0 {
		return library.Named(l.Libraries[i].Name), record.Or(l.Libraries[i].Version, "")
	}
	return library.Named(""), ""
}

// setupFor returns the set-up in which a clue is explained. A launch can hold several libraries, and the one that printed the
// clue, or that the clue blames, decides.
func (l *launch) setupFor(c *evidence.Clue) advice.Setup {
	s, printer := l.setup, library.Named(c.Library)
	switch {
	case printer.Carries() && !s.Library.Is(printer.Advice):
		s.Library, s.Version = printer.Advice, ""
	case printer.Role == profile.Transport && l.library.Role == profile.Collectives: // it serves an MPI that no line names
		s.Library, s.Version = nil, ""
	}
	s.Variant = l.variantOf(s.Library)
	for _, p := range []*profile.Profile{library.Named(c.Component), printer} {
		if p.Advice != nil && !p.Carries() {
			s.Below = append(s.Below, p.Advice)
		}
	}
	return s
}

// variantOf returns the title of a library where the launch has another maker's build of it, and otherwise "".
func (l *launch) variantOf(guide *advice.Guide) string {
	for _, x := range l.Libraries {
		if x.Variant != nil && library.Named(x.Name).Advice == guide {
			return *x.Variant
		}
	}
	return ""
}

// explain is diagnose for the message that the libraries have for a finding and a reason.
func (l *launch) explain(id advice.ID, reason evidence.Reason, severity record.Severity, where []observation) *diagnosis {
	if len(where) == 0 {
		return nil
	}
	return diagnose(l.setupFor(where[0].Clue).Message(id, reason), severity, where)
}

// explainClues is explain for the first clue that gives a reason, which a vaguer one before it must not displace.
func (l *launch) explainClues(id advice.ID, severity record.Severity, where []observation) *diagnosis {
	if len(where) == 0 {
		return nil
	}
	telling := func(o observation) bool {
		return o.Reason != "" && o.Reason != evidence.Cleanup && o.Reason != evidence.Listed
	}
	if i := slices.IndexFunc(where, telling); i > 0 {
		where = slices.Concat(where[i:i+1], where[:i], where[i+1:])
	}
	return l.explain(id, where[0].Reason, severity, where)
}

// showing returns some ranks as observations of one clue.
func showing(clue evidence.Clue, ranks []observation) []observation {
	where := slices.Clone(ranks)
	for i := range where {
		where[i].Clue = &clue
	}
	return where
}

// ofLibrary makes some ranks observations about a library.
func ofLibrary(name string, ranks []observation) []observation {
	return showing(evidence.Clue{Library: name}, ranks)
}

// restricting returns the settings that keep a library off RDMA.
func (l *launch) restricting(name string) []string {
	if guide := library.Named(name).Advice; guide != nil {
		return l.setup.Restricting(guide.Restrictions)
	}
	return nil
}

// spansNodes reports whether the launch was seen on more than one node.
func (l *launch) spansNodes() bool {
	named := 0
	for _, part := range l.Parts {
		if part.Node.Name != "" {
			named++
		}
	}
	return named > 1
}

// restricted is component-excluded for a library that one of its own variables left on TCP.
func restricted(l *launch) *diagnosis {
	var names []string
	where := l.collectivesOnTCP()
	if where != nil && l.leavesNode(where) {
		names = slices.DeleteFunc(l.restricting(where[0].Library), func(name string) bool {
			return ownSockets(where[0]) && !fabric.HasPrefix(name, library.Named(where[0].Library).Settings.Prefixes)
		})
	}
	if len(names) == 0 && l.MPI != nil {
		names, where = l.restricting(l.MPI.Name), l.ranksInRecord(func(r *record.Rank) bool {
			return slices.ContainsFunc(r.Lanes, func(lane record.Lane) bool {
				p := library.Named(lane.Library)
				toldApart := p.Role == profile.Collectives || p.Role == profile.Transport && p.Advice.Restrictions != nil
				return lane.Path == record.PathTCP && !toldApart
			})
		})
	}
	if len(names) == 0 || where == nil || l.job.hardware.Absent {
		return nil
	}
	d := diagnose(advice.Restricted, record.Warning, where)
	d.subject = english.WordSeries(names, "with")
	d.quoteSettings(l.setup, names...)
	return d
}

// partMissing is component-missing for what is no MCA component.
func partMissing(l *launch) *diagnosis {
	worded := func(o observation) bool {
		return o.Reason != "" && l.setupFor(o.Clue).Message("component-missing", o.Reason).Summary() != ""
	}
	return l.explainClues("component-missing", record.Error, filter(l.find(evidence.ComponentMissing), worded))
}

func ownFabricOverTCP(l *launch) *diagnosis {
	if !l.usesTCP() || l.job.hardware.Absent {
		return nil
	}
	d := l.explain("tcp-fallback", advice.OwnFabric, record.Warning, filter(l.find(evidence.OwnFabric), isTCP))
	if d != nil {
		d.likely = !l.job.hardware.Present()
	}
	return d
}
