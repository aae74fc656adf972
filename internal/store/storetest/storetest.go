// Package storetest fills stores for tests and benchmarks.
package storetest

import (
	"io"
	"testing"

	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

// New returns an empty store in a temporary folder, and settings that name it.
func New(t testing.TB) (*store.Store, config.Config) {
	t.Helper()
	cfg := config.Default()
	cfg.StoreDir, cfg.SpoolDir = t.TempDir(), t.TempDir()
	cfg.Privacy = "open"
	s, err := store.Init(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return s, cfg
}

// Put stores a record, which must have a job with a uid and an end, along with any deliveries.
func Put(t testing.TB, s *store.Store, r *record.Record, deliveries ...store.Delivery) store.Key {
	t.Helper()
	key := store.Key{Cluster: r.Job.Cluster, RawID: r.Job.RawID, Attempt: r.Job.Attempt, Filed: r.Job.End.UTC()}
	draft, err := s.Begin(key, *r.Job.UID, deliveries)
	if err != nil {
		t.Fatal(err)
	}
	defer draft.Close()
	err = draft.Stage(store.Manifest{Job: *r.Job, Final: r.Final, Generated: r.Generated}, store.Output{
		Record: r,
		Text:   func(w io.Writer) error { _, err := io.WriteString(w, "\n"); return err },
	})
	if err == nil {
		w := s.Writer()
		defer w.Close()
		err = w.Commit(draft)
	}
	if err != nil {
		t.Fatal(err)
	}
	return key
}
