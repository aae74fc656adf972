package annotator

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
	"jobwire/internal/slurm"
	"jobwire/internal/store/queue"
)

func (s *site) finished(id uint32) {
	s.Helper()
	s.end(id, 0, "n[1-2]", yesterday)
	s.report(id, 0, "n1", at(-5), 1)
	s.report(id, 0, "n2", at(-5), 2)
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("timed out waiting for " + what)
		}
	}
}

func (s *site) expectError(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestAJobThatWaitsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cfg.NodeWait = time.Hour
	s.end(1, 0, "n[1-2]", time.Now().UTC().Add(-time.Minute))
	s.report(1, 0, "n1", at(0), 1)
	a, done := s.annotator(), make(chan error)
	go func() { done <- a.Pending(t.Context()) }()
	s.await("a provisional record", func() bool { return len(s.records(1)) == 1 })

	s.finished(2)
	s.check(s.annotator().Pending(t.Context())) // returns at once
	s.await("the second job", func() bool { return len(s.records(2)) == 1 && s.records(2)[0].Final })
	s.expect(1, "0: n1=1 n2=- (not final)")

	s.report(1, 0, "n2", at(0), 2)
	s.check(<-done)
	s.expect(1, "0: n1=1 n2=2")
}

func TestAClockThatJumpedBackDoesNotStopTheWait(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.end(1, 0, "n[1-2]", time.Now().UTC().Add(24*time.Hour))
	s.run()
	s.expect(1, "0: n1=- n2=-")
}

func TestAnnotatorsAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cfg.ReportCommand = s.program("count", "echo $JOBWIRE_JOB_ID >>runs")
	for id := range uint32(9) {
		s.finished(id + 1)
	}
	var wg sync.WaitGroup
	for _, run := range []func(*Annotator) error{
		func(a *Annotator) error { return a.Pending(t.Context()) },
		func(a *Annotator) error { return a.Pending(t.Context()) },
		func(a *Annotator) error { _, err := a.All(t.Context(), "", silently); return err },
		func(a *Annotator) error {
			_, err := a.Job(t.Context(), "", slurm.JobID{Number: 5}, silently)
			return err
		},
	} {
		a := s.annotator()
		wg.Go(func() {
			if err := run(a); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for id := range uint32(9) {
		s.expect(id+1, "0: n1=1 n2=2")
	}
	if runs := strings.Fields(s.read("runs")); len(runs) != 9 {
		t.Errorf("report_command ran for %v", runs)
	}
}

func TestRebuildingGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.finished(1)
	s.finished(2)
	s.run()
	want := s.files()
	time.Sleep(time.Until(s.records(2)[0].Generated.Add(time.Second)))

	paths, err := s.annotator().Job(t.Context(), "", slurm.JobID{Number: 1}, silently)
	s.check(err)
	if diff := cmp.Diff(want, s.files()); diff != "" || len(paths) != 1 {
		t.Error(paths, diff)
	}
	for path := range want {
		if !strings.HasSuffix(path, ".zip") && !strings.HasSuffix(path, "jobwire-store.json") && !strings.Contains(path, "/keys/") {
			s.check(os.Remove(path))
		}
	}
	s.rebuildAll()
	if diff := cmp.Diff(want, s.files()); diff != "" {
		t.Error(diff)
	}
}

func TestAnAbsentStoreCostsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.finished(1)
	mounted := s.cfg.StoreDir
	s.cfg.StoreDir = t.TempDir()
	s.expectError(s.annotator().Pending(t.Context()), "not mounted")
	if files := s.files(); len(files) > 0 {
		t.Errorf("the mount point was filled: %v", files)
	}
	s.cfg.StoreDir = mounted
	s.run()
	s.expect(1, "0: n1=1 n2=2")
}

func TestDamageIsNamedAndCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		damage func(*site)
		want   string
	}{
		"a report that is not JSON": {func(s *site) {
			s.check(s.store.PutReport(evidence.Job{Cluster: "lab", RawID: 1, UID: uid}, "n2", at(-5), []byte(`{"version":`), nil))
		}, "the report of n2 for job 1 cannot be read"},
		"a hand-over that was cut short": {func(s *site) {
			s.report(1, 0, "n2", at(-5), 2)
			files, _ := filepath.Glob(s.cfg.StoreDir + "/clusters/lab/incoming/*_n2.zip")
			s.check(os.Truncate(files[0], 40))
		}, "the report of n2 for job 1 cannot be read"},
		"a queue item": {func(s *site) {
			s.check(os.WriteFile(queue.Dir(s.cfg)+"/lab/ended/9-1.json", nil, 0o600))
		}, "9-1.json.damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.end(1, 0, "n[1-2]", yesterday)
			s.report(1, 0, "n1", at(-5), 1)
			test.damage(s)
			s.expectError(s.annotator().Pending(t.Context()), test.want)
			s.run()
			s.expect(1, "0: n1=1 n2=-")
		})
	}
}

func TestADamagedArchiveKeepsALateReportWaiting(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.end(1, 0, "n[1-2]", yesterday)
	s.run()
	archives, _ := filepath.Glob(s.cfg.StoreDir + "/clusters/lab/days/*/jobs/0/1-*.zip")
	archive := archives[0]
	backup := s.files()[archive]
	s.check(os.Truncate(archive, 10))
	s.report(1, 0, "n1", at(-5), 1)
	s.finished(2)
	s.expectError(s.annotator().Pending(t.Context()), archive+" is damaged")
	s.expect(2, "0: n1=1 n2=2")

	s.check(os.WriteFile(archive, []byte(backup), 0o644))
	s.run()
	s.expect(1, "0: n1=1 n2=-")
}

func TestReportCommandRunsOnceWithNoUserText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cfg.ReportCommand = s.program("notify", `echo "$# $JOBWIRE_JOB_ID $JOBWIRE_USER $JOBWIRE_WARNINGS" >>runs; env >env; cat >text`)
	s.end(1, 0, "n[1-2]", yesterday, func(e *queue.Ending) { e.Job.Name = new("$(touch hostile)") })
	s.report(1, 0, "n1", at(-5), 0)
	s.run()
	s.report(1, 0, "n2", at(-5), 0)
	s.run()
	_, err := s.annotator().Job(t.Context(), "", slurm.JobID{Number: 1}, silently)
	s.check(err)
	if runs := s.read("runs"); strings.Count(runs, "\n") != 1 || !strings.HasPrefix(runs, "0 1 alice ") ||
		!strings.Contains(runs, "node-missing") || !strings.Contains(s.read("text"), "Job 1") || strings.Contains(s.read("env"), "hostile") {
		t.Errorf("runs: %q\n%s\n%s", runs, s.read("text"), s.read("env"))
	}
}

func TestReportCommandIsBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s.expectError(runBounded(ctx, s.program("hang", "sleep 600 & wait"), os.Stdin, 50*time.Millisecond, nil), "was killed after 50ms")
	s.expectError(runBounded(ctx, s.program("fail", "echo no mail >&2; exit 3"), os.Stdin, time.Minute, nil), "status 3: no mail")
}
