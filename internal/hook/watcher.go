package hook

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
)

// WatcherFiles are what the prolog opens for a job's watcher, so that nobody who comes for the watcher can be too early.
type WatcherFiles struct {
	Folder   *os.File // the job's in the spool
	Epilog   *os.File // a socket on which the epilog asks for the watcher's last report
	Listener *os.File // on which tasks announce themselves; nil under capture = "off"
}

// OpenWatcher makes the watcher's files. With all, the SPANK plugin and the TaskProlog are to capture every launch.
func (h *Hook) OpenWatcher(all bool) (f WatcherFiles, err error) {
	job := h.Window.Job
	capture := h.Config.Watch && h.Config.Capture != "off"
	if f.Folder, f.Epilog, err = h.Spool.OfferWatcher(job.RawID, capture, all); err != nil || !capture {
		return f, err
	}
	f.Listener, _ = attach.Listen(attach.JobSocket(fmt.Sprint(job.RawID), all)) // if the name is taken, the job is only watched
	return f, nil
}

// InheritedWatcherFiles is the other side of StartWatcher.
func InheritedWatcherFiles(listens bool) WatcherFiles {
	open := func(fd int, name string) *os.File {
		syscall.CloseOnExec(fd)
		return os.NewFile(uintptr(fd), name)
	}
	f := WatcherFiles{Folder: open(3, "folder"), Epilog: open(4, "epilog")}
	if listens {
		f.Listener = open(5, "listener")
	}
	return f
}

// StartWatcher starts `jobwire watch` from beside this program. With wait, it returns when the job may start, or when it is due.
func (h *Hook) StartWatcher(f WatcherFiles, wait bool) error {
	defer f.Folder.Close()
	defer f.Epilog.Close()
	defer f.Listener.Close()
	self, err := os.Executable()
	null, nullErr := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	ready, readyEnd, pipeErr := os.Pipe()
	if err := errors.Join(err, nullErr, pipeErr); err != nil {
		return err
	}
	defer null.Close()
	defer ready.Close()
	program := Beside(self, "jobwire")
	args := []string{program, "watch", fmt.Sprint("--listen=", f.Listener != nil), "--keep", fmt.Sprint(h.Window.Job.RawID)}
	_, err = os.StartProcess(program, args,
		&os.ProcAttr{
			Dir: "/", Env: append(append(os.Environ(), launcher.WatcherEnv...), "PATH=/usr/local/bin:/usr/bin:/bin"),
			Files: []*os.File{null, readyEnd, null, f.Folder, f.Epilog, f.Listener}, Sys: &syscall.SysProcAttr{Setsid: true},
		})
	if err := errors.Join(err, readyEnd.Close(), ready.SetReadDeadline(h.Due)); err != nil || !wait {
		return err
	}
	_, err = io.Copy(io.Discard, ready)
	return err
}

// Beside returns the path of one of jobwire's programs, given that of another.
func Beside(program, name string) string { return filepath.Join(filepath.Dir(program), name) }
