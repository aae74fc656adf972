package report

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

// What fits one screen beside the findings.
const (
	maxLaunches = 3
	maxRows     = 5
	maxAside    = 4
)

// series is the launches of a job that ran the same program with the same choices, as a script's loop does.
type series struct {
	first  *record.Launch
	times  int
	groups []group
}

// setAside separates the launches that show something from those like `srun hostname`, which share one line.
func setAside(launches []record.Launch) (shown []*record.Launch, aside string) {
	matters := func(l record.Launch) bool { return !l.Negligible && !plain(&l) }
	anyMatters := slices.ContainsFunc(launches, matters)
	var programs []string
	times := map[string]int{}
	for i := range launches {
		l := &launches[i]
		if matters(*l) || !anyMatters && !plain(l) {
			shown = append(shown, l)
			continue
		}
		program := screen.Clip(record.Or(l.Program, launchName(l)), 24)
		times[program]++
		if times[program] == 1 {
			programs = append(programs, program)
		}
	}
	if programs == nil || len(launches) == 1 && launches[0].Program == nil {
		return shown, ""
	}
	names := first(programs, maxAside)
	for i, program := range names {
		if times[program] > 1 {
			names[i] = fmt.Sprintf("%s (%d times)", program, times[program])
		}
	}
	if more := len(programs) - len(names); more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	lead := "Also ran: "
	if shown == nil {
		lead = "Ran: "
	}
	return shown, lead + strings.Join(names, ", ") + "."
}

// plain reports whether a launch showed no library, no path between nodes and no bytes.
func plain(l *record.Launch) bool {
	return len(libraries(l)) == 0 && !leavesNode(l.Path) &&
		max(sentInAll(l.Traffic), moved(l.OwnTraffic.TCP)) < idleBytes && (l.Negligible || l.Libraries == nil)
}

// foldLaunches puts the series that left RDMA first, so that no cap hides them.
func foldLaunches(launches []*record.Launch, abridged bool) []*series {
	var all []*series
	seen := map[string]*series{}
	for _, l := range launches {
		s := &series{first: l, groups: fold(l.Ranks)}
		parts := []string{record.Or(l.Program, ""), builds(l, true), string(l.Path)}
		for i, g := range s.groups {
			s.groups[i].abridged, s.groups[i].Via = abridged, withVariants(g.Via, l)
			parts = append(parts, fmt.Sprint(g.choice, g.size, g.hosts))
		}
		key := strings.Join(parts, "\n")
		if seen[key] == nil {
			seen[key] = s
			all = append(all, s)
		}
		seen[key].times++
	}
	if len(all) > maxLaunches {
		slices.SortStableFunc(all, func(a, b *series) int { return slowFirst(a.first.Path, b.first.Path) })
	}
	return all
}

func slow(path record.Path) bool { return path == record.PathTCP || path == record.PathMixed }

func leavesNode(path record.Path) bool {
	return path == record.PathRDMA || path == record.PathNVLink || slow(path)
}

// slowFirst is the order in which a cap keeps things. A path that is not listed counts as 0.
func slowFirst(a, b record.Path) int {
	order := map[record.Path]int{record.PathTCP: -2, record.PathMixed: -1}
	return order[a] - order[b]
}

func writeLaunches(p *screen.Page, r *record.Record) {
	launches, aside := setAside(r.Launches)
	var shown []group
	hidden := len(launches)
	for _, s := range first(foldLaunches(launches, abridged(r)), maxLaunches) {
		hidden -= s.times
		p.Gap()
		p.Say(screen.Plain, s.caption(len(launches) > 1, false))
		groups, rest := s.capped(maxRows)
		if slices.ContainsFunc(groups, group.showsAnything) {
			differ := slices.ContainsFunc(groups, func(g group) bool { return g.Path != groups[0].Path })
			p.Table(groupTable(groups, differ, 20))
			shown = append(shown, groups...)
		}
		if rest > 0 && abridged(r) {
			p.Say(screen.Dim, "and more ranks with other choices; --ranks shows all")
		} else if rest > 0 {
			p.Say(screen.Dim, "and "+count(rest, "more rank")+" with other choices; --ranks shows all")
		}
	}
	p.Say(screen.Dim, legend(shown))
	if hidden > 0 {
		p.Say(screen.Dim, "and "+count(hidden, "more launch")+"; --ranks shows all")
	}
	if len(launches) == 0 {
		p.Gap()
	}
	p.Say(screen.Dim, aside)
}

func (g group) showsAnything() bool { return join("", g.PML, g.Via, g.OSC) != "" }

// capped keeps the largest group and then those that left RDMA, and counts the ranks of the others.
func (s *series) capped(rows int) (groups []group, rest int) {
	groups = slices.Clone(s.groups)
	blank(groups, func(g *group) *string { return &g.PML })
	blank(groups, func(g *group) *string { return &g.Via })
	blank(groups, func(g *group) *string { return &g.OSC })
	if len(groups) <= rows {
		return groups, 0
	}
	slices.SortStableFunc(groups[1:], func(a, b group) int { return slowFirst(a.Path, b.Path) })
	for _, g := range groups[rows:] {
		rest += g.size
	}
	return groups[:rows], rest
}

// blank empties a column that tells nothing, as PML and OSC do for any library but Open MPI. A table then leaves it out.
func blank(groups []group, cell func(*group) *string) {
	for i := range groups {
		if text := *cell(&groups[i]); text != unknown && strings.TrimSuffix(text, inferredMark) != noWindows {
			return
		}
	}
	for i := range groups {
		*cell(&groups[i]) = ""
	}
}

// caption names a launch and its libraries. Its step and bytes are worth the room only beside other launches.
func (s *series) caption(oneOfSeveral, allPrefixes bool) string {
	l := s.first
	parts := []string{screen.Clip(record.Or(l.Program, ""), 40), builds(l, allPrefixes)}
	if l.Program == nil && parts[1] != "" {
		parts[1] = "Ran with " + parts[1]
	}
	switch {
	case s.times > 1:
		parts = append(parts, fmt.Sprint("launched ", s.times, " times"))
	case oneOfSeveral:
		parts = append(parts, launchName(l), sentSummary(l))
	}
	return join(", ", parts...)
}

func launchName(l *record.Launch) string {
	switch {
	case l.Parent != nil:
		return "spawned by " + *l.Parent
	case l.Step != nil:
		return "step " + *l.Step
	}
	return "launch " + l.ID
}

// groupTable has a row for each group. A list of ranks or hosts that is wider than listWidth becomes a count.
func groupTable(groups []group, withPath bool, listWidth int) screen.Table {
	table := screen.Table{Width: screen.Width - 2}
	table.Add("Ranks", "Nodes", "Path", "PML", viaHeading(groups), "OSC")
	for _, g := range groups {
		path := ""
		if withPath {
			path = string(g.Path)
		}
		table.Add(g.rankList(listWidth), brief(g.hosts, listWidth), path, g.PML, g.Via, g.OSC)
	}
	return table
}

func viaHeading(groups []group) string {
	if slices.ContainsFunc(groups, func(g group) bool { return g.bypassesBTL }) {
		return "Transport"
	}
	return "BTL"
}

// rankList is "0-3,8", or a count where that is too wide or the ranks' numbers are not known.
func (g group) rankList(width int) string {
	if g.abridged && g.first == nil {
		return "many"
	}
	if g.abridged {
		return "like " + number(g.first)
	}
	if list := g.ranks.String(); g.ranks.Len() == g.size && len(list) <= width {
		return list
	}
	return count(g.size, "rank")
}

// legend explains the marks that the rows use.
func legend(groups []group) string {
	var notes []string
	for _, key := range [][2]string{{unknown, "not shown"}, {inferredMark, "inferred"}} {
		if slices.ContainsFunc(groups, func(g group) bool { return strings.Contains(g.PML+g.Via+g.OSC, key[0]) }) {
			notes = append(notes, key[0]+" "+key[1])
		}
	}
	return strings.Join(notes, ", ")
}
