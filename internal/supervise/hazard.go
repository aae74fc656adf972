package supervise

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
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
	Trash    = Hazard{"trash", 1, time.Second}
)

// Do runs work in one of the hazard's slots, and turns a panic into an error. When ctx ends it abandons the work, which keeps
// the slot until it returns or the process is really gone.
func Do[T any](ctx context.Context, h Hazard, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var zero T
	slot, err := h.enter(ctx)
	if err != nil {
		return zero, err
	}
	done := make(chan result, 1)
	go func() {
		var value T
		err := Recover(func() (err error) {
			value, err = work()
			return err
		})
		_ = slot.Close()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return zero, fmt.Errorf("waiting for the %s: %w", h.name, ctx.Err())
	}
}

// Run is Do for work that nobody waits for.
func (h Hazard) Run(work func() error) error {
	_, err := Do(context.Background(), h, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

// Recover runs work, and turns a panic into an error, which unlike a crash reaches the log.
func Recover(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// enter locks one byte of the hazard's file. The file is nil where there can be none: then work goes on without a cap.
func (h Hazard) enter(ctx context.Context) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(RuntimeDir(), h.name+".lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, ctx.Err()
	}
	for end := time.Now().Add(h.patience); ctx.Err() == nil && time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		for i := range h.slots {
			if unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: i, Len: 1}) == nil {
				return f, nil
			}
		}
	}
	_ = f.Close()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("waiting for the %s: %w", h.name, ctx.Err())
	}
	return nil, fmt.Errorf("%d earlier hooks are still waiting for the %s", h.slots, h.name)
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
