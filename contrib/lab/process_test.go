//go:build lab

package lab

import (
	"fmt"
	"slices"
	"testing"

	"jobwire/internal/record"
)

// checkOpenMPIProcess holds the cases of Open MPI that only its process can tell.
func checkOpenMPIProcess(t *testing.T, c *Cluster) {
	for _, series := range captureSeries() {
		for _, tc := range []struct {
			name, args string
			launcher   captureLauncher
			perNode    int
		}{
			{"no window", "ring mt", captureMpirun, 1},
			{"no window under srun", "ring", captureSrun, 1},
			{"brief windows", "ring win=shared win=create", captureMpirun, 2},
			{"a window left open", "none win=shared nofree", captureSrun, 2},
		} {
			if !everything && tc.launcher == captureSrun {
				continue
			}
			t.Run(series+"/"+tc.name, func(t *testing.T) {
				r, _, dir := tc.launcher.captured(t, c, tc.perNode,
					c.UseMPI(t, series)+captureLean+"export OMPI_MCA_osc=^ucx\n"+captureRun+"$LAUNCH probe "+tc.args)
				CheckMemory(t, r, ReadTruth(t, dir+"/truth"))
			})
		}
	}

	t.Run("own bytes beside a neighbour", func(t *testing.T) {
		dir := c.TempDir(t)
		// The job measures from before the neighbour starts until it has ended, and its own launch takes a moment of that.
		wait := "until [ -e %s ]; do sleep 0.05; done"
		neighbour := c.Submit(t, "bob", "-N2 -n2", captureLean+"cd "+dir+"\n"+fmt.Sprintf(wait, "begun")+
			"\nmpirun --bind-to none xfer send 240; touch ended")
		script := "touch begun; mpirun --bind-to none xfer send 16; " + fmt.Sprintf(wait, "ended")
		c.Batch(t, "-N2 -n2", captureLean+"cd "+dir+"\n"+captureRun+"bash -ec "+Quote(script))
		c.Wait(t, neighbour)
		r := c.Record(t, dir+"/r.json")
		if len(r.Launches) != 1 || record.Or(r.Traffic.Ethernet.TxBytes, 0) < 256*mebibyte {
			t.Fatalf("want one launch, and both jobs in the nodes' counters: %d launches, %+v", len(r.Launches), r.Traffic.Ethernet)
		}
		for what, own := range map[string]record.Flow{"the job": r.OwnTraffic.TCP, "the launch": r.Launches[0].OwnTraffic.TCP} {
			checkBytes(t, what+" sent", own.TxBytes, 16*mebibyte, 0.01)
			checkBytes(t, what+" received", own.RxBytes, 16*mebibyte, 0.01)
		}
	})

	t.Run("ranks of one node have no bytes of their own", func(t *testing.T) {
		dir := c.TempDir(t)
		c.Batch(t, "-N1 -n2", "cd "+dir+"\n"+captureRun+"mpirun --bind-to none --mca pml ob1 --mca btl tcp,self xfer send 16")
		if own := c.Record(t, dir+"/r.json").OwnTraffic.TCP; record.Or(own.TxBytes, 1) != 0 {
			t.Errorf("16 MiB went over TCP within the node, and own_traffic.tcp is %+v", own)
		}
	})
}

// checkMPICHOverRDMA runs MPICH on guests that Soft-RoCE joins. UCX's log is left to the user in the second run, so that its
// lanes can come only from the queue pairs. libfabric's verbs provider cannot enable an endpoint on Soft-RoCE.
func checkMPICHOverRDMA(t *testing.T, c *Cluster) {
	const payload = 4 * mebibyte
	roce := libraryCount(t, c, "udp dport 4791")
	runs := []struct{ name, settings, library, transport string }{
		{"ucx", "UCX_TLS=rc,self", record.UCX, "rc_verbs"},
		{"ucx without its log", "UCX_TLS=rc,self UCX_LOG_LEVEL=error", record.UCX, "verbs"},
		{"libfabric over TCP", libraryOFI + "tcp", record.Libfabric, "tcp"},
	}
	for _, run := range runs {
		t.Run(run.name, func(t *testing.T) {
			dir := c.TempDir(t)
			roce(t)
			// The ranks never reach MPI_Finalize. There one may wait for ever for a peer that has left, without jobwire too.
			c.Batch(t, "-N2 -n2", c.UseLibrary(t, record.MPICH)+rdmaQuirk+"export "+run.settings+"\ncd "+dir+"\n: >out\n"+
				captureRun+`srun --mpi=pmi2 xfer send 4 single 300 >out &
				until [[ $(grep -c 'xfer rank' out) == 2 ]]; do kill -0 $!; sleep 1; done
				sleep 5; scancel $SLURM_JOB_ID.0; wait $! || true`)
			r, sent, path := c.Record(t, dir+"/r.json"), roce(t), record.PathRDMA
			if run.transport == "tcp" {
				path = record.PathTCP
			}
			if r.Verdict.Path != path || sent >= payload != (path == record.PathRDMA) || len(r.Launches) != 1 {
				t.Fatalf("nftables saw %d RoCE bytes; the verdict is %+v, of %d launches", sent, r.Verdict, len(r.Launches))
			}
			for _, rank := range r.Launches[0].Ranks {
				if !slices.ContainsFunc(rank.Lanes, func(l record.Lane) bool { return l.Library == run.library && l.Transport == run.transport }) {
					t.Errorf("rank %d has the lanes %+v, want %s over %s", *rank.Rank, rank.Lanes, run.library, run.transport)
				}
			}
			if own := r.OwnTraffic; path == record.PathRDMA && (own.RDMA == record.ShareNone || record.Or(own.TCP.TxBytes, payload) > payload/100) {
				t.Errorf("own_traffic is %+v", own)
			}
		})
	}
}

var _ = inProduction("yama", checkUnderYama)

// checkUnderYama runs ranks on a guest, whose kernel has Yama. Root opens their memory for the watcher.
func checkUnderYama(t *testing.T, c *Cluster) {
	const file = "/proc/sys/kernel/yama/ptrace_scope"
	before := c.Run(t, "n1", "cat "+file)
	t.Cleanup(func() { c.Run(t, "n1", "echo "+before+" >"+file) })
	c.Run(t, "n1", "echo 2 >"+file)
	dir := c.TempDir(t)
	r := c.Record(t, c.Batch(t, "-w n1 -n1 --jobwire=off", "export TRUTH_DIR="+dir+` OMPI_MCA_pml=ob1 OMPI_MCA_btl=self OMPI_MCA_osc=sm
		HOLD=4 srun --mpi=pmix sh -c 'probe none mt; exit $?'`))
	CheckRanks(t, r, ReadTruth(t, dir))
	if rank := r.Launches[0].Ranks[0]; rank.ThreadLevel == nil {
		t.Errorf("nothing was read from the memory of %+v", rank)
	}
}
