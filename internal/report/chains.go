package report

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// topic is the findings that share an id. The first is the most severe.
type topic []*record.Finding

// chain is one problem: its root causes, and what they led to.
type chain struct {
	causes, effects []topic
}

func harmful(f record.Finding) bool { return f.Severity != record.Info }

func aboutEvidence(f *record.Finding) bool { return advice.Is(f.ID, advice.AboutEvidence) }

// untangle sorts findings into problems and harmless notes, both in the record's order but for doubts, which come last.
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
	doubts := slices.DeleteFunc(slices.Clone(problems), func(c chain) bool { return !c.aboutEvidence() })
	return append(slices.DeleteFunc(problems, chain.aboutEvidence), doubts...), notes
}

func (c chain) topics() []topic { return slices.Concat(c.causes, c.effects) }

// aboutEvidence reports whether the problem is only a doubt about the evidence.
func (c chain) aboutEvidence() bool { return aboutEvidence(c.topics()[0][0]) }

// has reports whether the first finding of any topic passes a test.
func (c chain) has(wanted func(*record.Finding) bool) bool {
	return slices.ContainsFunc(c.topics(), func(t topic) bool { return wanted(t[0]) })
}
