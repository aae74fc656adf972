package hook

import (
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
	err := store.Use(h.Config, func(s *store.Store) error { return s.PutReport(w.Job, w.Node, w.Opened, w.Report, w.Logs) })
	if err == nil && admitErr != nil {
		h.Log.Error("a job is closed to its owner", supervise.Cause(admitErr))
	}
	if err == nil {
		h.Log.Info("handed over a node report", supervise.Value("of", w.Job.RawID), supervise.Value("attempt", w.Job.Attempt))
	}
	return err
}
