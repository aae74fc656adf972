package evidence

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jobwire/internal/record"
)

// Merge adds another part of the same launch on the same node. Where they differ, the first that knows is believed.
func (l *Launch) Merge(p Launch) {
	if l.Ranks == nil {
		*l = p
		l.Libraries, l.Ranks = slices.Clone(p.Libraries), slices.Clone(p.Ranks)
		return
	}
	if p.Start.Before(l.Start) {
		l.Start = p.Start
	}
	if p.End.IsZero() || !l.End.IsZero() && p.End.After(l.End) {
		l.End = p.End
	}
	if p.Memlock != nil && (l.Memlock == nil || *p.Memlock < *l.Memlock) {
		l.Memlock = p.Memlock
	}
	if l.Settings == nil {
		l.Settings = p.Settings
	}
	if len(l.Libraries) == 0 && len(p.Libraries) > 0 { // the rank before was only seen as a wrapper
		l.Program = p.Program
	}
	for _, library := range p.Libraries {
		if !slices.ContainsFunc(l.Libraries, func(other record.Library) bool { return other.Name == library.Name }) {
			l.Libraries = append(l.Libraries, library)
		}
	}
	l.MPI, l.Before, l.After = cmp.Or(l.MPI, p.MPI), cmp.Or(l.Before, p.Before), cmp.Or(p.After, l.After)
	l.Ranks = append(l.Ranks, p.Ranks...)
	slices.SortStableFunc(l.Ranks, func(a, b Rank) int { return record.Or(a.Rank, 0) - record.Or(b.Rank, 0) })
}

// Span is when a launch ran. Its end is zero while it does.
type Span struct{ Start, End time.Time }

// Overlapping reports for each of the launches of one node whether it ran beside another.
func Overlapping(spans []Span) []bool {
	order, overlapping := make([]int, len(spans)), make([]bool, len(spans))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return spans[a].Start.Compare(spans[b].Start) })
	outlasts := func(i int, t time.Time) bool { return spans[i].End.IsZero() || spans[i].End.After(t) }
	last := -1 // of those so far, the one that ends last
	for _, i := range order {
		if last >= 0 && outlasts(last, spans[i].Start) {
			overlapping[i], overlapping[last] = true, true
		}
		if last < 0 || !spans[last].End.IsZero() && outlasts(i, spans[last].End) {
			last = i
		}
	}
	return overlapping
}

// Complete reports whether some reports have launches, and every rank of each.
func Complete(reports []Report) bool {
	sizes, seen := map[string]int{}, map[string]int{}
	for _, r := range reports {
		for _, l := range r.Launches {
			sizes[l.ID], seen[l.ID] = cmp.Or(sizes[l.ID], l.Size), seen[l.ID]+len(l.Ranks)
		}
	}
	return len(seen) > 0 && maps.Equal(sizes, seen)
}

// Running reports whether a launch of some reports has not been seen to end.
func Running(reports []Report) bool {
	return slices.ContainsFunc(reports, func(r Report) bool {
		return slices.ContainsFunc(r.Launches, func(l Launch) bool { return l.End.IsZero() })
	})
}
