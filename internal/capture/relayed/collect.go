// Package relayed reads the capture folder of a job that started under release 0.2 or 0.1, where a relay beside each rank wrote:
//
//	LAUNCH/NAME.json     what one rank had shown
//	LAUNCH/NAME.log      the start of its raw output
//	LAUNCH/before.snap   under `jobwire run`, the node's counters before the launch's first rank
//	LAUNCH/after.snap    and after its last
//	.bare                a rank ran without the shim
package relayed

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Collect reads one node's capture folder, which belongs to uid. Launches come in order of start, and their ranks by number.
// It is safe for root: it stays inside the folder, reads only that user's plain files, and is bounded in time and memory.
// Whatever it had to pass over is named in gaps.
func Collect(root *os.Root, uid uint32) (launches []evidence.Launch, logs []evidence.Log, gaps []evidence.Gap) {
	c := &collector{reader: reader{uid: uid, entries: maxEntries, memory: maxDecoded}, logRoom: maxLogTotal}
	if info, err := root.Stat("."); err == nil {
		c.device = info.Sys().(*syscall.Stat_t).Dev //nolint:forcetypeassert // Linux only
	}
	for _, entry := range c.list(root) {
		if launch, ok := c.launch(root, entry); ok {
			launches = append(launches, launch)
		}
	}
	slices.SortStableFunc(launches, func(a, b evidence.Launch) int { return a.Start.Compare(b.Start) })
	return launches, c.logs, c.gaps
}

// rankFile holds a launch with one rank. Launch.End is zero until the rank has finalized or ended.
type rankFile struct {
	Version int             `json:"capture"`
	Launch  evidence.Launch `json:"launch"`
	Traits  []string        `json:"traits,omitempty"`
}

const (
	version    = 1
	rankSuffix = ".json"
	logSuffix  = ".log"
	beforeFile = "before.snap"
	afterFile  = "after.snap"
	bareFile   = ".bare"
	maxLog     = 64 << 10

	// The traits.
	watched = "watched" // no shim ran in front of the rank, so any other file of that rank knows more
	linked  = "linked"  // its program links an MPI
)

type collector struct {
	reader
	logs    []evidence.Log
	logRoom int64
}

// part is the file of one rank.
type part struct {
	evidence.Launch
	name   string
	traits []string
}

// supersedes reports whether p knows more of a rank than another file. Of two shims, the output went to the later one's relay.
func (p part) supersedes(other part) bool {
	if lesser := slices.Contains(other.traits, watched); lesser != slices.Contains(p.traits, watched) {
		return lesser
	}
	return p.Start.After(other.Start)
}

// unfinished returns what it cost that a rank's file was not brought to an end. Slurm kills the relay of every task that does
// not call MPI_Finalize, and one without MPI had nothing to tell.
func (p part) unfinished() []evidence.Gap {
	switch facts := p.Ranks[0].Facts; {
	case facts.PML != "" && facts.PML != evidence.UCX || len(facts.Lanes) > 0:
		return []evidence.Gap{evidence.GapEndUnseen}
	case facts.OpenMPI || facts.PML != "" || p.MPI != "" || p.Libraries != nil || slices.Contains(p.traits, linked):
		return []evidence.Gap{evidence.GapRelayKilled}
	}
	return nil
}

func (c *collector) launch(root *os.Root, entry fs.DirEntry) (evidence.Launch, bool) {
	if entry.Name() == bareFile {
		c.note(evidence.GapRankBare)
		return evidence.Launch{}, false
	}
	if !entry.IsDir() {
		c.note(evidence.GapFileForeign)
		return evidence.Launch{}, false
	}
	// Through "NAME/." the entry is opened as a folder, so that a FIFO put in its place cannot block.
	dir, err := root.OpenRoot(entry.Name() + "/.")
	if err != nil {
		c.note(evidence.GapFileUnreadable)
		return evidence.Launch{}, false
	}
	defer dir.Close()
	if info, err := dir.Stat("."); err != nil || !c.owns(info) {
		c.note(evidence.GapFileForeign)
		return evidence.Launch{}, false
	}
	var before, after *evidence.Snapshot
	byRank, hasLog := map[int]part{}, map[string]bool{}
	for _, file := range c.list(dir) {
		switch name := file.Name(); {
		case name == beforeFile:
			before = c.snapshot(dir, name)
		case name == afterFile:
			after = c.snapshot(dir, name)
		case strings.HasSuffix(name, logSuffix):
			hasLog[strings.TrimSuffix(name, logSuffix)] = true
		case strings.HasSuffix(name, rankSuffix):
			c.rank(dir, name, byRank)
		}
	}
	if len(byRank) == 0 && len(c.gaps) == 0 {
		c.note(evidence.GapNothingSaved)
	}
	var launch evidence.Launch
	for _, number := range slices.Sorted(maps.Keys(byRank)) {
		p := byRank[number]
		if p.End.IsZero() {
			p.Ranks[0].Gaps = append(p.Ranks[0].Gaps, p.unfinished()...)
		}
		merge(&launch, p.Launch)
		if hasLog[p.name] {
			c.log(dir, p.name+logSuffix, evidence.Log{Launch: launch.ID, Rank: number})
		}
	}
	launch.Before, launch.After = before, after
	return launch, len(byRank) > 0
}

func (c *collector) snapshot(dir *os.Root, name string) *evidence.Snapshot {
	var s evidence.Snapshot
	if !c.decode(dir, name, &s) {
		return nil
	}
	if s.Version > evidence.Version {
		c.note(evidence.GapFileNewer)
		return nil
	}
	s.Host = "" // the node is the one whose folder this is
	return &s
}

func (c *collector) rank(dir *os.Root, name string, byRank map[int]part) {
	var file rankFile
	if !c.decode(dir, name, &file) {
		return
	}
	l := file.Launch
	switch {
	case file.Version > version:
		c.note(evidence.GapFileNewer)
	case file.Version < 1 || l.ID == "" || len(l.Ranks) != 1 || l.Ranks[0].Rank == nil || *l.Ranks[0].Rank < 0 || l.Size < 0:
		c.note(evidence.GapFileDamaged)
	default:
		p := part{l, strings.TrimSuffix(name, rankSuffix), file.Traits}
		if old, twice := byRank[*l.Ranks[0].Rank]; !twice || p.supersedes(old) {
			byRank[*l.Ranks[0].Rank] = p
		}
	}
}

func (c *collector) log(dir *os.Root, name string, log evidence.Log) {
	if c.logRoom < maxLog {
		return
	}
	text, _, gap := c.read(dir, name, maxLog)
	if gap != "" {
		c.note(evidence.GapLogUnreadable)
		return
	}
	c.logRoom -= int64(len(text))
	log.Text = string(text)
	c.logs = append(c.logs, log)
}

// merge adds the file of one rank to a launch. Where ranks differ, the lowest that knows is believed.
func merge(l *evidence.Launch, p evidence.Launch) {
	if l.Ranks == nil || p.Start.Before(l.Start) {
		l.Start = p.Start
	}
	if p.End.After(l.End) {
		l.End = p.End
	}
	if p.Memlock != nil && (l.Memlock == nil || *p.Memlock < *l.Memlock) {
		l.Memlock = p.Memlock
	}
	if l.Settings == nil {
		l.Settings = p.Settings
	}
	for _, library := range p.Libraries {
		known := slices.ContainsFunc(l.Libraries, func(other record.Library) bool { return other.Name == library.Name })
		if !known && len(l.Libraries) < maxLibraries {
			l.Libraries = append(l.Libraries, library)
		}
	}
	l.Launcher = cmp.Or(l.Launcher, p.Launcher)
	l.ID, l.Step, l.Parent = cmp.Or(l.ID, p.ID), cmp.Or(l.Step, p.Step), cmp.Or(l.Parent, p.Parent)
	l.Size, l.Program, l.MPI = cmp.Or(l.Size, p.Size), cmp.Or(l.Program, p.Program), cmp.Or(l.MPI, p.MPI)
	l.Ranks = append(l.Ranks, p.Ranks[0])
}
