package thin

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jobwire/annotate"
	"jobwire/internal/evidence"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

const ranksEach = 6

var noon = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func ucx(transport, device string, clues ...evidence.Clue) evidence.Rank {
	return evidence.Rank{Facts: evidence.Facts{
		OpenMPI: true, PML: "ucx", Lanes: []evidence.Lane{{Library: evidence.UCX, Transport: transport, Device: device, Use: evidence.Tag}},
		Clues: append(clues, evidence.Clue{Kind: evidence.NetworkLane, Component: transport, Text: "tag(" + transport + "/" + device + ")"}),
	}}
}

// kinds are ranks of which one is enough to change a record. The first is healthy.
var kinds = []evidence.Rank{
	ucx("rc_mlx5", "mlx5_0:1"),
	ucx("tcp", "eth0"),
	ucx("rc_mlx5", "mlx5_0:1", evidence.Clue{Kind: evidence.Memlock, Text: "ibv_reg_mr failed"}),
	ucx("rc_mlx5", "mlx5_0:1", evidence.Clue{Kind: evidence.PeerTimeout, Text: "retry count exceeded"}),
	{Facts: evidence.Facts{OpenMPI: true, PML: "ob1", Routes: []evidence.Route{{BTL: "tcp", Peers: ranges.Of(0), Remote: true}}}},
	{Facts: ucx("rc_mlx5", "mlx5_0:1").Facts, Process: &evidence.Process{TCP: &evidence.Bytes{Tx: 1 << 33, Rx: 1 << 33}}},
	{Facts: ucx("rc_mlx5", "mlx5_0:1").Facts, Process: &evidence.Process{TCP: &evidence.Bytes{Tx: 40 << 10, Rx: 40 << 10}}},
	{Gaps: []evidence.Gap{evidence.GapRelayKilled}},
}

func snapshot(rdma, ethernet uint64) *evidence.Snapshot {
	return &evidence.Snapshot{Version: evidence.Version, Devices: []evidence.Device{
		{
			Name: "mlx5_0:1", Class: record.ClassRDMA, Driver: "mlx5_core", State: record.Active, LinkLayer: evidence.InfiniBand,
			Counters: map[string]uint64{"port_xmit_data": rdma / 4, "port_rcv_data": rdma / 4},
		},
		{Name: "eth0", Class: record.ClassEthernet, State: record.Active, Counters: map[string]uint64{"tx_bytes": ethernet, "rx_bytes": ethernet}},
	}}
}

// healthy is a job on RDMA.
func healthy(nodes, launches int) []evidence.Report {
	reports := make([]evidence.Report, nodes)
	for n := range reports {
		r := &reports[n]
		r.Name, r.SharedJobs, r.Before, r.After = fmt.Sprint("n", n), new(0), snapshot(0, 0), snapshot(uint64(launches)<<30, 1<<10)
		for i := range launches {
			start := noon.Add(time.Duration(i) * time.Minute)
			l := evidence.Launch{
				ID: fmt.Sprint("launch", i), Size: nodes * ranksEach, Program: "app", MPI: "4.1.4", Start: start, End: start.Add(time.Second),
				Before: snapshot(0, 0), After: snapshot(1<<30, 0), Ranks: slices.Repeat(kinds[:1], ranksEach),
			}
			for j := range l.Ranks {
				l.Ranks[j].Rank, l.Ranks[j].PID = new(n*ranksEach+j), 100+j
			}
			r.Launches = append(r.Launches, l)
		}
	}
	return reports
}

type fataler interface{ Fatal(...any) }

func judge(t fataler, reports []evidence.Report, limit Limit) record.Record {
	source := Source{Clean: func(int, any) {}, Open: func(i int, read func(io.Reader) error) error {
		text, _ := evidence.Encode(reports[i])
		return read(bytes.NewReader(text))
	}}
	for _, r := range reports {
		source.Nodes = append(source.Nodes, r.Name)
	}
	job, err := Read(source, limit)
	if err != nil || slices.ContainsFunc(job.Damage, func(err error) bool { return err != nil }) {
		t.Fatal(err, job.Damage)
	}
	return annotate.Record(annotate.Input{Mode: record.ModeHooks, Final: true, Allocated: source.Nodes, Reports: job.Reports, Omitted: job.Omitted})
}

// The annotator recovers, so that a fault costs one job's record and not the others'.
func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "a fault") {
			t.Errorf("recovered %s", cause)
		}
	}()
	_, _ = Read(Source{Nodes: []string{"n1", "n2"}, Open: func(int, func(io.Reader) error) error { panic("a fault") }}, Limit{})
}

// outcome is what a smaller record must have kept.
func outcome(r record.Record, where bool) (words []string) {
	for _, f := range r.Findings {
		words = append(words, fmt.Sprint(f.ID, " ", f.Severity))
		if where {
			words = append(words, fmt.Sprint(f.ID, " ", record.Or(f.Hosts, ""), " ", record.Or(f.Ranks, ""), " ", f.Summary))
		}
	}
	slices.Sort(words)
	return append(slices.Compact(words), string(r.Verdict.Path))
}

func TestASmallerRecordKeepsTheVerdictAndTheFindings(t *testing.T) {
	const nodes, launches, plenty = 3, 30, 1 << 30
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")
	if r := judge(t, healthy(nodes, launches), Limit{plenty, plenty}); !r.Verdict.AllClear || len(r.Omitted) > 0 {
		t.Fatalf("the healthy job has %+v and %v", r.Verdict, outcome(r, true))
	}
	rapid.Check(t, func(t *rapid.T) {
		reports := healthy(nodes, launches)
		for range rapid.IntRange(0, 3).Draw(t, "oddities") {
			l := &reports[rapid.IntRange(0, nodes-1).Draw(t, "node")].Launches[rapid.IntRange(0, launches-1).Draw(t, "launch")]
			first := rapid.IntRange(0, len(l.Ranks)-1).Draw(t, "rank")
			switch kind := rapid.IntRange(1, len(kinds)+1).Draw(t, "kind"); kind {
			case len(kinds):
				l.Ranks = slices.Delete(l.Ranks, first, first+1)
			case len(kinds) + 1:
				l.After = snapshot(0, 1<<34)
			default:
				for i := first; i < len(l.Ranks); i++ {
					l.Ranks[i].Facts, l.Ranks[i].Process, l.Ranks[i].Gaps = kinds[kind].Facts, kinds[kind].Process, kinds[kind].Gaps
				}
			}
		}
		whole := annotate.Record(annotate.Input{Mode: record.ModeHooks, Final: true, Allocated: []string{"n0", "n1", "n2"}, Reports: reports})
		folded := judge(t, reports, Limit{nodes*launches + 3, plenty})
		if diff := cmp.Diff(outcome(whole, true), outcome(folded, true)); diff != "" || folded.Verdict != whole.Verdict ||
			!cmp.Equal(folded.OwnTraffic, whole.OwnTraffic) || fmt.Sprint(folded.Omitted) != "[alike_ranks]" {
			t.Fatalf("without %v: %+v, not %+v\n%s", folded.Omitted, folded.Verdict, whole.Verdict, diff)
		}
		few := judge(t, reports, Limit{nodes * launches / 2, plenty})
		if diff := cmp.Diff(outcome(whole, false), outcome(few, false)); diff != "" || few.Verdict.AllClear ||
			fmt.Sprint(few.Omitted) != "[alike_ranks alike_launches]" {
			t.Fatalf("without %v: %+v\n%s", few.Omitted, few.Verdict, diff)
		}
	})
}

func TestAJobWhoseKindsDoNotFitGetsNoVerdict(t *testing.T) {
	for _, limit := range []Limit{{20, 1 << 30}, {1 << 30, 100 << 10}, {1 << 30, 1 << 10}} {
		reports := healthy(2, 40)
		for i := range reports[0].Launches {
			reports[0].Launches[i].MPI = fmt.Sprint("4.1.", i)
		}
		r := judge(t, reports, limit)
		if r.Verdict.Path != record.PathUnknown || r.Verdict.AllClear || !slices.Contains(r.Omitted, record.OmittedEvidence) ||
			len(r.Nodes) != 2 || len(r.Launches) > 20 {
			t.Errorf("%v: %+v with %d launches, without %v", limit, r.Verdict, len(r.Launches), r.Omitted)
		}
		if again := judge(t, reports, limit); !cmp.Equal(r, again) {
			t.Errorf("%v: a second reading differs", limit)
		}
	}
}

func TestCluesDifferByTheirWordsAndNotByTheirNumbers(t *testing.T) {
	reports := healthy(1, 1)
	for i, text := range []string{"peer 1 is gone", "peer 22 is gone", "out of contexts", "peer 3 is gone"} {
		reports[0].Launches[0].Ranks[i].Facts.Clues = []evidence.Clue{{Kind: evidence.Noise, Text: text}}
	}
	var kept []int
	for _, rank := range judge(t, reports, Limit{ranksEach - 1, 1 << 30}).Launches[0].Ranks {
		kept = append(kept, *rank.Rank)
	}
	if !slices.Equal(kept, []int{0, 2, 4}) {
		t.Errorf("kept the ranks %v", kept)
	}
}

func TestALaunchKnowsOfAnOverlapThatWasLeftOut(t *testing.T) {
	at := func(minute int) time.Time { return noon.Add(time.Duration(minute) * time.Minute) }
	stored := evidence.Report{}
	for i, span := range [][2]time.Time{{at(0), at(2)}, {at(1), at(4)}, {at(3), at(5)}, {at(5), at(6)}, {at(7), {}}, {at(8), at(9)}} {
		stored.Launches = append(stored.Launches, evidence.Launch{Size: i, Start: span[0], End: span[1]})
	}
	text, _ := evidence.Encode(stored)
	r, _ := decode(bytes.NewReader(text), func(l *evidence.Launch) (bool, error) { return l.Size != 1 && l.Size != 4, nil })
	launches := r.Launches
	for i, want := range []bool{true, true, false, true} {
		if launches[i].Overlapped != want {
			t.Errorf("launch %d: want %v", i, want)
		}
	}
}

func TestTheRankThatFailedFirstIsKept(t *testing.T) {
	reports := healthy(1, 1)
	for i, order := range []int64{50, 60, 10, 70, 20, 80} {
		rank := &reports[0].Launches[0].Ranks[i]
		rank.Facts.Clues = []evidence.Clue{{Kind: evidence.PeerTimeout, Text: "retry count exceeded", Peer: fmt.Sprint("n", i), Order: order}}
		rank.Process = &evidence.Process{TCP: &evidence.Bytes{Tx: 100}, Accepted: evidence.Bytes{Tx: uint64(order)}}
	}
	whole, folded := judge(t, reports, Limit{ranksEach, 1 << 30}), judge(t, reports, Limit{ranksEach - 1, 1 << 30})
	if ranks := folded.Launches[0].Ranks; len(ranks) != 2 || *ranks[1].Rank != 2 || !slices.Equal(outcome(whole, true), outcome(folded, true)) {
		t.Errorf("%d ranks and %q, not %q", len(ranks), outcome(folded, true), outcome(whole, true))
	}
}

func TestAFileServersErrorIsNoDamage(t *testing.T) {
	text, _ := evidence.Encode(healthy(1, 30)[0])
	broken := &fs.PathError{Op: "read", Err: errors.New("stale file handle")}
	_, err := Read(Source{Nodes: []string{"n0"}, Clean: func(int, any) {}, Open: func(_ int, read func(io.Reader) error) error {
		return read(io.MultiReader(bytes.NewReader(text[:len(text)/2]), iotest.ErrReader(broken)))
	}}, Limit{1 << 30, 1 << 30})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestFoldingKeepsAStragglerAndTheShareOfLosses(t *testing.T) {
	reports := healthy(1, 1)
	for i := range reports[0].Launches[0].Ranks {
		spent := &evidence.Time{Wall: 100 + float64(i)/7, Running: 100, Samples: 1000 + i, InMPI: 91 + float64(i)/3}
		if i == 3 {
			spent.InMPI = 62
		}
		reports[0].Launches[0].Ranks[i].Process = &evidence.Process{
			TCP: &evidence.Bytes{Tx: 100}, Segments: evidence.Segments{Sent: 1000, Retransmitted: 30}, Time: spent, CPUs: fmt.Sprint(i),
		}
	}
	l := &reports[0].Launches[0]
	if condense(l, true); len(l.Ranks) != 2 || *l.Ranks[1].Rank != 3 || l.Ranks[0].Process.Segments != (evidence.Segments{Sent: 5000, Retransmitted: 150}) {
		t.Errorf("%d ranks are left, the first with %+v", len(l.Ranks), l.Ranks[0].Process.Segments)
	}
}
