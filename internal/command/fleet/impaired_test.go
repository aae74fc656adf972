package fleet

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// week is 400 jobs of 10 users on 4 of 32 nodes each, one after the other. change may alter each record.
func week(change func(job int, r *record.Record)) Index {
	var lines []string
	rng := rand.New(rand.NewPCG(1, 1))
	for job := range 400 {
		start := firstDay.Add(time.Duration(job) * 20 * time.Minute)
		r := record.Record{Final: true, Verdict: record.Verdict{Path: record.PathRDMA}, Job: &record.Job{
			Cluster: "sim", ID: fmt.Sprint(job), RawID: uint32(job), User: new(fmt.Sprint("user", job%10)), Start: &start, End: new(start.Add(15 * time.Minute)),
		}}
		for _, n := range rng.Perm(32)[:4] {
			port := record.Device{Name: "mlx5_0:1", Class: record.ClassRDMA, State: new(record.Active), LostShare: new(0.0)}
			r.Nodes = append(r.Nodes, record.Node{Name: new(nodeName(n + 1)), Devices: []record.Device{port}})
		}
		change(job, &r)
		line, _ := json.Marshal(index.NewEntry(&r))
		lines = append(lines, string(line))
	}
	return indexOf(lines...)
}

// impair gives those of a job's nodes that are among hosts a share of 0.3, and the job the warning.
func impair(r *record.Record, finding, hosts string) {
	var named []string
	for _, n := range r.Nodes {
		if d := &n.Devices[0]; strings.Contains(" "+strings.Join(hostlist.Names(hosts), " ")+" ", " "+*n.Name+" ") {
			named, d.LostShare, d.PausedShare = append(named, *n.Name), new(0.3), new(0.3)
		}
	}
	if named != nil {
		r.Findings = append(r.Findings, record.Finding{ID: finding, Severity: record.Warning, Hosts: new(hostlist.Fold(named))})
	}
}

func TestLossAndCongestionNameANodeOnlyWhenItKeepsStandingOut(t *testing.T) {
	errors := func(only int, e record.PortError) func(int, *record.Record) {
		return func(job int, r *record.Record) {
			if job == only || only < 0 && *r.Nodes[0].Name == "n0007" {
				r.Nodes[0].Devices[0].Errors = []record.PortError{e}
			}
		}
	}
	for name, c := range map[string]struct {
		change func(int, *record.Record)
		want   reasons
	}{
		"a lossy node":               {func(_ int, r *record.Record) { impair(r, index.PacketsLost, "n0007") }, reasons{health.Lossy: "n0007"}},
		"a congested node":           {func(_ int, r *record.Record) { impair(r, index.LinkCongested, "n0007") }, reasons{health.Congested: "n0007"}},
		"a lossy fabric":             {func(_ int, r *record.Record) { impair(r, index.PacketsLost, every) }, nil},
		"the first node of each job": {func(_ int, r *record.Record) { impair(r, index.LinkCongested, *r.Nodes[0].Name) }, nil},
		"one user's program": {func(job int, r *record.Record) {
			if job%10 == 3 {
				impair(r, index.LinkCongested, "n0007")
			}
		}, nil},
		"many losses that are no share": {errors(-1, record.PortError{Name: "out_of_sequence", Kind: record.Loss, Count: 5000}), nil},
		"one stray error":               {errors(9, record.PortError{Name: "symbol_error", Kind: record.LinkError, Count: 1}), nil},
		"one burst":                     {errors(9, record.PortError{Name: "symbol_error", Kind: record.LinkError, Count: 50000}), nil},
		"a link that went down once":    {errors(9, record.PortError{Name: "link_downed", Kind: record.LinkError, Count: 1}), nil},
	} {
		t.Run(name, func(t *testing.T) { checkSuspects(t, week(c.change), c.want) })
	}
}

func TestMetricsOfLoss(t *testing.T) {
	struck := 0
	lines := week(func(_ int, r *record.Record) {
		impair(r, index.PacketsLost, "n0007")
		struck += len(r.Findings)
	})
	var text strings.Builder
	if err := Metrics(&text, lines, &Query{}, MetricsOptions{Now: firstDay.Add(134 * time.Hour)}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		fmt.Sprintf(`jobwire_impaired_node_seconds{cluster="sim",finding="packets-lost"} %d`, struck*4*15*60),
		`jobwire_port_impaired_ratio{cluster="sim",node="n0007",port="mlx5_0:1",finding="packets-lost"} 0.3`,
		`jobwire_node_suspect{cluster="sim",node="n0007",reason="lossy",port="mlx5_0:1"} 1`,
	} {
		if !strings.Contains(text.String(), want+"\n") {
			t.Errorf("%s is not in\n%s", want, &text)
		}
	}
}

func TestFallbacksAreRankedByWhatCouldBeSaved(t *testing.T) {
	// Each job is one node-hour. user0 has 40 fallbacks that hardly wait, user1 has 20 that mostly do, and user2 10 unsampled ones.
	lines := week(func(job int, r *record.Record) {
		if user := job % 10; user > 2 || job >= 400>>user {
			return
		} else if user < 2 {
			r.MPITime = &record.MPITime{SavableSeconds: []float64{0.05, 0.8}[user] * 15 * 60}
		}
		r.Verdict.Path, r.Findings = record.PathTCP, []record.Finding{{ID: "tcp-fallback", Severity: record.Warning}}
	})
	var got []string
	for _, row := range rowsOf[tally](t, func(out Output) error { return Summary(out, lines, &Query{}, "user") })[:3] {
		got = append(got, *row.Value+" "+hours(row.FallbackHours)+" "+hours(row.SavableHours))
	}
	if want := "user1 20 16, user2 10 ?, user0 40 2.0"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
