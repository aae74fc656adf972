package annotator

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap/zaptest"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
	"jobwire/internal/store/storetest"
)

// site is a store and a controller without Slurm. Its jobs are of cluster "lab" and uid 1000.
type site struct {
	*testing.T
	cfg   config.Config
	store *store.Store
}

const uid = 1000

// yesterday is when most test jobs end: nothing is waited for, and every report is a day late.
var yesterday = time.Now().UTC().Truncate(time.Hour).Add(-24 * time.Hour)

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{T: t}
	s.store, s.cfg = storetest.New(t)
	me, err := user.Current()
	s.check(err)
	s.cfg.StoreUser, s.cfg.SlurmBinDir, s.cfg.NodeWait = me.Username, t.TempDir(), 50*time.Millisecond
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// end does what the controller's hook does, without starting an annotator.
func (s *site) end(id uint32, restarts int, nodes string, at time.Time, edits ...func(*queue.Ending)) {
	s.Helper()
	e := queue.Ending{Restarts: restarts, Nodes: nodes, Queued: at, Job: record.Job{
		Cluster: "lab", ID: fmt.Sprint(id), RawID: id, UID: new(uint32(uid)), User: new("alice"), Name: new("sim"), End: &at,
	}}
	for _, edit := range edits {
		edit(&e)
	}
	s.check(queue.Endings(s.cfg, "lab").Put(e.Name(), e))
}

// report does what a node's epilog does. The node's shared_jobs is mark, which shows where the report ended up.
func (s *site) report(id uint32, attempt int, name string, opened time.Time, mark int) {
	s.Helper()
	job := evidence.Job{Cluster: "lab", RawID: id, Attempt: attempt, UID: uid, User: "alice", Nodes: "n[1-2]"}
	r := evidence.Report{Version: evidence.Version, Job: &job, Name: name, Opened: opened, SharedJobs: &mark, After: &evidence.Snapshot{}}
	if !opened.IsZero() {
		r.Before, r.Closed = &evidence.Snapshot{}, opened.Add(time.Minute)
	}
	data, err := evidence.Encode(r)
	s.check(err)
	s.check(s.store.PutReport(job, name, opened, data, nil))
}

func (s *site) annotator() *Annotator {
	s.Helper()
	a, err := New(s.cfg, zaptest.NewLogger(s.T), AllDays)
	s.check(err)
	return a
}

// run works off everything, which must succeed and leave nothing pending.
func (s *site) run() {
	s.Helper()
	s.check(s.annotator().Pending(s.Context()))
	incoming, err := s.store.Incoming("lab")
	s.check(err)
	queued, err := queue.Endings(s.cfg, "lab").Names()
	s.check(err)
	if len(incoming)+len(queued) > 0 {
		s.Fatalf("left behind: %v %v", incoming, queued)
	}
}

func silently(int, int) {}

func (s *site) rebuildAll() {
	s.Helper()
	_, err := s.annotator().All(s.Context(), "", silently)
	s.check(err)
}

func (s *site) records(id uint32) []record.Record {
	s.Helper()
	refs, err := s.store.Attempts("lab", id)
	s.check(err)
	var records []record.Record
	for _, ref := range refs {
		r, err := s.store.Read(ref)
		s.check(err)
		records = append(records, r)
	}
	return records
}

// expect compares a job's attempts, oldest first, with lines such as "0: n1=7 n2=-": the attempt and each node's mark.
func (s *site) expect(id uint32, want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.records(id) {
		words := []string{fmt.Sprintf("%d:", r.Job.Attempt)}
		for _, n := range r.Nodes {
			words = append(words, strings.Replace(fmt.Sprint(*n.Name, "=", record.Or(n.SharedJobs, -1)), "-1", "-", 1))
		}
		if !r.Final {
			words = append(words, "(not final)")
		}
		got = append(got, strings.Join(words, " "))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("job %d has the attempts %q, want %q", id, got, want)
	}
}

// program installs a shell script beside sacct, and returns its path. It runs in that folder.
func (s *site) program(name, script string) string {
	s.Helper()
	path := filepath.Join(s.cfg.SlurmBinDir, name)
	// A parallel test's fork would inherit the open file, which then cannot be run: "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.check(os.WriteFile(path, []byte("#!/bin/sh\ncd \"${0%/*}\"\n"+script+"\n"), 0o755))
	return path
}

// read returns a file that a program wrote.
func (s *site) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.cfg.SlurmBinDir, name))
	return string(data)
}

// files returns the content of every file in the store.
func (s *site) files() map[string]string {
	s.Helper()
	files := map[string]string{}
	s.check(filepath.WalkDir(s.cfg.StoreDir, func(path string, d os.DirEntry, err error) error {
		if err == nil && !d.IsDir() && d.Name() != "clock.json" {
			data, _ := os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

// reopen forgets the keys that the test has read.
func (s *site) reopen() {
	s.Helper()
	var err error
	s.store, err = store.Open(s.cfg)
	s.check(err)
}
