package report

import (
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// explanation is what happened and why. The doubt is about the cause, where there is one.
func explanation(f *record.Finding) string {
	if f.Cause == nil {
		return hedge(f.Summary, f.Confidence)
	}
	return f.Summary + " " + hedge(*f.Cause, f.Confidence)
}

func noteText(f *record.Finding) string {
	switch {
	case advice.Is(f.ID, advice.AboutEvidence|advice.Hint):
		return hedge(f.Summary, f.Confidence)
	case f.Confidence == record.Likely:
		return "Likely harmless: " + f.Summary
	}
	return "Harmless: " + f.Summary
}

// hedge marks a sentence that was deduced.
func hedge(text string, confidence record.Confidence) string {
	if confidence != record.Likely || text == "" {
		return text
	}
	return strings.TrimSuffix(text, ".") + " (likely)."
}

// where names the nodes of a finding that concerns only some of them, unless its own words do.
func where(f *record.Finding, nodes int) string {
	list := record.Or(f.Hosts, "")
	names := hostlist.Names(list)
	words := strings.Fields(strings.TrimSuffix(f.Summary, "."))
	eachNamed := !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(words, name) })
	if eachNamed || len(names) >= nodes || strings.Contains(explanation(f), list) {
		return ""
	}
	return "Seen on " + brief(names, 40) + "."
}

// tag is the id under which the manual describes a finding.
func tag(f *record.Finding) string {
	if f == nil {
		return ""
	}
	return "[" + f.ID + "]"
}

func firstEvidence(f *record.Finding) string {
	if len(f.Evidence) == 0 {
		return ""
	}
	return f.Evidence[0].Text
}

// quote is a piece of evidence with its node.
func quote(e record.Evidence) string {
	if e.Host == nil || strings.Contains(e.Text, hostlist.ShortName(*e.Host)) {
		return e.Text
	}
	return *e.Host + ": " + e.Text
}
