// Package ofi knows the lines of libfabric and PSM, and those that Open MPI prints about them.
package ofi

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

var lines = []scan.Entry{
	{Pattern: "fi_endpoint failed", Kind: evidence.FabricFailed}, // in help messages of Open MPI from 3.0
	{Pattern: "fi_domain failed", Kind: evidence.FabricFailed},

	{Pattern: "provider: % fabric: % domain: %", Fold: func(_ *scan.Process, m scan.Message) { // fi_info
		m.Report(evidence.Clue{Kind: evidence.Offered, Component: m.Word(0), Text: m.Quote()})
	}},
	{Pattern: "fi_getinfo: -61", Unsigned: true, Kind: evidence.FabricFailed, Reason: evidence.Listed},

	// With FI_LOG_LEVEL. Its warnings are not errors: every provider that does not fit prints some.
	{Pattern: "libfabric:%<%>", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		if o := m.Origin(); !o.Ranked {
			o.PID = m.Int(0)
			p = m.From(o)
		}
		p.Uses(evidence.Libfabric, "")
		if m.Word(1) == "warn" {
			warned(p, m)
		}
	}},
	{Pattern: "Opened fabric: %", Fold: func(p *scan.Process, m scan.Message) { opened(p, providerOf(m.Word(0)), m) }},
	{Pattern: "Using % provider %, path:", Fold: func(p *scan.Process, m scan.Message) {
		if n := namesOf(p); len(n.opened) > 0 && !n.named { // it follows the fabric's name, from which the provider was guessed
			n.opened = n.opened[:len(n.opened)-1]
		}
		opened(p, m.Word(0), m)
		namesOf(p).named = true
	}},

	// Up to 4.1 "prov" names the provider and "provider" the domain. In 5.0 "provider" names the provider.
	{Pattern: "mtl:ofi:prov: %", Fold: func(p *scan.Process, m scan.Message) { provider(p, &namesOf(p).prov, m) }},
	{Pattern: "mtl:ofi:provider: %", Fold: func(p *scan.Process, m scan.Message) { provider(p, &namesOf(p).provider, m) }},
	{Pattern: "mtl:ofi:provider:domain: %", Fold: func(p *scan.Process, m scan.Message) { p.Set(&namesOf(p).domain, m.Fields[0]) }},
}

// names holds what names libfabric's provider and domain.
type names struct {
	prov, provider, domain string          // in Open MPI's three messages
	opened                 []evidence.Clue // the providers in libfabric's own
	named                  bool            // the last of them is not a guess
}

func namesOf(p *scan.Process) *names { return scan.State[names](p) }

func provider(p *scan.Process, field *string, m scan.Message) {
	if p.Set(field, m.Fields[0]); *field != "none" && (field == &namesOf(p).prov || namesOf(p).prov == "") {
		p.Note(evidence.Clue{Kind: evidence.NetworkLane, Component: *field}, m)
	}
}

// Finish adds the provider's lane.
func (o *names) Finish(_ *scan.Process, f *evidence.Facts) {
	lane := evidence.Lane{Library: evidence.Libfabric, Use: evidence.Tag, Transport: o.prov, Device: o.provider}
	if o.domain != "" || o.prov == "" && fabric.PathOf(o.provider) != record.PathUnknown {
		lane.Transport, lane.Device = o.provider, o.domain
	}
	if lane.Transport != "" && lane.Transport != "none" {
		f.Lanes = append(slices.Clip(f.Lanes), lane)
	}
	if hasProvider(f) || f.PML != "" && f.MTL != "ofi" {
		return
	}
	for _, c := range o.opened {
		lane := evidence.Lane{Library: evidence.Libfabric, Use: evidence.Tag, Transport: c.Component, Inferred: true}
		if fabric.PathOf(c.Component) != record.PathUnknown && !slices.Contains(f.Lanes, lane) {
			f.Lanes, f.Clues = append(slices.Clip(f.Lanes), lane), append(slices.Clip(f.Clues), c)
		}
	}
}

func hasProvider(f *evidence.Facts) bool {
	return slices.ContainsFunc(f.Lanes, func(l evidence.Lane) bool { return l.Library == evidence.Libfabric })
}

func opened(p *scan.Process, provider string, m scan.Message) {
	if n := namesOf(p); len(n.opened) < scan.MaxNames {
		n.opened = append(
			n.opened,
			evidence.Clue{Kind: evidence.NetworkLane, Component: provider, Library: evidence.Libfabric, Text: m.Quote()},
		)
		n.named, p.Changed = false, true
	}
}

// providerOf returns the provider that gives a fabric such a name. Most use their own.
func providerOf(name string) string {
	for _, known := range [...]struct{ start, provider string }{
		{"IB-", "verbs"}, {"EFA-", "efa"}, {"OPX-", "opx"}, {"IB/OPA-", "psm3"}, {"RoCE-", "psm3"}, {"TCP-", "tcp"}, {"UDP-", "udp"},
	} {
		if strings.HasPrefix(name, known.start) {
			return known.provider
		}
	}
	if strings.Contains(name, "/") { // a subnet
		return "tcp"
	}
	return name
}

// Given adds libfabric's provider where no line named it and the settings leave only one.
func Given(f evidence.Facts, settings []record.Setting) evidence.Facts {
	if f.PML != "cm" || f.MTL != "ofi" || hasProvider(&f) {
		return f
	}
	for _, s := range settings {
		provider := strings.ToLower(s.Value) // libfabric ignores case
		if (s.Name == "FI_PROVIDER" || strings.HasSuffix(s.Name, "_ofi_provider_include")) &&
			fabric.PathOf(provider) != record.PathUnknown && !strings.Contains(provider, ",") {
			lane := evidence.Lane{Library: evidence.Libfabric, Transport: provider, Use: evidence.Tag, Inferred: true}
			f.Lanes = append(slices.Clip(f.Lanes), lane)
			f.Clues = append(slices.Clip(f.Clues), evidence.Clue{Kind: evidence.NetworkLane, Component: provider})
			break
		}
	}
	return f
}
