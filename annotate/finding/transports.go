package finding

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// tcpLanes returns the TCP lanes of one library, of the ranks whose messages they carry. Open MPI needs a PML for that.
func (l *launch) tcpLanes(name string) (where []observation) {
	if !l.usesTCP() {
		return nil
	}
	spareUsed := !l.someRankOverTCP() // as only the bytes show
	for i := range l.Ranks {
		rank, by := &l.Ranks[i], &l.all[l.Order[i]]
		lane := slices.IndexFunc(rank.Lanes, func(lane record.Lane) bool {
			return lane.Library == name && lane.Use == evidence.Tag && lane.Path == record.PathTCP
		})
		if lane < 0 || rank.PML != nil && openmpi.Beneath(*rank.PML) != name || rank.Path == record.PathRDMA && !spareUsed {
			continue
		}
		o, clues := observation{&evidence.Clue{Library: name, Component: rank.Lanes[lane].Transport}, by}, by.rank.Facts.Clues
		names := func(c evidence.Clue) bool { return c.Kind == evidence.NetworkLane && c.Component == o.Component }
		if c := slices.IndexFunc(clues, names); c >= 0 {
			o.Clue = &clues[c]
		}
		where = keep(where, o, len(l.Ranks))
	}
	return where
}

func transportOverTCP(l *launch) (d *diagnosis) {
	for _, p := range library.Profiles {
		if d == nil && p.Role == profile.Transport && p.Advice.OverSockets != "" {
			d = l.overSockets(p)
		}
	}
	return d
}

func (l *launch) overSockets(p *profile.Profile) *diagnosis {
	id, where, restrictions := p.Advice.OverSockets, l.tcpLanes(p.Name), l.restricting(p.Name)
	var why evidence.Reason
	switch {
	case where == nil && l.UncheckedSpare && p.Has(profile.SpareLanes):
		return l.explain(id, advice.SpareLane, record.Info, filter(l.find(evidence.NetworkLane), isTCP))
	case where == nil:
		return nil
	case l.job.hardware.Absent:
		why = advice.NoFabric
	case restrictions != nil:
		why = advice.BySetting
	case !l.someRankOverTCP():
		why = advice.BesideRDMA
	case l.settingsKnown() || l.setup.CutOff:
		why = evidence.NoDevice
	}
	d := l.explain(id, why, l.obstacleSeverity(), where)
	if why == advice.BySetting {
		d.subject = strings.Join(restrictions, " and ")
		d.quoteSettings(l.setup, restrictions...)
	}
	d.quote(l.setup.Setting(p.Advice.Choosers...))
	if facts := &where[0].rank.Facts; p.Has(profile.ChoosesFirst) && facts.OpenMPI {
		d.likely = facts.PML == ""
	} else if p.Has(profile.ChoosesFirst) {
		d.likely = l.job.pasted() && !l.spansNodes()
	}
	return d
}

func deviceMissing(l *launch) *diagnosis {
	where := l.find(evidence.DeviceMissing)
	d := l.explainClues("ucx-device-missing", l.obstacleSeverity(), where)
	if d != nil {
		d.subject = cmp.Or(where[0].Device, where[0].Component)
	}
	return d
}

// whyFabricFailed are the clues whose own findings say why an adapter could not be opened.
var whyFabricFailed = []evidence.Kind{evidence.Memlock, evidence.OutOfMemory, evidence.PortDown, evidence.DeviceMissing}

func fabricUnavailable(l *launch) *diagnosis {
	if d := l.explainClues("fabric-unavailable", l.obstacleSeverity(), l.find(evidence.FabricFailed)); d != nil {
		if l.has(whyFabricFailed...) {
			d.amend(advice.CausedElsewhere)
		}
		return d
	}
	d := diagnose(openmpi.BTLNoDevice, record.Info, l.find(evidence.OpenibNoDevice))
	if d == nil {
		return nil
	}
	d.subject = cmp.Or(first(d.where, component), "openib")
	if d.subject == "openib" && l.job.hardware.Present() && l.usesTCP() {
		d.message, d.severity = openmpi.OpenibNoDevice, record.Warning
	}
	return d
}
