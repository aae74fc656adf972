package watch

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
)

// Each watcher keeps two files in the folder of a `jobwire run`, and replaces them whole.
const (
	reportSuffix = ".report.json"
	logsSuffix   = ".logs.gz"
)

// maxRuns is how many runs a watcher keeps, and how many of their folders may hang.
const maxRuns = 64

// writers counts the goroutines that are writing to a run's folder.
var writers atomic.Int32

// openRun starts the account of a run, unless it has one. That of the run that has been over for longest may make room.
func (w *Watcher) openRun(dir string, baseline *evidence.Snapshot) {
	if slices.ContainsFunc(w.runs, func(a *account) bool { return a.dir == dir }) {
		return
	}
	if len(w.runs) == maxRuns {
		over := slices.IndexFunc(w.runs, func(a *account) bool { return !w.tree.serves(a.dir) })
		if over < 0 {
			return
		}
		w.runs = slices.Delete(w.runs, over, over+1)
	}
	now := time.Now().UTC()
	a := &account{dir: dir, report: evidence.Report{Name: w.Node, Opened: now, Before: baseline, Watch: &evidence.Watch{Start: now}}}
	if baseline != nil {
		a.timeline = newTimeline(baseline, a.report.Watch)
		a.timeline.ownBefore = w.node.TCP()
	}
	a.write = (&runFiles{stem: filepath.Join(dir, w.Node+"."+rand.Text()[:8])}).write
	w.runs, w.meter.due = append(w.runs, a), now.Add(time.Second)
}

func (w *Watcher) noteOfRun(dir string, gap evidence.Gap) {
	for _, a := range w.runs {
		if a.dir == dir {
			a.note(gap)
		}
	}
}

// endRun closes the account of a `jobwire run` on this node, whose command has ended.
func (w *Watcher) endRun(run announcement, saved chan<- struct{}) {
	at := slices.IndexFunc(w.runs, func(a *account) bool { return a.dir == run.dir })
	if at < 0 {
		close(saved)
		return
	}
	w.tree.due = time.Time{}
	w.tree.update()
	for end := time.Now().Add(2 * lastSegments); ; time.Sleep(lastSegments / 8) {
		w.readLogs()
		w.node.Finish()
		w.closeLaunches(false)
		ending := func(l *launch) bool { return l.dir == run.dir && l.stage > working }
		if time.Now().After(end) || !slices.ContainsFunc(w.running, ending) {
			break
		}
	}
	for _, m := range w.tree.members {
		if m.dir == run.dir { // what it has left behind
			m.dir = ""
		}
	}
	a := w.runs[at]
	w.record(a, w.meter.take())
	a.waiting = append(a.waiting, func() { close(saved) })
	w.save(a, true)
	w.runs = slices.Delete(w.runs, at, at+1)
}

// endIfIdle ends a watcher that serves only `jobwire run`, once nothing of that is left. It returns the time until it may.
func (w *Watcher) endIfIdle() time.Duration {
	const linger, firstRequest = 100 * time.Millisecond, 10 * time.Second
	if w.Job != nil || w.tree.serves("") || w.HoldsOutput() {
		w.busyAt = time.Now()
		return time.Hour
	}
	wait := linger - time.Since(w.busyAt)
	if w.busyAt.IsZero() {
		wait = firstRequest - time.Since(w.started)
	}
	if w.done = w.done || wait <= 0; w.done {
		_ = unix.Shutdown(int(w.Listener.Fd()), unix.SHUT_RDWR) // a later rank starts another
	}
	return wait
}

// awaitRuns gives the runs' folders a moment to take their last reports.
func (w *Watcher) awaitRuns() {
	for end := time.Now().Add(2 * saveWait); writers.Load() > 0 && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
}

// runFiles writes a watcher's files for one run. The folder may hang, so a goroutine does that, and skips to the latest report.
type runFiles struct {
	stem string

	mu      sync.Mutex
	next    *Saved
	written []func()
	writing bool
}

func (f *runFiles) write(s Saved, written func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next != nil && s.Logs == nil {
		s.Logs = f.next.Logs
	}
	f.next, f.written = &s, append(f.written[max(len(f.written)-maxRuns, 0):], written)
	if !f.writing && writers.Load() < maxRuns {
		f.writing = true
		writers.Add(1)
		go f.drain()
	}
}

func (f *runFiles) drain() {
	defer writers.Add(-1)
	for {
		f.mu.Lock()
		s, written := f.next, f.written
		f.next, f.written, f.writing = nil, nil, s != nil
		f.mu.Unlock()
		if s == nil {
			return
		}
		if s.Logs != nil {
			replace(f.stem+logsSuffix, s.Logs)
		}
		replace(f.stem+reportSuffix, s.Report)
		for _, call := range written {
			call()
		}
	}
}

// replace writes a file whole, or not at all: there is nobody to tell. It does not sync, since the file need not outlive the
// node.
func replace(path string, data []byte) {
	temp := path + ".tmp"
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return
	}
	_, err = file.Write(data)
	if errors.Join(err, file.Close()) != nil || os.Rename(temp, path) != nil {
		_ = os.Remove(temp)
	}
}

// ReadRuns returns a report for each node from the folders of some runs, and the logs if they are wanted. It calls progress for
// each file. A node that had a watcher for each step has several files.
func ReadRuns(folders []string, withLogs bool, progress func()) (reports []evidence.Report, logs []evidence.Log) {
	var parts []evidence.Report
	room := 1 << 30
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder + "/.") // what cannot be read holds no evidence
		for _, entry := range entries {
			stem, isReport := strings.CutSuffix(filepath.Join(folder, entry.Name()), reportSuffix)
			if !isReport {
				continue
			}
			progress()
			data := readFile(stem + reportSuffix)
			if room -= len(data); room < 0 {
				break
			}
			if part, err := evidence.Decode(data); err == nil {
				parts = append(parts, part)
			}
			if withLogs {
				more, _ := evidence.ReadLogs(bytes.NewReader(readFile(stem + logsSuffix))) // there may be none
				logs = append(logs, more...)
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b evidence.Report) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Opened.Compare(b.Opened))
	})
	for _, part := range parts {
		if last := len(reports) - 1; last >= 0 && reports[last].Name == part.Name {
			join(&reports[last], part)
		} else {
			reports = append(reports, part)
		}
	}
	return reports, logs
}

// readFile returns a plain file, or nothing. The reader may be root, and the folder is a user's.
func readFile(path string) []byte {
	const largest = 64 << 20
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var info fs.FileInfo
	if info, err = file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	data := make([]byte, info.Size())
	n, _ := file.ReadAt(data, 0) // a short file is a damaged report
	return data[:n]
}

// join adds the report of a later watcher to that of its node.
func join(r *evidence.Report, later evidence.Report) {
	if later.Closed.After(r.Closed) {
		r.Closed, r.After = later.Closed, later.After
	}
	if r.Watch != nil && later.Watch != nil {
		r.Watch.End, r.Watch.Occupied, r.Watch.Timeline = later.Watch.End, r.Watch.Occupied+later.Watch.Occupied, nil
	}
	r.Gaps = append(r.Gaps, later.Gaps...)
	for _, l := range later.Launches {
		if at := slices.IndexFunc(r.Launches, func(earlier evidence.Launch) bool { return earlier.ID == l.ID }); at >= 0 {
			r.Launches[at].Merge(l)
		} else {
			r.Launches = append(r.Launches, l)
		}
	}
}
