//go:build lab && soak

package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Of 500 short jobs on one to three nodes, a tenth cancel themselves and a tenth are requeued once.
// The witnesses are accounting, and a line from each run of the script and of the prolog.
func TestSoak(t *testing.T) {
	c := Start(t, Options{Hooks: true, SlurmConf: eagerScheduler + "\nProlog=/usr/bin/noted-prolog", Setup: `cat >/usr/bin/noted-prolog <<'END'
#!/bin/bash
echo "$SLURM_JOB_ID $SLURM_JOB_RESTART_COUNT $SLURMD_NODENAME" >>/var/lib/prologs
exec /usr/bin/jobwire-prolog
END
		chmod +x /usr/bin/noted-prolog`})
	c.Run(t, "alice@head", `cat >job <<'END'
#!/bin/bash
echo "$SLURM_JOB_ID ${SLURM_RESTART_COUNT:-0} $SLURM_JOB_NUM_NODES" >>ran
case $((SLURM_JOB_ID % 10))${SLURM_RESTART_COUNT:-} in
3) scancel $SLURM_JOB_ID; sleep 600 ;;
7) scontrol requeue $SLURM_JOB_ID; sleep 600 ;;
esac
END
		for i in $(seq 500); do sbatch -Q -N$((i % 3 + 1)) -o /dev/null job; done`)
	// Slurm 22.05 holds a requeued job back for two minutes.
	c.Run(t, "head", `timeout 20m bash -c 'while [ "$(squeue -h)" ]; do sleep 2; done' || { squeue; exit 1; }`)
	annotatorIdle(t, c)

	const records = `jq -r 'select(.final) | "\(.job.raw_id) \(.job.attempt) " + (%s)' /var/lib/jobwire/clusters/lab/days/*/jobs/*/*.json`
	for _, check := range []struct{ what, witness, product string }{
		{"attempts and the nodes heard from", "cat ran", fmt.Sprintf(records, `[.nodes[] | select(.status != "missing")] | length | @text`)},
		// Slurm 22.05 skips the prolog of a requeued job on some of the nodes that it had before.
		{"complete nodes", "cat /var/lib/prologs", fmt.Sprintf(records, `.nodes[] | select(.status == "complete") | .name`)},
		{"states", "sacct -aXDnP -o JobID,State | cut -d' ' -f1", `jobwire list --format json | jq -r '"\(.id)|\(.state)"'`},
	} {
		want := strings.Split(c.Run(t, "head", check.witness+" | sort"), "\n")
		got := strings.Split(c.Run(t, "head", check.product+" | sort"), "\n")
		if diff := cmp.Diff(want, got); diff != "" || len(want) < 550 {
			t.Errorf("%s, of %d:\n%s", check.what, len(want), diff)
		}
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
