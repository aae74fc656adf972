//go:build lab

package lab

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/command/check"
	"jobwire/internal/record"
)

// runCheck runs a script that ends in `jobwire check --json`, in a folder that must be empty afterwards.
func runCheck(t *testing.T, c *Cluster, script string) (results []check.Result, status int) {
	t.Helper()
	dir := c.TempDir(t)
	r := c.Try(t, "alice@head", "cd "+dir+"\n"+script)
	t.Logf("%s\n%s%s", script, r.Stderr, r.Stdout)
	for line := range strings.Lines(r.Stdout) {
		var result check.Result
		must(t, json.Unmarshal([]byte(line), &result))
		results = append(results, result)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 || results == nil {
		t.Fatalf("%d results, and it left %v", len(results), left)
	}
	return results, r.Status
}

func checkOnce(t *testing.T, c *Cluster, script string) check.Result {
	t.Helper()
	results, status := runCheck(t, c, script)
	if status != 0 || results[0].Error != nil {
		t.Fatalf("status %d: %s", status, results[0].Summary)
	}
	return results[0]
}

// onPath is all that a user does to choose one of the lab's MPIs.
func onPath(prefix string) string { return "export PATH=" + prefix + "/bin:$PATH\n" }

func throttle(t *testing.T, c *Cluster, node, rate string) {
	c.Run(t, node, "tc qdisc add dev eth0 root tbf rate "+rate+" burst 128k latency 100ms")
	t.Cleanup(func() { c.Run(t, node, "tc qdisc del dev eth0 root") })
}

// dropFromNodes drops a share of what other nodes send to one. Slurm's own messages come from the head.
func dropFromNodes(t *testing.T, c *Cluster, node string, percent int) {
	c.Run(t, node, fmt.Sprintf(`nft 'add table inet lossy; add chain inet lossy in { type filter hook input priority 0; }
		add rule inet lossy in ip saddr 10.77.0.0/28 numgen random mod 1000 < %d drop'`, min(percent*10, 999)))
	t.Cleanup(func() { c.Run(t, node, "nft delete table inet lossy") })
}

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestCheck(t *testing.T) {
	c := Start(t, Options{Nodes: 4})
	mpis := []struct{ name, prefix string }{
		{record.OpenMPI, MPIPrefix(t, SystemMPI)}, {record.OpenMPI, MPIPrefix(t, "5.0")}, {record.MPICH, LibraryPrefix(t, record.MPICH)},
	}
	places := []struct{ name, command string }{
		{"outside a job", "jobwire check --json -w n2,n3 -p main"},
		{"in a batch job", "sbatch -Q --wait -w n2,n3 -o ../$$.json -e /dev/null --wrap 'jobwire check --json'; cat ../$$.json"},
		{"in part of a job", "salloc -Q -N3 jobwire check --json -w n2,n3"},
		{"in a step", "salloc -Q -w n2,n3 srun -N1 -n1 jobwire check --json"},
	}
	for row, mpi := range mpis {
		for column, place := range places {
			if !sampled(row, column) {
				continue
			}
			t.Run(filepath.Base(mpi.prefix)+" "+place.name, func(t *testing.T) {
				r := checkOnce(t, c, onPath(mpi.prefix)+place.command)
				if r.MPI.Name != mpi.name || r.Path != record.PathTCP || len(r.Pairs) != 1 || !slices.Equal(r.Link.Devices, []string{"eth0"}) {
					t.Fatalf("got %s over %s on %+v, with %d pairs", r.MPI.Name, r.Path, r.Link, len(r.Pairs))
				}
				if p := r.Pairs[0]; min(p.From, p.To) != "n2" || max(p.From, p.To) != "n3" || p.Path != record.PathTCP {
					t.Errorf("the pair is %+v", p)
				}
			})
		}
	}

	t.Run("a fix is tried", func(t *testing.T) {
		const broken = "export OMPI_MCA_btl=self,vader\n"
		results, status := runCheck(t, c, broken+"jobwire check --json --expect rdma")
		r := results[0]
		if status != 3 || r.Error == nil || r.WithFix == nil || r.WithFix.Path != record.PathTCP || r.Fix.User == nil {
			t.Fatalf("status %d, trial %+v, fix %v", status, r.WithFix, r.Fix.User)
		}
		c.Batch(t, "-N2 -n2", broken+*r.Fix.User+"\nmpirun xfer send 1")
	})

	t.Run("Lmod", func(t *testing.T) { checkModules(t, c, mpis[1].prefix, mpis[2].prefix) })
	t.Run("MPI hangs", func(t *testing.T) { checkHang(t, c) })

	for i, fault := range []struct {
		name, node string
		plant      func(*testing.T)
	}{
		{"throttled", "n2", func(t *testing.T) { throttle(t, c, "n2", "200mbit") }},
		{"lossy", "n4", func(t *testing.T) { dropFromNodes(t, c, "n4", 3) }},
		{"silent", "n1", func(t *testing.T) { dropFromNodes(t, c, "n1", 100) }},
	} {
		if !everything && (fault.name == "silent" || !sampled(i)) {
			continue
		}
		t.Run("a "+fault.name+" node", func(t *testing.T) {
			fault.plant(t)
			if r := checkOnce(t, c, "jobwire check --json -N4"); !slices.Equal(r.Suspects, []string{fault.node}) {
				t.Errorf("the suspects are %v", r.Suspects)
			}
		})
	}
	if everything {
		t.Run("healthy nodes", func(t *testing.T) {
			for range 20 {
				if r := checkOnce(t, c, "jobwire check --json -N4"); r.Suspects == nil || len(r.Suspects) > 0 {
					t.Errorf("the suspects are %v", r.Suspects)
				}
			}
		})
	}
	Eventually(t, "check's jobs to end", func() bool { return c.Run(t, "head", "squeue -h") == "" })
}

// The broken module is one whose installation has been removed, which Lmod loads without a word.
func checkModules(t *testing.T, c *Cluster, openMPI, mpich string) {
	dir := c.TempDir(t)
	for name, prefix := range map[string]string{"openmpi": openMPI, "mpich": mpich, "old": "/opt/removed"} {
		must(t, os.WriteFile(filepath.Join(dir, name+".lua"), fmt.Appendf(nil, `prepend_path("PATH", "%s/bin")`, prefix), 0o644))
	}
	results, status := runCheck(t, c, ". /usr/share/lmod/lmod/init/bash; module use "+dir+"\njobwire check --json --modules openmpi,old,mpich,absent")
	var got []string
	for _, r := range results {
		if r.Error == nil {
			got = append(got, *r.Module+" is "+r.MPI.Name+" over "+string(r.Path))
		} else {
			got = append(got, *r.Module+" fails")
		}
	}
	if want := []string{"openmpi is openmpi over tcp", "old fails", "mpich is mpich over tcp", "absent fails"}; status != 1 || !slices.Equal(got, want) {
		t.Errorf("status %d with %q, want 1 with %q", status, got, want)
	}
}

// A preloaded MPI_Init that never returns stands for an adapter that does not answer.
func checkHang(t *testing.T, c *Cluster) {
	dir := c.TempDir(t)
	c.Run(t, "alice@head", "cd "+dir+`; echo 'int pause(void); int MPI_Init(void) { for (;;) pause(); }' | gcc -shared -o hang.so -xc -`)
	results, status := runCheck(t, c, "LD_PRELOAD="+dir+"/hang.so jobwire check --json --timeout 5s -w n1,n2")
	if status != 1 || !strings.Contains(results[0].Summary, "hung") {
		t.Errorf("status %d: %s", status, results[0].Summary)
	}
	Eventually(t, "the ranks to end", func() bool { return c.Try(t, "n2", "pgrep -x pingpong").Status == 1 })
}

// check is held against the lab's own ping-pong, and against a link of a known rate. A busy machine only adds time, so run.sh runs
// this alone, and each side gets its best of several turns.
func TestCheckFigures(t *testing.T) {
	if !everything {
		t.Skip("runs with JOBWIRE_LAB_ALL=1")
	}
	c := Start(t, Options{Nodes: 2})
	const large = 4 << 20
	independent := func(bytes, rounds int) float64 {
		out := c.Run(t, "alice@head", fmt.Sprintf("salloc -Q -w n1,n2 mpirun -N 1 --bind-to none pingpong %d %d", bytes, rounds))
		nanoseconds, err := strconv.ParseFloat(out, 64)
		must(t, err)
		return nanoseconds / 1e9
	}
	var figures [4][]float64
	for range 5 {
		r := checkOnce(t, c, "jobwire check --json -w n1,n2")
		for i, figure := range []float64{*r.Latency, independent(8, 20000), *r.Bandwidth, large / independent(large, 100)} {
			figures[i] = append(figures[i], figure)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(figures[i]))[len(figures[i])/2] }
	latency, wantLatency, bandwidth, wantBandwidth := median(0), median(1), median(2), median(3)
	t.Logf("latency %.3g s against %.3g s, bandwidth %.3g B/s against %.3g B/s", latency, wantLatency, bandwidth, wantBandwidth)
	if !within(latency, wantLatency, 0.2) || !within(bandwidth, wantBandwidth, 0.2) {
		t.Error("they differ by over 20%; this needs two idle processors")
	}
	throttle(t, c, "n1", "400mbit")
	throttle(t, c, "n2", "400mbit")
	if r := checkOnce(t, c, "jobwire check --json -w n1,n2"); !within(*r.Bandwidth, 50e6, 0.2) {
		t.Errorf("%.3g B/s on links of 400 Mb/s", *r.Bandwidth)
	}
}

// checkOverRDMA starts from Debian's settings, which exclude UCX. nftables must see the trial's RoCE packets.
func checkOverRDMA(t *testing.T, c rdmaLab) {
	results, status := runCheck(t, c.Cluster, "jobwire check --json --expect rdma --timeout 4m")
	r, roce := results[0], c.sentRoCE(t)
	if status != 3 || r.Path != record.PathTCP || r.WithFix == nil || r.WithFix.Path != record.PathRDMA || roce < mebibyte {
		t.Fatalf("status %d over %s, then %+v; nftables saw %d RoCE bytes", status, r.Path, r.WithFix, roce)
	}
	if recommended := r.Fix.User != nil; recommended != (r.WithFix.Outcome == check.Better) {
		t.Errorf("the trial was %s, and the fix is %v", r.WithFix.Outcome, r.Fix.User)
	}
}
