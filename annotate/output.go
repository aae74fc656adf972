package annotate

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/slurm/hostlist"
)

// unseenLaunch is the id of a launch that only the job's output shows, since it ended before it could be watched.
const unseenLaunch = "output"

// merger joins what a job's output showed to the ranks that were watched. It works on copies, since reports share memory.
type merger struct {
	reports []evidence.Report
	byName  map[rankName]*evidence.Rank // of several with one number, that of the last launch
	partOf  map[*evidence.Rank]*evidence.Launch
	last    *evidence.Launch // of those that used a library
}

// rankName is a host with a pid, or else with a rank's number.
type rankName struct {
	host      string
	pid, rank int
}

func nameOf(host string, pid int, rank *int) rankName {
	if pid != 0 {
		return rankName{host: hostlist.ShortName(host), pid: pid}
	}
	return rankName{host: hostlist.ShortName(host), rank: record.Or(rank, -1)}
}

// withOutput returns the input with the libraries' lines of the job's output in its launches. The clues that belong to no
// library, which are Slurm's and the program's, are returned apart.
func (in Input) withOutput() (merged Input, apart []evidence.Clue) {
	at := slices.IndexFunc(in.Reports, func(r evidence.Report) bool { return r.Output != nil })
	if at < 0 {
		return in, nil
	}
	writers, apart := in.outputWriters(in.Reports[at].Output)
	if len(writers) == 0 {
		return in, apart
	}
	m, unwatchedStep := newMerger(in.Reports), in.failedUnwatched()
	var home *evidence.Launch
	var strangers []evidence.Writer
	for _, w := range writers {
		rank := m.byName[nameOf(w.Host, w.PID, w.Rank)]
		if rank == nil || w.PID == 0 && (w.Rank == nil || w.Host == "" || unwatchedStep) {
			strangers = append(strangers, w)
			continue
		}
		rank.Facts.Absorb(&w.Facts)
		if home == nil && failing(w) {
			home = m.partOf[rank]
		}
	}
	unwatched := slices.ContainsFunc(strangers, func(w evidence.Writer) bool { return w.PID != 0 && failing(w) })
	switch {
	case home != nil:
		absorb(home, strangers)
	case m.last == nil || unwatched || slices.ContainsFunc(strangers, failing) && unwatchedStep:
		m.addLaunch(strangers, at)
	default:
		absorb(m.last, strangers)
	}
	in.Reports = m.reports
	return in, apart
}

// outputWriters divides the output. In a job that went well, what only looks like the end of a program is left out.
func (in Input) outputWriters(output *evidence.Output) (writers []evidence.Writer, apart []evidence.Clue) {
	wentWell := !in.endedBadly() && !slices.ContainsFunc(in.Steps, stepFailed) &&
		!slices.ContainsFunc(output.Writers, func(w evidence.Writer) bool {
			return slices.ContainsFunc(w.Facts.Clues, func(c evidence.Clue) bool { return c.Kind == evidence.RunFailed && c.Reason != "" })
		})
	for _, w := range output.Writers {
		w.Facts.Clues = slices.DeleteFunc(slices.Clone(w.Facts.Clues), func(c evidence.Clue) bool {
			switch {
			case wentWell && (c.Kind == evidence.RunFailed || c.Kind == evidence.Aftermath || c.Kind == evidence.Echo):
				return true
			case library.Named(c.Library).Advice == nil:
				apart = append(apart, c)
				return true
			}
			return false
		})
		if w.Facts.OpenMPI || len(w.Facts.Clues)+len(w.Facts.Lanes) > 0 {
			writers = append(writers, w)
		}
	}
	return writers, apart
}

func failing(w evidence.Writer) bool {
	return slices.ContainsFunc(w.Facts.Clues, func(c evidence.Clue) bool { return c.Kind.Is(evidence.AnyFailure) })
}

// failedUnwatched reports whether the first step that failed is one in which no launch was seen.
func (in Input) failedUnwatched() bool {
	i := slices.IndexFunc(in.Steps, func(s slurm.Step) bool { return s.ID != "batch" && stepFailed(s) })
	return i >= 0 && !slices.ContainsFunc(in.Reports, func(r evidence.Report) bool {
		return slices.ContainsFunc(r.Launches, func(l evidence.Launch) bool { return l.Step == in.Steps[i].ID })
	})
}

func newMerger(reports []evidence.Report) *merger {
	m := &merger{
		reports: slices.Clone(reports), byName: map[rankName]*evidence.Rank{}, partOf: map[*evidence.Rank]*evidence.Launch{},
	}
	for i := range m.reports {
		report := &m.reports[i]
		report.Launches = slices.Clone(report.Launches)
		host := record.Or(report.After, evidence.Snapshot{}).Host
		for j := range report.Launches {
			part := &report.Launches[j]
			part.Ranks = slices.Clone(part.Ranks)
			for k := range part.Ranks {
				rank := &part.Ranks[k]
				m.partOf[rank] = part
				for _, name := range []string{report.Name, host} {
					m.byName[nameOf(name, rank.PID, nil)], m.byName[nameOf(name, 0, rank.Rank)] = rank, rank
				}
			}
			if len(part.Libraries) > 0 && (m.last == nil || part.Start.After(m.last.Start)) {
				m.last = part
			}
		}
	}
	return m
}

// absorb gives a launch the clues of writers that are none of its known ranks.
func absorb(part *evidence.Launch, writers []evidence.Writer) {
	part.Clues = slices.Clip(part.Clues)
	for _, w := range writers {
		for _, c := range w.Facts.Clues {
			c.Host, c.FromOutput = cmp.Or(c.Host, w.Host), true
			part.Clues = append(part.Clues, c)
		}
	}
}

// addLaunch makes a launch of some writers. Those that name no node of the job stay with the report that has the output.
func (m *merger) addLaunch(writers []evidence.Writer, otherwise int) {
	byHost := map[string]int{}
	for i := range m.reports {
		byHost[hostlist.ShortName(m.reports[i].Name)] = i
	}
	for _, w := range writers {
		at, known := byHost[hostlist.ShortName(w.Host)]
		if !known {
			at = otherwise
		}
		report := &m.reports[at]
		if n := len(report.Launches); n == 0 || report.Launches[n-1].ID != unseenLaunch {
			report.Launches = append(report.Launches, evidence.Launch{ID: unseenLaunch, Start: report.Closed, End: report.Closed})
		}
		part := &report.Launches[len(report.Launches)-1]
		if w.Unsigned || !known {
			part.Libraries = append(part.Libraries, w.Facts.Libraries...)
			absorb(part, []evidence.Writer{w})
		} else {
			part.Ranks = append(part.Ranks, evidence.Rank{Rank: w.Rank, PID: w.PID, Facts: w.Facts})
		}
	}
}
