package explain

import (
	"cmp"
	"maps"
	"slices"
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
		report = &evidence.Report{Version: evidence.Version, Name: name}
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

func (c *cluster) place(processes []library.Process) {
	processes = reunite(processes)
	worlds := map[string]bool{}
	fallback := unnamed
	for _, p := range processes {
		if p.Facts.World != "" {
			worlds[p.Facts.World], fallback = true, p.Facts.World
		}
	}
	if len(worlds) > 1 {
		fallback = unnamed
	}

	settings, first := map[string]map[string]record.Setting{}, ""
	for _, p := range processes {
		if p.Unsigned {
			continue
		}
		id := cmp.Or(p.Facts.World, fallback)
		part := c.part(p.Host, id)
		part.Ranks = append(part.Ranks, evidence.Rank{Rank: p.Rank, PID: p.PID, Facts: p.Facts})
		part.Parent = parent(id, worlds)
		for s := range p.Settings.All {
			if settings[id] == nil {
				settings[id] = map[string]record.Setting{}
			}
			settings[id][s.Name] = s
		}
		first = cmp.Or(first, id)
	}
	version := c.placeHelp(processes, cmp.Or(first, unnamed))
	for _, report := range c.reports {
		for i := range report.Launches {
			part := &report.Launches[i]
			if part.MPI = version; settings[part.ID] != nil {
				part.Settings = library.Tidy(slices.Collect(maps.Values(settings[part.ID])))
				delete(settings, part.ID)
			}
		}
	}
}

// placeHelp gives each help message to the launches on its host, and returns the version of Open MPI if the log names just one.
func (c *cluster) placeHelp(processes []library.Process, otherwise string) string {
	var versions []string
	for _, p := range processes {
		if !p.Unsigned {
			continue
		}
		for _, installed := range p.Facts.Libraries {
			versions = append(versions, *installed.Version)
		}
		clues := p.Facts.Clues
		if len(clues) == 0 {
			continue
		}
		report := c.host(p.Host)
		if report.Launches == nil {
			c.part(p.Host, otherwise)
		}
		for i := range report.Launches {
			report.Launches[i].Clues = append(report.Launches[i].Clues, clues...)
		}
	}
	if len(versions) != 1 {
		return ""
	}
	return versions[0]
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
