package annotator

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// takeOver replaces the store and the queue by those that a release wrote.
func (s *site) takeOver(release string) {
	s.Helper()
	s.check(os.Remove(s.cfg.StoreDir + "/jobwire-store.json"))
	s.check(os.CopyFS(s.cfg.StoreDir, os.DirFS("../../../testdata/formats/"+release+"/store")))
	s.check(os.CopyFS(s.cfg.SpoolDir, os.DirFS("../../../testdata/formats/"+release+"/queue")))
	s.cfg.KeepRecords, s.cfg.KeepLogs = 100*365, 100*365
}

// expectNoLeak looks at every file of the cluster that its mode opens to all.
func (s *site) expectNoLeak(secret string) {
	s.Helper()
	s.check(filepath.WalkDir(s.cfg.StoreDir+"/clusters/lab/days", func(path string, d fs.DirEntry, err error) error {
		s.check(err)
		info, err := d.Info()
		if data, _ := os.ReadFile(path); err == nil && info.Mode()&0o004 != 0 && (strings.Contains(string(data), secret) || filepath.Ext(path) == ".zip") {
			s.Errorf("everyone can read %s", path)
		}
		return err
	}))
}

// expectWhole checks that the owner has job 1 with its program, its text, its logs and its line of the index.
func (s *site) expectWhole(program string) {
	s.Helper()
	r := s.records(1)[0]
	logs, err := s.store.Logs(*r.Job, "n2")
	s.check(err)
	refs, err := s.store.Attempts("lab", 1)
	s.check(err)
	_, path := s.store.Paths(refs[0].Key, *r.Job.UID)
	var lines []string
	for line, err := range s.store.Index("lab", time.Time{}, time.Time{}) {
		s.check(err)
		if strings.Contains(string(line), `"id":"1"`) {
			lines = append(lines, string(line))
		}
	}
	if record.Or(r.Launches[0].Program, "") != program || len(logs) == 0 || !strings.Contains(s.files()[path], program) ||
		len(lines) != 1 || !strings.Contains(lines[0], program) {
		s.Errorf("the owner has the program %v, %d logs, the text %q and the lines %q", r.Launches[0].Program, len(logs), s.files()[path], lines)
	}
}

func TestARebuildClosesWhatEarlierReleasesLeftOpen(t *testing.T) {
	t.Parallel()
	for release, program := range map[string]string{"v1": "probe", "v1-0.2.0": "sequence-genome"} {
		for name, harm := range map[string]func(archive string) error{
			"whole":             func(string) error { return nil },
			"a damaged archive": func(archive string) error { return os.Truncate(archive, 9) },
			"a removed archive": os.Remove,
		} {
			t.Run(release+", "+name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				s.takeOver(release)
				s.expectWhole(program)
				if !s.store.HasOpenText("lab") {
					t.Error("doctor would not know")
				}
				archives, _ := filepath.Glob(s.cfg.StoreDir + "/clusters/lab/days/*/jobs/0/1-*.zip")
				s.check(harm(archives[0]))
				if _, err := s.annotator().All(t.Context(), "", silently); (err != nil) != (name == "a damaged archive") {
					t.Errorf("the rebuild: %v", err)
				}
				if s.expectNoLeak(program); s.store.HasOpenText("lab") {
					t.Error("doctor would still warn")
				}
				s.expectWhole(program)
			})
		}
	}
}

func TestAJobThatCannotBeReadAtAllIsClosed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.takeOver("v1-0.2.0")
	paths, _ := filepath.Glob(s.cfg.StoreDir + "/clusters/lab/days/*/jobs/0/1-*.[jz]*")
	for _, path := range paths {
		s.check(os.Truncate(path, 2000))
	}
	_, err := s.annotator().All(t.Context(), "", silently)
	s.expectError(err, "is damaged")
	s.expectNoLeak("sequence-genome")
}

func TestTheQueueOfTheLastReleaseIsWorkedOff(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.takeOver("v1-0.2.0")
	s.cfg.ReportCommand = s.program("notify", `echo "$JOBWIRE_JOB_ID $(grep -c sequence-genome)" >>runs`)
	s.run()
	s.expect(6, "0: n1=0 n2=-")
	if runs := s.read("runs"); !strings.Contains(runs, "5 1\n") || !strings.Contains(runs, "6 1\n") {
		t.Errorf("report_command got %q", runs)
	}
}

func TestANewMasterKeyLosesNothingAndVoidsTheOldNames(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.takeOver("v1-0.2.0")
	s.rebuildAll()
	old, _ := filepath.Glob(s.cfg.StoreDir + "/private/lab/*/*")
	s.check(os.RemoveAll(s.cfg.StoreDir + "/keys"))
	s.rebuildAll()
	s.reopen()
	s.expectWhole("sequence-genome")
	now, _ := filepath.Glob(s.cfg.StoreDir + "/private/lab/*/*")
	if len(now) != len(old) || slices.ContainsFunc(now, func(folder string) bool { return slices.Contains(old, folder) }) {
		t.Errorf("the folders were %v, and are %v", old, now)
	}
}

func TestPrivacyFollowsSlurm(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.cfg.Privacy = "slurm"
	s.finished(1)
	const down = "exit 1"
	for _, step := range []struct {
		controller, database string
		open                 bool
	}{
		{"none", "none", true}, {down, down, true}, {"none", "accounts,jobs", false}, {"none", down, false},
		{"usage,users", "usage", true}, {"jobs,usage,users", down, false}, {down, "none", false},
	} {
		for program, value := range map[string]string{"scontrol": step.controller, "sacctmgr": step.database} {
			if value != down {
				value = fmt.Sprintf("printf '%%s\\n' 'ClusterName = lab' 'AccountingStorageType = accounting_storage/slurmdbd' 'DbdHost = h' 'PrivateData   = %s'", value)
			}
			s.program(program, value)
		}
		_ = os.Remove(s.cfg.SpoolDir + "/annotator/privacy.done")
		if s.run(); s.store.Public("lab") != step.open {
			t.Errorf("after %+v it is not so", step)
		}
	}
}

func TestTheLastLiveReportStandsInForANodeThatCrashed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, name := range []string{"n1", "n2", "n9"} {
		report := fmt.Sprintf(`{"version":1,"name":%q,"shared_jobs":9,"before":{},"after":{},"gaps":["no-epilog"]}`, name)
		s.check(s.store.PutLive(evidence.Job{Cluster: "lab", RawID: 1, UID: uid}, name, []byte(report)))
	}
	s.end(1, 0, "n[1-2]", yesterday)
	s.report(1, 0, "n1", at(-5), 1)
	s.run()
	s.rebuildAll()
	s.expect(1, "0: n1=1 n2=9")
	if nodes := s.records(1)[0].Nodes; nodes[0].Status != record.Complete || nodes[1].Status != record.Missing {
		t.Errorf("the nodes are %+v", nodes)
	}
	if left, err := s.store.Live("lab", 1, 0, uid); left != nil || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
	s.report(1, 0, "n2", at(-5), 2)
	s.run()
	s.expect(1, "0: n1=1 n2=2")
}

func TestANewControllerLeavesAnotherClusterAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.report(1, 0, "n1", at(-5), 1)
	s.check(s.store.Publish("lab", false))
	s.program("scontrol", "echo ClusterName = new; echo PrivateData = none")
	s.check(s.annotator().Pending(t.Context()))
	if s.store.Public("lab") || len(s.records(1)) > 0 {
		t.Error("it was opened or annotated")
	}
}
