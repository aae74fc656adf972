package annotate

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

const mib = 1 << 20

// moved is what one node sent and received.
type moved struct{ rdmaTx, rdmaRx, ethTx, ethRx uint64 }

// measured returns the report of a node with one mlx5 port and one Ethernet interface.
func measured(name string, m moved) evidence.Report {
	snapshot := func(m moved) *evidence.Snapshot {
		return &evidence.Snapshot{Version: evidence.Version, Devices: []evidence.Device{
			{Name: "mlx5_0:1", Class: record.ClassRDMA, Driver: "mlx5_core", State: record.Active, LinkLayer: evidence.InfiniBand,
				Counters: map[string]uint64{"port_xmit_data": m.rdmaTx / 4, "port_rcv_data": m.rdmaRx / 4}},
			{Name: "eth0", Class: record.ClassEthernet, State: record.Active, Counters: map[string]uint64{"tx_bytes": m.ethTx, "rx_bytes": m.ethRx}},
		}}
	}
	return evidence.Report{Name: name, Before: snapshot(moved{}), After: snapshot(m), SharedJobs: new(0)}
}

// ran returns one rank's part of a launch of two, which printed the given lines.
func ran(id string, rank int, lines ...string) evidence.Launch {
	var folded library.Rank
	for _, line := range lines {
		folded.Line(fmt.Appendf(nil, "[n%d:7] %s", rank+1, strings.ReplaceAll(line, "RANK]", fmt.Sprint(rank, "]"))))
	}
	return evidence.Launch{ID: id, Size: 2, MPI: "4.1.4", Ranks: []evidence.Rank{{Rank: &rank, PID: 7, Facts: folded.Facts()}}}
}

func over(btl string) []string {
	return []string{
		"select: init of component " + btl + " returned success", "selected ob1 best priority 20",
		"mca: bml: Using " + btl + " btl for send to [[5,1],9] on node far",
	}
}

// pair returns a job of two nodes, where the first moved m and the second took its other end.
func pair(m moved, logs ...[]string) Input {
	in := Input{Mode: record.ModeHooks, Final: true, Allocated: []string{"n1", "n2"}}
	in.Reports = []evidence.Report{measured("n1", m), measured("n2", moved{m.rdmaRx, m.rdmaTx, m.ethRx, m.ethTx})}
	for i, lines := range logs {
		for rank := range in.Reports {
			in.Reports[rank].Launches = append(in.Reports[rank].Launches, ran(fmt.Sprint("launch", i), rank, lines...))
		}
	}
	return in
}

func (in Input) with(changes ...func(*Input)) Input {
	for _, change := range changes {
		change(&in)
	}
	return in
}

func TestVerdict(t *testing.T) {
	rdma, eth, both := moved{rdmaTx: 64 * mib}, moved{ethTx: 64 * mib}, moved{rdmaTx: 64 * mib, ethTx: 64 * mib}
	mixedLanes := []string{"selected ucx best priority 51", "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1 tcp/eth0)"}
	silent := and(over("tcp")[:2], "mca: bml: Using self btl for send to [[5,1],0] on node here")
	share := func(in *Input) { in.Reports[0].SharedJobs, in.Reports[1].SharedJobs = new(1), new(1) }
	for name, c := range map[string]struct {
		in   Input
		want string
	}{
		"both witnesses":                  {pair(rdma, over("openib")), "rdma agree certain"},
		"extra traffic":                   {pair(both, over("tcp")), "tcp agree certain"},
		"too little traffic":              {pair(moved{ethTx: 2*mib - 1}, over("tcp")), "tcp log_only certain"},
		"just enough traffic":             {pair(moved{ethTx: 2 * mib}, over("tcp")), "tcp agree certain"},
		"a quiet lane is struck":          {pair(rdma, mixedLanes), "rdma agree certain"},
		"two busy lanes":                  {pair(moved{64 * mib, 64 * mib, 64 * mib, 64 * mib}, mixedLanes), "mixed agree likely"},
		"counters contradict":             {pair(rdma, over("tcp")), "rdma disagree likely"},
		"others' bytes do not":            {pair(rdma, over("tcp")).with(share), "tcp log_only certain"},
		"counters alone":                  {pair(eth), "tcp counters_only likely"},
		"just 90%":                        {pair(moved{rdmaTx: 90 * mib, ethTx: 10 * mib}), "rdma counters_only likely"},
		"under 90%":                       {pair(moved{rdmaTx: 89 * mib, ethTx: 11 * mib}), "unknown none likely"},
		"idle":                            {pair(moved{ethTx: 9000}), "unknown none likely"},
		"shared nodes":                    {pair(eth).with(share), "unknown none likely"},
		"launches differ":                 {pair(both, over("openib"), over("tcp")), "mixed agree certain"},
		"but one is only a barrier":       {pair(rdma, over("openib"), over("tcp")), "rdma agree certain"},
		"sbcast before a small launch":    {pair(eth, over("openib")), "rdma log_only certain"},
		"sbcast before a local launch":    {pair(eth, silent), "unknown none likely"},
		"an unseen launch":                {pair(moved{ethTx: 64 * mib, ethRx: 64 * mib}, silent), "tcp counters_only likely"},
		"an unseen launch or a neighbour": {pair(eth, silent).with(share), "unknown none likely"},
		"a short job on TCP":              {pair(moved{ethTx: 16 * mib}), "tcp counters_only likely"},
		"housekeeping":                    {pair(moved{ethTx: 3 * mib, ethRx: 3 * mib}), "unknown none likely"},
		"ranks that never talk":           {pair(moved{}, silent), "local log_only certain"},
		"and an idle other program":       {pair(moved{}, silent, nil), "local log_only certain"},
		"and a busy other program":        {pair(eth, silent, nil), "tcp counters_only likely"},
		"an unknown PML proves less":      {pair(moved{}, over("tcp")[2:]), "tcp log_only likely"},
		"ucx without lanes":               {pair(rdma, mixedLanes[:1]), "rdma counters_only likely"},
		"routes under ucx are not p2p":    {pair(moved{}, slices.Concat(over("tcp")[2:], mixedLanes[:1])), "unknown none likely"},
		"one node":                        {pair(eth).with(func(in *Input) { in.Allocated, in.Reports = in.Allocated[:1], in.Reports[:1] }), "local none certain"},
		"a port that a launch did not read in time": {pair(rdma, over("openib")).with(func(in *Input) {
			for _, r := range in.Reports {
				r.Launches[0].Before, r.Launches[0].After = measured("", moved{}).Before, r.After
			}
			in.Reports[1].Launches[0].Before.Devices[0].Counters = nil
		}), "rdma agree certain"},
		"one host in a pasted log": {pair(moved{}, silent).with(func(in *Input) {
			in.Mode, in.Allocated, in.Reports = record.ModeExplain, nil, in.Reports[:1]
		}), "unknown none likely"},
		"a pasted launch that stayed on a node with other traffic": {pair(moved{ethTx: 64 * mib, ethRx: 64 * mib}, silent).with(func(in *Input) {
			in.Mode, in.Allocated, in.Reports = record.ModeExplain, nil, in.Reports[:1]
			l := &in.Reports[0].Launches[0]
			l.Ranks = append(l.Ranks, ran("", 1, silent...).Ranks...)
		}), "unknown none likely"},
		"storage is one-way": {pair(moved{}).with(func(in *Input) {
			in.Reports = []evidence.Report{measured("n1", moved{rdmaRx: 900 * mib}), measured("n2", moved{rdmaRx: 900 * mib})}
		}), "unknown none likely"},
		"one node of two sends as much as it receives": {pair(moved{rdmaTx: 64 * mib, rdmaRx: 64 * mib}).with(func(in *Input) { in.Reports = in.Reports[:1] }), "rdma counters_only likely"},
		"Ethernet beside a port without counters": {pair(eth).with(func(in *Input) {
			for _, r := range in.Reports {
				r.Before.Devices[0].Counters, r.After.Devices[0].Counters = nil, nil
			}
		}), "unknown none likely"},
	} {
		v := Record(c.in).Verdict
		if got := fmt.Sprint(v.Path, " ", v.Witnesses, " ", v.Confidence); got != c.want {
			t.Errorf("%s: got %s, want %s (%s)", name, got, c.want, v.Summary)
		}
	}
}

func TestMissingNodesAreListedAndLeftOut(t *testing.T) {
	in := pair(moved{rdmaTx: 64 * mib})
	in.Allocated, in.Reports[1].Before = []string{"n10", "n2", "n1"}, nil
	r := Record(in)
	var got []string
	for _, n := range r.Nodes {
		got = append(got, fmt.Sprint(*n.Name, " ", n.Status, " ", n.Traffic.RDMA.TxBytes != nil))
	}
	if want := "n1 complete true, n2 no_baseline false, n10 missing false"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if flow := r.Traffic.RDMA; *flow.TxBytes != 64*mib || !slices.Contains(flow.Caveats, record.NodesMissing) {
		t.Errorf("got %+v", flow)
	}
}

func TestLaunchBytesAreNotAddedToTheJobs(t *testing.T) {
	in := pair(moved{ethTx: 64 * mib}, over("tcp"), over("tcp"))
	start := time.Unix(1000, 0)
	for _, report := range in.Reports {
		for i := range report.Launches {
			l := &report.Launches[i]
			l.Before, l.After, l.Start, l.End = report.Before, report.After, start, start.Add(time.Minute)
		}
	}
	r := Record(in)
	launch := r.Launches[1].Traffic.Ethernet
	if *r.Traffic.Ethernet.TxBytes != 64*mib || *launch.TxBytes != 64*mib || !slices.Contains(launch.Caveats, record.OverlappingLaunch) {
		t.Errorf("job %+v, launch %+v", r.Traffic.Ethernet, launch)
	}
}

func TestOrderOfReportsDoesNotMatter(t *testing.T) {
	in := pair(moved{ethTx: 64 * mib}, over("tcp"), over("openib"))
	want := Record(in)
	slices.Reverse(in.Reports)
	if diff := cmp.Diff(want, Record(in)); diff != "" {
		t.Error(diff)
	}
}

func manualRows[Facts any](table []row[Facts]) (text string) {
	for _, r := range table {
		text += fmt.Sprintf("| %s | %s |\n", r.when, r.then)
	}
	return "|---|---|\n" + text + "| Otherwise | `unknown`, `none` |\n"
}

func TestManualHasTheDecisionTables(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/verdict.md")
	var conditions strings.Builder
	for _, c := range allClear {
		fmt.Fprintln(&conditions, "-", c.text)
	}
	for _, want := range []string{manualRows(launchTable), manualRows(jobTable), conditions.String()} {
		if err != nil || !strings.Contains(string(page), "\n"+want+"\n") {
			t.Errorf("the manual lacks this (%v):\n%s", err, want)
		}
	}
}
