package store_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/store"
	"jobwire/internal/store/storetest"
)

// deliver hands over a report with one line of log, and returns what is incoming for the job.
func deliver(t *testing.T, s *store.Store, rawID uint32, name string) []store.Delivery {
	t.Helper()
	report, err := evidence.Encode(evidence.Report{Version: evidence.Version, Name: name})
	check(t, err)
	var logs bytes.Buffer
	check(t, evidence.WriteLogs(&logs, []evidence.Log{{Text: "from " + name}}))
	check(t, s.PutReport(evidence.Job{Cluster: "lab", RawID: rawID, UID: 1000}, name, noon, report, logs.Bytes()))
	incoming, err := s.Incoming("lab")
	check(t, err)
	return incoming[rawID]
}

// files returns the mode of everything in a store, by relative path.
func files(t *testing.T, cfg config.Config) map[string]fs.FileMode {
	t.Helper()
	modes := map[string]fs.FileMode{}
	check(t, fs.WalkDir(os.DirFS(cfg.StoreDir), ".", func(path string, d fs.DirEntry, err error) error {
		check(t, err)
		info, err := d.Info()
		modes[path] = info.Mode()
		return err
	}))
	return modes
}

func TestOpenNamesTheCause(t *testing.T) {
	for marker, want := range map[string]string{"": "`jobwire init` was never run", "{": "is damaged", `{"version":2}`: "has format 2"} {
		cfg := config.Config{StoreDir: t.TempDir()}
		if marker != "" {
			check(t, os.WriteFile(filepath.Join(cfg.StoreDir, "jobwire-store.json"), []byte(marker), 0o644))
		}
		if _, err := store.Open(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("marker %q: got %v, want %q", marker, err, want)
		}
	}
}

func TestPutReport(t *testing.T) {
	s, _ := storetest.New(t)
	deliver(t, s, 7, "rack_1.n-2")
	got := deliver(t, s, 7, "rack_1.n-2")
	if len(got) != 1 || got[0].Node != "rack_1.n-2" || got[0].UID != 1000 || !got[0].Opened.Equal(noon) {
		t.Errorf("after two hand-overs: %+v", got)
	}
	for _, name := range []string{"", "..", "../n1", "a/b", "a b", "a\nb"} {
		for _, err := range []error{
			s.PutReport(evidence.Job{Cluster: "lab"}, name, noon, nil, nil), s.PutReport(evidence.Job{Cluster: name}, "n1", noon, nil, nil),
		} {
			if !errors.Is(err, fs.ErrInvalid) {
				t.Errorf("the name %q: %v", name, err)
			}
		}
	}
}

func TestAmendingKeepsEarlierReportsAndLogs(t *testing.T) {
	s, _ := storetest.New(t)
	r := newRecord("7", 7, 0, noon)
	first := deliver(t, s, 7, "n2")
	storetest.Put(t, s, r, first...)
	check(t, s.Discard(first))
	draft, err := s.Begin(storetest.Put(t, s, r, deliver(t, s, 7, "n1")...), 1000, nil)
	check(t, err)
	defer draft.Close()
	if len(draft.Nodes()) != 2 {
		t.Fatalf("the archive holds %+v", draft.Nodes())
	}
	for _, name := range draft.Nodes() {
		if logs, err := s.Logs(*r.Job, name); err != nil || logs[0].Text != "from "+name {
			t.Errorf("%s: %v, %v", name, logs, err)
		}
	}
}

func TestIndex(t *testing.T) {
	s, cfg := storetest.New(t)
	put := func(id string, rawID uint32, days int) {
		storetest.Put(t, s, newRecord(id, rawID, 0, noon.AddDate(0, 0, days)))
	}
	put("1", 1, 0)
	put("2", 2, 0)
	f, err := os.OpenFile(filepath.Join(cfg.StoreDir, "clusters/lab/days/2026-03-10/index/1000.jsonl"), os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = f.WriteString("\x00\x00\n" + `{"record":"torn.json","id":"9`)
	check(t, errors.Join(err, f.Close()))
	put("5_1", 1, 0) // amended
	put("3", 3, 2)
	for _, test := range []struct {
		from, to time.Time
		want     []string
	}{
		{want: []string{"5_1", "2", "damaged", "3"}},
		{from: noon.AddDate(0, 0, 1), want: []string{"3"}},
		{to: noon.AddDate(0, 0, 1), want: []string{"5_1", "2", "damaged"}},
	} {
		var got []string
		for line, err := range s.Index("", test.from, test.to) {
			if errors.Is(err, store.ErrDamagedLine) {
				got = append(got, "damaged")
				continue
			}
			check(t, err)
			_, rest, _ := strings.Cut(string(line), `"id":"`)
			got = append(got, rest[:strings.IndexByte(rest, '"')])
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s to %s: got %v, want %v", test.from, test.to, got, test.want)
		}
	}
}

// asNobody runs f without root's right to read everything, on a thread that ends with it. To f the caller is still root, as
// under root_squash.
func asNobody(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		_ = unix.Setfsuid(65534) // any other user is refused by the modes alone
		f()
	}()
	<-done
}

func TestAnUnreadableStoreIsNotAnEmptyOne(t *testing.T) {
	for _, closed := range []string{
		"clusters", "clusters/lab", "clusters/lab/days", "clusters/lab/days/2026-03-10", "clusters/lab/days/2026-03-10/index",
		"clusters/lab/days/2026-03-10/index/1000.jsonl",
	} {
		s, cfg := storetest.New(t)
		storetest.Put(t, s, newRecord("1", 1, 0, noon))
		path := filepath.Join(cfg.StoreDir, closed)
		check(t, errors.Join(os.Chmod(filepath.Dir(cfg.StoreDir), 0o755), os.Chmod(cfg.StoreDir, 0o755), os.Chmod(path, 0)))
		var errs []error
		asNobody(func() {
			for _, err := range s.Index("", time.Time{}, time.Time{}) {
				if err != nil {
					errs = append(errs, err)
				}
			}
		})
		if len(errs) != 1 || !errors.Is(errs[0], fs.ErrPermission) || !strings.Contains(errs[0].Error(), path) ||
			strings.Contains(errs[0].Error(), "root_squash") != (os.Geteuid() == 0) {
			t.Errorf("without %s: %v", closed, errs)
		}
		check(t, os.Chmod(path, 0o755))
	}
}
