package report

import (
	"slices"

	"jobwire/internal/record"
)

// topic is the findings that share an id. The first is the most severe.
type topic []*record.Finding

// chain is one problem: its root causes, and what they led to.
type chain struct {
	causes, effects []topic
}

func harmful(f record.Finding) bool { return f.Severity != record.Info }

// untangle sorts findings into problems and harmless notes, both in the record's order.
// Topics that caused_by links belong to one problem; a harmless topic joins one only as the cause of a harmful one.
func untangle(findings []record.Finding) (problems []chain, notes []topic) {
	var ids []string
	topics := map[string]topic{}
	for i := range findings {
		f := &findings[i]
		if topics[f.ID] == nil {
			ids = append(ids, f.ID)
		}
		topics[f.ID] = append(topics[f.ID], f)
	}
	links, caused := map[string][]string{}, map[string]bool{}
	for _, f := range findings {
		for _, cause := range f.CausedBy {
			if harmful(f) && topics[cause] != nil && cause != f.ID {
				links[f.ID], links[cause] = append(links[f.ID], cause), append(links[cause], f.ID)
				caused[f.ID] = true
			}
		}
	}
	problem := map[string]int{} // counted from 1
	var spread func(id string)
	spread = func(id string) {
		if problem[id] == 0 {
			problem[id] = len(problems)
			for _, next := range links[id] {
				spread(next)
			}
		}
	}
	for _, id := range ids {
		if problem[id] == 0 && harmful(*topics[id][0]) {
			problems = append(problems, chain{})
			spread(id)
		}
		switch n := problem[id] - 1; {
		case n < 0:
			notes = append(notes, topics[id])
		case caused[id]:
			problems[n].effects = append(problems[n].effects, topics[id])
		default:
			problems[n].causes = append(problems[n].causes, topics[id])
		}
	}
	return problems, notes
}

func (c chain) topics() []topic { return slices.Concat(c.causes, c.effects) }

// remedy is the chain's one fix: that of its first root cause which has any, else that of an effect.
func (c chain) remedy() string {
	for _, t := range c.topics() {
		if t[0].Remedy != nil {
			return *t[0].Remedy
		}
	}
	return ""
}

func (c chain) broke() bool {
	return slices.ContainsFunc(c.topics(), func(t topic) bool { return t[0].Severity == record.Error })
}

// label is the word that opens the chain. A doubt about the evidence is no reason for the verdict.
func (c chain) label() string {
	if len(c.causes) > 0 && c.causes[0][0].AboutEvidence() {
		return "Mind"
	}
	return "Why"
}
