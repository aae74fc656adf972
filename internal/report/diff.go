package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// Diff is what changed from one run to another. It is also the output of `diff --json`.
type Diff struct {
	Version int      `json:"version"`
	A       string   `json:"a"`
	B       string   `json:"b"`
	Changes []Change `json:"changes"`
	Slower  *string  `json:"slower"` // It is A or B, and null if neither took longer.
	Reasons []Reason `json:"reasons"`

	figures []figure // which the text shows even where they did not change
}

// Change is one difference. A side is null where it is unknown, and empty where the run has no such thing.
type Change struct {
	Kind string  `json:"kind"` // docs/reference/reports.md lists them.
	Name string  `json:"name"`
	A    *string `json:"a"`
	B    *string `json:"b"`
}

// Compare lists the differences between two records, which are called nameA and nameB.
func Compare(nameA string, a *record.Record, nameB string, b *record.Record) Diff {
	d := Diff{Version: 1, A: nameA, B: nameB, Changes: []Change{}, Reasons: []Reason{}}
	ea, eb := index.NewEntry(a), index.NewEntry(b)
	d.add("verdict", "path", new(string(ea.Path)), new(string(eb.Path)))
	d.add("component", "program", commaList(ea.Programs), commaList(eb.Programs))
	d.add("component", "mpi", commaList(ea.MPI), commaList(eb.MPI))
	d.addAll("library", libraryValues(a, b), libraryValues(b, a))
	d.add("component", "pml", commaList(ea.PML), commaList(eb.PML))
	d.add("component", "mtl", rankValues(a, mtlOf), rankValues(b, mtlOf))
	d.add("component", "btl", commaList(ea.BTL), commaList(eb.BTL))
	d.add("component", "lanes", rankValues(a, lanesOf), rankValues(b, lanesOf))
	d.add("component", "osc", commaList(ea.OSC), commaList(eb.OSC))
	d.addAll("setting", settingValues(a), settingValues(b))
	d.add("nodes", "nodes", record.Known(hostlist.Fold(hosts(a))), record.Known(hostlist.Fold(hosts(b))))
	d.add("nodes", "ranks", rankCount(a), rankCount(b))
	d.figures = figures(a, b)
	d.addSpeed(a, b)
	if f := d.timeChange(); f != nil && *f.a > *f.b {
		d.Slower, d.Reasons = &d.A, whySlower(a, b)
	} else if f != nil {
		d.Slower, d.Reasons = &d.B, whySlower(b, a)
	}
	for _, f := range d.figures {
		if f.changed {
			d.add(f.kind, f.name, decimal(f.a), decimal(f.b))
		}
	}
	d.addAll("finding", severities(a), severities(b))
	return d
}

// timeChange returns the first time that differs, or nil.
func (d *Diff) timeChange() *figure {
	i := slices.IndexFunc(d.figures, func(f figure) bool { return f.kind == "time" && f.changed })
	if i < 0 {
		return nil
	}
	return &d.figures[i]
}

func (d *Diff) add(kind, name string, a, b *string) {
	if (a == nil) != (b == nil) || a != nil && *a != *b {
		d.Changes = append(d.Changes, Change{kind, name, a, b})
	}
}

// addAll compares by name. A nil map is unknown.
func (d *Diff) addAll(kind string, a, b map[string]string) {
	value := func(side map[string]string, name string) *string {
		if side == nil {
			return nil
		}
		return new(side[name])
	}
	for _, name := range distinct(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))) {
		d.add(kind, name, value(a, name), value(b, name))
	}
}

func commaList(values []string) *string {
	if values == nil {
		return nil
	}
	return new(strings.Join(distinct(slices.Clone(values)), ","))
}

func mtlOf(rank *record.Rank) []string   { return strings.Fields(record.Or(rank.MTL, "")) }
func lanesOf(rank *record.Rank) []string { return strings.Fields(lanes(rank)) }

// rankValues gathers something from the ranks whose PML is known.
func rankValues(r *record.Record, of func(*record.Rank) []string) *string {
	var values []string
	for _, launch := range r.Launches {
		for i := range launch.Ranks {
			if found := of(&launch.Ranks[i]); len(found) > 0 {
				values = append(values, found...)
			} else if values == nil && launch.Ranks[i].PML != nil {
				values = []string{}
			}
		}
	}
	return commaList(values)
}

func settingValues(r *record.Record) map[string]string {
	all := map[string][]string{}
	known := false
	for _, launch := range r.Launches {
		known = known || launch.Settings != nil
		for _, s := range launch.Settings {
			all[s.Name] = append(all[s.Name], cmp.Or(s.Value, `""`))
		}
	}
	if !known {
		return nil
	}
	return alternatives(all)
}

func alternatives(all map[string][]string) map[string]string {
	values := map[string]string{}
	for name, list := range all {
		values[name] = strings.Join(distinct(list), " or ")
	}
	return values
}

// libraryValues names the builds that r ran. It is nil unless the other run's are known too.
func libraryValues(r, other *record.Record) map[string]string {
	known := func(l record.Launch) bool { return len(l.Libraries) > 0 }
	if !slices.ContainsFunc(r.Launches, known) || !slices.ContainsFunc(other.Launches, known) {
		return nil
	}
	all := map[string][]string{}
	for _, launch := range r.Launches {
		for _, library := range launch.Libraries {
			build := join(" ", record.Or(library.Version, ""), record.Or(library.Prefix, ""))
			all[library.Name] = append(all[library.Name], cmp.Or(build, "loaded"))
		}
	}
	return alternatives(all)
}

func severities(r *record.Record) map[string]string {
	all := map[string]string{}
	for _, f := range slices.Backward(r.Findings) {
		all[f.ID] = string(f.Severity)
	}
	return all
}

// rankCount is the size of the largest launch.
func rankCount(r *record.Record) *string {
	n := 0
	for _, launch := range r.Launches {
		n = max(n, record.Or(launch.Size, len(launch.Ranks)))
	}
	if n == 0 {
		return nil
	}
	return new(strconv.Itoa(n))
}

// similar is true within 10% or 1 MiB: no two runs move exactly the same bytes.
func similar(a, b *uint64) bool {
	if a == nil || b == nil {
		return a == b
	}
	low, high := min(*a, *b), max(*a, *b)
	return high-low <= max(high/10, 1<<20)
}
