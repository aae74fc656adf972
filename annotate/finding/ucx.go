package finding

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

func rdmaBTL(name string) bool { return fabric.PathOf(name) == record.PathRDMA }

func showsBTLs(f *evidence.Facts) bool { return f.BTLAvailable != nil || f.BTLFailed != nil }

func btlBypassed(l *launch) *diagnosis {
	d := &diagnosis{severity: record.Info, subject: strings.Join(l.pmls, " and ")}
	failures := l.find(evidence.OpenibFailed, evidence.NoCPC, evidence.DeviceFailed, evidence.IBNotAllowed)
	setting := l.setup.Setting("btl")
	if setting != nil && setting.File != nil && !strings.Contains(*setting.File, "/.openmpi/") {
		setting = nil // the site's, which the user has never seen
	}
	printed := l.job.pasted() && l.ranks(showsBTLs) != nil || l.has(evidence.NoCPC, evidence.DeviceFailed, evidence.IBNotAllowed)
	misleading := setting != nil || printed
	switch {
	case l.bypassed() && !l.has(evidence.PMLMismatch, evidence.Unreachable) && misleading:
		d.message, d.where = openmpi.Bypassed, l.find(evidence.PMLChosen)
		d.quote(setting)
	case l.pmls == nil && l.Path == record.PathRDMA && failures != nil &&
		l.ranks(func(f *evidence.Facts) bool { return slices.ContainsFunc(f.BTLAvailable, rdmaBTL) }) == nil:
		d.message, d.where, d.quotes = openmpi.LikelyBypassed, failures, sent(l.job.Traffic)
	default:
		return nil
	}
	return d
}

func ucxDeclined(l *launch) *diagnosis {
	where := filter(l.find(evidence.UCXDeclined), func(s observation) bool { return s.rank.Facts.PML != "ucx" })
	why := first(where, reason)
	where = filter(where, func(s observation) bool { return s.Reason == why })
	d := l.explain("ucx-declined", why, l.obstacleSeverity(), where)
	if d == nil {
		return nil
	}
	if why == openmpi.OtherDevices {
		d.quotes = quote(l.find(evidence.UCXDeviceFound), 1)
	}
	restrictions := l.restricting(evidence.UCX)
	switch {
	case l.bypassed() && !l.usesTCP():
		d.severity, d.subject = record.Info, l.pmls[0]
		d.amend(openmpi.DeclinedAsMeant)
	case !l.job.hardware.Present() && l.has(evidence.Unreachable): // nothing shows that UCX could have served
		d.severity = record.Info
	case l.job.hardware.Absent || l.job.hardware.Down:
		d.severity = record.Info
		d.amend(openmpi.DeclinedNoFabric)
	case why == evidence.NoTransport && restrictions != nil:
		d.subject = restrictions[0]
		d.amend(openmpi.DeclinedRestricted)
		d.quote(l.setup.Setting(restrictions[0]))
	case why == evidence.NoTransport && l.setup.PML() == "cm":
		d.amend(openmpi.DeclinedWantsCM)
	}
	return d
}

// tcpLanes returns the TCP lanes of one library, of the ranks whose messages they carry. Open MPI needs a PML for that.
func (l *launch) tcpLanes(pml, library string) (where []observation) {
	if !l.usesTCP() {
		return nil
	}
	spareUsed := !l.someRankOverTCP() // as only the bytes show
	for i := range l.Ranks {
		rank, by := &l.Ranks[i], &l.all[l.Order[i]]
		lane := slices.IndexFunc(rank.Lanes, func(lane record.Lane) bool {
			return lane.Library == library && lane.Use == evidence.Tag && lane.Path == record.PathTCP
		})
		if lane < 0 || record.Or(rank.PML, pml) != pml || rank.Path == record.PathRDMA && !spareUsed {
			continue
		}
		o, clues := observation{&evidence.Clue{Library: library, Component: rank.Lanes[lane].Transport}, by}, by.rank.Facts.Clues
		names := func(c evidence.Clue) bool { return c.Kind == evidence.NetworkLane && c.Component == o.Component }
		if c := slices.IndexFunc(clues, names); c >= 0 {
			o.Clue = &clues[c]
		}
		where = keep(where, o, len(l.Ranks))
	}
	return where
}

func ucxOverTCP(l *launch) *diagnosis {
	const id = "ucx-over-tcp"
	where, restrictions := l.tcpLanes("ucx", evidence.UCX), l.restricting(evidence.UCX)
	var why evidence.Reason
	switch {
	case where == nil && l.UncheckedSpare:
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
	return d
}

func ucxDeviceMissing(l *launch) *diagnosis {
	where := l.find(evidence.UCXDeviceMissing)
	d := l.explainClues("ucx-device-missing", l.obstacleSeverity(), where)
	if d != nil {
		d.subject = cmp.Or(where[0].Device, where[0].Component)
	}
	return d
}

func ofiOverTCP(l *launch) *diagnosis {
	d := l.explain("ofi-over-tcp", "", l.obstacleSeverity(), l.tcpLanes("cm", evidence.Libfabric))
	if d == nil {
		return nil
	}
	if facts := &d.where[0].rank.Facts; facts.OpenMPI {
		d.likely = facts.PML == ""
	} else { // the others choose a provider on one node too
		d.likely = l.job.pasted() && !l.spansNodes()
	}
	d.quote(l.setup.Setting("FI_PROVIDER", "mtl_ofi_provider_include", "opal_common_ofi_provider_include"))
	return d
}

// whyFabricFailed are the clues whose own findings say why an adapter could not be opened.
var whyFabricFailed = []evidence.Kind{evidence.Memlock, evidence.OutOfMemory, evidence.PortDown, evidence.UCXDeviceMissing}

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
