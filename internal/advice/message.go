package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Message is one way in which a finding is told. Its texts may hold {subject}, {detail} and {nodes}, which Terms fill in,
// and {library}.
type Message struct {
	ID      ID
	Reason  evidence.Reason
	summary string // stands alone
	cause   string
	remedy  []Step

	severity record.Severity // replaces that of the rule
	likely   bool
	under    ID           // replaces the finding
	blame    record.Blame // replaces that of the finding
}

// Terms are a job's own words in a message. Only Hosts can reach a remedy, and only if it is a plain host list.
type Terms struct{ Subject, Detail, Nodes, Hosts string }

// Says returns a message of a finding. In a Guide it is the one for any reason that has no Case.
func Says(id ID, summary, cause string, remedy ...Step) Message {
	return Case(id, "", summary, cause, remedy...)
}

// Case returns the message of a finding for one reason. The parts that are empty stay as the general message has them.
func Case(id ID, reason evidence.Reason, summary, cause string, remedy ...Step) Message {
	return Message{ID: id, Reason: reason, summary: summary, cause: cause, remedy: remedy}
}

// Amendment returns words that a rule adds with With. They may hold {summary} and {cause}, the earlier ones.
func Amendment(summary, cause string, remedy ...Step) Message {
	return Says("", summary, cause, remedy...)
}

// NoCause is a cause that takes the earlier one away.
const NoCause = " "

// As returns a message that has one severity, whatever else came of the run.
func (m Message) As(severity record.Severity) Message {
	m.severity = severity
	return m
}

// Likely returns a message for lines that have other explanations too.
func (m Message) Likely() Message {
	m.likely = true
	return m
}

// Under returns a message for an error that can be explained after all, and so belongs to another finding.
func (m Message) Under(id ID) Message {
	m.under = id
	return m
}

// Nothing is the blame of a message that could point anywhere.
const Nothing record.Blame = " "

// Blaming returns a message that points elsewhere than its finding does as a rule.
func (m Message) Blaming(blame record.Blame) Message {
	m.blame = blame
	return m
}

// Fix returns the message with another remedy.
func (m Message) Fix(remedy ...Step) Message { return m.With(Amendment("", "", remedy...)) }

// With returns the message with the parts that another has in place of its own.
func (m Message) With(a Message) Message {
	earlier := filler("{summary}", strings.TrimSuffix(m.summary, "."), "{cause}", m.cause)
	m.summary, m.cause = earlier(cmp.Or(a.summary, m.summary)), earlier(cmp.Or(a.cause, m.cause))
	m.severity, m.likely = cmp.Or(a.severity, m.severity), m.likely || a.likely
	m.ID, m.blame = cmp.Or(a.under, m.ID), cmp.Or(a.blame, m.blame)
	if a.remedy != nil {
		m.remedy = a.remedy
	}
	return m
}

// filler replaces each of some names by the text after it. Most texts have none, and a replacer is dear on its first use.
func filler(pairs ...string) func(string) string {
	return func(text string) string {
		if !strings.Contains(text, "{") {
			return text
		}
		return strings.NewReplacer(pairs...).Replace(text)
	}
}

// Finding is a finding of the record, with what it was made from.
type Finding struct {
	record.Finding
	Entry *Entry
	Lines Remedy
	Blame record.Blame
}

// Tell words a message for one job.
func (m Message) Tell(setup Setup, t Terms, severity record.Severity, likely bool) Finding {
	terms := filler("{subject}", t.Subject, "{detail}", t.Detail, "{nodes}", cmp.Or(t.Nodes, "this node"),
		"{library}", cmp.Or(setup.Variant, record.Or(setup.Library, Guide{}).Title, "the library"))
	entry, severity := Lookup(string(m.ID)), cmp.Or(m.severity, severity)
	var lines Remedy
	if severity != record.Info || entry.Traits&AboutEvidence != 0 { // what is harmless needs no remedy, and one could do harm
		setup.hosts = t.Hosts
		lines = setup.Remedy(m.remedy...)
	}
	for i, l := range lines {
		if l.Action == forAdmin {
			lines[i].Words = []string{terms(l.Words[0])}
		}
	}
	f := record.Finding{
		ID: string(m.ID), Severity: severity, Confidence: record.Certain, CausedBy: []string{}, Launches: []string{},
		Evidence: []record.Evidence{},
		Summary:  terms(m.summary), Cause: record.Known(strings.TrimSpace(terms(m.cause))),
		Remedy: record.Known(lines.String()), Admin: record.Known(strings.Join(lines.ForAdmin(), " ")),
	}
	if likely || m.likely {
		f.Confidence = record.Likely
	}
	return Finding{f, entry, lines, record.Blame(strings.TrimSpace(string(cmp.Or(m.blame, entry.blame()))))}
}

// Records returns the findings as the record holds them.
func Records(findings []Finding) []record.Finding {
	all := make([]record.Finding, len(findings))
	for i, f := range findings {
		all[i] = f.Finding
	}
	return all
}

// BySeverity orders findings, the most severe first.
func BySeverity(a, b Finding) int {
	order := []record.Severity{record.Error, record.Warning, record.Info}
	return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
}

// Quote gives a setting with its source as evidence.
func Quote(s *record.Setting) record.Evidence {
	return record.Evidence{Text: fmt.Sprintf("%s=%s (%s)", s.Name, s.Value, Source(s))}
}

// Source says where a setting was made.
func Source(s *record.Setting) string {
	switch {
	case s.File == nil:
		return string(s.Source)
	case s.Line == nil:
		return *s.File
	}
	return fmt.Sprintf("%s:%d", *s.File, *s.Line)
}
