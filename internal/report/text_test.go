package report

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"jobwire/annotate"
	"jobwire/internal/command/explain"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// TestGolden holds the whole look, wording included. UPDATE=1 rewrites the files.
func TestGolden(t *testing.T) {
	for name, j := range map[string]*job{"fallback": fallback().then("hostname"), "healthy": healthy(2, 2)} {
		got, path := render(t, j.record(), Options{}), filepath.Join("testdata", name+".txt")
		if os.Getenv("UPDATE") != "" {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (UPDATE=1 accepts this):\n%s", path, diff)
		}
	}
}

// checkShape holds what every report owes: 80 columns, and at most one fix, which starts within six lines of the answer.
func checkShape(t *testing.T, r *record.Record) {
	t.Helper()
	text := render(t, r, Options{})
	_, body, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(body, "\n")
	fix := fixOf(r)
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "  Fix ") })
	if (at >= 0) != (fix.User != nil) || at >= 6 || strings.Count(text, "\n  Fix ") > 1 {
		t.Errorf("the fix is in line %d of:\n%s", at+1, body)
	}
	if strings.Contains(text, "not your problem") != r.Verdict.AllClear {
		t.Errorf("all_clear is %v in:\n%s", r.Verdict.AllClear, text)
	}
	for line := range strings.Lines(text) {
		pasted := func(f record.Finding) bool { return strings.Contains(record.Or(f.Remedy, "")+"\n", line[8:]) }
		if utf8.RuneCountInString(line) > 81 && !slices.ContainsFunc(r.Findings, pasted) && !strings.Contains(record.Or(fix.User, "")+"\n", line[8:]) {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestOneOddNodeOf4000RanksFitsAScreen(t *testing.T) {
	r := healthy(125, 32).onTCP("n77").record()
	checkShape(t, r)
	text := render(t, r, Options{})
	expect(t, text, "2432-2463 n77 tcp ob1 self,vader,tcp", "n[1-76,78-125] rdma ob1 self,vader,openib", "!local")
	if n := strings.Count(text, "\n"); n > 24 {
		t.Errorf("%d lines:\n%s", n, text)
	}
}

func TestHarmlessMessageBesideAFixIsTold(t *testing.T) {
	r := fallback().record()
	r.Findings = append(r.Findings, record.Finding{ID: "harmless-message", Severity: record.Info, Summary: "The store tried IPv6."})
	expect(t, render(t, r, Options{}), "Fix", "Harmless: The store tried IPv6. [harmless-message]")
}

func TestTitle(t *testing.T) {
	j := healthy(2, 1)
	if got := title(j.record()); got != `Job 42 "melt" (alice, n[1-2], COMPLETED, 26 Dec 14:02, 2 h 10 min)` {
		t.Error(got)
	}
	j.Job.Name = new(strings.Repeat("long ", 100))
	if got := title(j.record()); utf8.RuneCountInString(got) != 80 || !strings.HasSuffix(got, "2 h 10 min)") {
		t.Error(got)
	}
	j.Mode, j.Job = record.ModeRun, nil
	if got := title(j.record()); got != "Run (n[1-2], 26 Dec 14:02, 2 h 10 min)" {
		t.Error(got)
	}
}

func TestDuration(t *testing.T) {
	for seconds, want := range map[float64]string{
		0: "0 s", 0.44: "0.4 s", 9.96: "10 s", 59.6: "1 min", 245: "4 min 5 s", 3601: "1 h", 7800: "2 h 10 min", 273600: "3 d 4 h",
	} {
		if got := duration(seconds); got != want {
			t.Errorf("%v: got %s, want %s", seconds, got, want)
		}
	}
}

func TestDoubtIsVisible(t *testing.T) {
	j := healthy(3, 2).eachNode(func(node *evidence.Report) {
		node.Launches = nil
		node.Before.Storage = []record.Storage{{Name: "lustre"}}
		node.After.Storage = []record.Storage{{Name: "lustre", TxBytes: 1 << 10, RxBytes: 500 * mib}}
		node.After.Devices[1].Counters["rx_bytes"] = 512 * gib
	})
	j.Reports = j.Reports[:2]
	r := j.record()
	checkShape(t, r)
	expect(t, render(t, r, Options{}), "Mind", "[node-missing]", "Ethernet received 1.00 TiB.", "Some nodes were not measured",
		"lustre sent 2.00 KiB and received 1000 MiB", "launch with: jobwire run")
	r = healthy(2, 2).eachNode(func(node *evidence.Report) { node.Launches = nil }).record()
	expect(t, render(t, r, Options{}), "RDMA (likely): ", "From the counters alone.")
}

func TestNoEvidenceAtAll(t *testing.T) {
	expect(t, render(t, new(job).record(), Options{Ranks: true, Settings: true}), "No rank was captured", "no settings", "!█", "!░")
}

func TestRecordsOfTheFirstRelease(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/formats/v1/store/clusters/lab/days/*/jobs/*/*.json")
	paths = append(paths, "../../testdata/formats/v1-0.2.0/run/run.json", "testdata/first-release-fallback.json")
	if len(paths) < 3 {
		t.Fatal(paths)
	}
	var r record.Record
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		var err error
		if r, err = record.Read(bytes.NewReader(data)); err != nil {
			t.Fatal(err)
		}
		checkShape(t, &r)
		expect(t, render(t, &r, Options{})+renderHTML(t, &r), "!not your problem")
	}
	expect(t, render(t, &r, Options{}), "[component-excluded]", "Fix export OMPI_MCA_pml=ucx", "Open MPI")
}

func TestStep(t *testing.T) {
	r := healthy(2, 2).again("post").onTCP("n1", "n2").eachNode(func(node *evidence.Report) {
		node.After = counters(node.Closed, 600*gib, 600*gib)
	}).then("hostname").record()
	expect(t, render(t, r, Options{Step: "0"}), "Step 0 alone: rdma", "openib", "`jobwire 42` has", "!vader,tcp", "!Why", "!Fix", "!hostname")
	expect(t, render(t, r, Options{Step: "1"}), "Step 1 alone: tcp", "[component-excluded]", "Fix export", "!vader,openib")
	expect(t, render(t, r, Options{Step: "9"}), "Nothing was captured in step 9", "For the whole job", "!lmp", "!Why", "!Fix")
	if step := Step(*r, "0"); len(step.Launches) != 1 || step.Fix.User != nil || len(r.Launches) != 3 {
		t.Errorf("step 0 has %d of %d launches and the fix %v", len(step.Launches), len(r.Launches), step.Fix)
	}
}

func TestAllClearFollowsTheRecordAlone(t *testing.T) {
	plain := fallback().eachNode(func(node *evidence.Report) {
		node.Before.Devices, node.After.Devices = node.Before.Devices[1:], node.After.Devices[1:]
	})
	failed := healthy(2, 2).eachRank(func(_ *evidence.Launch, rank *evidence.Rank) {
		rank.Facts.Clues = append(rank.Facts.Clues, evidence.Clue{Kind: evidence.PeerTimeout, Text: "RETRY EXCEEDED ERROR"})
	})
	failed.Job.State, failed.Job.ExitCode = new("FAILED"), new("1:0")
	for j, want := range map[*job][]string{
		healthy(2, 2): {"The choice of transport is not your problem.", "Not checked: packet loss", "!Fix"},
		plain:         {"transport is not your problem.", "!Fix", "no adapter"},
		fallback():    {"!not your problem", "Fix"},
		failed:        {"!not your problem", "Failed, likely because of the network", "RETRY EXCEEDED ERROR"},
	} {
		r := j.record()
		checkShape(t, r)
		for _, text := range []string{render(t, r, Options{}), render(t, r, Options{Findings: true}), renderHTML(t, r)} {
			expect(t, text, want...)
		}
	}
}

// TestShapeOfRealLogs renders the logs of testdata, and those of the corpus that JOBWIRE_CORPUS names.
func TestShapeOfRealLogs(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/*/*/stderr.log")
	if corpus := os.Getenv("JOBWIRE_CORPUS"); corpus != "" {
		more, _ := filepath.Glob(filepath.Join(corpus, "*/*/input.log"))
		paths = append(paths, more...)
	}
	if len(paths) == 0 {
		t.Fatal("no logs")
	}
	for _, path := range paths {
		reports, _, err := explain.Files{Logs: []string{path}}.Reports()
		if err != nil {
			t.Fatal(err)
		}
		checkShape(t, (&job{annotate.Input{Mode: record.ModeExplain, Final: true, Reports: reports}}).record())
	}
}
