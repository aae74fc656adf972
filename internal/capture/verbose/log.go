package verbose

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/scan"
	"jobwire/internal/process"
	"jobwire/internal/ranges"
)

// Log is the log of one rank. Its methods may be called from any goroutine.
type Log struct {
	logs    *Logs
	pid     int
	exit    int // its pidfd
	pipe    *stream
	outlets [2]int // of each source
	linger  time.Duration
	release sync.Once

	// What became of UCX's last message, and whether the program itself has raised UCX's level.
	passingUCX, droppedWarning, ownUCXLevel bool

	mu          sync.Mutex
	output      library.Rank
	raw         strings.Builder
	rawRoom     int
	printed     [2]bool // from each source
	overflowed  bool
	looks       [len(telling)]int
	version     int
	wantsSample bool
	ended       bool
}

// source is a library whose lines pass the watcher.
type source int

// The sources. Without capture, UCX writes to stdout and Open MPI to stderr.
const (
	fromUCX source = iota
	fromOpenMPI
)

// Release lets go of the output of a rank that has ended.
func (l *Log) Release() {
	l.release.Do(func() {
		unix.Close(l.outlets[fromUCX])
		unix.Close(l.outlets[fromOpenMPI])
	})
}

// openMPILine takes a line of Open MPI's output, and returns what the user would have seen of it without capture, and where.
func (l *Log) openMPILine(line []byte) (text []byte, to int) {
	l.fold(line, fromOpenMPI)
	if library.Verbose(line) {
		return nil, 0
	}
	return line, l.outlet(fromOpenMPI)
}

// ucxLine is the same for UCX, which shows nothing below a warning by default. A line without a stamp continues a message.
func (l *Log) ucxLine(line []byte) (text []byte, to int) {
	hint := l.droppedWarning && bytes.Contains(line, []byte(openmpi.UCXHint))
	text = openmpi.WithoutUCXConfig(line)
	l.droppedWarning = text == nil
	if text == nil || hint {
		return nil, 0
	}
	l.fold(text, fromUCX)
	if line[0] == '[' {
		l.passingUCX = !bytes.Contains(line, []byte("UCX  INFO ")) && !bytes.Contains(line, []byte("UCX  DIAG "))
	}
	// UCX lists the variables that it has read, which shows a level that the program itself has set.
	l.ownUCXLevel = l.ownUCXLevel || bytes.Contains(line, []byte(" UCX_LOG_LEVEL="))
	if !l.passingUCX && !l.ownUCXLevel {
		return nil, 0
	}
	return text, l.outlet(fromUCX)
}

// outlet returns the file to which the rank would have sent a library's line. One of its libraries may have changed that.
func (l *Log) outlet(from source) int {
	var held, now unix.Stat_t
	if unix.Stat(fmt.Sprintf("/proc/%d/fd/%d", l.pid, unix.Stdout+int(from)), &now) != nil ||
		unix.Fstat(l.outlets[from], &held) != nil || held.Dev == now.Dev && held.Ino == now.Ino {
		return l.outlets[from]
	}
	if fd, err := l.logs.open(l.pid, process.Stdout+process.Handle(from)); err == nil {
		_ = unix.Dup3(fd, l.outlets[from], unix.O_CLOEXEC) // both are open
		unix.Close(fd)
	}
	return l.outlets[from]
}

// telling are words of the lines that tell of a connection, a window or MPI_Finalize, which may not last until the next sample.
var telling = [...]string{"attempting to connect", "cfg", "window", " ob1 closed", " cm closed", "mca_pml_ucx_cleanup"}

func (l *Log) fold(line []byte, from source) {
	const few = 3
	l.mu.Lock()
	defer l.mu.Unlock()
	changed, wanted := l.output.Line(line), !l.printed[from]
	l.printed[from] = true
	for i, word := range telling {
		if l.looks[i] < few && bytes.Contains(line, []byte(word)) {
			l.looks[i]++
			wanted = true
		}
	}
	if len(line) <= l.rawRoom && l.logs.takeRaw(len(line)) {
		l.raw.WriteString(library.TextWithoutSecrets(string(line)))
		l.rawRoom -= len(line)
	} else {
		l.rawRoom = 0
	}
	if changed {
		l.version++
	}
	if wanted {
		l.wantsSample = true
		l.logs.Changed()
	}
}

func (l *Log) update(change func()) {
	l.mu.Lock()
	change()
	l.version++
	l.mu.Unlock()
	l.logs.Changed()
}

func (l *Log) noteOverflow() { l.update(func() { l.overflowed = true }) }

// News returns a number that grows with each change, whether a line has come that is worth a sample, and whether all have come.
func (l *Log) News() (version int, wantsSample, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wantsSample, l.wantsSample = l.wantsSample, false
	return l.version, wantsSample, l.ended
}

// Read returns a copy of what the log has told, what it lacks, and the start of its text.
func (l *Log) Read() (f evidence.Facts, gaps []evidence.Gap, raw string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f = l.output.Facts()
	f.Libraries, f.Absent, f.Lanes = slices.Clone(f.Libraries), slices.Clone(f.Absent), slices.Clone(f.Lanes)
	f.BTLAvailable, f.BTLFailed = slices.Clone(f.BTLAvailable), slices.Clone(f.BTLFailed)
	f.Routes, f.Windows, f.Clues = slices.Clone(f.Routes), slices.Clone(f.Windows), slices.Clone(f.Clues)
	for i := range f.Routes {
		f.Routes[i].Peers = ranges.Clone(f.Routes[i].Peers)
	}
	for i := range f.Clues {
		f.Clues[i].Text = library.TextWithoutSecrets(f.Clues[i].Text)
	}
	if l.overflowed {
		gaps = append(gaps, evidence.GapOverflow)
	}
	return f, gaps, l.raw.String()
}

// pidIn returns the pid in a line's "[host:pid]" or "[time] [host:pid:thread]", or 0.
func pidIn(line []byte) int {
	_, pid, _ := scan.ProcessPrefix(line[scan.Stamp(line):])
	return pid
}
