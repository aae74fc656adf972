//go:build lab && soak

package lab

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Of 500 short jobs on one to three nodes, a tenth cancel themselves and a tenth are requeued once.
// Each run of a script leaves a line, and accounting has a row for it: those are the witnesses.
func TestSoak(t *testing.T) {
	c := Start(t, Options{Hooks: true, SlurmConf: eagerScheduler, Settings: "node_wait = '20s'"})
	c.Run(t, "alice@head", `cat >job <<'END'
#!/bin/bash
echo "$SLURM_JOB_ID ${SLURM_RESTART_COUNT:-0} $SLURM_JOB_NUM_NODES" >>ran
case $((SLURM_JOB_ID % 10))${SLURM_RESTART_COUNT:-} in
3) scancel $SLURM_JOB_ID; sleep 600 ;;
7) scontrol requeue $SLURM_JOB_ID; sleep 600 ;;
esac
END
		for i in $(seq 500); do sbatch -Q -N$((i % 3 + 1)) -o /dev/null job; done`)
	// Slurm 22.05 holds a requeued job back for two minutes. Started sooner, it runs without its prolog.
	c.Run(t, "head", `timeout 20m bash -c 'while [ "$(squeue -h)" ]; do sleep 2; done' || { squeue; exit 1; }`)
	annotatorIdle(t, c)

	ran := strings.Split(c.Run(t, "head", "sort ran"), "\n")
	recorded := strings.Split(c.Run(t, "head", `jq -r 'select(.final) |
		"\(.job.raw_id) \(.job.attempt) \([.nodes[] | select(.status == "complete")] | length)"' \
		/var/lib/jobwire/clusters/lab/days/*/jobs/*/*.json | sort`), "\n")
	if diff := cmp.Diff(ran, recorded); diff != "" || len(ran) != 550 {
		t.Errorf("%d attempts ran; by job, attempt and nodes:\n%s", len(ran), diff)
	}
	states := strings.Split(c.Run(t, "head", `jobwire list --format json | jq -r '"\(.id)|\(.state)"' | sort`), "\n")
	rows := strings.Split(c.Run(t, "head", "sacct -aXDnP -o JobID,State | cut -d' ' -f1 | sort"), "\n")
	if diff := cmp.Diff(rows, states); diff != "" {
		t.Errorf("accounting and the index differ:\n%s", diff)
	}
	if lines := c.Run(t, "head", "sacct -aXDnP -o SystemComment | grep -c ^jw1:"); lines != "500" {
		t.Errorf("%s jobs have a sacct line", lines)
	}
	for _, host := range []string{"head", "n1", "n2", "n3"} {
		left := c.Run(t, host, `ps -eo comm,args | grep ^jobwire || true
			find /var/lib/jobwire/clusters/lab/incoming -mindepth 1
			find /var/spool/jobwire -mindepth 2 -type f ! -name '*.lock' ! -name '*.done' ! -name '*.log' ! -name tally`)
		if left != "" {
			t.Errorf("left behind on %s:\n%s", host, left)
		}
	}
	c.CheckHealthy(t)
}
