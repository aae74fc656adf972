// Package keeper is the part of a job's watcher that runs as root. It starts the reader, which does the watching without
// privilege, opens for it what only root may, and puts its reports into the spool and the store. It parses nothing of the job's.
package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/verbose"
	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/watch"
	"jobwire/internal/watch/jobcounters"
)

// keeper is one job's.
type keeper struct {
	*hook.Hook
	hook.WatcherFiles
	watched spool.Watched
	spec    Spec
	nodes   int

	terminal  *os.File
	reader    *reader
	published chan watch.Saved
	ending    atomic.Bool
}

// Run is the whole of a keeper. ready is closed when the job may start.
func Run(call supervise.Call, files hook.WatcherFiles, ready io.Closer) error {
	h, err := hook.New(call)
	if err != nil {
		return err
	}
	k := &keeper{Hook: h, watched: spool.Watched{Complete: true}, WatcherFiles: files, published: make(chan watch.Saved, 1)}
	window, open := h.Spool.Opened(h.Window.Job.RawID)
	window.Job, window.Node, window.Scope = h.Window.Job, h.Window.Node, h.Window.Scope // a full disk leaves its file empty
	counter := k.startCounter(window)
	_ = ready.Close()
	epilog := make(chan int, 1)
	go k.awaitEpilog(epilog)
	end := -1
	if open { // or the job was over before this had started
		k.prepare(window)
		go k.publish()
		end = k.follow(epilog)
		k.ending.Store(true)
	}
	k.finish()
	if counter != nil {
		if k.watched.OwnTCP, err = counter.Stop(); err != nil {
			k.Log.Warn("no job counters", supervise.Cause(err))
		}
	}
	return k.handOver(end, epilog)
}

func (k *keeper) startCounter(window spool.Window) *jobcounters.Counter {
	if !k.Config.JobCounters || slices.Contains(window.Gaps, evidence.GapSmallJob) {
		return nil
	}
	counter, err := jobcounters.Start(k.Config.Sysfs, window.Node, fmt.Sprint("job_", window.Job.RawID), k.Getenv("SLURM_JOB_SLUID"))
	if err != nil {
		k.Log.Warn("no job counters", supervise.Cause(err))
	}
	return counter
}

func (k *keeper) prepare(w spool.Window) {
	k.nodes = cmp.Or(len(hostlist.Names(w.Job.Nodes)), 2) // Slurm may not tell the nodes.
	k.spec = Spec{
		Job: w.Job, GID: k.Getenv("SLURM_JOB_GID"), SLUID: k.Getenv("SLURM_JOB_SLUID"), Node: w.Node, OneNode: k.nodes == 1,
		OnRequest: slices.Contains(w.Gaps, evidence.GapSmallJob), Listens: k.Listener != nil, Config: k.Config,
	}
	k.watched.Report, _ = evidence.Encode(evidence.Report{ // every field has a JSON form
		Job: &w.Job, Name: w.Node, Opened: cmp.Or(w.Opened, time.Now().UTC()), Before: hook.Decode(w.Before),
		Gaps: []evidence.Gap{evidence.GapNoEpilog}, // which is true of the copy in the store if the node crashes
	})
}

// openTerminal prepares UCX's log. The name that ranks get for its folder leads through this process, and so ends with it.
func (k *keeper) openTerminal() {
	const name = "jobwire-ucx"
	dir := fmt.Sprintf("/proc/self/fd/%d/%s", k.Folder.Fd(), name)
	err := os.Mkdir(dir, 0o755)
	if err == nil {
		k.terminal, err = verbose.OpenTerminal(dir, int(k.spec.Job.UID))
	}
	if err != nil {
		k.Log.Warn("no terminal for UCX's log", supervise.Cause(err))
		return
	}
	k.spec.UCXDir = fmt.Sprintf("/proc/%d/../..%s/%s", os.Getpid(), k.Spool.CaptureFolder(k.spec.Job.RawID), name)
}

func (k *keeper) awaitEpilog(epilog chan<- int) {
	for {
		fd, _, err := unix.Accept4(int(k.Epilog.Fd()), unix.SOCK_CLOEXEC)
		if err == nil {
			epilog <- fd
			return
		} else if !errors.Is(err, unix.EINTR) {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// follow returns the epilog's connection, or -1 if the job has ended without one.
func (k *keeper) follow(epilog <-chan int) int {
	over := make(chan struct{})
	go func() {
		k.awaitEnd()
		close(over)
	}()
	var groups <-chan string
	var reports <-chan watch.Saved
	// A reader needs the user's groups, which only a process of the job shows. On a node that stays idle, one without them
	// keeps the timeline until then.
	var idle <-chan time.Time
	if k.Config.Watch {
		groups = k.awaitGroups()
		if !k.spec.OnRequest {
			idle = time.After(time.Second)
		}
	}
	for {
		select {
		case fd := <-epilog:
			return fd
		case <-over:
			return -1
		case <-idle:
			spec := k.spec
			spec.Listens, spec.OnRequest = false, true
			reports = k.startReader(spec)
		case k.spec.Groups = <-groups:
			k.finish()
			if idle = nil; k.spec.Listens {
				k.openTerminal()
			}
			reports = k.startReader(k.spec)
			k.closeListener()
		case s, more := <-reports:
			if !more {
				reports = nil
				k.Log.Warn("the watcher has ended before its job")
				continue
			}
			k.take(s)
			if err := k.watched.Save(k.Folder); err != nil && !errors.Is(err, unix.ENOSPC) {
				k.Log.Warn("cannot save the watcher's report", supervise.Cause(err))
			}
			k.offer(s)
		}
	}
}

// closeListener leaves the socket to the reader alone. If that dies, tasks then find nobody, and do not wait.
func (k *keeper) closeListener() {
	if k.Listener != nil {
		_ = k.Listener.Close()
	}
	if k.terminal != nil { // nor must UCX find a terminal that nobody reads
		go func(r *reader) {
			<-r.ended
			_ = unix.Unlinkat(int(k.Folder.Fd()), "jobwire-ucx/ucx.conf", 0)
			time.Sleep(time.Second) // for whoever has just read that
			_ = k.terminal.Close()
		}(k.reader)
	}
}

func (k *keeper) take(s watch.Saved) {
	k.watched.Report, k.watched.Logs, k.watched.Complete = s.Report, s.Logs, s.Last
}

// finish asks the reader for its last report, and ends it.
func (k *keeper) finish() {
	if k.reader == nil {
		return
	}
	defer k.reader.kill()
	k.reader.stop()
	for patience := time.After(k.Config.Deadline / 2); !k.watched.Complete; {
		select {
		case s, more := <-k.reader.reports:
			if !more {
				return
			}
			k.take(s)
		case <-patience:
			k.Log.Warn("the watcher does not answer")
			return
		}
	}
}

// handOver leaves what was watched in the spool, and gives it to the epilog if that has come: the spool may be full.
func (k *keeper) handOver(fd int, epilog <-chan int) error {
	err := k.watched.Save(k.Folder)
	if fd < 0 {
		select {
		case fd = <-epilog:
		default:
			return err
		}
	}
	to := os.NewFile(uintptr(fd), "epilog")
	return errors.Join(k.watched.Write(to), to.Close())
}
