//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jobwire/contrib/lab"
)

const leanMPI = "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp\n"

// startWatched boots a cluster with the hooks, the SPANK plugin and room for 64 tasks on a node.
func startWatched(b *testing.B, nodes int, settings string) *lab.Cluster {
	b.Setenv("CPUS", "64")
	return lab.Start(b, lab.Options{
		Nodes: nodes, Hooks: true, Settings: settings, Plugstack: "optional /usr/local/lib/jobwire.so",
		Setup: "cc -shared -fPIC -O2 -o /usr/local/lib/jobwire.so " + lab.Quote(lab.Repo("contrib/spank/jobwire.c")),
	})
}

func numbers(b *testing.B, text string) (all []float64) {
	b.Helper()
	for field := range strings.FieldsSeq(text) {
		n, err := strconv.ParseFloat(field, 64)
		noError(b, err)
		all = append(all, n)
	}
	return all
}

// BenchmarkWatcher reports the memory of a watcher's two processes together, and their share of a core in percent, in the second
// minute of 64 ranks that compute and send. They are one program, whose pages "MB" counts once and "rss-MB" for each.
func BenchmarkWatcher(b *testing.B) {
	const ranks, seconds = 64, 30
	for _, capture := range []string{"request", "all"} {
		b.Run("capture="+capture, func(b *testing.B) {
			c := startWatched(b, 1, fmt.Sprintf("capture = %q", capture))
			for b.Loop() {
				id := c.Submit(b, "alice", fmt.Sprint("-n", ranks), leanMPI+"nice mpirun --bind-to none work 110 150000 1000 1")
				c.WaitRunning(b, id)
				c.Run(b, "n1", "sleep 75")
				got := numbers(b, c.Run(b, "n1", fmt.Sprintf(`cd /proc; pids=$(pgrep -f '^/usr/bin/jobwire watch')
					spent() { for pid in $pids; do cat $pid/task/*/schedstat; done | awk '{ ns += $1 } END { printf "%%.0f", ns }'; }
					before=$(spent); sleep %d; echo $(($(spent) - before))
					for pid in $pids; do cat $pid/smaps_rollup; done |
						awk '{ sum[$1] += $2 } END { print sum["Pss:"], sum["Anonymous:"], sum["Rss:"] }'`, seconds)))
				c.Wait(b, id)
				if r := c.Record(b, id); len(r.Launches) != 1 || len(r.Launches[0].Ranks) != ranks || r.Launches[0].Ranks[ranks-1].PML == nil {
					b.Fatal("the watcher did not see all ranks")
				}
				b.ReportMetric(100*got[0]/(seconds*1e9), "percent")
				b.ReportMetric(got[1]*1024/1e6, "MB")
				b.ReportMetric(got[2]*1024/1e6, "private-MB")
				b.ReportMetric(got[3]*1024/1e6, "rss-MB")
			}
		})
	}
}

// inTurns runs a job without jobwire, with it and again without, several times over. Each prints its times. ratio is that of the
// typical times, and noise is the same between the two sets without jobwire.
func inTurns(b *testing.B, c *lab.Cluster, nodes []string, turns int, typical func([]float64) float64, flags, script string) {
	var times [3][]float64
	for b.Loop() {
		for turn := range 3 * turns {
			c.Each(b, nodes, "mkdir -p /var/spool/jobwire; "+[]string{"touch", "rm", "touch"}[turn%3]+" /var/spool/jobwire/disabled")
			times[turn%3] = append(times[turn%3], numbers(b, c.Output(b, c.Batch(b, flags, leanMPI+script)))...)
		}
	}
	b.Log(times)
	b.ReportMetric(typical(times[1])/typical(times[0]), "ratio")
	b.ReportMetric(typical(times[2])/typical(times[0]), "noise")
	b.ReportMetric(0, "ns/op")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkStep compares the time of a step under capture = "all" with that without jobwire.
func BenchmarkStep(b *testing.B) {
	c := startWatched(b, 1, `capture = "all"`)
	for _, step := range []struct{ name, command string }{
		{"64-tasks", "srun -n64 true"},
		{"16-ranks-of-srun", "srun -n16 --mpi=pmix hog 1 0"},
		{"16-ranks-of-mpirun", "mpirun -n 16 --bind-to none hog 1 0"},
		{"forks", `srun -n1 bash -c 'for i in {1..1000}; do (:); done'`},
	} {
		b.Run(step.name, func(b *testing.B) {
			inTurns(b, c, []string{"n1"}, 3, median, "-n64",
				"TIMEFORMAT=%R; for i in 1 2 3; do time "+step.command+" >/dev/null; done")
		})
	}
}

// BenchmarkSpool reports the most that a job of 10,000 steps has in its node's spool, under capture = "all".
func BenchmarkSpool(b *testing.B) {
	c := startWatched(b, 1, `capture = "all"`)
	for b.Loop() {
		id := c.Submit(b, "alice", "-n64", `seq 10000 | xargs -P8 -I{} srun --quiet --overlap -n1 true`)
		c.WaitRunning(b, id)
		var most float64
		for running := "?"; running != ""; running = c.Run(b, "head", "squeue -h -j "+id) {
			most = max(most, numbers(b, c.Run(b, "n1", "sleep 2; du -sB1 /var/spool/jobwire 2>/dev/null | cut -f1"))[0])
		}
		if state := c.Wait(b, id); state != "COMPLETED" {
			b.Fatalf("the job is %s:\n%.1000s", state, c.Output(b, id))
		}
		b.ReportMetric(most/1e6, "MB")
	}
}

// BenchmarkPingPong compares a message's time, watched and captured, with that without jobwire, once the watcher has
// slowed its pace. It takes the best run of each kind: where the host puts the two cores changes a whole run by up to a half.
func BenchmarkPingPong(b *testing.B) {
	c := startWatched(b, 2, `capture = "all"`)
	for _, side := range []struct{ name, flags, args string }{
		{"shared-memory/latency", "-N1", "8 1000000"}, {"shared-memory/bandwidth", "-N1", "1048576 4000"},
		{"tcp/latency", "-N2", "8 50000"}, {"tcp/bandwidth", "-N2", "1048576 800"},
	} {
		b.Run(side.name, func(b *testing.B) {
			inTurns(b, c, []string{"n1", "n2"}, 4, slices.Min, "-n2 "+side.flags, "mpirun --bind-to none pingpong "+side.args+" 9")
		})
	}
}
