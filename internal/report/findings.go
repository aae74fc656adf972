package report

import (
	"slices"
	"strings"

	"jobwire/internal/hostlist"
	"jobwire/internal/record"
	"jobwire/internal/screen"
)

const (
	maxProblems   = 4
	maxNotes      = 4
	evidenceWidth = 200
)

// writeFindings gives each problem a Why and one Fix, then the harmless notes.
func writeFindings(p *screen.Page, r *record.Record) {
	problems, notes := untangle(r.Findings)
	nodes := len(hosts(r))
	hidden := len(r.Findings)
	var fixes []string
	for _, problem := range first(problems, maxProblems) {
		p.Gap()
		writeWhy(p, problem, nodes)
		hidden -= len(problem.topics())
		if fix := problem.remedy(); slices.Contains(fixes, fix) {
			p.Item(screen.Green, "Fix", screen.Plain, "The same as above.")
		} else if fix != "" {
			fixes = append(fixes, fix)
			p.Item(screen.Green, "Fix", screen.Plain, "")
			p.Commands(fix)
		}
	}
	p.Gap()
	for _, note := range first(notes, maxNotes) {
		f := note[0]
		hidden--
		p.Item(screen.Bold, "Note", screen.Plain, join(" ", harmless(f), tag(f)))
		if fix := record.Or(f.Remedy, ""); showsMore(f) && !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
			p.Commands(fix)
		}
	}
	if hidden > 0 {
		p.Gap()
		p.Say(screen.Dim, "and "+count(hidden, "more finding")+"; --findings shows all")
	}
}

func writeWhy(p *screen.Page, problem chain, nodes int) {
	style := screen.Yellow
	if problem.broke() {
		style = screen.Red
	}
	label := "Why"
	for _, cause := range problem.causes {
		f := cause[0]
		p.Item(style, label, screen.Plain, join(" ", explanation(f), where(f, nodes), tag(f)))
		if len(f.Evidence) > 0 {
			p.Item(style, "", screen.Dim, screen.Clip(quote(f.Evidence[0]), evidenceWidth))
		}
		label = "And"
	}
	label = "So"
	for _, effect := range problem.effects {
		p.Item(style, label, screen.Plain, join(" ", hedge(effect[0].Summary, effect[0].Confidence), tag(effect[0])))
		label = ""
	}
}

// explanation is what happened and why. The doubt is about the cause, where there is one.
func explanation(f *record.Finding) string {
	if f.Cause == nil {
		return hedge(f.Summary, f.Confidence)
	}
	return f.Summary + " " + hedge(*f.Cause, f.Confidence)
}

// where names the nodes of a finding that concerns only some of them, unless its own words do.
func where(f *record.Finding, nodes int) string {
	list := record.Or(f.Hosts, "")
	names, _ := hostlist.Expand(list)
	if len(names) == 0 || len(names) >= nodes || strings.Contains(explanation(f), list) {
		return ""
	}
	return "On " + brief(names, 40) + "."
}

// tag is the id under which the manual describes a finding.
func tag(f *record.Finding) string { return "[" + f.ID + "]" }

func quote(e record.Evidence) string {
	if e.Host == nil || strings.Contains(e.Text, *e.Host) {
		return "> " + e.Text
	}
	return "> " + *e.Host + ": " + e.Text
}

// These findings are about what the evidence lacks, so their remedy is worth printing although nothing is wrong.
var evidenceGaps = []string{"capture-incomplete", "osc-not-shown", "no-evidence"}

func showsMore(f *record.Finding) bool { return f.Remedy != nil && slices.Contains(evidenceGaps, f.ID) }

func harmless(f *record.Finding) string {
	text := hedge(f.Summary, f.Confidence)
	if slices.Contains(evidenceGaps, f.ID) || strings.Contains(strings.ToLower(text), "harmless") {
		return text
	}
	return "Harmless: " + text
}

var severityLabels = map[record.Severity]struct {
	style screen.Style
	label string
}{
	record.Error: {screen.Red, "Error"}, record.Warning: {screen.Yellow, "Warn"}, record.Info: {screen.Bold, "Note"},
}

// writeEveryFinding holds nothing back.
func writeEveryFinding(p *screen.Page, r *record.Record) {
	for i := range r.Findings {
		f := &r.Findings[i]
		p.Gap()
		severity := severityLabels[f.Severity]
		p.Item(severity.style, severity.label, screen.Plain, join(" ", explanation(f), tag(f)))
		p.Item(screen.Plain, "", screen.Plain, scope(f))
		for _, e := range f.Evidence {
			p.Item(screen.Plain, "", screen.Dim, quote(e))
		}
		if f.Remedy != nil {
			p.Item(screen.Green, "Fix", screen.Plain, "")
			p.Commands(*f.Remedy)
		}
	}
}

// scope lists what a finding concerns and what led to it.
func scope(f *record.Finding) string {
	return join(" ", sentence("Nodes", record.Or(f.Hosts, "")), sentence("Ranks", record.Or(f.Ranks, "")),
		sentence("Launch", record.Or(f.Launch, "")), sentence("Caused by", strings.Join(f.CausedBy, ", ")))
}

func sentence(subject, value string) string {
	if value == "" {
		return ""
	}
	return subject + " " + value + "."
}
