package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/storetest"
)

// reachable returns what a user who is neither store_user nor in a group can find and read, by the modes alone.
func reachable(t *testing.T, dir string) (text string) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		check(t, err)
		info, err := d.Info()
		check(t, err)
		text += path + "\n"
		if info.Mode()&0o004 == 0 && d.IsDir() && path != dir {
			return fs.SkipDir
		} else if info.Mode()&0o004 != 0 && !d.IsDir() {
			data, err := os.ReadFile(path)
			check(t, err)
			text += string(data)
		}
		return nil
	}))
	return text
}

func TestWhatOtherUsersCanReach(t *testing.T) {
	for _, umask := range []int{0, 0o077} {
		defer syscall.Umask(syscall.Umask(umask))
		s, cfg := storetest.New(t)
		r := newRecord("4711", 4711, 0, noon)
		r.Launches = []record.Launch{{ID: "1", Program: new("patient-0042")}}
		storetest.Put(t, s, r, deliver(t, s, 4711, "n1")...)
		check(t, s.PutLive(evidence.Job{Cluster: "lab", RawID: 4712, UID: 1000}, "n1", []byte("patient-0042")))

		got := reachable(t, cfg.StoreDir)
		if strings.Contains(got, "patient") || strings.Contains(got, "n1.") || !strings.Contains(got, `"path":"tcp"`) {
			t.Errorf("in an open store:\n%s", got)
		}
		check(t, s.Publish("lab", false))
		if got := strings.ReplaceAll(reachable(t, cfg.StoreDir), cfg.StoreDir, ""); strings.Contains(got, "471") || strings.Contains(got, "1000") {
			t.Errorf("in a closed store:\n%s", got)
		}
	}
}

func TestANewClusterIsClosedUntilSlurmHasBeenAsked(t *testing.T) {
	_, cfg := storetest.New(t)
	cfg.Privacy = "slurm"
	s, err := store.Open(cfg)
	check(t, err)
	if deliver(t, s, 1, "n1"); s.Public("lab") {
		t.Error("it is open")
	}
}

func TestAnExposedMasterKeyStopsPrivateWrites(t *testing.T) {
	s, cfg := storetest.New(t)
	key := storetest.Put(t, s, newRecord("1", 1, 0, noon))
	check(t, os.Chmod(filepath.Join(cfg.StoreDir, "keys/master"), 0o644))
	s, err := store.Open(cfg)
	check(t, err)
	if _, err := s.Begin(key, 1000, nil); err == nil || !strings.Contains(err.Error(), "everyone can read") {
		t.Errorf("got %v", err)
	}
}

func TestLiveReports(t *testing.T) {
	s, _ := storetest.New(t)
	job := evidence.Job{Cluster: "lab", RawID: 7, UID: 1000}
	for _, report := range []string{`{"version":1,"name":"early"}`, `{"version":1,"name":"late"}`} {
		check(t, s.PutLive(job, "n1", []byte(report)))
	}
	if reports, err := s.Live("lab", 7, 0, 1000); err != nil || len(reports) != 1 || reports[0].Name != "late" {
		t.Errorf("got %+v, %v", reports, err)
	}
	if err := s.PutLive(job, "../n1", nil); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("a name with a slash: %v", err)
	}
}
