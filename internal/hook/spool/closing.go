package spool

import (
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"jobwire/internal/evidence"
)

const captureSuffix = ".capture"

// Closing is a window that has ended and awaits its report. It ends with Finish or Discard, and then Release.
type Closing struct {
	Window

	spool  *Spool
	key    string
	file   *os.File // locked; nil if there is none yet
	length int64    // of the file's usable part
}

// Close ends the window of the job that seen describes, as the epilog sees it. It never fails: when the spool has no usable
// window for the job, the result is seen, with a gap that says so.
func (s *Spool) Close(seen Window) *Closing {
	id := name(seen.Job.RawID)
	tally, closed, tallyErr := s.lockTally()
	open := s.windows()
	var c *Closing
	if i := indexOf(open, id, seen.Node); i >= 0 {
		c = s.take(open[i])
		open = slices.Delete(open, i, i+1)
	}
	if tallyErr == nil {
		// A job that ended with the last boot is nobody's neighbour now, and a twin is not another job.
		if c == nil || c.BootID == s.bootID && !c.Twin() {
			tallyErr = tally.Truncate(closed + 1)
		}
		_ = tally.Close()
	}

	seen.Version, seen.BootID = version, s.bootID
	switch {
	case c == nil:
		c = &Closing{Window: seen, spool: s, key: newKey(id)}
		c.Gaps = []evidence.Gap{evidence.GapNoProlog}
		_ = s.takeCapture(id, c.capturePath()) // there is none, unless a hook was killed
	case c.length == 0:
		c.Window = seen
		c.Gaps = []evidence.Gap{evidence.GapWindowLost}
	default:
		// After a requeue the epilog is told the next attempt's number. Without PrologFlags=Alloc, the prolog is told only
		// one step's nodes, so all else is the epilog's.
		seen.Job.Attempt = c.Job.Attempt
		c.Job, c.Scope = seen.Job, seen.Scope
		if c.BootID == s.bootID && tallyErr == nil && !c.Twin() {
			// Every neighbour has either closed since this window opened, or is open still.
			c.SharedJobs = new(int(max(0, closed-c.Tally)) + s.neighbours(open, c))
		}
	}
	c.Closed = time.Now().UTC()
	return c
}

// Drop forgets a job's window, if it has one, so that it does not count as a neighbour of later jobs.
func (s *Spool) Drop(rawID uint32, node string) {
	open := s.windows()
	if i := indexOf(open, name(rawID), node); i >= 0 {
		if c := s.take(open[i]); c != nil {
			c.Discard()
			c.Release()
		}
	}
}

// Salvage yields the windows that no epilog will finish: those of an earlier boot or attempt, those whose epilog was killed,
// and those long abandoned.
func (s *Spool) Salvage() iter.Seq[*Closing] {
	return func(yield func(*Closing) bool) {
		running := sync.OnceValue(s.running)
		for _, w := range s.windows() {
			if w.bootID != s.bootID || s.olderThan(w, abandonedAfter) && !running()[w.id] {
				s.putAside(w)
			}
		}
		for _, entry := range s.list(closing) {
			if c := s.resume(entry.Name()); c != nil && !yield(c) {
				return
			}
		}
	}
}

// resume returns nil for an entry that is in use, or that needed only tidying.
func (s *Spool) resume(entry string) *Closing {
	key, isCapture := strings.CutSuffix(entry, captureSuffix)
	c := &Closing{spool: s, key: key}
	if isCapture {
		if !exists(s.path(closing, key)) {
			c.Discard()
		}
		return nil
	}
	c.file = claim(s.path(closing, key))
	if c.file == nil {
		return nil
	}
	c.read()
	_, id, _ := strings.Cut(key, "-")
	if reopened := indexOf(s.windows(), id, "") >= 0; !reopened {
		_ = s.takeCapture(id, c.capturePath()) // the epilog may have been killed between its two renames
	}
	switch {
	case c.Report != nil:
		_ = c.post() // the next hook tries again
	case c.length == 0: // nothing says whose it was
		c.Discard()
	default:
		if c.Closed.IsZero() && c.BootID == s.bootID {
			c.Gaps = append(c.Gaps, evidence.GapNoEpilog)
		}
		return c
	}
	c.Release()
	return nil
}

// take moves an open window and its capture folder to the closing folder. It returns nil if another hook was first.
func (s *Spool) take(w openWindow) *Closing {
	from := s.path(windows, w.Name())
	c := &Closing{spool: s, key: newKey(w.id), file: claim(from)}
	if c.file == nil || syscall.Rename(from, s.path(closing, c.key)) != nil {
		c.Release()
		return nil
	}
	if w.twin == "" {
		_ = s.takeCapture(w.id, c.capturePath()) // there is none under capture = "off"
	}
	c.read()
	return c
}

func (c *Closing) read() {
	data, _ := io.ReadAll(c.file)
	c.Window, c.length, _ = decode(data) // a length of 0 says enough
	if c.length > 0 && c.Closed.IsZero() && c.BootID != c.spool.bootID {
		c.Before, c.Gaps = nil, append(c.Gaps, evidence.GapRebooted)
	}
}

func (c *Closing) capturePath() string { return c.spool.path(closing, c.key+captureSuffix) }

// Capture opens the job's capture folder. The error is fs.ErrNotExist if it had none.
func (c *Closing) Capture() (*os.Root, error) { return os.OpenRoot(c.capturePath()) }

// Save adds the window, as it is now, to its file.
func (c *Closing) Save() error {
	line, err := c.encode()
	if err == nil && c.file == nil {
		err = os.WriteFile(c.spool.path(closing, c.key), nil, 0o600)
		c.file = claim(c.spool.path(closing, c.key))
	}
	if err == nil {
		err = c.file.Truncate(c.length) // a killed hook or a full disk may have left part of a line
	}
	if err == nil {
		_, err = c.file.WriteAt(line, c.length)
	}
	if err == nil {
		c.length += int64(len(line))
	}
	return err
}

// Finish puts the node report in the outbox, to outlast a crash. On an error, such as a full disk, the window stays for Salvage.
func (c *Closing) Finish(report, logs []byte) error {
	c.Report, c.Logs, c.Before, c.After = report, logs, nil, nil
	if err := c.Save(); err != nil {
		return err
	}
	if err := c.file.Sync(); err != nil {
		return err
	}
	return c.post()
}

func (c *Closing) post() error {
	if err := os.Rename(c.spool.path(closing, c.key), c.spool.path(outbox, c.key)); err != nil {
		return err
	}
	c.Discard()
	return nil
}

// Discard drops the window, and moves its capture folder to the trash. Salvage repeats whatever fails here.
func (c *Closing) Discard() {
	_ = syscall.Unlink(c.spool.path(closing, c.key))
	_ = syscall.Rename(c.capturePath(), c.spool.path(trash, c.key))
}

// Release lets other hooks have the job's file.
func (c *Closing) Release() { _ = c.file.Close() }
