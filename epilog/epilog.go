// Package epilog closes a job's window on a node, builds the node report and hands it over. On the controller it queues the
// job for the annotator.
package epilog

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/config"
	"jobwire/internal/hook"
	"jobwire/internal/node"
	"jobwire/internal/queue"
	"jobwire/internal/spool"
	"jobwire/internal/supervise"
)

// Run returns once the node report is in the spool. The store, the disk's cache and the capture folder's removal can all be
// slow, so they are left to the follow-up.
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
	// A job may have started before the switch was thrown.
	if disabled {
		h.Spool.Drop(h.Window.Job.RawID)
		return nil, nil
	}
	if err := h.Spool.Prepare(); err != nil {
		return func() error { return reportNoSpool(h) }, err
	}
	e := &epilog{Hook: h, unsaved: map[*spool.Closing]spool.Contents{}}
	closing := h.Spool.Close(h.Window)
	report := newReport(closing)
	report.Closed = time.Now().UTC()
	if closing.Scope == config.Tracked || closing.Before != nil {
		if report.After = h.Snapshot(); report.After == nil {
			report.Gaps = append(report.Gaps, node.GapNoAfter)
		}
	}
	return e.followUp, e.finish(closing, report)
}

// epilog carries the job's own report, and the salvaged ones, to the follow-up.
type epilog struct {
	*hook.Hook
	saved   []*spool.Closing
	unsaved map[*spool.Closing]spool.Contents // the spool had no room for these
}

func (e *epilog) followUp() error {
	var errs []error
	for closing := range e.Spool.Salvage() {
		errs = append(errs, e.finish(closing, newReport(closing)))
	}
	for _, closing := range e.saved {
		errs = append(errs, closing.Sync())
		closing.Release()
	}
	for closing, contents := range e.unsaved {
		err := e.Deliver(spool.Parcel{Window: closing.Window, Contents: contents})
		if errs = append(errs, err); err == nil {
			closing.Discard()
		}
		closing.Release()
	}
	if n := e.Spool.Trim(); n > 0 {
		e.Log.Error("the outbox is full; dropped the oldest node reports", zap.Int("count", n))
	}
	// Neither a hung store nor a million files may hold up the other.
	emptied := make(chan error, 1)
	go func() { emptied <- supervise.Trash.Run(e.Spool.EmptyTrash) }()
	return errors.Join(append(errs, e.HandOver(), <-emptied)...)
}
