//go:build lab

package lab

import (
	"strings"
	"testing"
)

// TestSLUID names each attempt of a requeued job by its SLUID. A Slurm that has none must say so.
func TestSLUID(t *testing.T) {
	c := Start(t, Options{Nodes: 1, Hooks: true})
	if !strings.Contains(c.Run(t, "head", "sacct --helpformat"), "SLUID") {
		if r := c.Try(t, "alice@head", "jobwire s385MB6RMBQT00"); r.Status != 1 || !strings.Contains(r.Stderr, "from Slurm 25.11") {
			t.Errorf("%+v", r)
		}
		return
	}
	id := c.Submit(t, "alice", "--requeue", `[[ $SLURM_RESTART_COUNT ]] || sleep 600`)
	c.WaitRunning(t, id)
	c.Run(t, "head", "scontrol requeue "+id)
	c.Wait(t, id)
	var sluids []string
	Eventually(t, "both attempts in accounting", func() bool {
		sluids = strings.Fields(c.Run(t, "head", "sacct -DXnP -o SLUID -j "+id))
		return len(sluids) == 2
	})
	for attempt, sluid := range sluids {
		if job := c.Record(t, sluid).Job; job.ID != id || job.Attempt != attempt {
			t.Errorf("%s is attempt %d of job %s, not %+v", sluid, attempt, id, job)
		}
	}
	both := strings.Join(sluids, ",")
	c.Run(t, "alice@head", "jobwire "+both+"; jobwire diff "+both+"; jobwire show --live "+sluids[0]+"; jobwire "+sluids[1]+".batch")
	c.Run(t, "head", "jobwire annotate "+sluids[0]+"; jobwire list --format csv -j "+sluids[1]+" | grep -w alice")
}
