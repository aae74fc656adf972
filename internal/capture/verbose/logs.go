package verbose

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
	"jobwire/internal/process"
)

// Logs reads the logs of a watcher's ranks. One goroutine does that and nothing else, so no sample and no save delays a line.
type Logs struct {
	// Changed is called when a log has told something, or has ended. It must not block.
	Changed func()

	ucxDir   string
	terminal *stream // UCX's log of all ranks; nil without a terminal
	open     process.Opener
	wake     int // an eventfd

	programs      fileCache[program]
	installations fileCache[installation]

	// The reading goroutine's own.
	buffer  []byte
	lastUCX *Log

	mu      sync.Mutex
	logs    []*Log
	rawRoom int
}

// The limits of a node's logs.
const (
	maxRanks  = 1024
	maxRaw    = 64 << 10 // what is kept of one rank's raw output
	maxRawAll = 4 << 20
)

// NewLogs starts reading. terminal and ucxDir are from OpenTerminal, or nil and "".
func NewLogs(terminal *os.File, ucxDir string, open process.Opener, changed func()) (*Logs, error) {
	l := &Logs{Changed: changed, ucxDir: ucxDir, open: open, buffer: make([]byte, maxLine), rawRoom: maxRawAll}
	var err error
	if l.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return nil, err
	}
	if terminal != nil {
		fd, err := unix.FcntlInt(terminal.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err := errors.Join(err, unix.SetNonblock(fd, true)); err != nil {
			return nil, err
		}
		l.terminal = &stream{from: fd, route: l.ucxLine}
	}
	go l.read()
	return l, nil
}

func (l *Logs) all() []*Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.logs)
}

func (l *Logs) hasRoom() bool { return len(l.all()) < maxRanks }

// Idle reports whether no rank's lines pass through here.
func (l *Logs) Idle() bool { return len(l.all()) == 0 }

// Follow takes over a rank's stdout, its stderr and perhaps its pipe, until the rank has ended. exit is its pidfd. A launcher
// waits until everybody has closed a rank's output, so that is held for up to linger more, or until Log.Release.
func (l *Logs) Follow(pid, exit int, fds []int, linger time.Duration) *Log {
	log := &Log{logs: l, pid: pid, exit: exit, outlets: [2]int(fds), linger: linger, rawRoom: maxRaw}
	if len(fds) > len(log.outlets) {
		capacity, _ := unix.FcntlInt(uintptr(fds[2]), unix.F_GETPIPE_SZ, 0) // what is no pipe never overflows
		_ = unix.SetNonblock(fds[2], true)
		log.pipe = &stream{from: fds[2], route: log.openMPILine, overflow: log.noteOverflow, capacity: capacity}
	}
	l.mu.Lock()
	l.logs = append(l.logs, log)
	l.mu.Unlock()
	_, _ = unix.Write(l.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // a full counter wakes just as well
	return log
}

func (l *Logs) read() {
	var pace pace
	for {
		logs := l.all()
		fds := []unix.PollFd{{Fd: int32(l.wake), Events: unix.POLLIN}, l.terminal.pollFd()}
		for _, log := range logs {
			fds = append(fds, log.pipe.pollFd(), unix.PollFd{Fd: int32(log.exit), Events: unix.POLLIN})
		}
		if _, err := unix.Poll(fds, -1); err != nil {
			continue // it was interrupted
		}
		began := time.Now()
		if fds[0].Revents != 0 {
			_, _ = unix.Read(l.wake, make([]byte, 8))
		}
		if fds[1].Revents != 0 {
			l.terminal.read(l.buffer)
		}
		for i, log := range logs {
			if fds[2+2*i].Revents != 0 {
				log.pipe.read(l.buffer)
			}
			if fds[3+2*i].Revents != 0 {
				l.end(log)
			}
		}
		pace.after(time.Since(began))
	}
}

// pace keeps a rank that floods its log from taking more than a quarter of a core outside its job's limits.
type pace struct {
	debt time.Duration
	last time.Time
}

func (p *pace) after(work time.Duration) {
	const share, allowance = 4, 20 * time.Second
	p.debt = max(p.debt-time.Since(p.last), 0) + share*min(work, 10*time.Millisecond) // the rest was waiting
	p.last = time.Now()
	time.Sleep(p.debt - allowance)
}

// end passes on a rank's last lines. The end of its pipe would not do: a child that it leaves behind holds that open.
func (l *Logs) end(log *Log) {
	log.pipe.drain(l.buffer)
	l.terminal.drain(l.buffer)
	if log.pipe != nil {
		log.pipe.finish()
		unix.Close(log.pipe.from)
	}
	unix.Close(log.exit)
	l.mu.Lock()
	l.logs = slices.DeleteFunc(l.logs, func(other *Log) bool { return other == log })
	l.mu.Unlock()
	if l.lastUCX == log {
		l.lastUCX = nil
	}
	log.update(func() { log.ended, log.wantsSample = true, true })
	time.AfterFunc(log.linger, log.Release)
}

// ucxLine finds the rank of a line on the terminal. One that names no process continues the last message.
func (l *Logs) ucxLine(line []byte) (text []byte, to int) {
	const maxDepth = 32
	logs := l.all()
	for pid, depth := pidIn(line), 0; pid > 1 && depth < maxDepth; pid, depth = environ.Parent(pid), depth+1 {
		if at := slices.IndexFunc(logs, func(log *Log) bool { return log.pid == pid }); at >= 0 {
			l.lastUCX = logs[at]
			break
		}
	}
	if l.lastUCX == nil && len(logs) > 0 { // of a child that has ended already
		l.lastUCX = logs[0]
	}
	if l.lastUCX == nil {
		return nil, 0
	}
	return l.lastUCX.ucxLine(line)
}

func (l *Logs) takeRaw(size int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rawRoom -= size
	return l.rawRoom >= 0
}
