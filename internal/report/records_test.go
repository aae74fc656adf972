package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"jobwire/internal/record"
)

func traffic(rdma, ethernet uint64) record.Traffic {
	flow := func(n uint64) record.Flow { return record.NewFlow(n, n, record.Measured) }
	return record.Traffic{RDMA: flow(rdma), Ethernet: flow(ethernet), IPoIB: flow(0)}
}

func useBTLs(rank *record.Rank, path record.Path, names ...string) {
	rank.Path, rank.BTL = path, nil
	for _, name := range names {
		rank.BTL = append(rank.BTL, record.BTL{Name: name, Peers: new(fmt.Sprint(*rank.Rank + len(rank.BTL)))})
	}
}

// healthy is a job whose ranks all use openib. Each has other peers, and the last of a node talks only to that node.
func healthy(nodes, perNode int) *record.Record {
	start := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	r := &record.Record{
		Schema: 1, Producer: record.Producer{Version: "0.1.0", Mode: record.ModeHooks}, Generated: start.Add(time.Hour), Final: true,
		Job: &record.Job{
			Cluster: "lab", ID: "42", Name: new("solve"), User: new("alice"), State: new("COMPLETED"),
			Start: &start, End: new(start.Add(time.Hour)),
		},
		Verdict: record.Verdict{
			Path: record.PathRDMA, Witnesses: record.Agree, Confidence: record.Certain, Summary: "RDMA: all ranks used RDMA.",
		},
		Traffic: traffic(0, 0),
	}
	launch := record.Launch{
		ID: "7", Step: new("0"), Program: new("xhpl"), Path: record.PathRDMA, Traffic: record.UnknownTraffic(),
		MPI: &record.MPI{Name: record.OpenMPI, Version: new("4.1.4")}, Settings: []record.Setting{},
	}
	for n := range nodes {
		node := record.Node{Name: new(fmt.Sprint("n", n+1)), Traffic: traffic(1<<30+uint64(n%7)<<24, 1<<16)}
		r.Nodes, r.Traffic = append(r.Nodes, node), r.Traffic.Plus(node.Traffic)
		for i := range perNode {
			rank := record.Rank{
				Rank: new(n*perNode + i), Host: node.Name, PML: new("ob1"), BTLAvailable: []string{"openib", "self", "tcp", "vader"},
			}
			useBTLs(&rank, record.PathRDMA, "self", "vader", "openib")
			if i == perNode-1 {
				useBTLs(&rank, record.PathLocal, "self", "vader")
			}
			launch.Ranks = append(launch.Ranks, rank)
		}
	}
	r.Launches = []record.Launch{launch}
	return r
}

// loseRDMA moves the nodes of a host list to TCP.
func loseRDMA(r *record.Record, list string, names ...string) *record.Record {
	r.Traffic = traffic(0, 0)
	for i := range r.Nodes {
		for _, name := range names {
			if *r.Nodes[i].Name == name {
				r.Nodes[i].Traffic = traffic(0, 900<<20)
			}
			for j := range r.Launches[0].Ranks {
				if rank := &r.Launches[0].Ranks[j]; *rank.Host == name {
					rank.BTLAvailable, rank.BTLFailed = []string{"self", "tcp", "vader"}, []string{"openib"}
					useBTLs(rank, record.PathTCP, "self", "vader", "tcp")
				}
			}
		}
		r.Traffic = r.Traffic.Plus(r.Nodes[i].Traffic)
	}
	r.Verdict.Path, r.Verdict.Summary = record.PathMixed, "Mixed: some ranks used TCP."
	if len(names) == len(r.Nodes) {
		r.Verdict.Path, r.Verdict.Summary = record.PathTCP, "TCP: all ranks used TCP."
	}
	r.Launches[0].Path = r.Verdict.Path
	r.Findings = []record.Finding{
		{
			ID: "rdmacm-threads", Severity: record.Warning, Confidence: record.Likely, Hosts: &list, Summary: "openib lost mlx4_0:1.",
			Cause:    new("rdmacm refuses any thread level above MPI_THREAD_SINGLE."),
			Remedy:   new("# Let UCX carry the messages.\nexport OMPI_MCA_pml=ucx"),
			Evidence: []record.Evidence{{Host: &names[0], Text: "rdmacm CPC unavailable; skipped"}, {Text: "second piece"}},
		},
		{
			ID: "tcp-fallback", Severity: record.Warning, CausedBy: []string{"rdmacm-threads"}, Hosts: &list,
			Summary: "Ranks used TCP although RDMA is there.", Remedy: new("jobwire doctor"),
		},
		{ID: "cma-denied", Severity: record.Info, Summary: "vader copied twice.", Remedy: new("export A=1")},
	}
	return r
}

func render(t *testing.T, r *record.Record, o Options) string {
	t.Helper()
	var out strings.Builder
	if err := Text(&out, r, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// expect checks for phrases, wherever lines break. A phrase that starts with "!" must be absent.
func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if words, absent := strings.CutPrefix(phrase, "!"); strings.Contains(flat, words) == absent {
			t.Errorf("want %q in:\n%.3000s", phrase, text)
		}
	}
}
