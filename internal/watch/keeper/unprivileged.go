package keeper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/spool"
	"jobwire/internal/privilege"
	"jobwire/internal/process"
	"jobwire/internal/watch"
)

// Read is the whole of a reader. It drops root's rights before it looks at anything. judge is given each report.
func Read(judge func(Spec, watch.Saved)) error {
	var spec Spec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	report, err := evidence.Decode(spec.Report)
	gid, gidErr := strconv.Atoi(spec.GID)
	if err := errors.Join(err, gidErr); err != nil {
		return err
	}
	if err := privilege.Drop(spec.Job.UID, gid, spec.Groups); err != nil {
		return err
	}
	cfg, ofJob := spec.Config, launcher.Options{Job: fmt.Sprint(spec.Job.RawID)}
	o := watch.Options{
		Node: spec.Node, Open: Open, UCXDir: spec.UCXDir,
		Counters: counters.Source{Sysfs: cfg.Sysfs, Exclude: cfg.ExcludeDevices},
		Job: &watch.Job{
			Report: report, SLUID: spec.SLUID, OneNode: spec.OneNode, OnRequest: spec.OnRequest,
			Agent:    launcher.Shim{Path: hook.Beside(os.Args[0], launcher.ShimName), Options: ofJob},
			Disabled: func() bool { return spool.Disabled(cfg.SpoolDir) },
			Save: func(s watch.Saved) {
				send(s)
				judge(spec, s)
			},
		},
	}
	for fd := range terminalFD + 1 {
		syscall.CloseOnExec(fd)
	}
	if spec.Listens {
		o.Listener = os.NewFile(listenerFD, "listener")
	}
	if spec.UCXDir != "" {
		o.Terminal = os.NewFile(terminalFD, "terminal")
	}
	w, err := watch.New(o)
	if err != nil {
		return err
	}
	return runUntilInputEnds(w, cfg.Deadline)
}

// runUntilInputEnds runs a watcher until the keeper's input ends, and then for as long as a rank's output passes through it.
func runUntilInputEnds(w *watch.Watcher, patience time.Duration) error {
	if w.Listener != nil {
		if err := startWatchdog(); err != nil {
			return err
		}
	}
	done := make(chan struct{})
	go func() {
		w.Run()
		close(done)
	}()
	_, _ = io.Copy(io.Discard, os.Stdin) // any error is an end too
	if w.Stop(); w.Listener != nil {
		_ = unix.Shutdown(listenerFD, unix.SHUT_RDWR)
	}
	select {
	case <-done:
	case <-time.After(patience):
	}
	for w.HoldsOutput() {
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

var asking sync.Mutex

// Open is the process.Opener of a reader, which asks its keeper.
func Open(pid int, h process.Handle) (int, error) {
	asking.Lock()
	defer asking.Unlock()
	keeper := attach.Conn(openerFD)
	if err := binary.Write(keeper, binary.NativeEndian, openRequest{int32(pid), h}); err != nil {
		return -1, err
	}
	fds, err := keeper.Receive(1)
	if err != nil {
		return -1, err
	}
	return fds[0], nil
}

// send gives the keeper a report. Package os would end the process if the keeper has gone.
func send(s watch.Saved) {
	message, _ := binary.Append(nil, binary.NativeEndian, header{uint32(len(s.Report)), uint32(len(s.Logs)), s.News, s.Last})
	for message = slices.Concat(message, s.Report, s.Logs); len(message) > 0; {
		n, err := unix.Write(unix.Stdout, message)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		message = message[max(n, 0):]
	}
}

// startWatchdog has the kernel kill this process if it stands still. A launcher waits until everybody has closed a rank's
// output, so a watcher that is stopped or stuck would otherwise keep a step from ending.
func startWatchdog() error {
	const beat, limit = 2 * time.Second, 15 * time.Second
	event := struct { // struct sigevent, with SIGEV_SIGNAL
		value  uint64
		signal int32
		_      [52]byte
	}{signal: int32(unix.SIGKILL)}
	var timer int32
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	if errno != 0 {
		return errno
	}
	set := func(after time.Duration) {
		value := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
		_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&value)), 0, 0, 0)
	}
	set(limit)
	go func() {
		for range time.Tick(beat) {
			set(limit)
		}
	}()
	return nil
}
