package supervise

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Hazard is something that can hang a process. Only so many on a node may touch it at once, which caps those that get stuck,
// and keeps a hung store from costing snapshots.
type Hazard struct {
	name     string
	slots    int64
	patience time.Duration // how long to wait for a slot
}

// The hazards. Slurm waits for the first three, and may start a hook for each core at once.
var (
	settings = Hazard{"settings", 4, 4 * time.Second}
	spool    = Hazard{"spool", 16, 4 * time.Second}
	Counters = Hazard{"counters", 4, 2 * time.Second}
	Store    = Hazard{"store", 2, time.Second}
	Live     = Hazard{"live", 2, time.Second}
	Output   = Hazard{"output", 8, 4 * time.Second}
	Trash    = Hazard{"trash", 1, time.Second}
)

// Run runs work in one of the hazard's slots.
func (h Hazard) Run(work func() error) error {
	leave, err := h.Enter(h.patience)
	if err != nil {
		return err
	}
	defer leave()
	return work()
}

// Enter takes a slot: a lock on one byte of the hazard's file. Without a call to leave, it is held until the process's last
// thread is gone. Where there can be no such file, work goes on without a cap.
func (h Hazard) Enter(within time.Duration) (leave func(), err error) {
	fd, err := unix.Open(filepath.Join(RuntimeDir(), h.name+".lock"), unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return func() {}, nil
	}
	leave = func() { _ = unix.Close(fd) }
	for end := time.Now().Add(min(within, h.patience)); ; time.Sleep(10 * time.Millisecond) {
		for i := range h.slots {
			if unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: i, Len: 1}) == nil {
				return leave, nil
			}
		}
		if time.Now().After(end) {
			leave()
			return nil, fmt.Errorf("earlier hooks are still waiting for the %s", h.name)
		}
	}
}

// RuntimeDir makes and returns the folder for locks and, on a host without syslog, the log. It does not depend on the settings
// or the spool, whose faults it must outlast. If it belongs to someone else, the result is a path that holds nothing.
func RuntimeDir() string {
	uid := os.Getuid()
	dir := "/run/jobwire"
	if base := os.Getenv("XDG_RUNTIME_DIR"); base != "" {
		dir = filepath.Join(base, "jobwire")
	} else if uid != 0 {
		dir = filepath.Join(os.TempDir(), "jobwire-"+strconv.Itoa(uid))
	}
	_ = os.Mkdir(dir, 0o755) // usually there already
	var stat syscall.Stat_t
	if syscall.Lstat(dir, &stat) != nil || int(stat.Uid) != uid {
		return os.DevNull
	}
	return dir
}
