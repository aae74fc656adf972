//go:build lab

package lab

import (
	"strings"
	"testing"

	"jobwire/internal/record"
)

// With cgroups that limit memory, and homes on NFS that squashes root.
var _ = everything && inProduction("live", func(t *testing.T, c *Cluster) {
	const held = "srun --mpi=pmix xfer send 16 single 600" // the watcher saves rarely where saving is dear
	tight := c.Submit(t, "alice", "-N2 -n2 --mem=64M", held)
	t.Cleanup(func() { c.Run(t, "head", "scancel "+tight); c.Wait(t, tight) })
	askLive(t, c, "alice@head", tight)

	stopped := c.Submit(t, "alice", "-N2 -n2", "JOBWIRE_REQUIRE=rdma "+held)
	if state := c.Wait(t, stopped); state == "COMPLETED" || strings.Count(c.Output(t, stopped), "is not met by xfer") != 1 {
		t.Errorf("%s:\n%s", state, c.Output(t, stopped))
	}
})

// checkRequireMPICH stops MPICH on TCP, whose transport is known from its processes alone.
func checkRequireMPICH(t *testing.T, c *Cluster) {
	use := c.UseLibrary(t, record.MPICH)
	const variable = "#SBATCH --export=ALL,JOBWIRE_REQUIRE=rdma\n"
	ids := map[string]string{}
	for name, script := range map[string]string{
		"run and mpiexec":       use + "jobwire run --require rdma -- mpiexec " + liveHeld,
		"the hooks and mpiexec": variable + use + "mpiexec " + liveHeld,
		"the hooks and srun":    variable + use + "srun --mpi=pmi2 " + liveHeld,
	} {
		ids[name] = c.Submit(t, "alice", "-N2 -n2", script)
	}
	for name, id := range ids {
		c.Wait(t, id)
		output, status := c.Output(t, id), c.Run(t, "head", "scontrol show job "+id+" | grep -o ' ExitCode=.*'")
		stopped := status == "ExitCode=3:0" || strings.HasPrefix(name, "the hooks") && status != "ExitCode=0:0"
		if !stopped || strings.Count(output, "is not met by xfer") != 1 || strings.Contains(output, "OMPI_MCA") {
			t.Errorf("%s: %s:\n%s", name, status, output)
		}
	}
}
