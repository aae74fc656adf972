package counters_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/counters"
	"jobwire/internal/counters/paste"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// corpus returns the samples that match a pattern. They are not part of the repository.
func corpus(t *testing.T, pattern string) []string {
	t.Helper()
	dir := os.Getenv("JOBWIRE_CORPUS")
	if dir == "" {
		t.Skip("JOBWIRE_CORPUS is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", dir, pattern)
	}
	return paths
}

func contents(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustRead(t *testing.T, text string) *evidence.Snapshot {
	t.Helper()
	s, err := paste.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRecordedRunsMatchNftables(t *testing.T) {
	for _, run := range corpus(t, "rdma/*") {
		var truth struct {
			Deltas map[string]struct {
				Out    float64 `json:"roce_out"`
				In     float64 `json:"roce_in"`
				Fabric float64 `json:"tcp_fabric_out"`
				Mgmt   float64 `json:"tcp_mgmt_out"`
			}
		}
		if err := json.Unmarshal([]byte(contents(t, run, "truth.json")), &truth); err != nil {
			t.Fatal(err)
		}
		tolerance, basis := 0.001, record.Measured
		if strings.HasPrefix(filepath.Base(run), "k6.1") {
			tolerance, basis = 0.1, record.Estimated
		}
		for node, want := range truth.Deltas {
			got := counters.Diff(mustRead(t, contents(t, run, node+".before.txt")), mustRead(t, contents(t, run, node+".after.txt"))).Traffic
			near := func(got *uint64, want float64) bool {
				return got != nil && math.Abs(float64(*got)-want) <= max(want*tolerance, 2000)
			}
			if !near(got.RDMA.TxBytes, want.Out) || !near(got.RDMA.RxBytes, want.In) || got.RDMA.Basis != basis {
				t.Errorf("%s %s: RDMA is %s, and nftables counted %.0f/%.0f", run, node, show(got.RDMA), want.Out, want.In)
			}
			// nftables sees TCP before it is cut into frames, whose headers add up to a third on the control connection.
			if tcp := want.Fabric*1.05 + want.Mgmt*1.4 + 20_000; float64(*got.Ethernet.TxBytes) > tcp {
				t.Errorf("%s %s: Ethernet is %s, and TCP explains %.0f", run, node, show(got.Ethernet), tcp)
			}
		}
	}
}

func TestPublicTrees(t *testing.T) {
	want := map[string]string{
		"procfs":        "hfi1_0:1=hfi1 mlx4_0:1=mlx4_core mlx4_0:2=mlx4_core mlx5_0:1=mlx5_core",
		"node_exporter": "i40iw0:1=irdma mlx4_0:1=mlx4_core mlx4_0:2=mlx4_core",
		"telegraf":      "mlx5_0:1=mlx5_core",
	}
	for _, root := range corpus(t, "sysfs/*/sys") {
		s := counters.Take(counters.Source{Sysfs: root})
		var got []string
		for _, d := range s.Devices {
			got = append(got, d.Name+"="+d.Driver)
			if (len(d.Counters) == 0) != (d.Driver == "irdma") {
				t.Errorf("%s: %s has the counters %v", root, d.Name, d.Counters)
			}
		}
		if got := strings.Join(got, " "); got != want[filepath.Base(filepath.Dir(root))] {
			t.Errorf("%s: got %s", root, got)
		}
	}
}

func TestPublicEthtoolOutput(t *testing.T) {
	for _, file := range corpus(t, "sysfs/ethtool/*.txt") {
		s := mustRead(t, contents(t, file))
		got := counters.Diff(s, s).Traffic
		if show(got.Ethernet) != "0/0 measured" || (got.RDMA.Basis == record.Measured) != strings.Contains(file, "mlx5") {
			t.Errorf("%s: Ethernet %s, RDMA %s", file, show(got.Ethernet), show(got.RDMA))
		}
	}
}

func TestEthtoolOutputOfMoreDrivers(t *testing.T) {
	// The figures are those of each file's own totals, or the sums of its queues.
	for driver, want := range map[string]string{
		"be2net":        "13009664998/24734008611",
		"bnx2x":         "438566581554/1703594885772",
		"fsl_dpaa2_eth": "383050568929/48809586696",
		"sfc":           "795279/410901",
		"tg3":           "33589308727/60386827026",
		"vmxnet3":       "18698146/174328387",
	} {
		after := contents(t, corpus(t, "sysfs/ethtool-more/"+driver+".txt")...)
		before := regexp.MustCompile(`(?m)([^#]:) \d+$`).ReplaceAllString(after, "$1 0")
		for name, change := range manglings {
			if got := pasted(change("before:\n" + before + "\nafter:\n" + after)); !strings.Contains(got, "ethernet "+want+" measured") {
				t.Errorf("%s, %s: got %s, want %s", driver, name, got, want)
			}
		}
	}
}

func TestPublicMountstats(t *testing.T) {
	all := counters.ReadNFS(strings.NewReader(contents(t, corpus(t, "sysfs/pasted/mountstats-nfs-rdma.txt")...)))
	got := all[len(all)-1]
	if got.RxBytes != 2013200952170479 || got.TxBytes != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestMailingListPaste(t *testing.T) {
	dir := corpus(t, "threads/rdma-despite-failed-btls")[0]
	const want = "rdma 4530526234/4485833054 measured, ethernet 1606985/1209093 measured, ipoib ?/? unknown"
	for name, change := range manglings {
		if got := pasted(change(contents(t, dir, "paste.txt"))); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if got := showAll(counters.Diff(mustRead(t, contents(t, dir, "before.txt")), mustRead(t, contents(t, dir, "after.txt")))); got != want {
		t.Errorf("two files: got %s", got)
	}
}

func TestPublicLogsHoldNoCounters(t *testing.T) {
	for _, file := range corpus(t, "*/*/*.log") {
		if got := pasted(contents(t, file)); got != noCounters {
			t.Errorf("%s: %s", file, got)
		}
	}
}
