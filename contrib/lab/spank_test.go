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
)

// spankSetup installs what contrib ships, as the manual says: the shim, and the dispatcher around a site's own hooks.
func spankSetup() string {
	return fmt.Sprintf(`cc -Wall -Wextra -Werror -shared -fPIC -O2 -o /usr/local/lib/jobwire.so %s
		cp %s/{plugstack.conf,dispatch,task-prolog} /etc/slurm/
		printf '#!/bin/sh\necho $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID >>/var/tmp/site-hooks\n' | install /dev/stdin /etc/slurm/site-hook
		sed -i -E 's#^(Prolog|Epilog|EpilogSlurmctld)=.*#\1=/etc/slurm/dispatch#' /etc/slurm/slurm.conf
		sed -i 's|=()$|=(/etc/slurm/site-*)|' /etc/slurm/dispatch`,
		Quote(Repo("contrib/spank/jobwire.c")), Quote(Repo("contrib/slurm")))
}

// spankJob is a job script that knows nothing of jobwire.
type spankJob struct {
	id, truth string
}

const spankMpirun = "mpirun probe all\n"

var spankSrun = directLaunch + " probe all\n"

func spankSubmit(t *testing.T, c *Cluster, flags, script string) spankJob {
	t.Helper()
	if onSid { // Open MPI 6 gets no verbose log
		script = c.UseMPI(t, "5.0") + "export PRTE_MCA_hwloc_default_binding_policy=none\n" + script
	}
	truth := c.TempDir(t)
	return spankJob{c.Submit(t, "alice", "-N2 -n4 "+flags, "export TRUTH_DIR="+truth+"\n"+script), truth}
}

// check compares the job's ranks with what the probes read from memory, and counts the launches that have a verbose log.
func (j spankJob) check(t *testing.T, c *Cluster, launches int) {
	t.Helper()
	if state, output := c.Wait(t, j.id), c.Output(t, j.id); state != "COMPLETED" || strings.Contains(output, "mca") {
		t.Fatalf("job %s is %s:\n%s", j.id, state, output)
	}
	r := c.Record(t, j.id)
	logged := strings.Count(c.Try(t, "head", "jobwire show --log 0 "+j.id).Stdout, "best priority")
	if logged != launches || r.Traffic.Ethernet.TxBytes == nil {
		t.Fatalf("job %s has %d launches with a log, want %d; traffic %+v", j.id, logged, launches, r.Traffic)
	}
	if launches > 0 {
		CheckRanks(t, r, ReadTruth(t, j.truth))
	}
}

func TestSiteIntegration(t *testing.T) {
	c := Start(t, Options{Hooks: true, Nodes: 4, Settings: `node_wait = "3s"`, Setup: spankSetup()})
	settings := func(t *testing.T, text string) { c.Run(t, "head", "echo "+Quote(text)+" >/etc/jobwire.toml") }

	t.Run("on request", func(t *testing.T) {
		asked := spankSubmit(t, c, "--jobwire", spankMpirun+spankSrun)
		variable := spankSubmit(t, c, "--export=ALL,JOBWIRE=1", spankSrun)
		bare := spankSubmit(t, c, "--jobwire=on --export=NONE",
			"export SLURM_EXPORT_ENV=ALL PATH=/usr/local/bin:/usr/bin OMPI_MCA_mpi_yield_when_idle=1\n"+spankMpirun)
		step := spankSubmit(t, c, "", "HOLD=2 "+spankSrun+strings.Replace(spankSrun, "srun", "srun --jobwire", 1))
		newer := spankSubmit(t, c, "--jobwire", c.UseMPI(t, "5.0")+"mpirun --bind-to none probe all\n"+spankSrun)
		twice := spankSubmit(t, c, "--jobwire", "jobwire run -q --out twice.json -- "+spankMpirun+"jobwire run -q -- "+spankSrun)
		asked.check(t, c, 2)
		newer.check(t, c, 2)
		twice.check(t, c, 2)
		if ranks := captureRanks(c.Record(t, "twice.json")); len(ranks) != 4 {
			t.Errorf("the record of `jobwire run` has %d of 4 ranks", len(ranks))
		}
		variable.check(t, c, 1)
		if onSid { // the others need srun, or the log of the system's Open MPI
			return
		}
		bare.check(t, c, 1)
		step.check(t, c, 1)
		interactive := spankJob{truth: c.TempDir(t)}
		interactive.id = c.Run(t, "alice@head", "TRUTH_DIR="+interactive.truth+
			" salloc --jobwire -N2 -n4 sh -c 'mpirun probe all >slurm-$SLURM_JOB_ID.out 2>&1; echo $SLURM_JOB_ID'")
		interactive.check(t, c, 1)
		if r := c.Try(t, "alice@head", "srun --jobwire=maybe true"); r.Status == 0 || !strings.Contains(r.Stderr, "on or off") {
			t.Errorf("--jobwire=maybe: %+v", r)
		}
	})
	t.Run("capture all", func(t *testing.T) {
		settings(t, `capture = "all"`)
		all, off := spankSubmit(t, c, "", spankMpirun+spankSrun), spankSubmit(t, c, "--jobwire=off", spankMpirun+spankSrun)
		all.check(t, c, 2)
		off.check(t, c, 0)
		compareUnderSpank(t, c, "head", slices.DeleteFunc(slices.Clone(variedJobs), func(job variedJob) bool {
			return (job.emulated || job.name == "valgrind") && !everything // the production lab has the first
		}))
	})
	t.Run("steps inside srun --pty", func(t *testing.T) {
		typed := spankJob{truth: c.TempDir(t)}
		shell := `echo -n $SLURM_JOB_ID >id; exec >slurm-$SLURM_JOB_ID.out 2>&1; env | grep OUTPUT; srun --overlap --mpi=pmix probe all`
		c.Run(t, "alice@head", "TRUTH_DIR="+typed.truth+" script -qec "+Quote("srun -N1 -n2 --pty sh -c "+Quote(shell))+" /dev/null")
		typed.id = c.Run(t, "head", "cat id")
		c.Wait(t, typed.id)
		CheckRanks(t, c.Record(t, typed.id), ReadTruth(t, typed.truth))
		if strings.Contains(c.Output(t, typed.id), "OUTPUT") {
			t.Error("the interactive shell was captured")
		}
	})
	t.Run("slow home", func(t *testing.T) {
		needsOpenMPI4(t) // later ones link UCX, which reads ~/ucx.conf before main
		c.Run(t, "n3", "mkdir /var/tmp/home")
		thaw := hang(t, c, "n3", "/var/tmp/home")
		// Without arguments xfer only prints its usage, so the watcher alone looks for the user's parameter file.
		job := c.Submit(t, "alice", "--jobwire -w n2,n3 -n2", "HOME=/var/tmp/home srun -N1 -n1 -w n3 xfer 2>&1 | grep -o ^usage")
		Eventually(t, "the task to run", func() bool { return c.Try(t, "head", "grep -x usage slurm-"+job+".out").Status == 0 })
		thaw()
		c.Wait(t, job)
	})
	t.Run("shared node", func(t *testing.T) { settings(t, ""); spankSharedNode(t, c) })
	t.Run("doctor", func(t *testing.T) {
		for _, host := range []string{"head", "n1"} {
			c.Run(t, host, "jobwire doctor --site")
		}
	})
	t.Run("TaskProlog", func(t *testing.T) {
		c.Run(t, "head", `: >/etc/slurm/plugstack.conf; echo TaskProlog=/etc/slurm/task-prolog >>/etc/slurm/slurm.conf; scontrol reconfigure`)
		spankSubmit(t, c, "--export=ALL,JOBWIRE=1", spankMpirun).check(t, c, 1)
		needsPMIx(t)
		spankSubmit(t, c, "--export=ALL,JOBWIRE=1", spankSrun).check(t, c, 0) // a task of srun is only watched
		child := variedJobs[slices.IndexFunc(variedJobs, func(job variedJob) bool { return job.name == "child job" })]
		script := "cd " + c.TempDir(t) + "\n" + strings.Replace(child.script, "srun -N1 -n1 -w n1", "mpirun -n 1", 1)
		if out := c.Output(t, c.Batch(t, "-w n1 --export=ALL,JOBWIRE=1", script)); strings.Contains(out, "OMPI") || strings.Contains(out, "OPAL") {
			t.Errorf("the child job inherited:\n%s", out)
		}
	})
	t.Run("hung helper", func(t *testing.T) {
		c.Run(t, "head", "cp "+Quote(Repo("contrib/slurm/plugstack.conf"))+" /etc/slurm; scontrol reconfigure")
		c.Run(t, "head", `printf '#!/bin/sh\nexec sleep infinity\n' | install /dev/stdin /usr/bin/jobwire-rank`)
		if out := c.Run(t, "alice@head", "JOBWIRE=1 srun sh -c 'echo ran $OMPI_MCA_btl_base_verbose' 2>&1"); out != "ran" {
			t.Errorf("the task printed %q", out)
		}
	})
	t.Run("programs removed", func(t *testing.T) {
		// The helper goes first, while the prolog still asks for capture.
		c.Run(t, "head", "rm /usr/bin/jobwire-rank")
		spankSubmit(t, c, "--jobwire", spankMpirun+spankSrun).check(t, c, 0)
		c.Run(t, "head", "rm /usr/bin/jobwire*")
		id := c.Batch(t, "--jobwire -w n1", spankSrun)
		want := fmt.Sprintf("prolog_slurmd %s\nepilog_slurmd %[1]s", id)
		if got := c.Run(t, "n1", "tail -n2 /var/tmp/site-hooks"); got != want {
			t.Errorf("the site's own hooks noted %q", got)
		}
	})
	c.CheckHealthy(t)
}

// spankSharedNode has a short job come and go on one node of a longer one.
func spankSharedNode(t *testing.T, c *Cluster) {
	t.Helper()
	done := filepath.Join(c.TempDir(t), "done")
	long := c.Submit(t, "bob", "-w n1,n2 -n2", "mpirun xfer send 16 single 2; until [[ -e "+done+" ]]; do sleep 0.1; done")
	c.WaitRunning(t, long)
	short := c.Batch(t, "-w n2,n3 -n2", "mpirun xfer send 16 single 2")
	must(t, os.WriteFile(done, nil, 0o600))
	c.Wait(t, long)
	alone := c.Batch(t, "-w n2,n3 -n2", "mpirun xfer send 16 single 2")

	for id, want := range map[string][]int{long: {0, 1}, short: {1, 0}, alone: {0, 0}} {
		r := c.Record(t, id)
		shared := id != alone
		got := []int{record.Or(r.Nodes[0].SharedJobs, -1), record.Or(r.Nodes[1].SharedJobs, -1)}
		if !slices.Equal(got, want) {
			t.Errorf("job %s: shared_jobs %v, want %v", id, got, want)
		}
		if slices.Contains(r.Traffic.Ethernet.Caveats, record.SharedNode) != shared {
			t.Errorf("job %s: findings %v, caveats %v", id, Findings(r), r.Traffic.Ethernet.Caveats)
		}
		if r.Verdict.Path != record.PathTCP || r.OwnTraffic.TCP.TxBytes == nil {
			t.Errorf("job %s: %s", id, c.Run(t, "head", "jobwire show --json "+id))
		}
		checkBytes(t, "its own bytes", r.OwnTraffic.TCP.TxBytes, 16*mebibyte, 0.01)
	}
}
