package relayed

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
)

// The limits of one node's folder. They bound Collect's time and memory, whatever the folder holds.
const (
	maxEntries   = 20_000   // files and folders; a rank has two
	maxFile      = 1 << 20  // a rank's facts, or a snapshot
	maxDecoded   = 64 << 20 // all of those, as they will lie in memory
	maxLibraries = 32       // of one launch
	maxLogTotal  = 8 << 20  // logs past this are left out
)

// reader opens what a user has left in a folder, and trusts none of it.
type reader struct {
	uid     uint32
	device  uint64
	entries int // what is left of maxEntries
	memory  int // of maxDecoded
	gaps    []evidence.Gap
}

// note records a gap once. No file name reaches a report.
func (r *reader) note(gap evidence.Gap) {
	if !slices.Contains(r.gaps, gap) {
		r.gaps = append(r.gaps, gap)
	}
}

// list returns a folder's entries by name, as far as the limit allows.
func (r *reader) list(dir *os.Root) []fs.DirEntry {
	file, err := dir.Open(".")
	if err != nil {
		r.note(evidence.GapFileUnreadable)
		return nil
	}
	defer file.Close()
	entries, err := file.ReadDir(r.entries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		r.note(evidence.GapFileUnreadable)
	}
	if len(entries) > r.entries {
		r.note(evidence.GapManyFiles)
		entries = entries[:r.entries]
	}
	r.entries -= len(entries)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

// owns reports whether a file is the user's own. A folder must not be a file system that the user mounted; files cannot be
// held to that, since overlayfs gives them the device of their layer. A file with a second name may be a link to one outside.
func (r *reader) owns(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Uid == r.uid && (info.IsDir() && stat.Dev == r.device || !info.IsDir() && stat.Nlink <= 1)
}

// read returns up to limit bytes of a plain file, and whether that was all.
func (r *reader) read(dir *os.Root, name string, limit int64) (data []byte, whole bool, gap evidence.Gap) {
	// Lstat keeps root from opening a device. The entry may change before the open, which therefore must not block, and
	// what counts is the check of the open file.
	if info, err := dir.Lstat(name); err != nil {
		return nil, false, evidence.GapFileUnreadable
	} else if !info.Mode().IsRegular() {
		return nil, false, evidence.GapFileForeign
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, false, evidence.GapFileUnreadable
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || !r.owns(info) {
		return nil, false, evidence.GapFileForeign
	}
	data = make([]byte, min(info.Size(), limit))
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, false, evidence.GapFileUnreadable
	}
	return data, info.Size() <= limit, ""
}

// decode reads a JSON file into v, or notes why not.
func (r *reader) decode(dir *os.Root, name string, v any) bool {
	gap := r.tryDecode(dir, name, v)
	if gap != "" {
		r.note(gap)
	}
	return gap == ""
}

func (r *reader) tryDecode(dir *os.Root, name string, v any) (gap evidence.Gap) {
	if r.memory <= 0 {
		return evidence.GapManyFacts
	}
	data, whole, gap := r.read(dir, name, maxFile)
	if gap != "" {
		return gap
	}
	if r.memory -= len(data); !whole {
		return evidence.GapFileLarge
	}
	// Three bytes, "{},", can become a whole struct, so those are charged before they are decoded.
	if r.memory -= 256*bytes.Count(data, []byte("{")) + 32*bytes.Count(data, []byte(",")); r.memory < 0 {
		return evidence.GapManyFacts
	}
	defer func() {
		if recover() != nil { // a decoder's bug must not cost the node its counters
			gap = evidence.GapFileDamaged
		}
	}()
	if json.Unmarshal(data, v) != nil {
		return evidence.GapFileDamaged
	}
	return ""
}
