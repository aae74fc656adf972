package report

import (
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func compare(t *testing.T, a, b *record.Record) (text, encoded string) {
	t.Helper()
	d := Compare("a", a, "b", b)
	var out strings.Builder
	data, err := json.Marshal(d)
	if err != nil || d.Text(&out, Options{}) != nil {
		t.Fatal(err)
	}
	return out.String(), string(data)
}

func TestDiffShowsTimeBytesAndRate(t *testing.T) {
	run := func(took time.Duration) *record.Record { return fallback().lasting(took).record() }
	text, encoded := compare(t, run(1228*time.Second), run(53*1228*time.Second))
	expect(t, text, "b took 53 times as long as a.", "time elapsed 20 min 28 s 18 h 4 min", "bytes ethernet 1.20 TiB 1.20 TiB",
		"rate sent 1.00 GiB/s 19.3 MiB/s", "!No change")
	expect(t, encoded, `{"kind":"time","name":"elapsed","a":"1228","b":"65084"}`, `{"kind":"rate","name":"sent","a":"1073741824",`, `!"bytes"`)

	text, encoded = compare(t, run(time.Hour), run(63*time.Minute))
	expect(t, text+encoded, "No change", "time elapsed 1 h 1 h 3 min", `"changes":[]`)
}

func TestDiffSeesASlowLaunchInAJobOfEqualLength(t *testing.T) {
	quick := fallback().eachNode(func(node *evidence.Report) { node.Launches[0].End = jobStart.Add(65 * time.Minute) })
	text, _ := compare(t, fallback().record(), quick.record())
	expect(t, text, "The launches of a took 2.0 times as long as those of b.")
}

func TestDiffDoesNotVouchForAnUnknownTime(t *testing.T) {
	pasted := fallback().eachNode(func(node *evidence.Report) {
		node.Opened, node.Closed, node.Before.Time, node.After.Time = time.Time{}, time.Time{}, time.Time{}, time.Time{}
		node.Launches[0].Start, node.Launches[0].End = time.Time{}, time.Time{}
	})
	pasted.Job = nil
	text, _ := compare(t, fallback().record(), pasted.record())
	expect(t, text, "the time cannot be compared", "!No change")
}

// timed is a run of four ranks on two nodes over RDMA, in which each rank has a CPU of its own and waits a fifth of its time.
func timed(seconds int, change func(*record.Record)) *record.Record {
	end := jobStart.Add(time.Duration(seconds) * time.Second)
	l := record.Launch{ID: "1", Size: new(4), Start: &jobStart, End: &end, MPI: &record.MPI{Name: record.OpenMPI}, Libraries: []record.Library{{Name: record.OpenMPI}}}
	r := &record.Record{
		Job: &record.Job{Start: &jobStart, End: &end}, Verdict: record.Verdict{Path: record.PathRDMA},
		MPITime: &record.MPITime{LeastShare: 0.2, MedianShare: 0.2, MostShare: 0.2, Basis: record.ShareMeasured},
	}
	for _, node := range []string{"n1", "n2"} {
		r.Nodes = append(r.Nodes, record.Node{Name: &node, Devices: []record.Device{{Name: "eth0", LostShare: new(0.0)}}})
		for _, cpus := range []string{"0", "1"} {
			l.Ranks = append(l.Ranks, record.Rank{Host: &node, CPUs: &cpus, Threads: new(1)})
		}
	}
	r.Launches = []record.Launch{l}
	change(r)
	return r
}

func TestDiffSaysWhyARunWasSlower(t *testing.T) {
	same := func(*record.Record) {}
	for want, change := range map[string]func(*record.Record){
		"path: It sent messages over TCP, where the other run used RDMA.": func(r *record.Record) { r.Verdict.Path = record.PathTCP },
		"loss: n2 lost 3%. [packets-lost]": func(r *record.Record) {
			r.Nodes[1].Devices[0].LostShare = new(0.03)
			r.Findings = []record.Finding{{ID: "packets-lost", Severity: record.Warning, Summary: "n2 lost 3%."}}
		},
		"finding: n2 is slow. [straggler]": func(r *record.Record) {
			r.Findings = []record.Finding{{ID: "straggler", Severity: record.Warning, Summary: "n2 is slow."}, {ID: "shared-node", Severity: record.Warning}}
		},
		"binding: 2 of its ranks were bound to the same 1 CPU.": func(r *record.Record) { r.Launches[0].Ranks[1].CPUs = new("0") },
		"threads: A rank had 8 threads on 1 CPU, against 1.":    func(r *record.Record) { r.Launches[0].Ranks[0].Threads = new(8) },
		"placement: It had 4 ranks on 2 nodes (up to 3 on one), against 4 ranks on 2 nodes (up to 2 on one).": func(r *record.Record) {
			r.Launches[0].Ranks[3].Host, r.Launches[0].Ranks[3].CPUs = new("n1"), new("2")
		},
		"waiting: All its ranks waited more: they spent 70% of their time in MPI, against 20%.": func(r *record.Record) {
			r.MPITime.LeastShare, r.MPITime.MedianShare = 0.7, 0.7
		},
		"waiting: Most of its ranks waited for a few that were busy: they spent 70% of their time in MPI, against 20%.": func(r *record.Record) {
			r.MPITime.MedianShare = 0.7
		},
		"waiting: The extra time was spent outside MPI: its ranks spent 7% of their time in MPI, against 20%.": func(r *record.Record) {
			r.MPITime.LeastShare, r.MPITime.MedianShare = 0.07, 0.07
		},
		"nodes: It ran on n3, which the other run did not use.": func(r *record.Record) { r.Nodes[1].Name = new("n3") },
		"": same,
	} {
		fast, slow := timed(100, same), timed(300, change)
		for slower, d := range map[string]Diff{"b": Compare("a", fast, "b", slow), "a": Compare("a", slow, "b", fast)} {
			var got []string
			for _, reason := range d.Reasons {
				got = append(got, reason.Kind+": "+reason.Summary)
			}
			if strings.Join(got, "\n") != want || record.Or(d.Slower, "") != slower {
				t.Errorf("%v was slower for %q, want %s for %q", d.Slower, got, slower, want)
			}
		}
		if d := Compare("a", fast, "b", timed(100, change)); d.Slower != nil || len(d.Reasons) > 0 {
			t.Errorf("runs of equal length have the reasons %v", d.Reasons)
		}
	}
	text, _ := compare(t, timed(100, same), timed(300, same))
	expect(t, text, "Nothing that jobwire saw explains it.")
}

func TestDiffBlamesNothingThatDidNotCostTheTime(t *testing.T) {
	fast := timed(100, func(r *record.Record) { r.Launches[0].Ranks[0].Threads = new(4) })
	slowScript := timed(300, func(r *record.Record) { r.Verdict.Path, r.Launches[0].End = record.PathTCP, fast.Launches[0].End })
	if got := Compare("a", fast, "b", slowScript).Reasons; len(got) != 1 || got[0].Kind != "outside" {
		t.Errorf("with launches of equal length: %v", got)
	}
	oneHelperLess := timed(300, func(r *record.Record) { r.Launches[0].Ranks[0].Threads = new(3) })
	if got := Compare("a", fast, "b", oneHelperLess).Reasons; len(got) > 0 {
		t.Errorf("with 3 threads against 4: %v", got)
	}
}
