//go:build lab

package lab

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"jobwire/internal/record"
)

const (
	// This launch holds until it is stopped, or long enough to show that it was not.
	liveHold = 60
	liveHeld = "xfer send 16 single 60"
	// A watch would have stopped a launch within this hold.
	liveBrief = "xfer send 16 single 3"

	// liveFabric makes settings under which a node seems to have an idle InfiniBand port, so that TCP is a fallback.
	liveFabric = `
		port=/usr/local/sys/class/infiniband/mlx5_0/ports/1
		mkdir -p $port/counters && ln -s /sys/class/net /usr/local/sys/class/net
		echo '4: ACTIVE' >$port/state; echo InfiniBand >$port/link_layer
		echo 0 | tee $port/counters/port_{xmit,rcv}_data >/dev/null
		echo 'sysfs = "/usr/local/sys"' >/etc/fabric.toml`
	withFabric = "export JOBWIRE_CONFIG=/etc/fabric.toml\n"
)

// askLive returns the record of a running job whose two ranks have moved their 16 MiB over TCP.
func askLive(t *testing.T, c *Cluster, who, id string) record.Record {
	t.Helper()
	Eventually(t, "the transfer", func() bool {
		return strings.Count(c.Try(t, "head", "cat "+c.Home+"/slurm-"+id+".out").Stdout, "xfer rank=") == 2
	})
	var r record.Record
	Eventually(t, "both nodes' reports", func() bool {
		if asked := c.Try(t, who, "jobwire show --live --json "+id); asked.Status == 0 {
			r = c.Decode(t, asked.Stdout)
		}
		// The bytes may be a neighbour's, in a report from before the ranks had chosen anything.
		return r.Final || len(r.Launches) == 1 && len(r.Launches[0].Ranks) == 2 && r.Verdict.Path != record.PathUnknown &&
			record.Or(r.Traffic.Ethernet.TxBytes, 0) >= 16*mebibyte
	})
	if r.Final || r.Verdict.Path != record.PathTCP || r.Job.ID != id {
		t.Fatalf("final is %v, the verdict %+v and the launches %+v", r.Final, r.Verdict, r.Launches)
	}
	return r
}

func TestLive(t *testing.T) {
	t.Parallel()
	c := Start(t, Options{Hooks: true, Nodes: 4, Setup: liveFabric + "\ncp /etc/fabric.toml /etc/jobwire.toml"})
	underRun := c.Submit(t, "alice", "-N2 -n2 -J melt", withFabric+"jobwire run -- mpirun "+liveHeld)
	underHooks := c.Submit(t, "alice", "-N2 -n2", directLaunch+" "+liveHeld)

	const variable = "#SBATCH --export=ALL,JOBWIRE_REQUIRE=rdma\n"
	stopped := map[string]string{
		"run and mpirun":         withFabric + "jobwire run --quiet --require rdma -- mpirun " + liveHeld,
		"run and a script":       withFabric + "jobwire run --require rdma -- sh -c '" + directLaunch + " " + liveHeld + "; echo went on'",
		"run and a short launch": withFabric + "jobwire run --require rdma -- mpirun xfer send 16",
		"the hooks and mpirun":   variable + "mpirun " + liveHeld,
		"the hooks and srun":     "JOBWIRE_REQUIRE=rdma " + directLaunch + " " + liveHeld,
	}
	// Nothing stands between Slurm and a rank, so one that handles a signal goes on.
	const signals = variable + `srun --mpi=none bash -c 'trap "echo got" 5 7 31 34; touch $0.$SLURM_PROCID
		until [[ -e $0.sent ]]; do sleep 0.1; done' $SLURM_JOB_ID >$SLURM_JOB_ID.got &
		until [[ -e $SLURM_JOB_ID.0 && -e $SLURM_JOB_ID.1 ]]; do sleep 0.1; done
		for signal in 5 7 31 34; do scancel -s $signal $SLURM_JOB_ID.0; done; touch $SLURM_JOB_ID.sent; wait $!; grep -q got $SLURM_JOB_ID.got`
	alone := map[string][2]string{
		"one node under run":       {"-N1 -n2", "jobwire run --quiet --require rdma -- mpirun --mca btl self,tcp " + liveBrief},
		"one node under the hooks": {"-N1 -n2", variable + directLaunch + " " + liveBrief},
		"handled signals":          {"-N2 -n2", signals},
		"a program without MPI":    {"-N2 -n2", variable + "s=0; srun sh -c 'sleep 2; exit 7' || s=$?; test $s = 7"},
	}
	ids := map[string]string{}
	for name, script := range stopped {
		ids[name] = c.Submit(t, "alice", "-N2 -n2", script)
	}
	for name, job := range alone {
		ids[name] = c.Submit(t, "alice", job[0], job[1])
	}

	t.Run("asked under jobwire run", func(t *testing.T) { checkLiveUnderRun(t, c, underRun) })
	t.Run("asked under the hooks", func(t *testing.T) { checkLiveUnderHooks(t, c, underHooks) })
	for name := range stopped {
		t.Run("stops TCP under "+name, func(t *testing.T) { checkStopped(t, c, ids[name], strings.HasPrefix(name, "run")) })
	}
	for name := range alone {
		t.Run("leaves alone "+name, func(t *testing.T) { checkLeftAlone(t, c, ids[name]) })
	}
	if everything {
		t.Run("stops MPICH on TCP", func(t *testing.T) { checkRequireMPICH(t, c) })
	}
	c.CheckHealthy(t)
}

func checkLiveUnderRun(t *testing.T, c *Cluster, id string) {
	t.Cleanup(func() { c.Run(t, "head", "scancel "+id) })
	askLive(t, c, "alice@head", id)
	text := c.Run(t, "alice@head", "cd /; jobwire "+id+" --live")
	if !strings.Contains(text, `"melt" (alice, n[`) || strings.Contains(text, "Mind") {
		t.Errorf("this does not read as the report of a running job:\n%s", text)
	}
	Eventually(t, "the line about the fallback", func() bool { return strings.Count(c.Output(t, id), "\n") > 2 })
	_, notice, _ := strings.Cut(c.Output(t, id), "jobwire: TCP: ")
	if strings.Count(notice, "\n") != 1 || !strings.Contains(notice, "[component-excluded]") {
		t.Errorf("want one line with the cause in:\n%s", c.Output(t, id))
	}
}

func checkLiveUnderHooks(t *testing.T, c *Cluster, id string) {
	for _, who := range []string{"alice@head", "root@head"} {
		if r := askLive(t, c, who, id); r.Traffic.Ethernet.TxBytes == nil || slices.Contains(Findings(r), "node-missing") {
			t.Errorf("%s got the traffic %+v and the findings %v", who, r.Traffic, Findings(r))
		}
	}
	if plain := c.Decode(t, c.Run(t, "alice@head", "jobwire --json "+id)); plain.Final || len(plain.Launches) != 1 {
		t.Errorf("without --live, the record is %+v", plain)
	}
	if steps := c.Run(t, "head", "squeue -hs -o %j -j "+id); strings.Count(steps, "\n") != 1 {
		t.Errorf("the looks added a step:\n%s", steps)
	}
	bob := c.Try(t, "bob@head", "jobwire show --live "+id)
	if bob.Status != 1 || bob.Stdout != "" || !strings.Contains(bob.Stderr, "is alice's") {
		t.Errorf("another user got %+v", bob)
	}
	if output := c.Output(t, id); strings.Count(output, "\n") != 2 {
		t.Errorf("the job's output has more than its two lines:\n%s", output)
	}
	c.Run(t, "head", "scancel "+id)
	c.Record(t, id)
	if r := c.Decode(t, c.Run(t, "bob@head", "jobwire show --live --json "+id)); !r.Final {
		t.Error("a job that has ended did not get its stored record")
	}
	if never := c.Try(t, "bob@head", "jobwire "+id+".99"); never.Status != 1 || !strings.Contains(never.Stderr, "has no step 99") {
		t.Errorf("a step that never was gave %+v", never)
	}
}

// checkStopped expects status 3 of `jobwire run`, and under the hooks whatever the launcher gives for ranks that were killed.
func checkStopped(t *testing.T, c *Cluster, id string, underRun bool) {
	c.Wait(t, id)
	output, status := c.Output(t, id), c.Run(t, "head", "scontrol show job "+id+" | grep -o ' ExitCode=.*'")
	took, _ := strconv.Atoi(c.Run(t, "head", "sacct -nXP -o ElapsedRaw -j "+id))
	if underRun && status != "ExitCode=3:0" || status == "ExitCode=0:0" || took >= liveHold || strings.Count(output, "is not met by xfer") != 1 || strings.Contains(output, "went on") ||
		!strings.Contains(output, "[component-excluded]") || !strings.Contains(output, "\n  Fix   export OMPI_MCA_pml=ucx") {
		t.Errorf("%s after %d s:\n%s", status, took, output)
	}
}

func checkLeftAlone(t *testing.T, c *Cluster, id string) {
	t.Helper()
	if state, output := c.Wait(t, id), c.Output(t, id); state != "COMPLETED" || strings.Contains(output, "jobwire") {
		t.Errorf("job %s is %s:\n%s", id, state, output)
	}
}

// checkRequireRDMA runs an RDMA job under --require rdma, on guests with the hooks. settings are the shell lines
// that put it on RDMA.
func checkRequireRDMA(t *testing.T, c *Cluster, settings string) {
	t.Helper()
	id := c.Submit(t, "alice", "-N2 -n2", settings+"\njobwire run --quiet --require rdma -- mpirun xfer send 4 single 3")
	checkLeftAlone(t, c, id)
	if r := c.Record(t, id); r.Verdict.Path != record.PathRDMA {
		t.Errorf("the job did not run on RDMA: %+v", r.Verdict)
	}
}
