package explain_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"jobwire/internal/command/explain"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

// probed is what probe.c read from one rank's memory.
type probed struct {
	Rank, PID      int
	Host, PML, MTL string
	Incomplete     bool
	BTLs           map[string][]string
	Windows        []struct{ OSC string }
}

func logs(dir string) []string {
	return []string{filepath.Join(dir, "stderr.log"), filepath.Join(dir, "stdout.log")}
}

func TestLogsMatchTheRanksMemory(t *testing.T) {
	cases(t, "logs", func(t *testing.T, dir string) {
		truth := readJSON[struct {
			OpenMPI string
			Ranks   []probed
		}](t, dir, "truth.json")
		r := recordOf(t, explain.Files{Logs: logs(dir)})
		checkSchema(t, r)
		all := ranks(r)
		if len(all) != len(truth.Ranks) {
			t.Fatalf("%d ranks, want %d", len(all), len(truth.Ranks))
		}
		for _, want := range truth.Ranks {
			i := slices.IndexFunc(all, func(r record.Rank) bool { return *r.Host == want.Host && *r.PID == want.PID })
			if i < 0 || record.Or(all[i].Rank, want.Rank) != want.Rank {
				t.Fatalf("rank %d is missing or misnumbered", want.Rank)
			}
			if !want.Incomplete {
				checkRank(t, all[i], want, truth.OpenMPI, strings.Contains(string(read(t, dir, "cmd.txt")), "nofree"))
			}
		}
	})
}

func checkRank(t *testing.T, got record.Rank, want probed, version string, notFreed bool) {
	monitored := want.PML == "monitoring"
	if monitored {
		want.PML = "ob1"
	}
	if record.Or(got.PML, "") != want.PML || record.Or(got.MTL, "") != want.MTL {
		t.Errorf("rank %d: pml %v mtl %v, want %s %s", want.Rank, record.Or(got.PML, ""), record.Or(got.MTL, ""), want.PML, want.MTL)
	}

	btls := map[string][]string{}
	for _, btl := range got.BTL {
		peers, _ := ranges.Parse(*btl.Peers)
		for first, last := range peers.Runs() {
			for peer := first; peer <= last; peer++ {
				key := fmt.Sprint(peer)
				if btl.PeerLaunch != nil {
					key = "other:" + key
				}
				btls[key] = append(btls[key], btl.Name)
			}
		}
	}
	if want.PML != "ob1" {
		want.BTLs = nil // they serve windows, not messages
	}
	if diff := cmp.Diff(want.BTLs, btls, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("rank %d: BTLs (-want +got):\n%s", want.Rank, diff)
	}

	windows, wanted := map[string]int{}, map[string]int{}
	for _, w := range want.Windows {
		switch silent := version < "5" && (w.OSC == "sm" || notFreed && w.OSC != "pt2pt"); {
		case monitored && version < "5":
			wanted["pt2pt"]++
		case monitored:
			wanted["rdma"]++
		case !silent:
			wanted[w.OSC]++
		}
	}
	for _, osc := range got.OSC {
		if windows[osc.Name] = record.Or(osc.Windows, wanted[osc.Name]); osc.Windows == nil && !slices.Contains(got.Inferred, "osc") {
			t.Errorf("rank %d: osc %s has no count and is not marked inferred", want.Rank, osc.Name)
		}
	}
	if diff := cmp.Diff(wanted, windows); diff != "" {
		t.Errorf("rank %d: windows (-want +got):\n%s", want.Rank, diff)
	}
}

// leads is the finding that each run was set up to have, which must come first.
var leads = map[string]string{
	"k6.1-btl-not-tcp-yet-rdma": "btl-bypassed", "k6.1-cpc-list-falls-to-tcp": "openib-no-cpc",
	"k6.1-debian-defaults-put-fails": "component-excluded", "k6.1-debian-defaults-tcp": "component-excluded",
	"k6.1-openib-osc-pt2pt": "component-excluded", "k6.1-thread-funneled-falls-to-tcp": "rdmacm-threads",
	"k6.1-ucx-declines-rxe": "ucx-declined", "k6.1-ucx-over-tcp": "ucx-over-tcp", "k7.3-ompi5-tcp-put": "component-excluded",
	"k7.3-ucx-osc-pt2pt": "component-excluded", "k7.3-ucx-pml-but-put-over-tcp": "osc-over-tcp",
}

func TestRDMARunsMatchNftables(t *testing.T) {
	cases(t, "rdma", func(t *testing.T, dir string) {
		truth := readJSON[struct {
			Transport, Kernel string
			Deltas            map[string]struct {
				Sent float64 `json:"roce_out"`
			}
		}](t, dir, "truth.json")
		files, counted := explain.Files{Logs: logs(dir)}, 0.0
		for host, delta := range truth.Deltas {
			files.Before = append(files.Before, host+"="+filepath.Join(dir, host+".before.txt"))
			files.After = append(files.After, host+"="+filepath.Join(dir, host+".after.txt"))
			counted += delta.Sent
		}
		r := recordOf(t, files)
		checkSchema(t, r)
		r.Findings = slices.DeleteFunc(r.Findings, func(f record.Finding) bool { return f.ID == "program-failed" }) // one exits with 1
		if lead, ok := leads[filepath.Base(dir)]; ok && r.Findings[0].ID != lead {
			t.Errorf("findings %v, want %s first", ids(r), lead)
		} else if !ok && len(r.Findings) > 0 && r.Findings[0].Severity != record.Info {
			t.Errorf("a healthy run has %v", ids(r))
		}
		if strings.HasPrefix(truth.Transport, "none") {
			if f := finding(r, "osc-none-available"); f == nil || f.Severity != record.Error {
				t.Errorf("findings %v do not say why the job failed", ids(r))
			}
			return
		}

		if string(r.Verdict.Path) != truth.Transport || r.Verdict.Witnesses != record.Agree {
			t.Errorf("verdict %+v, want %s", r.Verdict, truth.Transport)
		}
		if fellBack := finding(r, "tcp-fallback") != nil; fellBack != (truth.Transport == "tcp") {
			t.Errorf("findings %v for a run over %s", ids(r), truth.Transport)
		}
		slack := max(counted/1000, 2048)
		if strings.HasPrefix(truth.Kernel, "6.") && counted > 1<<20 {
			if slack = counted / 10; r.Traffic.RDMA.Basis != record.Estimated {
				t.Errorf("basis %s from a count of packets", r.Traffic.RDMA.Basis)
			}
		}
		if got := float64(*r.Traffic.RDMA.TxBytes); math.Abs(got-counted) > slack {
			t.Errorf("%.0f RDMA bytes, nftables counted %.0f", got, counted)
		}
	})
}

func TestFieldReports(t *testing.T) {
	cases(t, "field", func(t *testing.T, dir string) {
		want := readJSON[struct {
			PML      string
			Findings []string
			TCPShown bool `json:"tcp_shown"`
		}](t, dir, "expect.json")
		r := recordOf(t, explain.Files{Logs: []string{filepath.Join(dir, "input.log")}})
		checkSchema(t, r)
		for _, id := range want.Findings {
			if finding(r, id) == nil {
				t.Errorf("findings %v lack %s", ids(r), id)
			}
		}
		stated := ""
		for _, rank := range ranks(r) {
			if stated = record.Or(rank.PML, stated); stated != "" && stated != want.PML && finding(r, "ranks-disagree") == nil {
				t.Errorf("states pml %s, want %q", stated, want.PML)
			}
		}
		if want.PML != "" && stated == "" {
			t.Errorf("misses pml %s", want.PML)
		}
		if (r.Verdict.Path == record.PathTCP || r.Verdict.Path == record.PathMixed) && !want.TCPShown {
			t.Errorf("claims path %s", r.Verdict.Path)
		}
	})
}

func TestThreads(t *testing.T) {
	has := func(t *testing.T, r record.Record, id string, severity record.Severity, text string) {
		t.Helper()
		f := finding(r, id)
		if f == nil || f.Severity != severity || !strings.Contains(f.Summary+record.Or(f.Cause, "")+record.Or(f.Remedy, ""), text) {
			t.Errorf("no %s %s that says %q in %+v", severity, id, text, r.Findings)
		}
	}
	cases(t, "threads", func(t *testing.T, dir string) {
		in := func(name string) []string { return []string{filepath.Join(dir, name)} }
		r := recordOf(t, explain.Files{Logs: in("input.log")})
		switch filepath.Base(dir) {
		case "rdma-despite-failed-btls":
			r = recordOf(t, explain.Files{Logs: in("paste.txt")})
			apart := recordOf(t, explain.Files{Logs: in("input.log"), Before: in("before.txt"), After: in("after.txt")})
			if diff := cmp.Diff(r, apart); diff != "" {
				t.Errorf("one paste and three files differ:\n%s", diff)
			}
			rdma, eth := r.Traffic.RDMA, r.Traffic.Ethernet
			got := fmt.Sprint(r.Verdict.Path, " ", *rdma.TxBytes, *rdma.RxBytes, *eth.TxBytes, *eth.RxBytes, ranks(r)[0].PML)
			if want := "rdma 4530526234 4485833054 1606985 1209093 <nil>"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			has(t, r, "btl-bypassed", record.Info, "needs no BTL")
			has(t, r, "openib-no-cpc", record.Info, "mlx5_0:1")
		case "one-sided-not-on-rdma":
			has(t, r, "rdmacm-first-qp", record.Info, "started anyway")
			has(t, r, "osc-not-shown", record.Info, "osc_base_verbose")
			has(t, recordOf(t, explain.Files{Logs: in("v4.0.log")}), "openib-device-failed", record.Warning, "btl_openib_allow_ib")
		case "cpc-list-on-old-adapter":
			has(t, r, "openib-no-cpc", record.Warning, "mthca0:1")
			has(t, r, "openib-no-cpc", record.Warning, "btl_openib_cpc_include=rdmacm,udcm")
		case "threads-disable-rdmacm":
			has(t, r, "rdmacm-threads", record.Warning, "qedr0:1")
			rank := ranks(r)[0]
			got := fmt.Sprint(*rank.Rank, rank.BTLFailed, rank.BTLAvailable, len(rank.BTL), rank.BTL[0].Name, " ", r.Findings[0].Confidence)
			if want := "0 [openib vader] [self tcp] 1self likely"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
