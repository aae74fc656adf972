package spool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
)

// An old window may be a long job's, or one whose epilog never ran. A slurmstepd tells them apart, though a job has none on a
// node where it is between steps. So a window without one is at first only left out of its neighbours' count, and
// closed much later.
const (
	idleAfter      = time.Hour
	abandonedAfter = 30 * 24 * time.Hour
)

// tallyFile counts closed windows in its length, which can grow on a full disk.
const tallyFile = "tally"

// errRepeated says that an attempt's window is open already. From Slurm 24.05 a hook that is named twice runs twice.
var errRepeated = errors.New("the prolog has already run for this job; is it named twice in slurm.conf?")

// Opening is a window whose file is still empty. Until Save, no other window on the node opens or closes.
type Opening struct {
	Window
	File *os.File

	tally *os.File // locked; nil if there can be none
}

// Save fills the file. It needs no fsync: after a crash the baseline is useless anyway.
func (o *Opening) Save(before json.RawMessage) error {
	defer o.tally.Close()
	if !o.Twin() {
		o.Before = before
	}
	line, err := o.encode()
	if err == nil {
		_, err = o.File.Write(line)
	}
	return errors.Join(err, o.File.Close())
}

// Open records that a job has started. Whatever an earlier attempt with the same id left is put aside for Salvage.
//
// Several slurmd on one host share its counters and the job's capture folder. Those belong to the first of the job's nodes to
// come here, and the others get a twin window, which has neither.
func (s *Spool) Open(w Window) (*Opening, error) {
	o := &Opening{Window: w}
	o.Version, o.BootID, o.Uptime = version, s.bootID, s.uptime()
	o.tally, o.Tally, _ = s.lockTally() // the window matters more than its neighbours
	if err := s.create(o); err != nil {
		_ = o.tally.Close()
		return nil, err
	}
	return o, nil
}

func (s *Spool) create(o *Opening) (err error) {
	id := name(o.Job.RawID)
	file, twin := s.path(windows, id+"."+s.bootID), false
	for _, old := range s.windows() {
		if old.id != id {
			continue
		}
		data, _ := os.ReadFile(s.path(windows, old.Name()))
		was, _, _ := decode(data) // a damaged one matches no job
		switch {
		case was.Job != o.Job || was.BootID != s.bootID || min(o.Opened.Sub(was.Opened), s.upSince(was)) >= idleAfter:
			s.putAside(old)
		case was.Node == o.Node:
			return errRepeated
		default:
			twin = true
		}
	}
	if twin {
		file += "." + o.Node
		o.Gaps = []evidence.Gap{evidence.GapSameHost}
	} else {
		_ = s.takeCapture(id, s.path(trash, newKey(id))) // there is none, unless a hook was killed
	}
	o.File, err = os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

func name(rawID uint32) string { return strconv.FormatUint(uint64(rawID), 10) }

// newKey names a closed window. Keys sort by age.
func newKey(id string) string { return fmt.Sprintf("%019d-%s", time.Now().UnixNano(), id) }

// openWindow is a file in the windows folder.
type openWindow struct {
	os.DirEntry
	id, bootID string
	twin       string // the node, if the window is a twin
}

func (s *Spool) windows() (open []openWindow) {
	for _, entry := range s.list(windows) {
		if id, rest, ok := strings.Cut(entry.Name(), "."); ok {
			bootID, twin, _ := strings.Cut(rest, ".")
			open = append(open, openWindow{entry, id, bootID, twin})
		}
	}
	return open
}

// indexOf returns which of the windows is a job's on a node, or -1.
func indexOf(open []openWindow, id, node string) int {
	if i := slices.IndexFunc(open, func(w openWindow) bool { return w.id == id && w.twin == node }); i >= 0 {
		return i
	}
	return slices.IndexFunc(open, func(w openWindow) bool { return w.id == id && w.twin == "" })
}

// putAside moves a window and its capture folder to where Salvage finds them.
func (s *Spool) putAside(w openWindow) {
	if c := s.take(w); c != nil {
		c.Release()
	}
}

// takeCapture moves a job's capture folder to where only root can go.
func (s *Spool) takeCapture(id, to string) error {
	_ = syscall.Unlink(s.path(capture, id+".all")) // release 0.2 kept this beside it
	return syscall.Rename(s.path(capture, id), to)
}

// lockTally makes opening or closing a window, and looking at the others, one step.
func (s *Spool) lockTally() (f *os.File, closed int64, err error) {
	if f, err = os.OpenFile(s.path(windows, tallyFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return nil, 0, err
	}
	lockErr := syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	info, statErr := f.Stat()
	if err = errors.Join(lockErr, statErr); err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, info.Size(), nil
}

// neighbours counts the open windows that overlap one that is closing.
func (s *Spool) neighbours(open []openWindow, c *Closing) (n int) {
	running := sync.OnceValue(s.running)
	idle := idleAfter + s.upSince(c.Window)
	for _, w := range open {
		if w.bootID == s.bootID && w.twin == "" && (!s.olderThan(w, idle) || running()[w.id]) {
			n++
		}
	}
	return n
}

// olderThan needs both the clock and the uptime to say so, since a clock can jump. Most windows are young, and stay unread.
func (s *Spool) olderThan(w openWindow, age time.Duration) bool {
	if info, err := w.Info(); err != nil || time.Since(info.ModTime()) <= age {
		return false
	}
	data, _ := os.ReadFile(s.path(windows, w.Name()))
	was, _, _ := decode(data) // a damaged one may be as old as this boot
	return s.upSince(was) > age
}

// upSince returns for how long the node has run since a window of this boot opened. Without its uptime, that is since the boot.
func (s *Spool) upSince(w Window) time.Duration { return s.uptime() - w.Uptime }

func (s *Spool) uptime() time.Duration {
	text, _ := os.ReadFile(filepath.Join(s.proc, "uptime")) // without it, no window grows old
	seconds, _, _ := strings.Cut(string(text), " ")
	uptime, _ := time.ParseDuration(seconds + "s")
	return uptime
}

// running returns the ids of the jobs that have a step here. Each step's daemon calls itself "slurmstepd: [ID.STEP]".
func (s *Spool) running() map[string]bool {
	ids := map[string]bool{}
	processes, _ := os.ReadDir(s.proc)
	for _, p := range processes {
		// cmdline needs the process's memory, so it can hang with that process; comm cannot.
		if comm, _ := os.ReadFile(filepath.Join(s.proc, p.Name(), "comm")); !bytes.HasPrefix(comm, []byte("slurmstepd")) {
			continue
		}
		title, _ := os.ReadFile(filepath.Join(s.proc, p.Name(), "cmdline"))
		_, step, _ := strings.Cut(string(title), "[")
		id, _, _ := strings.Cut(step, ".")
		ids[id] = true
	}
	return ids
}
