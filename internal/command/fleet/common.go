package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// lead is a value that is commoner among the jobs in question than among the others.
// Each count is out of the jobs for which that trait is known, so that uncaptured jobs do not dilute it.
type lead struct {
	By       string `json:"by"`
	Value    string `json:"value"`
	Jobs     int    `json:"jobs"`
	Of       int    `json:"of"`
	Others   int    `json:"others"`
	OfOthers int    `json:"of_others"`

	NodeHours float64 `json:"node_hours"` // of Jobs
}

func (l *lead) excess() float64 {
	return float64(l.Jobs)/float64(max(l.Of, 1)) - float64(l.Others)/float64(max(l.OfOthers, 1))
}

const (
	leadsPerTrait = 3
	maxLeads      = 12
	minExcess     = 0.1
)

// split counts the jobs in question, and the others.
type split struct {
	these, others int
	hours         float64 // of these
}

func (s *split) add(inQuestion bool, hours float64) {
	if inQuestion {
		s.these, s.hours = s.these+1, s.hours+hours
	} else {
		s.others++
	}
}

// common compares the jobs that have the query's outcome, by default TCP or mixed, with the other jobs in its scope.
func common(out Output, lines Index, q *Query) error {
	outcome := Query{Paths: q.Paths, Findings: q.Findings}
	if len(q.Paths)+len(q.Findings) == 0 {
		outcome.Paths = []string{string(record.PathTCP), string(record.PathMixed)}
	}
	var c coverage
	var all tally
	var jobs split
	causes := newGroups(q, "cause")
	traits := slices.DeleteFunc(slices.Clone(traits), func(t trait) bool { return !t.compared })
	known, counts := make([]split, len(traits)), make([]map[string]*split, len(traits))
	for i := range counts {
		counts[i] = map[string]*split{}
	}
	err := q.scan(lines, &c, func(e *index.Entry) error {
		inQuestion := outcome.hasOutcome(e)
		c.add(e)
		spent := q.nodeHours(e)
		all.add(e, spent, false)
		if e.Fallback {
			causes.add(e)
		}
		if !inQuestion && (e.Path == record.PathLocal || e.Path == record.PathUnknown) {
			return nil // they say nothing about networks, and on many clusters they are most jobs
		}
		jobs.add(inQuestion, 0)
		for i, t := range traits {
			values := t.values(e)
			if values != nil {
				known[i].add(inQuestion, 0)
			}
			each := record.Or(t.share(e, spent), 0)
			for _, value := range values {
				lookup(counts[i], value).add(inQuestion, each)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var leads []*lead
	for i, t := range traits {
		if t.name == "finding" { // these only restate the question
			for _, id := range append([]string{"tcp-fallback"}, q.Findings...) {
				delete(counts[i], id)
			}
		}
		leads = append(leads, bestLeads(t.name, counts[i], known[i])...)
	}
	leads = strongest(leads, maxLeads)
	notes := q.notes(c)
	if c.jobs > 0 {
		nvlink := ""
		if all.NVLink > 0 {
			nvlink = fmt.Sprintf(" %d nvlink,", all.NVLink)
		}
		notes = append(notes, fmt.Sprintf("By path: %d rdma,%s %d tcp, %d mixed, %d local, %d unknown.",
			all.RDMA, nvlink, all.TCP, all.Mixed, all.Local, all.Unknown), conclusion(&outcome, jobs.these, len(leads)))
	}
	if all.Fallbacks > 0 {
		notes = append(notes, costNote(&all, causes))
	}
	return writeSheet(out, leadColumns, "by value jobs of others of_others node_hours", leads, notes)
}

// costNote says what the fallbacks cost, and which causes cost most.
func costNote(all *tally, causes *groups) string {
	var costliest []string
	for _, t := range first(causes.rows(), leadsPerTrait) {
		costliest = append(costliest, record.Or(t.Value, unknown)+" "+hours(cmp.Or(t.SavableHours, t.FallbackHours)))
	}
	saving := ""
	if all.SavableHours != nil {
		saving = ", of which RDMA could save at most " + hours(all.SavableHours)
	}
	return fmt.Sprintf("Fallbacks to TCP took %s of %s node-hours%s. The costliest causes: %s.",
		hours(all.FallbackHours), hours(all.NodeHours), saving, strings.Join(costliest, ", "))
}

// bestLeads picks a trait's strongest values. Nodes with equal counts, as in one rack, are one value.
func bestLeads(by string, counts map[string]*split, known split) []*lead {
	equal := map[split][]string{}
	for value, n := range counts {
		equal[*n] = append(equal[*n], value)
	}
	var leads []*lead
	for n, values := range equal {
		if by == "node" {
			values, n.hours = []string{hostlist.Fold(values)}, n.hours*float64(len(values))
		}
		for _, value := range values {
			l := &lead{by, value, n.these, known.these, n.others, known.others, index.RoundHours(n.hours)}
			if l.excess() >= minExcess {
				leads = append(leads, l)
			}
		}
	}
	return strongest(leads, leadsPerTrait)
}

func strongest(leads []*lead, n int) []*lead {
	slices.SortFunc(leads, func(a, b *lead) int {
		return cmp.Or(cmp.Compare(b.excess(), a.excess()), strings.Compare(a.By, b.By), strings.Compare(a.Value, b.Value))
	})
	return first(leads, n)
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func conclusion(outcome *Query, jobs, leads int) string {
	var terms []string
	if len(outcome.Paths) > 0 {
		terms = append(terms, "path "+strings.Join(outcome.Paths, " or "))
	}
	if len(outcome.Findings) > 0 {
		terms = append(terms, "finding "+strings.Join(outcome.Findings, " or "))
	}
	which := strings.Join(terms, " and ")
	switch {
	case jobs == 0:
		return "None has " + which + "."
	case leads == 0:
		return fmt.Sprintf("Nothing sets the %d with %s apart from the others.", jobs, which)
	}
	return fmt.Sprintf("The rows are what sets the %d with %s apart from the others.", jobs, which)
}

var leadColumns = []column[lead]{
	text("In common", func(l *lead) string { return l.By }),
	text("", func(l *lead) string { return screen.Clip(l.Value, 28) }),
	{"These jobs", true, func(l *lead) string { return outOf(l.Jobs, l.Of) }},
	{"The others", true, func(l *lead) string { return outOf(l.Others, l.OfOthers) }},
}

func outOf(part, whole int) string {
	return fmt.Sprintf("%d of %d %4s", part, whole, percent(part, whole))
}
