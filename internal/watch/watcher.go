// Package watch is the watcher: it finds the processes of one job on one node, samples them from outside, takes their verbose
// logs, and keeps a node report up to date. It needs only the rights of the job's user. See docs/internals/watcher.md.
package watch

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/capture/verbose"
	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/process"
)

// Options is what a watcher is given.
type Options struct {
	Node     string
	Counters counters.Source
	Open     process.Opener
	Listener *os.File // on which tasks announce themselves; nil under capture = "off"
	Terminal *os.File // for UCX's log, with the folder of its ucx.conf; both may be absent
	UCXDir   string
	// Job is nil for a watcher that serves only `jobwire run`. That one ends by itself when nothing is left to watch.
	Job *Job
}

// Job is what the watcher of a whole job is given.
type Job struct {
	Report  evidence.Report // so far
	SLUID   string
	OneNode bool
	// OnRequest limits the watcher to the launches that announce themselves.
	OnRequest bool
	// Agent is the shim, which the job's scripts are to give to mpirun.
	Agent launcher.Shim
	// Disabled reports whether the off switch is on.
	Disabled func() bool
	// Save is given the report whenever it has changed, and now and then. It must not block for long.
	Save func(Saved)
}

// Saved is a report as it stood at one time.
type Saved struct {
	Report []byte // from evidence.Encode
	Logs   []byte // from evidence.WriteLogs, and only with the last report
	News   bool   // more has changed than numbers
	Last   bool
	// Guarded are the running launches whose ranks have JOBWIRE_REQUIRE set.
	Guarded []Guarded
}

// Guarded is a launch that its user wants stopped if it is on TCP.
type Guarded struct {
	launcher.Place // of its lowest rank here
	Required       string
	PIDs           []int
}

// Watcher is one watcher. All of it belongs to the goroutine that runs it, but for what attach.go uses.
type Watcher struct {
	Options
	started time.Time
	node    *process.Node
	tree    *tree
	meter   meter
	job     *account // nil under `jobwire run` alone
	runs    []*account
	running []*launch

	installations installations

	logs   *verbose.Logs
	server server
	wake   int // an eventfd
	tasks  chan func()
	busyAt time.Time
	done   bool
}

// New returns a watcher that takes announcements already.
func New(o Options) (*Watcher, error) {
	w := &Watcher{Options: o, started: time.Now(), node: process.NewNode(o.Open), tasks: make(chan func(), maxConnections)}
	var err error
	if w.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err != nil {
		return nil, err
	}
	w.tree, w.meter.source, w.node.PortsMoved = newTree(w), o.Counters, w.meter.portsMoved
	if o.Job != nil {
		w.job = newJobAccount(o.Job)
	}
	if o.Listener != nil {
		if w.logs, err = verbose.NewLogs(o.Terminal, o.UCXDir, o.Open, w.wakeUp); err != nil {
			return nil, err
		}
		go w.serve()
	}
	return w, nil
}

func (w *Watcher) wakeUp() {
	_, _ = unix.Write(w.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // a full counter wakes just as well
}

// do has the watcher's own goroutine run a task. It drops the task if that goroutine is stuck.
func (w *Watcher) do(task func()) {
	select {
	case w.tasks <- task:
		w.wakeUp()
	default:
	}
}

// Stop has Run take its last samples and return.
func (w *Watcher) Stop() { w.do(func() { w.done = true }) }

// HoldsOutput reports whether a rank's stdout and stderr are open here, or are about to be.
func (w *Watcher) HoldsOutput() bool {
	return w.logs != nil && (w.server.busy.Load() > 0 || !w.logs.Idle())
}

// Run watches until Stop.
func (w *Watcher) Run() {
	runtime.LockOSThread() // for its clock
	var budget budget
	for !w.done {
		pause := w.step()
		w.sleep(pause, budget.rest())
		for len(w.tasks) > 0 {
			(<-w.tasks)()
		}
	}
	w.tree.update()
	w.node.Finish()
	w.closeLaunches(true)
	for _, a := range w.accounts() {
		w.save(a, true)
	}
	w.awaitRuns()
}

// step does all that is due, and returns the time until more is.
func (w *Watcher) step() (pause time.Duration) {
	pause = w.tree.update()
	w.readLogs()
	pause = min(pause, w.node.Step())
	pause = min(pause, w.closeLaunches(false), w.measure())
	for _, a := range w.accounts() {
		pause = min(pause, w.saveIfDue(a))
	}
	return min(pause, w.endIfIdle())
}

// sleep returns after a pause, or earlier if there is news, but not before a rest.
func (w *Watcher) sleep(pause, rest time.Duration) {
	time.Sleep(rest)
	fds := []unix.PollFd{{Fd: int32(w.wake), Events: unix.POLLIN}, {Fd: int32(w.node.Closings()), Events: unix.POLLIN}}
	timeout := unix.NsecToTimespec(int64(max(pause-rest, time.Millisecond)))
	_, _ = unix.Ppoll(fds, &timeout, nil) // an interrupted pause only brings the next step forward
	if fds[0].Revents != 0 {
		_, _ = unix.Read(w.wake, make([]byte, 8))
	}
}

// budget is the ceiling on a watcher's CPU time, whatever its job does. The usual pace stays far below it.
type budget struct {
	spent, debt time.Duration
	last        time.Time
}

// rest returns how long the watcher must rest to keep to a fiftieth of a core, once it has used up two seconds in a burst.
func (b *budget) rest() time.Duration {
	const share, burst = 50, 2 * time.Second
	spent := process.CPUTime()
	b.debt = max(b.debt-time.Since(b.last)/share, 0) + spent - b.spent
	b.spent, b.last = spent, time.Now()
	return min(max(b.debt-burst, 0)*share, time.Second)
}
