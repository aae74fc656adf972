//go:build lab

package lab

import (
	"math"
	"strings"
	"testing"

	"jobwire/internal/record"
)

const mebibyte = 1 << 20

// checkBytes fails the test unless a count is within a fraction of what a witness saw.
func checkBytes(t *testing.T, what string, got *uint64, want uint64, fraction float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s: unknown, want %d", what, want)
		return
	}
	off := float64(*got)/float64(want) - 1
	t.Logf("%s: %d against %d (%+.4f%%)", what, *got, want, 100*off)
	if math.Abs(off) > fraction {
		t.Errorf("%s is off by more than %g%%", what, 100*fraction)
	}
}

func checkVerdict(t *testing.T, r record.Record, path record.Path, witnesses record.Witnesses) {
	t.Helper()
	if r.Verdict.Path != path || r.Verdict.Witnesses != witnesses {
		t.Errorf("the verdict is %+v, want %s and %s", r.Verdict, path, witnesses)
	}
}

func checkState(t *testing.T, r record.Record, want string) {
	t.Helper()
	if got := record.Or(r.Job.State, "unknown"); got != want {
		t.Errorf("the job's state is %s, want %s", got, want)
	}
	for _, n := range r.Nodes {
		if n.Status != record.Complete {
			t.Errorf("node %s is %s", *n.Name, n.Status)
		}
	}
}

// An ordinary user submits a job, and its record appears with no further command.
func TestPipeline(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Nodes: 4, Hooks: true})

	// Slurm looks at time limits only every 30 s, so this job waits for its end on a node of its own.
	late := c.Submit(t, "alice", "-w n4 -t 1", "sleep 600")
	c.WaitRunning(t, late)
	c.Run(t, "head", "scontrol update jobid="+late+" EndTime=now+2")

	t.Run("every rank is what the probe read from memory", func(t *testing.T) {
		truth := c.TempDir(t)
		r := c.Accounted(t, c.Batch(t, "-w n[1-3] -n6 --ntasks-per-node 2",
			"export OMPI_MCA_osc=^ucx HOLD=1 TRUTH_DIR="+truth+"\njobwire run -- mpirun probe all win=create"))
		truths := ReadTruth(t, truth)
		if len(truths) != 6 || len(truths[0].BTLs) != 6 || len(truths[0].Windows) != 1 {
			t.Fatalf("the probes found %+v", truths)
		}
		CheckRanks(t, r, truths)
		checkState(t, r, "COMPLETED")
		if user := record.Or(r.Job.User, ""); r.Verdict.Path != record.PathTCP || len(r.Nodes) != 3 || user != "alice" {
			t.Errorf("the record has %+v, %d nodes and the user %q", r.Verdict, len(r.Nodes), user)
		}
	})

	t.Run("a window fails under Debian's defaults", func(t *testing.T) {
		needsOpenMPI4(t)
		id := c.Submit(t, "alice", "-w n[1-2] -n2", "jobwire run --out window.json -- mpirun xfer put 1")
		for _, r := range []record.Record{c.Record(t, id), c.Record(t, "window.json")} {
			if got := strings.Join(Findings(r), " "); got != "component-excluded osc-none-available" {
				t.Errorf("the findings are %s", got)
			}
		}
	})

	for _, tc := range []struct {
		name, wrapper string
		witnesses     record.Witnesses
	}{
		{"bytes with the wrapper", "jobwire run -- ", record.Agree},
		{"bytes without the wrapper", "", record.Agree},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := c.Record(t, c.Batch(t, "-w n[1-2] -n2", tc.wrapper+"mpirun xfer send 64 single 2"))
			checkVerdict(t, r, record.PathTCP, tc.witnesses)
			checkBytes(t, "Ethernet sent", r.Traffic.Ethernet.TxBytes, 64*mebibyte, 0.01)
			checkBytes(t, "Ethernet received", r.Traffic.Ethernet.RxBytes, 64*mebibyte, 0.01)
		})
	}

	t.Run("a cancelled job keeps its bytes and ranks", func(t *testing.T) {
		id := c.Submit(t, "alice", "-w n[1-2] -n2", "jobwire run -- mpirun xfer send 64 single 600")
		Eventually(t, "the transfer", func() bool { return c.Try(t, "head", "grep 'xfer rank=1' slurm-"+id+".out").Status == 0 })
		c.Run(t, "alice@head", "scancel "+id)
		r := c.Accounted(t, id)
		checkState(t, r, "CANCELLED")
		checkVerdict(t, r, record.PathTCP, record.Agree)
		checkBytes(t, "Ethernet sent", r.Traffic.Ethernet.TxBytes, 64*mebibyte, 0.01)
	})

	t.Run("a job that timed out", func(t *testing.T) { checkState(t, c.Accounted(t, late), "TIMEOUT") })

	t.Run("messages name the cause", func(t *testing.T) {
		for script, words := range map[string][]string{
			"jobwire show 9999": {"no record", "9999"},
			"echo 'dedline = \"5s\"' >typo.toml; JOBWIRE_CONFIG=typo.toml jobwire show " + late:                {"typo.toml", `unknown key "dedline"`},
			"echo 'deadline = \"5s' >broken.toml; JOBWIRE_CONFIG=broken.toml jobwire show " + late:             {"broken.toml", "line 1"},
			"for f in $(grep -rl '\"TIMEOUT\"' /var/lib/jobwire); do truncate -s 99 $f; done; jobwire " + late: {"/var/lib/jobwire/", "damaged"},
		} {
			r := c.Try(t, "head", script)
			for _, word := range words {
				if r.Status != 1 || !strings.Contains(r.Stderr, word) {
					t.Errorf("%s\nexit status %d, want 1 and %q in:\n%s", script, r.Status, word, r.Stderr)
				}
			}
		}
	})

	c.CheckHealthy(t)
}
