//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// explained runs a job that may fail, and returns what explain makes of its output.
func explained(t *testing.T, c *Cluster, flags, script string) record.Record {
	t.Helper()
	return explainJob(t, c, c.Submit(t, "alice", flags, script))
}

func explainJob(t *testing.T, c *Cluster, id string) record.Record {
	t.Helper()
	c.Wait(t, id)
	t.Logf("the job printed:\n%.6000s", c.Output(t, id))
	return c.Decode(t, c.Run(t, "alice@"+c.Login, "jobwire explain --json slurm-"+id+".out"))
}

// checkFailure checks the finding that leads a record, and that no error line is left over.
func checkFailure(t *testing.T, r record.Record, id, summary string) {
	t.Helper()
	if len(r.Findings) == 0 || r.Findings[0].ID != id || !strings.Contains(r.Findings[0].Summary, summary) {
		t.Errorf("want %s first, with %q; got %+v", id, summary, r.Findings)
	}
	if r.Verdict.AllClear || slices.Contains(Findings(r), "unrecognised-error") {
		t.Errorf("all clear is %v, with the findings %v", r.Verdict.AllClear, Findings(r))
	}
}

func TestRealFailures(t *testing.T) {
	c := Start(t, Options{Nodes: 2})
	const overTCP = "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp\n"

	t.Run("a killed peer", func(t *testing.T) {
		// Without -K, srun leaves rank 0 to notice by itself.
		r := explained(t, c, "-N2 -n2", overTCP+"srun --mpi=pmix --wait=2 -l dies")
		checkFailure(t, r, "rank-killed", "Rank 1 on n2 was killed")
	})

	t.Run("a full /dev/shm", func(t *testing.T) {
		needsPMIx(t)
		c.Run(t, "n1", "mount -o remount,size=1m /dev/shm")
		defer c.Run(t, "n1", "mount -o remount,size=50% /dev/shm")
		const overPosix = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self -x UCX_TLS=posix,self"
		// Not mpirun for the first, which now and then garbles the help text that its ranks send it.
		for _, launch := range []string{"OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader srun --mpi=pmix", "mpirun " + overPosix} {
			checkFailure(t, explained(t, c, "-w n1 -n2", launch+" xfer send 1"), "shm-failed", "on n1 found no room")
		}
		file := c.TempDir(t) + "/record.json"
		c.Wait(t, c.Submit(t, "alice", "-w n1 -n2", "jobwire run --out "+file+" -- mpirun "+overPosix+" xfer send 1"))
		checkFailure(t, c.Decode(t, c.Run(t, "alice@head", "cat "+file)), "shm-failed", "on n1 found no room")
	})

	t.Run("no PMI", func(t *testing.T) {
		needsOpenMPI4(t) // later ones run as jobs of one rank, as below
		checkFailure(t, explained(t, c, "-N2 -n2", "srun --mpi=none xfer send 1"), "pmi-missing", "could not start")
	})

	t.Run("Open MPI 5 under PMI-2", func(t *testing.T) {
		checkFailure(t, explained(t, c, "-N2 -n2", c.UseMPI(t, "5.0")+"srun --mpi=pmi2 windows 1"), "pmi-missing", "job of its own")
	})

	t.Run("worlds of one in silence", func(t *testing.T) {
		file := c.TempDir(t) + "/record.json"
		c.Batch(t, "-N2 -n2", c.UseMPI(t, "5.0")+"jobwire run --out "+file+" -- srun --mpi=none windows 1")
		checkFailure(t, c.Decode(t, c.Run(t, "alice@head", "cat "+file)), "pmi-missing", "job of its own")
	})

	c.CheckHealthy(t)
}

const overUCX = rdmaQuirk + "export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any OMPI_MCA_btl=self\n" +
	"export UCX_NET_DEVICES=rxe0:1 UCX_TLS=rc,self\n"

// linkDownCase runs the failures that need an adapter. It leaves n2 without its link, so it comes last on its cluster.
func linkDownCase(t *testing.T, c rdmaLab) {
	t.Helper()
	t.Run("a low memlock", func(t *testing.T) {
		r := explained(t, c.Cluster, "-N2 -n2", overUCX+"timeout -k 5 25 mpirun bash -c 'ulimit -l 64; exec xfer send 1'")
		checkFailure(t, r, "memlock-low", "locked memory")
	})

	t.Run("a link taken down", func(t *testing.T) {
		mark := c.TempDir(t) + "/running"
		id := c.Submit(t, "alice", "-N2 -n2", overUCX+"export UCX_RC_TIMEOUT=100ms UCX_RC_RETRY_COUNT=2\nmpirun dies "+mark)
		Eventually(t, "the ranks to exchange messages", func() bool { return c.Try(t, c.Login, "test -e "+mark).Status == 0 })
		c.Run(t, "n2", "ip link set eth1 down")
		r := explainJob(t, c.Cluster, id)
		checkFailure(t, r, "peer-timeout", "got no answer")
		if r.Verdict.Path != record.PathRDMA {
			t.Errorf("path %s", r.Verdict.Path)
		}
		checkHead(t, c.Cluster, id, record.BlameNetwork, "n2")
	})
}
