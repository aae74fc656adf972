package keeper

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/config"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/process"
	"jobwire/internal/watch"
)

// Spec is what a reader is told, on its standard input. The end of that input tells it to finish.
type Spec struct {
	Job                evidence.Job
	GID                string
	Groups             string // Spaces part their ids.
	SLUID, Node        string
	OneNode, OnRequest bool
	Listens            bool
	UCXDir             string
	Config             config.Config
	Report             []byte // to go on from
}

// The reader's descriptors beside the standard ones.
const (
	openerFD = 3 + iota
	listenerFD
	terminalFD
)

// reader is the keeper's side of a reader.
type reader struct {
	process *os.Process
	input   io.Closer
	reports chan watch.Saved
	ended   chan struct{}
}

// header starts a message of the reader's, on its standard output. The report and the logs follow.

type header struct {
	Report, Logs uint32
	News, Last   bool
}

// maxSaved is far above what a reader sends.
const maxSaved = 64 << 20

// startReader returns the reader's reports, or nil.
func (k *keeper) startReader(spec Spec) <-chan watch.Saved {
	k.watched.Complete, spec.Report = false, k.watched.Report
	r := &reader{reports: make(chan watch.Saved), ended: make(chan struct{})}
	if k.reader = r; r.start(k, spec) != nil {
		close(r.reports)
		close(r.ended)
	}
	return r.reports
}

func (r *reader) start(k *keeper, spec Spec) (err error) {
	defer func() {
		if err != nil {
			k.Log.Error("cannot start the watcher", supervise.Cause(err))
		}
	}()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(ends[1]), "opener")
	defer theirs.Close()
	go serveOpens(attach.Conn(ends[0]), spec.Job.UID)
	// After an upgrade, this is still the keeper's own release.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{os.Args[0], "watch", "--read", fmt.Sprint(spec.Job.RawID)}, Dir: "/"}
	cmd.Env = append(launcher.WatcherEnv, "PATH=/usr/local/bin:/usr/bin:/bin") //nolint:gocritic // a literal has no room to share
	if conf := k.Getenv("SLURM_CONF"); conf != "" {
		cmd.Env = append(cmd.Env, "SLURM_CONF="+conf)
	}
	if cmd.ExtraFiles = []*os.File{theirs}; spec.Listens {
		cmd.ExtraFiles = append(cmd.ExtraFiles, k.Listener, k.terminal)
	}
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	r.process, r.input = cmd.Process, input
	go func() { _ = json.NewEncoder(input).Encode(spec) }() // a reader that has gone shows below
	go func() {
		r.receive(bufio.NewReader(output))
		close(r.reports)
		_ = cmd.Wait() // its reports tell how far it came
		close(r.ended)
	}()
	return nil
}

func (r *reader) receive(from io.Reader) {
	for {
		var h header
		if binary.Read(from, binary.NativeEndian, &h) != nil || h.Report > maxSaved || h.Logs > maxSaved {
			return
		}
		data := make([]byte, h.Report+h.Logs)
		if _, err := io.ReadFull(from, data); err != nil {
			return
		}
		r.reports <- watch.Saved{Report: data[:h.Report], Logs: data[h.Report:], News: h.News, Last: h.Last}
	}
}

func (r *reader) stop() {
	if r.input != nil {
		_ = r.input.Close() // it may have gone
	}
}

func (r *reader) kill() {
	if r.process != nil {
		_ = r.process.Kill() // it may have gone
	}
}

// openRequest is what the reader asks for. The answer is one byte, with a descriptor or without.
type openRequest struct {
	PID    int32
	Handle process.Handle
}

// serveOpens opens handles of the user's own processes, until the reader has gone.
func serveOpens(c attach.Conn, uid uint32) {
	defer c.Close()
	// With the user's id for files, the kernel refuses the memory of any process that the user could not have traced without Yama,
	// such as a setuid program. The thread ends with this goroutine.
	runtime.LockOSThread()
	_ = unix.Setfsuid(int(uid)) // ownedBy would still refuse
	for {
		var request openRequest
		if binary.Read(c, binary.NativeEndian, &request) != nil {
			return
		}
		var fds []int
		if pid := int(request.PID); ownedBy(pid, uid) {
			if fd, err := process.Open(pid, request.Handle); err == nil && ownedBy(pid, uid) {
				fds = append(fds, fd)
			} else if err == nil {
				unix.Close(fd)
			}
		}
		_ = c.Send(fds...) // the next read fails too
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
}

// ownedBy reports whether a process is wholly a user's. The files of one that may not be traced belong to root.
func ownedBy(pid int, uid uint32) bool {
	var stat unix.Stat_t
	dir := "/proc/" + strconv.Itoa(pid)
	return pid > 0 && unix.Stat(dir+"/mem", &stat) == nil && stat.Uid == uid && runsAs(environ.StatusOf(pid), uid)
}

// runsAs reports whether all four of a process's user ids are one user's.
func runsAs(status environ.Status, uid uint32) bool {
	return status.Field("Uid") == fmt.Sprintf("%d\t%[1]d\t%[1]d\t%[1]d", uid)
}

// awaitGroups sends the supplementary groups of the first process of the job's user. For a job that is watched only on request,
// it waits for the request first.
func (k *keeper) awaitGroups() <-chan string {
	found, uid, onRequest := make(chan string, 1), k.spec.Job.UID, k.spec.OnRequest
	listener := []unix.PollFd{{Fd: -1, Events: unix.POLLIN}}
	if k.Listener != nil {
		listener[0].Fd = int32(k.Listener.Fd())
	}
	go func() {
		table, began := process.NewTable(int(uid)), time.Now()
		for {
			for onRequest && listener[0].Revents == 0 {
				_, _ = unix.Poll(listener, -1) // an interrupted poll is repeated
			}
			for _, pid := range table.Update(func(int) {}) {
				if status := environ.StatusOf(pid); runsAs(status, uid) {
					found <- status.Field("Groups")
					return
				}
			}
			time.Sleep(min(2*time.Millisecond+time.Since(began)/32, 250*time.Millisecond))
		}
	}()
	return found
}
