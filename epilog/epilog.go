// Package epilog closes a job's window on a node, builds the node report and hands it over. On the controller it queues the
// job for the annotator.
package epilog

import (
	"errors"
	"sync"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
	"jobwire/internal/store/queue"
)

// Run closes the window and takes the snapshot "after". That is all that Slurm waits for: the watcher, the disk and the store
// can each be slow, so they are left to the follow-up.
func Run(call supervise.Call) (supervise.FollowUp, error) {
	disabled := spool.Disabled(call.Config.SpoolDir)
	if call.Getenv("SLURM_SCRIPT_CONTEXT") == "epilog_slurmctld" {
		if disabled {
			return nil, nil
		}
		return nil, queue.Enqueue(call.Config, call.Getenv)
	}
	h, err := hook.New(call)
	if err != nil {
		return nil, err
	}
	if disabled {
		h.Spool.Drop(h.Window.Job.RawID, h.Window.Node) // the job may have started before the switch was thrown
		return nil, nil
	}
	if err := h.Spool.Prepare(); err != nil {
		return func() error { return reportNoSpool(h) }, err
	}
	snapshot := sync.OnceValue(h.Snapshot)
	if h.Window.Scope == config.Tracked { // reading the window takes about as long
		go snapshot()
	}
	c := h.Spool.Close(h.Window)
	measured := (c.Scope == config.Tracked || c.Before != nil) && !c.Twin()
	var after *evidence.Snapshot
	if measured {
		after = snapshot()
	}
	return func() error {
		if c.After = hook.Encode(after); measured && after == nil {
			c.Gaps = append(c.Gaps, evidence.GapNoAfter)
		}
		return errors.Join(c.Save(), finish(h, c), CatchUp(h))
	}, nil
}

// CatchUp does what earlier epilogs left undone: it reports on stale windows, hands the outbox over and removes capture folders.
func CatchUp(h *hook.Hook) error {
	var errs []error
	for c := range h.Spool.Salvage() {
		errs = append(errs, finish(h, c))
	}
	if n := h.Spool.Trim(); n > 0 {
		h.Log.Error("the outbox is full; dropped the oldest node reports", supervise.Value("count", n))
	}
	// Neither a hung store nor a million files may hold up the other.
	emptied := make(chan error, 1)
	go func() { emptied <- supervise.Trash.Run(h.Spool.EmptyTrash) }()
	return errors.Join(append(errs, h.HandOver(), <-emptied)...)
}
