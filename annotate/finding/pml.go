package finding

import (
	"slices"
	"strings"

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

// passedUCXOver returns the ranks without a log that took another PML beside a fabric, although they had pml ucx to choose.
func (l *launch) passedUCXOver() []observation {
	if !l.lacksRDMA() || !l.settingsKnown() || l.job.pasted() || l.has(evidence.PMLChosen) {
		return nil
	}
	why, offered := openmpi.WhyUCXDeclines(l.setup)
	where := l.ranks(func(f *evidence.Facts) bool {
		return offered && f.PML == "ob1" && !slices.Contains(f.Absent, "pml ucx")
	})
	return showing(evidence.Clue{Library: record.OpenMPI, Reason: why}, where)
}

func ucxDeclined(l *launch) *diagnosis {
	where := filter(l.find(evidence.UCXDeclined), func(s observation) bool { return s.rank.Facts.PML != "ucx" })
	inferred := where == nil
	if inferred {
		where = l.passedUCXOver()
	}
	why := first(where, reason)
	where = filter(where, func(s observation) bool { return s.Reason == why })
	d := l.explain("ucx-declined", why, l.obstacleSeverity(), where)
	if d == nil {
		return nil
	}
	if d.likely = inferred; why == openmpi.OtherDevices {
		d.quotes = quote(l.find(evidence.UCXDeviceFound), 1)
	}
	restrictions := l.restricting(openmpi.Beneath("ucx"))
	switch {
	case l.bypassed() && !l.usesTCP():
		d.severity, d.subject = record.Info, l.pmls[0]
		d.amend(openmpi.DeclinedAsMeant)
	case !l.job.hardware.Present() && l.has(evidence.Unreachable): // nothing shows that pml ucx could have served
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
