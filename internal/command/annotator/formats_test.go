package annotator

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// Every later release must take over a store and a queue of format 1.
func TestFormat1(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.takeOver("v1")
	s.cfg.ReportCommand = s.program("notify", `echo "$JOBWIRE_JOB_ID $JOBWIRE_PATH $JOBWIRE_WARNINGS" >>runs`)
	s.accounting("1|61001|1|sbatch|COMPLETED|0:0|1798205816|1798205817|", "3|61001|3_0|sim|REQUEUED|0:0|1798205818|1798205820|")
	s.program("sacctmgr", `echo "$*" >>calls; rm sacct`)
	s.run()
	s.rebuildAll()

	s.expect(1, "0: n1=0 n2=0")
	s.expect(3, "0: n1=0 n2=-")
	r := s.records(1)[0]
	logs, err := s.store.Logs(*r.Job, "n2")
	s.check(err)
	if len(r.Launches[0].Ranks) != 4 || *r.Launches[0].Ranks[3].PML != "ob1" || !strings.Contains(logs[0].Text, "selected ob1") {
		t.Errorf("job 1 has %+v and the logs %v", r.Launches, logs)
	}
	if runs, calls := s.read("runs"), s.read("calls"); !strings.HasPrefix(runs, "1 tcp tcp-fallback\n") ||
		!strings.HasSuffix(calls, "jobid=1 cluster=lab set SystemComment=jw1:path=tcp\n") {
		t.Errorf("report_command got %q, and sacctmgr %q", runs, calls)
	}
	lines := 0
	for _, err := range s.store.Index("lab", time.Time{}, time.Time{}) {
		s.check(err)
		lines++
	}
	if _, err := s.store.Find(store.Query{ID: "3_0"}); err != nil || lines != 3 {
		t.Errorf("%d index lines; %v", lines, err)
	}
}

func TestNewerFormats(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.end(1, 0, "n1", yesterday)
	s.deliver(1, "n1", at(-5), `{"version":3,"novel":[{}],"name":"n1","shared_jobs":7,"before":{},"after":{}}`)
	item := queue.Dir(s.cfg) + "/lab/ended/2-1.json"
	s.check(os.WriteFile(item, []byte(`{"version":2,"item":[]}`), 0o600))
	s.expectError(s.annotator().Pending(t.Context()), "has format 2, and waits for a newer jobwire")
	s.expect(1, "0: n1=7")
	if text := fmt.Sprint(s.files()); !strings.Contains(text, "may have misread") {
		t.Errorf("the record does not say that the report is newer: %+v", s.records(1)[0].Findings)
	}
	s.check(os.Remove(item)) // it is still there

	var newer bytes.Buffer
	z := zip.NewWriter(&newer)
	w, err := z.Create("job.json")
	s.check(err)
	_, err = io.WriteString(w, `{"version":2,"job":[]}`)
	s.check(errors.Join(err, z.Close()))
	archives, _ := filepath.Glob(s.cfg.StoreDir + "/clusters/lab/days/*/jobs/0/1-*.zip")
	s.check(os.WriteFile(archives[0], newer.Bytes(), 0o600))
	before := s.files()
	_, err = s.annotator().All(t.Context(), "", silently)
	if s.expectError(err, "has format 2, and needs a newer jobwire"); !maps.Equal(before, s.files()) {
		t.Error("a rebuild changed what it could not read")
	}
}

func TestALineOutlivesAnAnnotatorThatFindsNoSacct(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.finished(1)
	s.program("sacct", "exit 1")
	s.run()
	s.check(os.Remove(s.cfg.SlurmBinDir + "/sacct"))
	s.run()
	if names, err := queue.Open[line](s.cfg, "lab", "sacct").Names(); len(names) != 1 {
		t.Errorf("the lines are %v, %v", names, err)
	}
}
