package spool

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func sharedJobs(t *testing.T, s *Spool, rawID uint32) int {
	t.Helper()
	c := s.Close(window(rawID, 0))
	defer finish(t, c)
	if c.SharedJobs == nil {
		t.Fatalf("job %d: neighbours unknown; gaps %q", rawID, c.Gaps)
	}
	return *c.SharedJobs
}

// The witness is a model that remembers every pair of jobs that were on the node together.
func TestSharedJobsAreThoseThatOverlapped(t *testing.T) {
	must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "50")))
	rapid.Check(t, func(r *rapid.T) {
		s := boot(t, t.TempDir(), "a")
		met := map[uint32]int{}
		for _, id := range rapid.SliceOfN(rapid.Uint32Range(1, 4), 0, 12).Draw(r, "jobs that start or end") {
			if want, running := met[id]; running {
				delete(met, id)
				if got := sharedJobs(t, s, id); got != want {
					r.Fatalf("job %d met %d jobs, not %d", id, want, got)
				}
				continue
			}
			open(t, s, window(id, 0))
			for other := range met {
				met[other]++
			}
			met[id] = len(met)
		}
	})
}

func TestJobsThatEndAtOnceSeeEachOther(t *testing.T) {
	const jobs = 32
	s := boot(t, t.TempDir(), "a")
	for id := range uint32(jobs) {
		start(t, s, id, 0)
	}
	var epilogs sync.WaitGroup
	for id := range uint32(jobs) {
		epilogs.Go(func() {
			c := s.Close(window(id, 0))
			defer c.Release()
			if c.SharedJobs == nil || *c.SharedJobs != jobs-1 {
				t.Errorf("job %d: %v neighbours", id, c.SharedJobs)
			}
		})
	}
	epilogs.Wait()
}

// age lets time pass for a window.
func age(t *testing.T, s *Spool, id string, by time.Duration) {
	t.Helper()
	jump(t, s, id, by)
	write(t, filepath.Join(s.proc, "uptime"), fmt.Sprintf("%.2f 0.00\n", by.Seconds()))
}

// jump is what a window sees of a clock that is set ahead.
func jump(t *testing.T, s *Spool, id string, by time.Duration) {
	t.Helper()
	must(t, os.Chtimes(s.path(windows, id+"."+s.bootID), time.Time{}, time.Now().Add(-by)))
}

func addStep(t *testing.T, s *Spool, title string) {
	t.Helper()
	write(t, filepath.Join(s.proc, "99", "comm"), "slurmstepd\n")
	write(t, filepath.Join(s.proc, "99", "cmdline"), title+"\x00")
}

func TestStaleWindowsAreNoNeighbours(t *testing.T) {
	for _, c := range []struct {
		name, bootID, step string
		age                time.Duration
		want               int
	}{
		{"recent", "a", "", time.Minute, 1},
		{"old, with a step", "a", "slurmstepd: [7.batch]", 2 * time.Hour, 1},
		{"old, with another job's step", "a", "slurmstepd: [77.0]", 2 * time.Hour, 0},
		{"of the last boot", "b", "", time.Minute, 0},
	} {
		s := boot(t, t.TempDir(), "a")
		start(t, s, 7, 0)
		s = boot(t, s.dir, "a")
		age(t, s, "7", c.age)
		s.bootID = c.bootID
		addStep(t, s, c.step)
		start(t, s, 8, 0)
		if got := sharedJobs(t, s, 8); got != c.want {
			t.Errorf("beside a window that is %s: %d neighbours, want %d", c.name, got, c.want)
		}
	}
}

func TestARepeatedPrologChangesNothing(t *testing.T) {
	s := boot(t, t.TempDir(), "a")
	start(t, s, 7, 0)
	again := window(7, 0)
	again.Opened = time.Now()
	if _, err := s.Open(again); !errors.Is(err, errRepeated) || salvage(t, s) != nil || !exists(s.path(capture, "7", "0")) {
		t.Errorf("the first window or its capture is gone; error %v", err)
	}
}

func TestADroppedWindowLeavesNothing(t *testing.T) {
	s := boot(t, t.TempDir(), "a")
	start(t, s, 7, 0)
	s.Drop(7, "n1")
	must(t, s.EmptyTrash())
	if left, _ := filepath.Glob(s.path("*", "[^t]*")); len(left) > 0 { // but for the tally
		t.Errorf("left %q", left)
	}
}

func TestAHostCountsOnceHoweverManyNodesItRuns(t *testing.T) {
	nodes := []string{"n1", "n2.rack", "n3"}
	for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}, {1, 2, 0}} {
		s := boot(t, t.TempDir(), "a")
		start(t, s, 7, 0) // a neighbour
		on := func(node int) Window {
			w := window(1, 0)
			w.Node, w.Opened, w.Before = nodes[node], time.Now(), []byte("{}")
			return w
		}
		for node := range nodes {
			open(t, s, on(node))
			must(t, os.MkdirAll(s.CaptureFolder(1), 0o711))
			write(t, s.path(capture, "1", nodes[node]), "")
		}
		for _, node := range order {
			c, first := s.Close(on(node)), node == 0
			captured, _ := os.ReadDir(c.capturePath())
			if c.Node != nodes[node] || c.Twin() == first || (c.Before != nil) != first || (len(captured) == len(nodes)) != first ||
				(c.SharedJobs != nil) != first || first && *c.SharedJobs != 1 {
				t.Errorf("order %v, %s: %+v with %d files", order, nodes[node], c.Window, len(captured))
			}
			finish(t, c)
		}
		if got := sharedJobs(t, s, 7); got != 1 {
			t.Errorf("order %v: the neighbour met %d jobs", order, got)
		}
	}
}

func TestAnEpilogWaitsForTheBaseline(t *testing.T) {
	s := boot(t, t.TempDir(), "a")
	o, err := s.Open(window(7, 0))
	must(t, err)
	time.AfterFunc(20*time.Millisecond, func() { _ = o.Save([]byte("{}")) })
	c := s.Close(window(7, 0))
	defer finish(t, c)
	if c.Before == nil || c.Gaps != nil {
		t.Errorf("got %+v", c.Window)
	}
}
