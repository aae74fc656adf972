package annotate

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/command/explain"
	"jobwire/internal/counters"
	"jobwire/internal/record"
	"jobwire/internal/report"
)

// scenario returns the record of a described cluster, read from its sysfs trees and its log.
func scenario(t *testing.T, dir string, seconds int) record.Record {
	out := t.TempDir()
	trees, err := exec.Command("python3", "-B", "../testdata/nodes/tree.py", dir, out).Output()
	if err != nil {
		t.Fatal(err)
	}
	var files explain.Files
	files.Logs, _ = filepath.Glob(dir + "/input.log")
	for line := range strings.Lines(string(trees)) {
		words := strings.Fields(line)
		for i, list := range []*[]string{&files.Before, &files.After} {
			snapshot := counters.Take(counters.Source{Sysfs: words[1+i], Proc: out, Timeout: 1 << 40})
			snapshot.Time = time.Unix(int64(1e9+i*seconds), 0)
			text, _ := json.Marshal(snapshot)
			if err := os.WriteFile(words[1+i]+".json", text, 0o600); err != nil {
				t.Fatal(err)
			}
			*list = append(*list, words[0]+"="+words[1+i]+".json")
		}
	}
	reports, _, err := files.Reports()
	if err != nil {
		t.Fatal(err)
	}
	return Record(Input{Mode: record.ModeExplain, Final: true, Reports: reports})
}

// printed returns the text report on one line.
func printed(t *testing.T, r record.Record) string {
	var text strings.Builder
	if err := report.Text(&text, &r, report.Options{}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestDescribedClusters(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the trees are written by a Python script")
	}
	paths, _ := filepath.Glob("../testdata/nodes/*/scenario.json")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	if corpus := os.Getenv("JOBWIRE_CORPUS"); corpus != "" {
		more, _ := filepath.Glob(corpus + "/*/*/scenario.json")
		paths = append(paths, slices.DeleteFunc(more, func(path string) bool {
			_, err := os.Stat("../testdata/nodes/" + filepath.Base(filepath.Dir(path)))
			return err == nil
		})...)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var file struct {
				Seconds int `json:"seconds"`
				Expect  struct {
					Path        []record.Path `json:"path"`
					RDMA        *float64      `json:"rdma_tx"`
					TCP         *float64      `json:"tcp_tx"`
					Findings    []string      `json:"findings"`
					FindingsNot []string      `json:"findings_not"`
					AllClear    *bool         `json:"all_clear"`
					Remedy      []string      `json:"remedy"`
					RemedyNot   []string      `json:"remedy_not"`
					Says        []string      `json:"says"`
					SaysNot     []string      `json:"says_not"`
				} `json:"expect"`
			}
			text, _ := os.ReadFile(path)
			if err := json.Unmarshal(text, &file); err != nil {
				t.Fatal(err)
			}
			want, r := file.Expect, scenario(t, filepath.Dir(path), file.Seconds)
			if !slices.Contains(want.Path, r.Verdict.Path) || r.Verdict.AllClear != record.Or(want.AllClear, r.Verdict.AllClear) {
				t.Errorf("the verdict is %+v", r.Verdict)
			}
			near := func(class string, want *float64, got volume) {
				if want != nil && math.Abs(got.tx-*want) > *want/100 {
					t.Errorf("%.0f bytes sent over %s, want %.0f", got.tx, class, *want)
				}
			}
			near("RDMA", want.RDMA, volumeOf(r.Traffic.RDMA))
			near("TCP", want.TCP, volumeOf(r.Traffic.Ethernet, r.Traffic.IPoIB))
			for _, id := range want.Findings {
				if find(r, id) == nil {
					t.Errorf("%s is missing", id)
				}
			}
			for _, f := range r.Findings {
				banned := func(text string) bool { return strings.Contains(record.Or(f.Remedy, ""), text) }
				if f.Severity != record.Info && slices.Contains(want.FindingsNot, f.ID) || slices.ContainsFunc(want.RemedyNot, banned) {
					t.Errorf("%s: %s %s", f.ID, f.Summary, record.Or(f.Remedy, ""))
				}
			}
			for _, text := range want.Remedy {
				if fix := record.Or(r.Fix.User, ""); !strings.Contains(fix, text) {
					t.Errorf("the fix %q lacks %s", fix, text)
				}
			}
			printed := printed(t, r)
			for _, pattern := range slices.Concat(want.Says, want.SaysNot) {
				if regexp.MustCompile(pattern).MatchString(printed) != slices.Contains(want.Says, pattern) {
					t.Errorf("%s is wrong about %s", printed, pattern)
				}
			}
			if r.Verdict.AllClear && r.Fix.User != nil {
				t.Errorf("a healthy job has the fix %s", *r.Fix.User)
			}
		})
	}
}
