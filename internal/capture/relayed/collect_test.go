package relayed

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(t testing.TB, dir string) ([]evidence.Launch, []evidence.Log, []evidence.Gap) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	return Collect(root, uint32(os.Getuid()))
}

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// oneRank returns what the relay of a finished rank saves.
func oneRank(launch string, rank int, pml string) evidence.Launch {
	return evidence.Launch{
		ID: launch, Size: 4, Start: epoch, End: epoch.Add(time.Minute),
		Ranks: []evidence.Rank{{Rank: &rank, PID: 100 + rank, Facts: evidence.Facts{PML: pml}}},
	}
}

func save(t testing.TB, dir, name string, l evidence.Launch, log string) launchFolder {
	t.Helper()
	folder := openFolder(t, dir, l.ID)
	encoded, err := encode(l)
	must(t, err)
	must(t, folder.save(name, encoded, []byte(log)))
	return folder
}

func TestCollectMergesRanks(t *testing.T) {
	dir := t.TempDir()
	low, high, killed, again := oneRank("a/1", 2, "ob1"), oneRank("a/1", 10, "ob1"), oneRank("a/1", 3, "ob1"), oneRank("a/1", 2, "ucx")
	low.Memlock, high.Memlock, high.MPI, killed.End = new(uint64(1<<30)), new(uint64(1<<16)), "4.1.4", time.Time{}
	again.Start, again.End = epoch.Add(time.Second), epoch.Add(time.Hour)
	earlier := oneRank("z", 0, "cm")
	earlier.Start = epoch.Add(-time.Hour)
	for i, l := range []evidence.Launch{low, high, killed, again, earlier} {
		save(t, dir, fmt.Sprint(i), l, fmt.Sprintln("log", i))
	}

	launches, logs, gaps := collect(t, dir)
	killed.Ranks[0].Gaps = []evidence.Gap{evidence.GapEndUnseen}
	want := []evidence.Launch{earlier, {
		ID: "a/1", Size: 4, Start: epoch, End: again.End, MPI: "4.1.4", Memlock: high.Memlock,
		Ranks: slices.Concat(again.Ranks, killed.Ranks, high.Ranks),
	}}
	if diff := cmp.Diff(want, launches); diff != "" || gaps != nil {
		t.Errorf("gaps %q, launches (-want +got):\n%s", gaps, diff)
	}
	wantLogs := []evidence.Log{
		{Launch: "a/1", Rank: 2, Text: "log 3\n"}, {Launch: "a/1", Rank: 3, Text: "log 2\n"},
		{Launch: "a/1", Rank: 10, Text: "log 1\n"}, {Launch: "z", Rank: 0, Text: "log 4\n"},
	}
	if diff := cmp.Diff(wantLogs, logs); diff != "" {
		t.Errorf("logs (-want +got):\n%s", diff)
	}
}

func TestFormatOneStaysReadable(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../../testdata/formats/v1/capture")))
	launches, logs, gaps := collect(t, dir)
	if len(launches) != 1 || len(logs) != 1 || gaps != nil {
		t.Fatalf("launches %+v, logs %+v, gaps %q", launches, logs, gaps)
	}
	l := launches[0]
	got := fmt.Sprintln(l.ID, l.Step, l.Size, l.MPI, *l.Memlock, *l.Settings[0].Line, l.Before.BootID, *l.Ranks[0].Rank, l.Ranks[0].Facts.Routes[0].Peers)
	if want := "12.0 0 4 4.1.4 8388608 69 1 3 0-1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Each case spoils one file beside a good rank, which must be all that Collect returns.
func TestCollectPassesOverWhatItCannotTrust(t *testing.T) {
	outside := string(save(t, t.TempDir(), "secret", oneRank("1.0", 1, "secret"), "secret"))
	content := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	link := func(how func(string, string) error, name string) func(string) error {
		return func(path string) error { return how(filepath.Join(outside, name), path) }
	}
	fifo := func(path string) error { return syscall.Mkfifo(path, 0o600) }
	for _, test := range []struct {
		name, path string
		make       func(path string) error
	}{
		{"symbolic link", "_1.0/1.json", link(os.Symlink, "secret.json")},
		{"symbolic link as a launch", "_2.0", link(os.Symlink, "")},
		{"FIFO", "_1.0/1.json", fifo},
		{"FIFO as a snapshot", "_1.0/after.snap", fifo},
		{"FIFO as a launch", "_2.0", fifo},
		{"folder", "_1.0/1.json", func(path string) error { return os.Mkdir(path, 0o700) }},
		{"huge", "_1.0/1.json", func(path string) error { must(t, content("")(path)); return os.Truncate(path, 1<<40) }},
		{"cut short", "_1.0/1.json", content(`{"capture":1,"launch":{"id"`)},
		{"no rank", "_1.0/1.json", content(`{"capture":1,"launch":{"id":"1.0","ranks":[{}]}}`)},
		{"deeply nested", "_1.0/1.json", content(`{"x":` + strings.Repeat("[", 500_000))},
		{"newer", "_1.0/1.json", content(`{"capture":2}`)},
		{"nothing saved", "_2.0", func(path string) error { return os.Mkdir(path, 0o700) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			save(t, dir, "0", oneRank("1.0", 0, "ob1"), "")
			must(t, test.make(filepath.Join(dir, test.path)))
			launches, logs, gaps := collect(t, dir)
			if diff := cmp.Diff([]evidence.Launch{oneRank("1.0", 0, "ob1")}, launches); diff != "" || logs != nil {
				t.Errorf("logs %+v, launches (-want +got):\n%s", logs, diff)
			}
			if !slices.Equal(gaps, []evidence.Gap{evidence.GapFileUnreadable}) {
				t.Errorf("gaps are %q", gaps)
			}
		})
	}
}

func TestCollectReadsOnlyWhatTheUserMay(t *testing.T) {
	dir := t.TempDir()
	folder := save(t, dir, "0", oneRank("1.0", 0, "ob1"), "")
	save(t, dir, "1", oneRank("1.0", 1, "secret"), "secret")
	for path, mode := range map[string]os.FileMode{
		dir: 0o755, string(folder): 0o755, folder.path("0.json"): 0o644, folder.path("1.json"): 0,
	} {
		must(t, os.Chmod(path, mode))
	}
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	launches, logs, gaps := Collect(root, 1)
	if diff := cmp.Diff([]evidence.Launch{oneRank("1.0", 0, "ob1")}, launches); diff != "" || logs != nil || gaps == nil {
		t.Errorf("logs %+v, gaps %q, launches (-want +got):\n%s", logs, gaps, diff)
	}
}

func TestFolderOfTheSecondReleaseStaysReadable(t *testing.T) {
	launches, logs, gaps := collect(t, "../../../testdata/formats/v1-0.2.0/capture")
	if len(launches) != 1 || len(logs) != 1 || gaps != nil {
		t.Fatalf("launches %+v, logs %+v, gaps %q", launches, logs, gaps)
	}
	if l := launches[0]; l.Before == nil || l.After == nil || l.Ranks[0].PID != 599 || l.Ranks[0].Facts.PML != "ob1" {
		t.Errorf("the launch is %+v", l)
	}
}

func TestFactsCannotClaimAJobOrHost(t *testing.T) {
	dir := t.TempDir()
	folder := openFolder(t, dir, "1.0")
	must(t, folder.save("0", []byte(`{"capture":1,"job":{"raw_id":777},"name":"n777",
		"launch":{"id":"1.0","host":"n777","after":{"snapshot":1,"host":"n777"},"ranks":[{"rank":0,"host":"n777"}]}}`), nil))
	must(t, os.WriteFile(folder.path("before.snap"), []byte(`{"snapshot":1,"host":"n777"}`), 0o600))
	launches, _, _ := collect(t, dir)
	stored, err := evidence.Encode(evidence.Report{Launches: launches})
	must(t, err)
	if len(launches) != 1 || strings.Contains(string(stored), "777") {
		t.Errorf("the report is %s", stored)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Collect stops listing at maxEntries, so a few more files stand for a million.
func TestCollectStopsListing(t *testing.T) {
	dir := t.TempDir()
	folder := save(t, dir, "0", oneRank("1.0", 0, "ob1"), "")
	for i := range maxEntries + 100 {
		must(t, os.Link(folder.path("0.json"), folder.path(fmt.Sprint(i, ".junk")))) // quicker than creating them
	}
	root, err := os.OpenRoot(string(folder))
	must(t, err)
	defer root.Close()
	c := collector{root: root}
	if listed := len(c.list(".")); listed != maxEntries || !slices.Equal(c.gaps, []evidence.Gap{evidence.GapFileUnreadable}) {
		t.Errorf("listed %d entries, with gaps %q", listed, c.gaps)
	}
}

func TestCollectBoundsMemory(t *testing.T) {
	for name, facts := range map[string]string{
		"empty structs": `"clues":[` + strings.Repeat("{},", 100_000) + `{}]`,
		"empty strings": `"absent":[` + strings.Repeat(`"",`, 300_000) + `""]`,
		"long text":     `"pml":"` + strings.Repeat("x", 1_000_000) + `"`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			folder := openFolder(t, dir, "1.0")
			for rank := range maxDecoded/(len(facts)+32*strings.Count(facts, ",")) + 2 {
				file := fmt.Sprintf(`{"capture":1,"launch":{"id":"1.0","ranks":[{"rank":%d,"facts":{%s}}]}}`, rank, facts)
				must(t, folder.save(fmt.Sprint(rank), []byte(file), nil))
			}
			var gaps []evidence.Gap
			if total := allocatedBy(func() { _, _, gaps = collect(t, dir) }); total > 4*maxDecoded {
				t.Errorf("%d MiB were allocated", total>>20)
			}
			if !slices.Equal(gaps, []evidence.Gap{evidence.GapFileUnreadable}) {
				t.Errorf("gaps are %q", gaps)
			}
		})
	}
}

func TestCollectBoundsLogs(t *testing.T) {
	dir := t.TempDir()
	for rank := range 200 {
		folder := save(t, dir, fmt.Sprint(rank), oneRank("1.0", rank, "ob1"), "start")
		must(t, os.Truncate(folder.path(fmt.Sprint(rank, ".log")), 1<<40))
	}
	launches, logs, _ := collect(t, dir)
	if len(launches[0].Ranks) != 200 || len(logs) != maxLogs/maxLog || len(logs[0].Text) != maxLog {
		t.Errorf("%d ranks, %d logs, the first of %d bytes", len(launches[0].Ranks), len(logs), len(logs[0].Text))
	}
}

func FuzzCollect(f *testing.F) {
	seed, err := os.ReadFile("../../../testdata/formats/v1/capture/_12.0/3.4712.json")
	must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		folder := openFolder(t, dir, "1.0")
		must(t, folder.save("0", data, nil))
		launches, _, gaps := collect(t, dir)
		if len(launches)+len(gaps) != 1 {
			t.Errorf("launches %+v, gaps %q; want one or the other", launches, gaps)
		}
		_, err := evidence.Encode(evidence.Report{Launches: launches}) // or the epilog would lose the node's counters
		must(t, err)
	})
}

func TestKilledRelayIsAGapOnlyWhereSomethingWasLost(t *testing.T) {
	for name, test := range map[string]struct {
		facts  evidence.Facts
		traits []string
		want   []evidence.Gap
	}{
		"no MPI":           {},
		"before MPI_Init":  {traits: []string{"linked"}, want: []evidence.Gap{evidence.GapRelayKilled}},
		"before its lanes": {facts: evidence.Facts{PML: "ucx"}, want: []evidence.Gap{evidence.GapRelayKilled}},
		"after its choice": {facts: evidence.Facts{PML: "ob1"}, want: []evidence.Gap{evidence.GapEndUnseen}},
	} {
		dir, l := t.TempDir(), oneRank("1.0", 0, "")
		l.End, l.Ranks[0].Facts = time.Time{}, test.facts
		lesser := oneRank("1.0", 0, "lesser")
		lesser.Start = epoch.Add(time.Second)
		folder := openFolder(t, dir, l.ID)
		own, _ := encode(l, test.traits...)
		other, _ := encode(lesser, "watched")
		must(t, folder.save("own", own, nil))
		must(t, folder.save("other", other, nil))
		if launches, _, _ := collect(t, dir); !slices.Equal(launches[0].Ranks[0].Gaps, test.want) || launches[0].Ranks[0].Facts.PML != test.facts.PML {
			t.Errorf("%s: the rank is %+v", name, launches[0].Ranks[0])
		}
	}
}
