//go:build lab

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Each node runs one rank. The lab's nodes share their processors, so the ranks must not all bind to the first.
const (
	threeNodes = "-N3 -n3 --exclusive"
	unbound    = "mpirun --bind-to none "
)

func findingOf(r record.Record, id string) *record.Finding {
	if i := slices.IndexFunc(r.Findings, func(f record.Finding) bool { return f.ID == id && f.Severity != record.Info }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

// checkBlame fails unless a warning names a node, beside which it may name the other end of a connection.
func checkBlame(t *testing.T, r record.Record, report, id, node string) {
	t.Helper()
	t.Logf("\n%s", report)
	f := findingOf(r, id)
	if f == nil || r.Verdict.AllClear || strings.Contains(report, "not your problem") {
		t.Fatalf("want %s and no all-clear, got %v", id, warnings(r))
	}
	hosts := hostlist.Names(record.Or(f.Hosts, ""))
	if !slices.Contains(hosts, node) || len(hosts) > 2 || !strings.Contains(report, "["+id+"]") {
		t.Errorf("%s names %v, want %s", id, hosts, node)
	}
}

func (c *Cluster) checkCause(t *testing.T, job, id, node string) record.Record {
	t.Helper()
	r := c.Record(t, job)
	checkBlame(t, r, c.Run(t, "alice@"+c.Login, "jobwire "+job), id, node)
	return r
}

// startWork submits a job that exchanges messages for ever, and returns once it does.
func (c *Cluster) startWork(t *testing.T, flags, prepare string) string {
	t.Helper()
	job := c.Submit(t, "alice", flags, prepare+unbound+"work 3600 100000 100000 1")
	t.Cleanup(func() { c.Run(t, c.Login, "scancel -s KILL -f "+job+" 2>/dev/null || :"); c.Wait(t, job) })
	Eventually(t, "the job's messages to be seen", func() bool {
		r, ok := c.live(t, job)
		return ok && r.MPITime != nil && r.Verdict.Witnesses == record.Agree
	})
	return job
}

func (c *Cluster) live(t *testing.T, job string) (record.Record, bool) {
	t.Helper()
	if shown := c.Try(t, "alice@"+c.Login, "jobwire show --json "+job); shown.Status == 0 {
		return c.Decode(t, shown.Stdout), true
	}
	return record.Record{}, false
}

// awaitFinding returns the record and the report of a running job, once it has one of some warnings.
func (c *Cluster) awaitFinding(t *testing.T, job string, ids ...string) (r record.Record, report string) {
	t.Helper()
	defer func() {
		if report == "" {
			t.Log(c.Try(t, "alice@"+c.Login, "jobwire "+job).Stdout)
		}
	}()
	Eventually(t, fmt.Sprint("one of ", ids), func() bool {
		r, _ = c.live(t, job)
		return slices.ContainsFunc(ids, func(id string) bool { return findingOf(r, id) != nil })
	})
	return r, c.Run(t, "alice@"+c.Login, "jobwire "+job)
}

// melt is a liquid of 4,000 atoms for LAMMPS, which runs for some seconds.
func melt(t *testing.T, c *Cluster, seconds int) string {
	input := filepath.Join(c.TempDir(t), "in.melt")
	must(t, os.WriteFile(input, fmt.Appendf(nil, `units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 3 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix 1 all nve
timer timeout %d every 10
run 10000000
`, seconds), 0o644))
	return unbound + "lmp -log none -in " + input
}

// The faults are made by nftables, tc and signals, and the jobs have only the hooks.
func TestSlowNetwork(t *testing.T) {
	c := Start(t, Options{Hooks: true, SlurmConf: eagerScheduler})
	programs := map[string]string{"work": unbound + "work 7 100000 100000 1"}
	if everything {
		programs["LAMMPS"] = melt(t, c, 10)
	}
	for name, program := range programs {
		t.Run(name+" on a healthy network", func(t *testing.T) {
			runs := 1
			if everything {
				runs = 10
			}
			for range runs {
				job := c.Batch(t, threeNodes, program)
				r, report := c.Accounted(t, job), c.Run(t, "alice@head", "jobwire "+job)
				if !r.Verdict.AllClear || !strings.Contains(report, "Over time") || !strings.Contains(report, "Cost") {
					t.Errorf("%v:\n%s", warnings(r), report)
				}
			}
		})
		t.Run(name+" with 3% lost", func(t *testing.T) {
			dropFromNodes(t, c, "n2", 3)
			c.checkCause(t, c.Batch(t, threeNodes, program), "packets-lost", "n2")
		})
		t.Run(name+" on a throttled link", func(t *testing.T) {
			throttle(t, c, "n2", "8mbit")
			if r := c.checkCause(t, c.Batch(t, threeNodes, program), "link-congested", "n2"); r.MPITime == nil || r.MPITime.LeastShare < 0.7 {
				t.Errorf("the time in MPI is %+v", r.MPITime)
			}
		})
	}

	t.Run("a slow node", func(t *testing.T) {
		r := c.checkCause(t, c.Batch(t, threeNodes, unbound+"work 5 3000000 1000 10"), "straggler", "n1")
		if hosts := *findingOf(r, "straggler").Hosts; hosts != "n1" {
			t.Errorf("it names %s", hosts)
		}
	})

	t.Run("one launch over a heterogeneous job", func(t *testing.T) {
		needsPMIx(t)
		job := c.Submit(t, "alice", "-N1 -n1 --exclusive : -N1 -n1 --exclusive", "srun --mpi=pmix --het-group=0,1 work 2 100000 100000 1")
		c.Wait(t, job)
		for _, component := range []string{"+0", "+1"} {
			if r := c.Record(t, job+component); r.Verdict.Path != record.PathTCP || warnings(r) != nil {
				t.Errorf("%s\n%s", c.Run(t, "alice@head", "jobwire "+job+component), c.Output(t, job))
			}
		}
	})

	t.Run("a cut link", func(t *testing.T) {
		job := c.startWork(t, threeNodes+map[bool]string{true: " -t 1"}[everything], "")
		c.Run(t, "n2", `nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; }
			add rule inet cut in ip saddr 10.77.0.0/28 drop'`)
		defer c.Run(t, "n2", "nft delete table inet cut")
		r, report := c.awaitFinding(t, job, "connection-stalled")
		checkBlame(t, r, report, "connection-stalled", "n2")
		if everything {
			if state := c.Wait(t, job); state != "TIMEOUT" {
				t.Errorf("the job is %s", state)
			}
			c.Accounted(t, job)
			if r := c.checkCause(t, job, "connection-stalled", "n2"); record.Or(r.Timeline.IdleSeconds, 0) < 30 {
				t.Errorf("the timeline is %+v", r.Timeline)
			}
		}
	})
	if !everything {
		return
	}

	t.Run("a rank that hangs outside MPI", func(t *testing.T) {
		job := c.startWork(t, threeNodes, "")
		r, _ := c.live(t, job)
		c.Run(t, "n3", fmt.Sprint("kill -STOP ", *r.Launches[0].Ranks[2].PID))
		r, report := c.awaitFinding(t, job, "straggler")
		checkBlame(t, r, report, "straggler", "n3")
	})

	t.Run("a deadlock", func(t *testing.T) {
		job := c.Submit(t, "alice", threeNodes, unbound+`/usr/bin/python3 -c 'from mpi4py.MPI import COMM_WORLD as world
world.alltoall([bytes(1 << 20)] * world.size)
world.recv()'`)
		defer c.Wait(t, job)
		defer c.Run(t, c.Login, "scancel "+job)
		_, report := c.awaitFinding(t, job, "no-progress")
		t.Logf("\n%s", report)
	})

	t.Run("idle nodes", func(t *testing.T) {
		c.checkCause(t, c.Batch(t, threeNodes, "sleep 21"), "nodes-idle", "n2")
	})
}

func TestSlowSoftRoCE(t *testing.T) {
	if !everything {
		t.Skip("JOBWIRE_LAB_ALL=1 runs this")
	}
	c := startRDMA(t)
	const twoNodes, program = "-N2 -n2", overUCX + unbound + "work 15 1000 100000 1"
	t.Run("healthy", func(t *testing.T) {
		job := c.Batch(t, twoNodes, program)
		r := c.Record(t, job)
		if t.Logf("\n%s", c.Run(t, "alice@head", "jobwire "+job)); r.Verdict.Path != record.PathRDMA || warnings(r) != nil {
			t.Errorf("got %s and %v", r.Verdict.Path, warnings(r))
		}
	})
	drop := func(t *testing.T, percent int) {
		c.Run(t, "n2", fmt.Sprintf(`nft 'add table inet lossy; add chain inet lossy in { type filter hook input priority 0; }
			add rule inet lossy in udp dport 4791 numgen random mod 100 <= %d drop'`, percent-1))
		t.Cleanup(func() { c.Run(t, "n2", "nft delete table inet lossy") })
	}
	t.Run("3% lost", func(t *testing.T) {
		drop(t, 3)
		c.checkCause(t, c.Batch(t, twoNodes, program), "packets-lost", "n2")
	})
	// Soft-RoCE takes UCX's seven retries to mean for ever. Without a time-out there is no retry to be seen.
	for _, tc := range []struct{ name, settings, finding, says string }{
		{"a cut link", "", "connection-stalled", "Nothing from n"},
		{"a cut link without a time-out", "export UCX_RC_TIMEOUT=inf\n", "no-progress", "or a link is cut"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			job := c.startWork(t, twoNodes, overUCX+tc.settings)
			drop(t, 100)
			r, report := c.awaitFinding(t, job, "connection-stalled", "no-progress")
			t.Logf("\n%s", report)
			if findingOf(r, tc.finding) == nil || !strings.Contains(strings.Join(strings.Fields(report), " "), tc.says) {
				t.Errorf("want %s, with %q; got %v", tc.finding, tc.says, warnings(r))
			}
		})
	}
}
