package watch

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/capture/verbose"
	"jobwire/internal/counters"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
)

// server is what the goroutines that answer tasks share.
type server struct {
	busy atomic.Int32 // how many are at work

	mu        sync.Mutex
	baselines map[string]func() *evidence.Snapshot // by launch
}

const (
	maxConnections = 1024
	requestWait    = time.Minute
	// saveWait is how long a launcher may be kept waiting while its ranks' last report is saved. Slurm kills a watcher that runs
	// inside a step when the step ends.
	saveWait = time.Second
)

// announcement is a process that has told of itself, and is yet to exec.
type announcement struct {
	pid, parent int
	dir         string
	command     []string
	place       *launcher.Place // nil for one that only starts ranks
	baseline    *evidence.Snapshot
	plan        verbose.Plan
	description description
	log         *verbose.Log
}

func (w *Watcher) serve() {
	listener := int(w.Listener.Fd())
	for {
		fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINVAL) { // it was shut down
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		c := attach.Conn(fd)
		if int(c.Peer().Uid) != os.Geteuid() || w.server.busy.Load() >= maxConnections {
			c.Close()
			continue
		}
		w.server.busy.Add(1)
		go func() {
			defer w.wakeUp()
			defer func() { _ = recover() }() // the task then runs as it would have
			defer c.Close()
			leave := sync.OnceFunc(func() { w.server.busy.Add(-1) })
			defer leave()
			w.answer(c, leave)
		}()
	}
}

func (w *Watcher) answer(c attach.Conn, leave func()) {
	c.SetWait(requestWait)
	r, err := attach.ReadRequest(c)
	if err != nil || w.Job != nil && w.Job.Disabled() || r.Dir != "" && !filepath.IsAbs(r.Dir) {
		return
	}
	a := announcement{pid: int(c.Peer().Pid), dir: r.Dir, command: r.Command}
	a.parent = environ.Parent(a.pid)
	var reply attach.Reply
	switch {
	case r.Via == launcher.Run:
		w.serveRun(c, a, leave)
		return
	case r.Via == launcher.Task && w.Job == nil:
		return
	case r.Via == launcher.Task && launcher.MayCallMpirun(r.Command, r.Env):
		reply.Variables = w.Job.Agent.Missing(r.Env)
	case launcher.IsLauncher(r.Command):
		a.baseline = w.baseline(r, "")
	default:
		reply = w.planRank(r, &a)
	}
	if r.Via == launcher.Task && !a.plan.Linked && a.plan.Gap != evidence.GapContainer {
		_ = reply.Write(c) // the watcher finds by itself whatever else a task turns out to be
		return
	}
	exit := -1
	if reply.Need != attach.Nothing {
		if exit, err = unix.PidfdOpen(a.pid, 0); err != nil { // Linux 5.3
			reply.Need, reply.Variables, a.plan.Gap = attach.Nothing, nil, evidence.GapRankBare
		}
	}
	if reply.Need == attach.Nothing {
		w.do(func() { w.tree.announce(a) })
		_ = reply.Write(c)
		return
	}
	fds, err := w.descriptors(c, reply)
	if err == nil {
		a.log = w.logs.Follow(a.pid, exit, fds, map[bool]time.Duration{true: saveWait}[w.Job == nil])
	} else {
		unix.Close(exit)
		a.plan.Gap = evidence.GapRankBare
	}
	w.do(func() { w.tree.announce(a) })
	_ = c.Send() // a task that has stopped waiting logs nothing
}

func (w *Watcher) descriptors(c attach.Conn, reply attach.Reply) ([]int, error) {
	if err := reply.Write(c); err != nil {
		return nil, err
	}
	return c.Receive(map[attach.Need]int{attach.Outputs: 2, attach.Pipe: 3}[reply.Need])
}

func (w *Watcher) planRank(r attach.Request, a *announcement) attach.Reply {
	via := r.Via
	if via == launcher.Task {
		via = launcher.Srun
	}
	a.place, a.plan = new(launcher.Locate(via, r.Env, a.pid)), w.logs.Plan(r, a.pid)
	if r.Via == launcher.Task && !a.plan.Linked {
		return attach.Reply{}
	}
	// A rank that fails at once may not live to be sampled.
	a.baseline, a.description = w.baseline(r, a.place.Launch), predict(r, a.pid, a.plan)
	reply := attach.Reply{Need: a.plan.Need, Variables: a.plan.Variables}
	if w.Job == nil {
		reply.Tracer = os.Getpid()
	}
	return reply
}

// baseline returns the counters from before the first rank that a launch of `jobwire run` has on this node, or nil.
func (w *Watcher) baseline(r attach.Request, launch string) *evidence.Snapshot {
	const most = 64
	if r.Dir == "" {
		return nil
	}
	s, source := &w.server, w.Counters
	source.Timeout = attach.Wait(r.Env) / 2
	s.mu.Lock()
	if s.baselines == nil || len(s.baselines) >= most && s.baselines[launch] == nil {
		s.baselines = map[string]func() *evidence.Snapshot{}
	}
	take := s.baselines[launch]
	if take == nil {
		take = sync.OnceValue(func() *evidence.Snapshot { return new(counters.Take(source)) })
	}
	if launch != "" { // a launcher's daemon has its own
		s.baselines[launch] = take
	}
	s.mu.Unlock()
	return take()
}

// serveRun watches all that descends from a `jobwire run` on this node. When that closes its half of the connection, the watcher
// saves its report, and then closes the other half.
func (w *Watcher) serveRun(c attach.Conn, a announcement, leave func()) {
	a.baseline = new(counters.Take(w.Counters))
	w.do(func() { w.tree.announce(a) })
	_ = attach.Reply{}.Write(c) // if it has gone, so has its half
	leave()
	c.SetWait(0)
	_, _ = c.Read(make([]byte, 1))
	saved := make(chan struct{})
	w.do(func() { w.endRun(a, saved) })
	select {
	case <-saved:
	case <-time.After(requestWait):
	}
}
