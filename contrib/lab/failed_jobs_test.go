//go:build lab

package lab

import (
	"strings"
	"testing"

	"jobwire/internal/record"
)

// checkHead checks the first three lines under the title of `jobwire JOB`, for a job that ran under the hooks alone.
func checkHead(t *testing.T, c *Cluster, id string, blame record.Blame, phrases ...string) {
	t.Helper()
	c.Wait(t, id)
	r := c.Accounted(t, id)
	report := c.Run(t, "alice@"+c.Login, "jobwire "+id)
	t.Logf("the job printed:\n%.3000s\nand its report is:\n%s", c.Output(t, id), report)
	if !record.Or(r.Verdict.Failed, false) || record.Or(r.Verdict.Blame, "") != blame {
		t.Errorf("failed is %v and the blame %q, want %q", record.Or(r.Verdict.Failed, false), record.Or(r.Verdict.Blame, ""), blame)
	}
	_, body, _ := strings.Cut(report, "\n\n")
	lines := strings.Split(body, "\n")
	head := strings.Join(strings.Fields(strings.Join(lines[:min(3, len(lines))], " ")), " ")
	for _, phrase := range append(phrases, "Failed") {
		if !strings.Contains(head, phrase) {
			t.Errorf("the report's head lacks %q: %s", phrase, head)
		}
	}
}

func TestFailedJobsUnderTheHooks(t *testing.T) {
	t.Parallel()
	needsPMIx(t)
	needsOpenMPI4(t)
	c := Start(t, Options{Nodes: 2, Hooks: true})
	const overTCP = "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp\n"
	for _, job := range []struct {
		name, script string
		blame        record.Blame
		says         string
	}{
		{"a killed rank", overTCP + "srun --mpi=pmix --wait=2 dies", record.BlameLimit, "rank 1 on n2 was killed (signal 9)"},
		{"unreachable peers", "mpirun --mca pml ob1 --mca btl self,vader xfer send 1", record.BlameSetup, "excludes btl tcp"},
		{"no provider", c.UseLibrary(t, record.IntelMPI) + "FI_PROVIDER=efa mpiexec xfer send 1", record.BlameSetup, "provider"},
		{"a wrong PMI", "srun --mpi=none xfer send 1", record.BlameSetup, "no PMI"},
		{"a program's own error", overTCP + "mpirun sh -c 'xfer send 1 single 2; exit $((3*OMPI_COMM_WORLD_RANK))'", record.BlameProgram, "rank 1 on n2 exited with status 3"},
	} {
		t.Run(job.name, func(t *testing.T) { checkHead(t, c, c.Submit(t, "alice", "-N2 -n2", job.script), job.blame, job.says) })
	}
	if everything { // slurmctld looks at time limits only twice a minute
		t.Run("a time limit", func(t *testing.T) {
			id := c.Submit(t, "alice", "-N2 -n2 -t 5", overTCP+"mpirun xfer send 1 single 120")
			c.WaitRunning(t, id)
			c.Run(t, "head", "scontrol update jobid="+id+" EndTime=now+5")
			checkHead(t, c, id, record.BlameLimit, "time limit")
		})
	}
	c.CheckHealthy(t)
}

var _ = everything && inProduction("an OOM kill", func(t *testing.T, c *Cluster) {
	// tail holds its one endless line in memory.
	id := c.Submit(t, "alice", "-N2 -n2 --mem=64M", "srun sh -c 'test $SLURM_PROCID = 0 || exec tail /dev/zero'")
	checkHead(t, c, id, record.BlameLimit, "on n2 was killed for lack of memory")
})
