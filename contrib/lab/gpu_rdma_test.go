//go:build lab

package lab

import (
	"fmt"
	"slices"
	"testing"

	"jobwire/internal/record"
)

var (
	overRoCE = way{"roce", "rxe0:1"}
)

// checkRoCE expects the payload on the fabric by nftables' count, and the same bytes in the record.
func (j gpuJob) checkRoCE(t *testing.T) {
	t.Helper()
	if j.sent.roce < gpuPayload || j.sent.management > gpuPayload/4 {
		t.Errorf("nftables counted %+v for a payload of %d", j.sent, gpuPayload)
	}
	checkBytes(t, "RDMA sent", j.Traffic.RDMA.TxBytes, j.sent.roce, 0.001)
}

// The guests emulate their processors, so this takes half an hour or more.
func TestGPULibrariesOverRDMA(t *testing.T) {
	if !everything {
		t.Skip("runs with JOBWIRE_LAB_ALL=1")
	}
	const (
		patient = "export NCCL_IB_TIMEOUT=22\n" // Soft-RoCE is slow
		stay    = 45                            // seconds; the watcher looks rarely where each look is dear
	)
	c := startGPULab(t, Options{RDMA: true, Settings: `deadline = "60s"`})
	rccl, ring := patient+c.UseGPULibrary(t, RCCL), fmt.Sprintf("srun ring %d %d", ringMiB, stay)

	t.Run("RCCL", func(t *testing.T) {
		j := c.run(t, rccl+ring)
		j.checkRanks(t, 2, record.NCCL, c.logged(t, rccl+ring))
		j.checkPath(t, record.PathRDMA)
		j.checkRoCE(t)
		j.checkOutput(t, c.bare(t, rccl+ring))
		if j.Verdict.AllClear || !slices.Contains(Findings(j.Record), "gpudirect-not-shown") {
			t.Error("GPUDirect was cleared without evidence")
		}
	})

	t.Run("RCCL with its log in the job's output", func(t *testing.T) {
		j := c.run(t, rccl+"export NCCL_DEBUG=INFO\n"+ring)
		j.checkRanks(t, 2, record.NCCL, overRoCE)
		j.checkPath(t, record.PathRDMA, "gpudirect-off")
	})

	t.Run("NCCL", func(t *testing.T) {
		script := patient + c.UseGPULibrary(t, NCCL) + fmt.Sprintf("srun ring 0 %d", stay)
		j := c.run(t, script)
		j.checkRanks(t, 2, record.NCCL, c.logged(t, script))
		j.checkPath(t, record.PathRDMA)
		j.checkOutput(t, c.bare(t, script))
	})

	for variable, value := range map[string]string{"NCCL_IB_DISABLE": "1", "NCCL_IB_HCA": "mlx5"} {
		t.Run(variable, func(t *testing.T) {
			wrong := rccl + "export " + variable + "=" + value + "\n"
			j := c.run(t, wrong+ring)
			j.checkRanks(t, 2, record.NCCL, c.logged(t, wrong+ring))
			j.checkPath(t, record.PathTCP, "component-excluded", "nccl-over-sockets", "tcp-fallback")
			j.checkTCP(t, j.sent.management)
			j.checkOutput(t, c.bare(t, wrong+ring))

			j = c.run(t, wrong+j.fix(t, variable)+ring)
			j.checkPath(t, record.PathRDMA)
			j.checkRoCE(t)
		})
	}

	t.Run("MPI over TCP only starts RCCL", func(t *testing.T) {
		script := rccl + fmt.Sprintf("mpirun --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0 mpi-ring %d %d", ringMiB, stay)
		j := c.run(t, script)
		j.checkRanks(t, 2, record.NCCL, c.logged(t, script))
		j.checkPath(t, record.PathRDMA)
		j.checkRoCE(t)
		j.checkOutput(t, c.bare(t, script))
	})

	t.Run("MPI is on RDMA and RCCL on sockets", func(t *testing.T) {
		wrong := rccl + rdmaQuirk + "export NCCL_IB_DISABLE=1 OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any\n"
		launch := fmt.Sprintf("mpirun mpi-ring %d %d", ringMiB, stay)
		j := c.run(t, wrong+launch)
		j.checkRanks(t, 2, record.NCCL, c.logged(t, wrong+launch))
		j.checkPath(t, record.PathTCP, "component-excluded", "nccl-over-sockets", "tcp-fallback")
		j.checkTCP(t, j.sent.management)
		j.checkOutput(t, c.bare(t, wrong+launch))

		j = c.run(t, wrong+j.fix(t, "NCCL_IB_DISABLE")+launch)
		j.checkRanks(t, 2, record.NCCL, overRoCE)
		j.checkPath(t, record.PathRDMA)
		j.checkRoCE(t)
	})

	t.Run("Gloo", func(t *testing.T) {
		use := c.UsePyTorch(t)
		j := c.run(t, use+train(1))
		j.checkRanks(t, 2, "gloo", way{"tcp", "eth0"})
		j.checkPath(t, record.PathTCP, "tcp-fallback")
		j.checkTCP(t, j.sent.management)

		j = c.run(t, use+j.fix(t, "management interface eth0")+train(1))
		j.checkRanks(t, 2, "gloo", way{"tcp", "eth1"})
		j.checkPath(t, record.PathTCP)
		j.checkTCP(t, j.sent.fabric)
	})
	c.CheckHealthy(t)
}
