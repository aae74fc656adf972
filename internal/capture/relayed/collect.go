// Package relayed reads the capture folder of a job that started under release 0.2 or 0.1, where a relay beside each rank wrote:
//
//	LAUNCH/NAME.json     what one rank had shown
//	LAUNCH/NAME.log      the start of its raw output
//	LAUNCH/before.snap   under `jobwire run`, the node's counters before the launch's first rank
//	LAUNCH/after.snap    and after its last
//	.bare                a rank ran without the shim
package relayed

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
	"jobwire/internal/privilege"
)

// The limits of one node's folder. They bound Collect's time and memory, whatever the folder holds.
const (
	maxEntries = 20_000   // files and folders; a rank has two
	maxFile    = 1 << 20  // a rank's facts, or a snapshot
	maxDecoded = 64 << 20 // all of those, as they will lie in memory
	maxLog     = 64 << 10
	maxLogs    = 8 << 20 // logs past this are left out
)

type collector struct {
	root                     *os.Root
	entries, decoded, logged int // so far
	launches                 []evidence.Launch
	logs                     []evidence.Log
	gaps                     []evidence.Gap
}

// Collect reads one node's capture folder with the rights of its user. Launches come in order of start,
// and their ranks by number.
func Collect(root *os.Root, uid uint32) ([]evidence.Launch, []evidence.Log, []evidence.Gap) {
	c := &collector{root: root}
	err := privilege.As(uid, privilege.Nobody, func() error {
		for _, name := range c.list(".") {
			if name == ".bare" {
				c.gaps = append(c.gaps, evidence.GapRankBare)
			} else {
				c.launch(name)
			}
		}
		return nil
	})
	c.require(err == nil)
	slices.SortStableFunc(c.launches, func(a, b evidence.Launch) int { return a.Start.Compare(b.Start) })
	return c.launches, c.logs, c.gaps
}

// require returns ok, and otherwise notes that something was passed over. No file's name reaches a report.
func (c *collector) require(ok bool) bool {
	if !ok && !slices.Contains(c.gaps, evidence.GapFileUnreadable) {
		c.gaps = append(c.gaps, evidence.GapFileUnreadable)
	}
	return ok
}

// rankFile holds a launch with one rank. Launch.End is zero until the rank has finalized or ended.
type rankFile struct {
	Version int             `json:"capture"`
	Launch  evidence.Launch `json:"launch"`
	// Traits has "linked" if its program links an MPI, and "watched" if no shim ran in front of it.
	Traits []string `json:"traits,omitempty"`

	stem string
}

func (f *rankFile) valid() bool {
	l := &f.Launch
	return f.Version == 1 && l.ID != "" && l.Size >= 0 && len(l.Ranks) == 1 && l.Ranks[0].Rank != nil && *l.Ranks[0].Rank >= 0
}

// supersedes reports whether f knows more of a rank than another file. Of two shims, the output went to the later one's relay.
func (f *rankFile) supersedes(other *rankFile) bool {
	if lesser := slices.Contains(other.Traits, "watched"); lesser != slices.Contains(f.Traits, "watched") {
		return lesser
	}
	return f.Launch.Start.After(other.Launch.Start)
}

// unfinished returns what it cost if a rank's file was not brought to an end. Slurm kills the relay of every task that does
// not call MPI_Finalize, and one without MPI had nothing to tell.
func (f *rankFile) unfinished() []evidence.Gap {
	switch l, facts := f.Launch, f.Launch.Ranks[0].Facts; {
	case !l.End.IsZero():
	case facts.PML != "" && facts.PML != evidence.UCX || len(facts.Lanes) > 0:
		return []evidence.Gap{evidence.GapEndUnseen}
	case facts.OpenMPI || facts.PML != "" || l.MPI != "" || l.Libraries != nil || slices.Contains(f.Traits, "linked"):
		return []evidence.Gap{evidence.GapRelayKilled}
	}
	return nil
}

func (c *collector) launch(dir string) {
	byRank, snapshots := map[int]*rankFile{}, map[string]*evidence.Snapshot{}
	for _, name := range c.list(dir) {
		stem, isRank := strings.CutSuffix(dir+"/"+name, ".json")
		f, s := &rankFile{stem: stem}, new(evidence.Snapshot)
		if isRank && c.require(c.decode(stem+".json", f) && f.valid()) {
			if number := *f.Launch.Ranks[0].Rank; byRank[number] == nil || f.supersedes(byRank[number]) {
				byRank[number] = f
			}
		} else if strings.HasSuffix(name, ".snap") && c.require(c.decode(stem, s) && s.Version <= evidence.Version) {
			s.Host, snapshots[name] = "", s // the node is the one whose folder this is
		}
	}
	var launch evidence.Launch
	var end time.Time
	for _, number := range slices.Sorted(maps.Keys(byRank)) {
		f := byRank[number]
		f.Launch.Ranks[0].Gaps = append(f.Launch.Ranks[0].Gaps, f.unfinished()...)
		if launch.Merge(f.Launch); f.Launch.End.After(end) {
			end = f.Launch.End
		}
		if text := c.read(f.stem+".log", min(maxLog, maxLogs-c.logged)); len(text) > 0 {
			c.logs, c.logged = append(c.logs, evidence.Log{Launch: launch.ID, Rank: number, Text: string(text)}), c.logged+len(text)
		}
	}
	if launch.End, launch.Before, launch.After = end, snapshots["before.snap"], snapshots["after.snap"]; c.require(len(byRank) > 0) {
		c.launches = append(c.launches, launch)
	}
}

// list returns a folder's entries by name, as far as the limit allows. Through "NAME/." a FIFO cannot block.
func (c *collector) list(dir string) (names []string) {
	file, err := c.root.Open(dir + "/.")
	if err == nil {
		defer file.Close()
		names, err = file.Readdirnames(max(1, maxEntries-c.entries))
	}
	c.entries += len(names)
	c.require((err == nil || errors.Is(err, io.EOF)) && c.entries < maxEntries)
	return slices.Sorted(slices.Values(names))
}

// read returns the start of a plain file, or nothing.
func (c *collector) read(name string, limit int) []byte {
	file, err := c.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, 0, int64(limit))) // a FIFO has no offsets, and so fails
	return data
}

func (c *collector) decode(name string, v any) bool {
	defer func() { _ = recover() }() // a decoder's bug must not cost the node its counters
	data := c.read(name, min(maxFile, max(0, maxDecoded-c.decoded)))
	// Three bytes, "{},", can become a whole struct, so those are charged before they are decoded.
	c.decoded += len(data) + 256*bytes.Count(data, []byte("{")) + 32*bytes.Count(data, []byte(","))
	return c.decoded <= maxDecoded && json.Unmarshal(data, v) == nil
}
