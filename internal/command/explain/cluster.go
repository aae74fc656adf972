package explain

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// cluster sorts the processes of a log into hosts and launches.
type cluster struct {
	reports []*evidence.Report
	byName  map[string]*evidence.Report
}

// host returns a host's report. Help messages and users leave out the domain that prefixes have.
func (c *cluster) host(name string) *evidence.Report {
	if c.byName == nil {
		c.byName = map[string]*evidence.Report{}
	}
	report := c.byName[hostlist.ShortName(name)]
	if report == nil {
		report = &evidence.Report{Name: name}
		c.byName[hostlist.ShortName(name)], c.reports = report, append(c.reports, report)
	}
	return report
}

func (c *cluster) part(host, id string) *evidence.Launch {
	report := c.host(host)
	i := slices.IndexFunc(report.Launches, func(l evidence.Launch) bool { return l.ID == id })
	if i < 0 {
		i, report.Launches = len(report.Launches), append(report.Launches, evidence.Launch{ID: id})
	}
	return &report.Launches[i]
}

// unnamed is the id of a launch whose ranks never print Open MPI's name for it, as under pml ucx.
const unnamed = "log"

// placeRuns keeps the runs of a paste apart. What says which version is installed holds for all of them.
func (c *cluster) placeRuns(processes []library.Process, runs []library.Run) {
	version := installedVersion(processes)
	slices.SortStableFunc(processes, func(a, b library.Process) int { return a.Run - b.Run })
	for i, run := range runs {
		n, _ := slices.BinarySearchFunc(processes, i+1, func(p library.Process, next int) int { return p.Run - next })
		if n > 0 || len(runs) == 1 { // a command without output tells of no run
			c.place(processes[:n], run, i, version)
		}
		processes = processes[n:]
	}
}

// installedVersion returns the version of the MPI if the output names just one.
func installedVersion(processes []library.Process) (version string) {
	for _, p := range processes {
		for _, installed := range p.Facts.Libraries {
			if p.Unsigned && version != "" && version != *installed.Version {
				return ""
			} else if p.Unsigned {
				version = *installed.Version
			}
		}
	}
	return version
}

// place makes the launches of one run.
func (c *cluster) place(processes []library.Process, run library.Run, number int, version string) {
	name := unnamed
	if number > 0 {
		name += "-" + strconv.Itoa(number+1)
	}
	processes = unsplice(reunite(processes))
	worlds, fallback := worldsOf(processes, name)

	settings, first := map[string]map[string]record.Setting{}, "" // by launch
	for _, p := range processes {
		if p.Unsigned {
			continue
		}
		id := cmp.Or(p.Facts.World, fallback)
		part, rank := c.part(p.Host, id), evidence.Rank{Rank: p.Rank, PID: p.PID, Facts: p.Facts}
		if p.Alike > 0 {
			rank.Alike = &evidence.Alike{Count: p.Alike}
		}
		part.Ranks, part.Parent, first = append(part.Ranks, rank), parent(id, worlds), cmp.Or(first, id)
		if settings[id] == nil {
			settings[id] = map[string]record.Setting{}
		}
		for s := range p.Settings.All {
			settings[id][s.Name] = s
		}
	}
	if first == "" {
		first, settings[name] = name, map[string]record.Setting{}
	}
	if len(processes) == 0 && run.Settings != nil {
		c.part("", name)
	}
	c.placeUnsigned(processes, settings, first)
	oneNode := onOneNode(processes)
	for _, report := range c.reports {
		for i := range report.Launches {
			part := &report.Launches[i]
			if printed, ours := settings[part.ID]; ours {
				part.MPI, part.Size, part.Run = version, run.Size, number
				if oneNode {
					part.Clues = append(part.Clues, evidence.Clue{Kind: evidence.SingleNode})
				}
				if len(printed)+len(run.Settings) > 0 && printed != nil {
					part.Settings, settings[part.ID] = library.Tidy(slices.AppendSeq(slices.Clip(run.Settings), maps.Values(printed))), nil
				}
			}
		}
	}
}

// worldsOf returns the worlds that some processes name, and the launch of those that name none: the only world, or else name.
func worldsOf(processes []library.Process, name string) (worlds map[string]bool, fallback string) {
	worlds, fallback = map[string]bool{}, name
	for _, p := range processes {
		if p.Facts.World != "" {
			worlds[p.Facts.World], fallback = true, p.Facts.World
		}
	}
	if len(worlds) > 1 {
		fallback = name
	}
	return worlds, fallback
}

// placeUnsigned gives each help message to those of some launches that are on its host.
func (c *cluster) placeUnsigned(processes []library.Process, launches map[string]map[string]record.Setting, otherwise string) {
	ours := func(part evidence.Launch) bool { _, found := launches[part.ID]; return found }
	for _, p := range processes {
		if !p.Unsigned || len(p.Facts.Clues) == 0 {
			continue
		}
		report := c.host(p.Host)
		if !slices.ContainsFunc(report.Launches, ours) {
			c.part(p.Host, otherwise)
		}
		for i, part := range report.Launches {
			if ours(part) {
				report.Launches[i].Clues = append(report.Launches[i].Clues, p.Facts.Clues...)
			}
		}
	}
}

// parent returns the world that spawned another: mpirun numbers its own "N,1" and what they spawn from "N,2" on.
func parent(world string, worlds map[string]bool) string {
	family, _, _ := strings.Cut(world, ",")
	if root := family + ",1"; root != world && worlds[root] {
		return root
	}
	return ""
}

// reunite gives what was printed under part of a process's name, a rank or a pid alone, to the one process that fits.
func reunite(processes []library.Process) []library.Process {
	if !slices.ContainsFunc(processes, func(p library.Process) bool { return !p.Unsigned && (p.PID == 0 || p.Host == "") }) {
		return processes // as in most large logs
	}
	type name struct {
		world     string
		rank, pid int
	}
	known := map[name]*library.Process{} // nil where several fit
	var anyNamed *library.Process
	enter := func(n name, p *library.Process) {
		if _, taken := known[n]; taken {
			p = nil
		}
		known[n] = p
	}
	for i := range processes {
		p := &processes[i]
		if p.PID == 0 || p.Host == "" {
			continue
		}
		anyNamed = cmp.Or(anyNamed, p)
		enter(name{pid: p.PID}, p)
		if p.Rank != nil {
			enter(name{rank: *p.Rank}, p)
		}
		if p.Rank != nil && p.Facts.World != "" {
			enter(name{world: p.Facts.World, rank: *p.Rank}, p)
		}
	}
	twin := func(p library.Process) *library.Process {
		switch {
		case p.PID == 0 && p.Rank != nil && p.Facts.World != "":
			t := cmp.Or(known[name{world: p.Facts.World, rank: *p.Rank}], known[name{rank: *p.Rank}])
			if t != nil && t.Facts.World != "" && t.Facts.World != p.Facts.World {
				return nil
			}
			return t
		case p.PID == 0 && p.Rank != nil:
			return known[name{rank: *p.Rank}]
		case p.PID == 0 && p.Host == "" && namesOnlyLibraries(&p):
			return anyNamed
		case p.PID != 0 && p.Host == "":
			return known[name{pid: p.PID}]
		}
		return nil
	}
	absorbed := make([]bool, len(processes))
	for i, p := range processes {
		if t := twin(p); t != nil {
			t.Facts.Absorb(&p.Facts)
			t.Settings = append(t.Settings, p.Settings...)
			absorbed[i] = true
		}
	}
	kept := processes[:0] // only now, since known points into it
	for i, p := range processes {
		if !absorbed[i] {
			kept = append(kept, p)
		}
	}
	return kept
}
