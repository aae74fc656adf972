package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// trait is something that jobs can be grouped by.
type trait struct {
	name, heading string
	values        func(*index.Entry) []string // any number, and nil where they are unknown
	calendar      calendar                    // in place of values
	compared      bool                        // it can be what some jobs have in common
}

var traits = []trait{
	{name: "node", heading: "Node", compared: true, values: func(e *index.Entry) []string { return hostlist.Names(e.Nodes) }},
	{name: "user", heading: "User", compared: true, values: func(e *index.Entry) []string { return one(e.User) }},
	{name: "account", heading: "Account", compared: true, values: func(e *index.Entry) []string { return one(e.Account) }},
	{name: "partition", heading: "Partition", compared: true, values: func(e *index.Entry) []string { return one(e.Partition) }},
	{name: "program", heading: "Program", compared: true, values: func(e *index.Entry) []string { return e.Programs }},
	{name: "mpi", heading: "MPI", compared: true, values: func(e *index.Entry) []string { return e.MPI }},
	{name: "library", heading: "Library", values: (*index.Entry).Builds},
	{name: "pml", heading: "PML", compared: true, values: func(e *index.Entry) []string { return e.PML }},
	{name: "setting", heading: "Setting", compared: true, values: func(e *index.Entry) []string { return e.Settings }},
	{name: "finding", heading: "Finding", compared: true, values: findings},
	{name: "cause", heading: "Cause", values: causeOf},
	{name: "day", heading: "Day", calendar: days},
	{name: "week", heading: "Week of", calendar: weeks},
}

func one(value *string) []string {
	if value == nil {
		return nil
	}
	return []string{*value}
}

func findings(e *index.Entry) []string { return append(append([]string{}, e.Warnings...), e.Notes...) }

func causeOf(e *index.Entry) []string {
	switch {
	case e.Cause != nil:
		return []string{e.Cause.ID}
	case e.Fallback:
		return nil
	}
	return []string{}
}

// share returns the part of a job's node-hours that goes to each of its values.
func (t trait) share(e *index.Entry, hours *float64) *float64 {
	if t.name != "node" || hours == nil {
		return hours
	}
	return new(*hours / float64(max(e.NodeCount, 1)))
}

// warned tells for each of a job's values whether a warning counts against it.
func (t trait) warned(e *index.Entry) func(value string) bool {
	switch t.name {
	case "node":
		odd := hostlist.Names(e.OddNodes)
		slices.Sort(odd)
		return func(node string) bool { _, found := slices.BinarySearch(odd, node); return found }
	case "finding":
		return e.HasWarning
	}
	return func(string) bool { return len(e.Warnings) > 0 }
}

// Groupings returns what Summary can group by.
func Groupings() []string {
	var names []string
	for _, t := range traits {
		names = append(names, t.name)
	}
	return append(names, "port")
}

// Summary writes a row for each value of one of the Groupings, the costliest first.
// Without one, it writes what the jobs that have the query's outcome have in common.
func Summary(out Output, lines Index, q *Query, by string) error {
	switch by {
	case "":
		return common(out, lines, q)
	case "port":
		return summarisePorts(out, lines, q)
	}
	g := newGroups(q, by)
	notes, err := q.matches(lines, func(e *index.Entry) error {
		g.add(e)
		return nil
	})
	if err != nil {
		return err
	}
	rows := g.rows()
	return writeSheet(out, tallyColumns(g.by, rows), tallyKeys, rows, notes)
}

// groups is a tally for each value of a trait, and one under "" for the jobs whose value is unknown.
type groups struct {
	query   *Query
	by      trait
	tallies map[string]*tally
}

func newGroups(q *Query, by string) *groups {
	return &groups{q, traits[slices.IndexFunc(traits, func(t trait) bool { return t.name == by })], map[string]*tally{}}
}

// lookup returns a map's element, which it makes if need be. It copies the key, which shares the memory of a whole line.
func lookup[T any](elements map[string]*T, key string) *T {
	element := elements[key]
	if element == nil {
		element = new(T)
		elements[strings.Clone(key)] = element
	}
	return element
}

func (g *groups) tally(value string) *tally { return lookup(g.tallies, value) }

func (g *groups) add(e *index.Entry) {
	if g.by.calendar != 0 {
		g.spread(e)
		return
	}
	values, warned, hours := g.by.values(e), g.by.warned(e), g.by.share(e, g.query.nodeHours(e))
	if values == nil {
		values = []string{""}
	}
	for _, value := range values {
		g.tally(value).add(e, hours, warned(value))
	}
}

// rows returns the tallies, days in their order and all else the costliest first.
func (g *groups) rows() []*tally {
	for value, t := range g.tallies {
		t.By, t.Value = g.by.name, record.Known(value)
		t.round()
	}
	return slices.SortedFunc(maps.Values(g.tallies), func(a, b *tally) int {
		x, y := record.Or(a.Value, ""), record.Or(b.Value, "")
		switch {
		case g.by.calendar != 0:
			return strings.Compare(x, y)
		case g.by.name == "node": // one node's fault is a whole job's fallback, so hours would rank its neighbours
			return cmp.Or(b.Warned-a.Warned, b.TCP+b.Mixed-a.TCP-a.Mixed, b.Jobs-a.Jobs, hostlist.Compare(x, y))
		}
		return cmp.Or(cmp.Compare(b.savable, a.savable), b.Fallbacks-a.Fallbacks,
			cmp.Compare(record.Or(b.NodeHours, 0), record.Or(a.NodeHours, 0)), b.Warned-a.Warned, b.Jobs-a.Jobs, hostlist.Compare(x, y))
	})
}
