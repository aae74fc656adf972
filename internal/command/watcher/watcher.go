// Package watcher is the three programs that `jobwire watch` can be. Only jobwire itself starts them.
package watcher

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture"
	"jobwire/internal/capture/verbose"
	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/hook"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/process"
	"jobwire/internal/store"
	"jobwire/internal/watch"
	"jobwire/internal/watch/keeper"
)

// Keep is the part of a job's watcher that runs as root. The prolog starts it.
func Keep(listens bool) {
	store.DieOnSignals()
	log := supervise.NewLog("watcher")
	files := hook.InheritedWatcherFiles(listens)
	closeInherited()
	go stayLean()
	cfg, err := config.Load()
	if err == nil {
		err = keeper.Run(supervise.Call{Config: cfg, Getenv: os.Getenv, Log: log}, files, os.Stdout)
	}
	if err != nil {
		log.Error("failed", supervise.Cause(err))
	}
}

// Read is the part that does the watching. The keeper starts it.
func Read() error {
	go stayLean()
	return keeper.Read(new(guard).judge)
}

// Serve is the watcher of `jobwire run` on a node that has none for the job. Its socket is descriptor 3.
func Serve(node string, source counters.Source) error {
	signal.Notify(make(chan os.Signal, 1)) // Slurm sends a step's signals to all of its processes, and the ranks may go on
	syscall.CloseOnExec(3)
	closeInherited()
	go stayLean()
	o := watch.Options{Node: node, Counters: source, Open: process.Open, Listener: os.NewFile(3, "listener")}
	if private, err := capture.NewPrivate("/dev/shm"); err == nil { // without it, UCX's log stays off
		defer private.Remove()
		if o.Terminal, err = verbose.OpenTerminal(private.Path, os.Getuid()); err == nil {
			o.UCXDir = private.Path
		}
	}
	w, err := watch.New(o)
	if err == nil {
		w.Run()
	}
	return err
}

// closeInherited closes the descriptors that would outlast a further exec, and so are not this program's own. Hydra leaves its
// sockets open in a rank, and waits until everybody has closed them.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc there is nothing to watch
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
