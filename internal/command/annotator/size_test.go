package annotator

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/command/annotator/thin"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/store/queue"
)

// deliver hands over a report as it is written here, and returns its path.
func (s *site) deliver(id uint32, name string, opened time.Time, report string, logs ...evidence.Log) string {
	s.Helper()
	var packed bytes.Buffer
	if logs != nil {
		s.check(evidence.WriteLogs(&packed, logs))
	}
	s.check(s.store.PutReport(evidence.Job{Cluster: "lab", RawID: id, UID: uid}, name, opened, []byte(report), packed.Bytes()))
	paths, _ := filepath.Glob(fmt.Sprintf("%s/clusters/lab/incoming/%d_*_%s.zip", s.cfg.StoreDir, id, name))
	return paths[0]
}

// archived returns an entry of the one archive in a folder.
func (s *site) archived(folder, entry string) []byte {
	s.Helper()
	paths, _ := filepath.Glob(s.cfg.StoreDir + map[string]string{"jobs": "/clusters/lab/days/*/jobs", "logs": "/private/lab/*/*/logs"}[folder] + "/0/1-*.zip")
	z, err := zip.OpenReader(paths[0])
	s.check(err)
	defer z.Close()
	data, err := fs.ReadFile(z, entry)
	s.check(err)
	return data
}

func withRanks(name string, ranks int) string {
	return fmt.Sprintf(`{"version":1,"name":%q,"launches":[{"id":"a","ranks":[%s{}]}]}`, name, strings.Repeat("{},", ranks-1))
}

func TestAJobPastTheLimitKeepsItsReports(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.end(1, 0, "n[1-2]", yesterday)
	s.deliver(1, "n1", at(-5), withRanks("n1", 30))
	s.deliver(1, "n2", at(-5), withRanks("n2", 30))
	expect := func(ranks int, omitted ...record.Omission) {
		t.Helper()
		if r := s.records(1)[0]; len(r.Launches[0].Ranks) != ranks || !slices.Equal(r.Omitted, omitted) {
			t.Errorf("%d ranks, without %v", len(r.Launches[0].Ranks), r.Omitted)
		}
	}
	for _, run := range []func(*Annotator) error{
		func(a *Annotator) error { return a.Pending(t.Context()) },
		func(a *Annotator) error { _, err := a.All(t.Context(), "", silently); return err },
		func(a *Annotator) error {
			_, err := a.Job(t.Context(), "", slurm.JobID{Number: 1}, silently)
			return err
		},
	} {
		a := s.annotator()
		a.limit = thin.Limit{Ranks: 59, Memory: 1 << 30}
		s.check(run(a))
		expect(2, record.OmittedRanks)
		s.rebuildAll()
		expect(60)
	}
	if got := string(s.archived("jobs", "n2.report.json")); got != withRanks("n2", 30) {
		t.Errorf("the archive has %s", got)
	}
}

// stall starts an annotator on a job that is large by its number of nodes, and holds it at the first report until release.
func (s *site) stall() (release func()) {
	s.end(1, 0, fmt.Sprintf("n[0-%d]", smallNodes), yesterday)
	first := s.deliver(1, "n0", at(-5), withRanks("n0", 1))
	for n := 1; n <= smallNodes; n++ { // they are damaged, but cost no time to make
		s.check(os.Link(first, strings.Replace(first, "_n0.zip", fmt.Sprintf("_n%d.zip", n), 1)))
	}
	// Opening a file waits for whoever holds a lease on it.
	data, err := os.ReadFile(first)
	s.check(err)
	s.check(os.Remove(first))
	s.check(os.WriteFile(first, data, 0o600))
	f, err := os.Open(first)
	s.check(err)
	fcntl := func(command, arg int) (int, error) { return unix.FcntlInt(f.Fd(), command, arg) }
	s.await("the lease", func() bool { // a parallel test's child can have the file open for a moment
		_, err := fcntl(unix.F_SETLEASE, unix.F_WRLCK)
		return err == nil
	})
	a, done := s.annotator(), make(chan error)
	go func() { done <- a.Pending(s.Context()) }()
	s.await("the large job to start", func() bool {
		lease, _ := fcntl(unix.F_GETLEASE, 0)
		return lease != unix.F_WRLCK
	})
	return func() {
		s.check(f.Close())
		s.expectError(<-done, "cannot be read")
	}
}

func TestALargeJobHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	release := s.stall()
	s.finished(2)
	s.await("the small job", func() bool { return len(s.records(2)) == 1 })
	s.rebuildAll() // nor a rebuild
	if len(s.records(1)) > 0 {
		t.Error("the large job was not held")
	}
	release()
	if r := s.records(1); len(r) != 1 || len(r[0].Nodes) != smallNodes+1 {
		t.Errorf("the large job has %d records", len(r))
	}
}

func TestALargeJobThatWasOvertakenPublishesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.end(1, 0, "n[1-2]", yesterday)
	s.deliver(1, "n1", at(-5), withRanks("n1", 30))
	slow := s.annotator()
	slow.limit.Ranks = 10
	s.check(slow.locked(func() error {
		clusters, err := slow.open()
		s.check(err)
		return clusters[0].pass(t.Context())
	}))
	s.report(1, 0, "n2", at(-5), 2)
	late := slow.nextLarge()
	prepared := late.prepare(false)
	s.run()
	slow.publishLarge(late, prepared)
	s.check(slow.result())
	s.expect(1, "0: n1=- n2=2")
}

func TestReportCommandHoldsUpNoRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cfg.ReportCommand = s.program("slow", `echo $JOBWIRE_JOB_ID >>runs; until [ -e go ]; do sleep 0.05; done`)
	s.finished(1)
	a, done := s.annotator(), make(chan error)
	go func() { done <- a.Pending(t.Context()) }()
	s.await("the first command", func() bool { return s.read("runs") == "1\n" })
	s.finished(2)
	s.await("the second record", func() bool { return len(s.records(2)) == 1 })
	s.program("go", "")
	if err := <-done; err != nil || s.read("runs") != "1\n2\n" {
		t.Errorf("%v; it ran for %q", err, s.read("runs"))
	}
}

func TestABacklogTakesTurns(t *testing.T) {
	jobs := map[uint32]*job{}
	var ids []uint32
	add := func(rawID uint32, id string, user uint32) {
		e := queue.Ending{Job: record.Job{ID: id, UID: &user}, Queued: at(int(rawID))}
		jobs[rawID], ids = &job{endings: []queue.Ending{e}}, append(ids, rawID)
	}
	add(1, "1", 1)
	for i := range uint32(100) {
		add(100+i, fmt.Sprint("100_", i), 1)
		add(200+i, fmt.Sprint(200+i), 2)
	}
	if inTurns(ids, jobs); !slices.Equal(ids[:5], []uint32{299, 199, 1, 298, 198}) {
		t.Errorf("the first are %v", ids[:5])
	}
}
