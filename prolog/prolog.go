// Package prolog opens a job's window on a node, and starts its watcher.
package prolog

import (
	"errors"
	"sync"
	"time"

	"jobwire/epilog"
	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/spool"
	"jobwire/internal/hook/supervise"
)

// Run marks the node as occupied, takes the snapshot "before" and opens the watcher's sockets. Its follow-up saves the snapshot,
// starts the watcher, and does what earlier epilogs could not.
func Run(call supervise.Call) (supervise.FollowUp, error) {
	if spool.Disabled(call.Config.SpoolDir) {
		return nil, nil
	}
	h, err := hook.New(call)
	if err != nil {
		return nil, err
	}
	if err := h.Spool.Prepare(); err != nil {
		return nil, err
	}
	rest, err := open(h)
	return func() error {
		if rest != nil {
			rest()
		}
		return epilog.CatchUp(h)
	}, err
}

// open leaves the rest for later, since the job need not wait while its window is encoded and its watcher starts.
func open(h *hook.Hook) (rest func(), err error) {
	w, cfg := h.Window, h.Config
	w.Opened = time.Now().UTC()
	option := config.Option(h.Getenv)
	captureAll := option == "on" || option != "off" && cfg.Capture == "all"
	measured := w.Scope == config.Tracked || w.Scope == config.IfCaptured && captureAll
	var before *evidence.Snapshot
	if measured {
		before = h.Snapshot()
		if before == nil {
			w.Gaps = []evidence.Gap{evidence.GapNoBefore}
		}
	} else if w.Scope == config.IfCaptured {
		w.Gaps = []evidence.Gap{evidence.GapSmallJob}
	}
	if time.Now().After(h.Due) {
		return nil, errors.New("too late to open the window: the job may be over, and nothing would close it")
	}
	opening, err := h.Spool.Open(w)
	if err != nil {
		return nil, err
	}
	save := sync.OnceFunc(func() {
		if err := opening.Save(hook.Encode(before)); err != nil {
			h.Log.Error("no baseline", supervise.Cause(err))
		}
	})
	counted := measured && cfg.JobCounters
	onRequest := w.Scope == config.IfCaptured && cfg.Capture != "off"
	if watched := cfg.Watch && (measured || onRequest); opening.Twin() || !watched && !counted {
		return save, nil
	}
	files, err := h.OpenWatcher(captureAll)
	if err != nil {
		save() // or other hooks would wait for the log
		return nil, err
	}
	start := func() {
		save()
		if err := h.StartWatcher(files, counted); err != nil {
			h.Log.Error("no watcher", supervise.Cause(err))
		}
	}
	if counted { // the job must not start before its counters have
		start()
		return nil, nil
	}
	return start, nil
}
