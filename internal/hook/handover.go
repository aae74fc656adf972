package hook

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"jobwire/internal/config"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/store"
)

// HandOver gives the store the outbox. It takes as long as the store does.
func (h *Hook) HandOver() error {
	if h.Spool.Backlog() == 0 {
		return nil
	}
	return supervise.Store.Run(func() error {
		return h.Spool.HandOver(h.put, func(err error) { h.Log.Error("dropped a node report", supervise.Cause(err)) })
	})
}

// Deliver gives the store a report that the spool could not keep.
func (h *Hook) Deliver(w spool.Window) error {
	return supervise.Store.Run(func() error { return h.put(w) })
}

func (h *Hook) put(w spool.Window) error {
	admitErr := store.Admit(h.Config, w.Job.Cluster, w.Job.UID) // before there is a record to read
	err := WithStore(h.Config, func(s *store.Store) error { return s.PutReport(w.Job, w.Node, w.Opened, w.Report, w.Logs) })
	if err == nil && admitErr != nil {
		h.Log.Error("a job is closed to its owner", supervise.Cause(admitErr))
	}
	if err == nil {
		h.Log.Info("handed over a node report", supervise.Value("of", w.Job.RawID), supervise.Value("attempt", w.Job.Attempt))
	}
	return err
}

// WithStore opens the store and calls use, which must start no goroutine. Root does both as store_user.
//
// Only one thread changes its identity, and ends with the call. The rest of the process stays root, for the spool; and
// syscall.Setuid would wait for every thread, even one that is stuck in a counter.
func WithStore(cfg config.Config, use func(*store.Store) error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		var s *store.Store
		err := becomeStoreUser(cfg)
		if err == nil {
			s, err = store.Open(cfg)
		}
		if err == nil {
			err = use(s)
		}
		done <- err
	}()
	return <-done
}

func becomeStoreUser(cfg config.Config) error {
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := store.User(cfg)
	if err != nil {
		return err
	}
	const unchanged = ^uintptr(0)
	for _, call := range [][4]uintptr{
		{syscall.SYS_SETGROUPS, 0, 0, 0},
		{syscall.SYS_SETRESGID, unchanged, uintptr(owner.Gid), unchanged},
		{syscall.SYS_SETRESUID, unchanged, uintptr(owner.Uid), unchanged},
	} {
		if _, _, errno := syscall.RawSyscall(call[0], call[1], call[2], call[3]); errno != 0 {
			return fmt.Errorf("cannot become store_user %s: %w", cfg.StoreUser, errno)
		}
	}
	return nil
}
