package check

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jobwire/internal/environ"
	"jobwire/internal/record"
)

func checkRounds(t *testing.T, p plan, n int) (partnersOf []map[int]bool) {
	t.Helper()
	partnersOf = make([]map[int]bool, n)
	for i := range partnersOf {
		partnersOf[i] = map[int]bool{}
	}
	for _, round := range p {
		busy := map[int]bool{}
		for _, pair := range round {
			if busy[pair[0]] || busy[pair[1]] || pair[0] == pair[1] {
				t.Fatalf("%d nodes: a rank is twice in the round %v", n, round)
			}
			busy[pair[0]], busy[pair[1]] = true, true
			partnersOf[pair[0]][pair[1]], partnersOf[pair[1]][pair[0]] = true, true
		}
	}
	if limit := new(Options).launchLimit(n); time.Duration(len(p)*slot)*time.Second > limit-20*time.Second {
		t.Errorf("%d nodes: %d rounds leave MPI no time to start within %v", n, len(p), limit)
	}
	return partnersOf
}

func TestRoundsAreBoundedAndReachEveryNode(t *testing.T) {
	for _, n := range []int{2, 3, 4, 5, 6, 7, 8, 9, 33, 1000, 4097} {
		for rank, others := range checkRounds(t, survey(n), n) {
			if len(others) < min(n-1, 3) {
				t.Fatalf("%d nodes: rank %d meets only %v", n, rank, others)
			}
		}
		ranks := rand.New(rand.NewPCG(1, 2)).Perm(n)
		for _, suspects := range []int{1, n / 2} {
			if n > 2 {
				met := checkRounds(t, retest(ranks[:suspects], ranks[suspects:]), n)
				if len(met[ranks[0]]) < 2 {
					t.Errorf("%d nodes: a suspect meets only %v", n, met[ranks[0]])
				}
			}
		}
	}
}

// faults are what a node can do to each pair that it is in.
var faults = []func(Speed) Speed{
	func(s Speed) Speed { return Speed{s.Latency, new(*s.Bandwidth / 2), s.Stalls} },
	func(s Speed) Speed { return Speed{new(*s.Latency * 10), s.Bandwidth, s.Stalls} },
	func(s Speed) Speed { return Speed{s.Latency, s.Bandwidth, new(3)} },
	func(Speed) Speed { return Speed{} },
}

// One pair in ten meets other traffic, and runs at a third of its speed.
func TestPlantedNodesAreNamedAndNoOthers(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := []int{3, 4, 5, 16, 200}[seed%5]
		var nodes, want []string
		for i := range n {
			nodes = append(nodes, fmt.Sprint("n", i))
		}
		sick := random.Perm(n)[:random.IntN(max(n/4, 1)+1)]
		fault := faults[random.IntN(len(faults))]
		measure := func(p plan, disturbed float64) (pairs []Pair) {
			for _, pair := range p.pairs() {
				factor := 1 + random.Float64()/10
				if random.Float64() < disturbed {
					factor *= 3
				}
				speed := Speed{new(2e-6 * factor), new(24e9 / factor), new(0)}
				if slices.Contains(sick, pair[0]) || slices.Contains(sick, pair[1]) {
					speed = fault(speed)
				}
				pairs = append(pairs, Pair{From: nodes[pair[0]], To: nodes[pair[1]], Speed: speed})
			}
			return pairs
		}
		// Among few nodes, traffic on the one healthy pair hides a slow node.
		slow := standouts(nodes, measure(survey(n), map[bool]float64{true: 0.1}[n > 5 || len(sick) == 0]))
		var got []string
		if len(slow) > 0 {
			got = confirmed(slow, measure(retest(split(nodes, slow)), 0))
		}
		for _, rank := range sick {
			want = append(want, nodes[rank])
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("seed %d, %d nodes: got %v, want %v", seed, n, got, want)
		}
	}
}

func TestOnlyAFixThatDoesBetterIsRecommended(t *testing.T) {
	run := func(path record.Path, microseconds, gigabytes float64) *Run {
		return &Run{Path: path, Speed: Speed{new(microseconds / 1e6), new(gigabytes * 1e9), new(0)}}
	}
	tcp, broken := run(record.PathTCP, 20, 1), &Run{Error: new("MPI did not start.")}
	for _, c := range []struct {
		first, second *Run
		want          Outcome
	}{
		{tcp, run(record.PathRDMA, 2, 12), Better},
		{tcp, run(record.PathRDMA, 20, 1), Better},
		{tcp, run(record.PathTCP, 20, 5), Better},
		{broken, tcp, Better},
		{tcp, run(record.PathTCP, 19, 1.05), Same},
		{tcp, run(record.PathRDMA, 2, 0.5), Slower},
		{tcp, run(record.PathRDMA, 50, 12), Slower},
		{tcp, broken, Failed},
		{broken, broken, Failed},
	} {
		if got := compare(c.first, c.second); got != c.want {
			t.Errorf("%v, then %v: got %s, want %s", c.first.latency(), c.second.latency(), got, c.want)
		}
	}
}

func TestOnlyTheSettingsOfAFixAreRun(t *testing.T) {
	env, err := after(t.Context(), environ.Env{"A=old", "B=old"}, settingsOf("# first\nexport A='new; one'\nexport_all\nunset B\nexit 1"))
	if err != nil || env.Get("A") != "new; one" || env.Get("B") != "" {
		t.Errorf("got %q, %v", env, err)
	}
}

func TestWhyALaunchFailed(t *testing.T) {
	const started = "jobwire-rank 0 2 n1\n[1,1]<stdout>:jobwire-rank 1 2 n2\n"
	for printed, want := range map[string]string{
		started + "0: jobwire-pair 0 1 2e-06 1e+10 0\n": "<nil>",
		started + "jobwire-pair 0 1 0 0 0\n":            "no node answered",
		started + "jobwire-pair 0 7 2e-06 1e+10 0\n":    "0 of 1 pairs",
		"jobwire-rank 0 1 n1\njobwire-rank 0 1 n2\n":    "did not find each other",
		"jobwire-rank 0 2 n1\njobwire-rank 1 2 n1\n":    "every rank on n1",
		"jobwire-rank 0 2 n1\n":                         "did not start",
	} {
		out := newOutput(2, 1, t.Logf)
		stream := out.stream()
		for piece := range slices.Chunk([]byte(printed), 7) {
			_, _ = stream.Write(piece)
		}
		if got := fmt.Sprint(out.failure(false, 0)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", printed, got, want)
		}
	}
}

func TestNodesInsideAJob(t *testing.T) {
	for want, o := range map[string]Options{
		"[n1 n2 n3 n4]":  {},
		"[n1 n2 n3]":     {Nodes: 3},
		"[n3 n1]":        {NodeList: []string{"n3"}},
		"and not n7":     {NodeList: []string{"n1", "n7"}},
		"job of 5 nodes": {Nodes: 5},
		"neither -p":     {Partition: "gpu"},
	} {
		o.Env = environ.Env{"SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=n[1-4]"}
		a, err := o.current()
		if got := fmt.Sprint(a, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLinkIsTheSumOfTheBusyRails(t *testing.T) {
	device := func(name string, gigabits, sent uint64) record.Device {
		return record.Device{Name: name, RateBits: new(gigabits * 1e9), Traffic: record.Flow{TxBytes: &sent}}
	}
	devices := []record.Device{device("eth0", 1, 1e5), device("mlx5_0:1", 200, 5e9), device("mlx5_1:1", 200, 4e9), device("mlx5_2:1", 200, 0)}
	if got := (&Run{Link: busyLink(devices)}).link(); got != "mlx5_0:1+mlx5_1:1, 400 Gb/s = 50.0 GB/s" {
		t.Error(got)
	}
}
