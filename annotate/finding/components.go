package finding

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// need is a component that would have helped a launch.
type need struct{ framework, component string }

func byPT2PT(s observation) bool { return s.Component == "pt2pt" }

// needs lists what could have spared the launch the trouble that it had, with the remedy for that trouble.
func (l *launch) needs() (needs []need, fix advice.Step) {
	slowWindows := l.Path != record.PathLocal &&
		(slices.ContainsFunc(l.find(evidence.WindowServed), byPT2PT) || l.setup.OneSided && l.usesTCP())
	if l.windowFailures() != nil && !l.has(evidence.PT2PTRefused) {
		needs, fix = append(needs, need{"osc", "ucx"}, need{"osc", "pt2pt"}), l.oscRemedy()
	} else if slowWindows && l.job.hardware.Present() && l.setup.PML() == "ucx" {
		needs, fix = append(needs, need{"osc", "ucx"}), l.oscRemedy()
	}
	if (l.has(evidence.Unreachable) || l.withoutRemoteBTL() != nil) && !l.bypassed() && !l.has(evidence.PMLMismatch) {
		needs, fix = append(needs, need{"btl", "tcp"}), advice.ToTCP
	}
	if l.lacksRDMA() {
		needs, fix = slices.Insert(needs, 0, need{"pml", l.setup.PML()}), advice.ToRDMA
		if d := l.setup.Matching(); d != nil && l.setup.Serves(d) {
			needs = append(needs, need{"mtl", d.MTL})
		}
	}
	return needs, fix
}

// lacksRDMA reports whether ranks that had an RDMA device were left with neither a PML nor a BTL to use it.
func (l *launch) lacksRDMA() bool {
	other := func(pml string) bool { return pml != l.setup.PML() }
	return l.job.hardware.Present() && (l.Path != record.PathRDMA || len(l.pmls) > 1) && slices.ContainsFunc(l.pmls, other) &&
		(l.usesTCP() || !l.bypassed() && l.ranks(hasOpenib) == nil)
}

func (l *launch) without(n need) []observation {
	name := n.framework + " " + n.component
	return l.ranks(func(f *evidence.Facts) bool { return slices.Contains(f.Absent, name) })
}

func componentExcluded(l *launch) *diagnosis {
	needs, fix := l.needs()
	d := &diagnosis{message: openmpi.Excluded.Fix(fix), severity: record.Warning}
	var names []string
	for _, n := range needs {
		absent, setting := l.without(n), l.setup.Excluding(n.framework, n.component)
		if setting == nil && (absent == nil || l.settingsKnown()) {
			continue
		}
		d.quote(setting)
		names = append(names, n.framework+" "+n.component)
		if d.where == nil {
			d.where = absent
		}
	}
	if names == nil {
		return nil
	}
	d.subject = english.WordSeries(names, "and")
	if d.quotes == nil {
		d.message, d.quotes = openmpi.LikelyExcluded.Fix(fix), notLoaded(d.subject)
	}
	return d
}

func notLoaded(components string) []record.Evidence {
	return []record.Evidence{{Text: `no "found loaded component" line for ` + components}}
}

// ucxNotBuilt returns the ranks that did not load pml ucx although nothing excludes it.
func (l *launch) ucxNotBuilt() []observation {
	if !l.settingsKnown() || l.setup.PML() != "ucx" || l.setup.Excluding("pml", "ucx") != nil {
		return nil
	}
	return l.without(need{"pml", "ucx"})
}

func componentMissing(l *launch) *diagnosis {
	asked := filter(
		l.find(evidence.ComponentMissing),
		func(s observation) bool { return slices.Contains(fabric.Frameworks, s.Framework) },
	)
	if asked != nil {
		framework, name := asked[0].Framework, cmp.Or(first(asked, component), "component")
		message := openmpi.NotAvailable(framework, name)
		return &diagnosis{message: message, severity: record.Error, where: asked, subject: name, detail: framework}
	}
	if failed := l.find(evidence.LoadFailed); failed != nil {
		d := diagnose(openmpi.UnneededLoadFailed, record.Info, failed)
		d.subject = failed[0].Framework + " " + failed[0].Component
		if l.usesTCP() && l.job.hardware.Present() {
			d.message, d.severity = openmpi.LoadFailed, record.Warning
		}
		return d
	}
	if d := l.setup.Matching(); d != nil && l.lacksRDMA() && !l.setup.Serves(d) {
		name := "mtl " + d.MTL
		return &diagnosis{
			message: openmpi.MTLNotBuilt, severity: record.Warning, likely: !l.settingsKnown(), subject: name,
			where: l.without(need{"mtl", d.MTL}), quotes: notLoaded(name),
		}
	}
	if !l.lacksRDMA() || !l.setup.NoUCX {
		return nil
	}
	const name = "pml ucx"
	return &diagnosis{
		message:  openmpi.NotBuilt,
		severity: record.Warning,
		where:    l.ucxNotBuilt(),
		subject:  name,
		quotes:   notLoaded(name),
	}
}
