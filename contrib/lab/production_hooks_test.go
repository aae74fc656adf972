//go:build lab

package lab

import (
	"testing"

	"jobwire/internal/record"
)

var _ = inProduction("hung store", restartOverHungStore)

// restartOverHungStore restarts Slurm's daemons while the hooks' children and the annotator wait for the store. systemd is the
// witness: it says when it had to kill what would not stop.
func restartOverHungStore(t *testing.T, c *Cluster) {
	// As at a site whose slurmd takes its children with it. The stop time-out is 90 s there.
	c.Each(t, Guests, `mkdir -p /run/systemd/system/slurm{d,ctld}.service.d
		printf '[Service]\nKillMode=control-group\nTimeoutStopSec=15\n' | tee /run/systemd/system/slurm{d,ctld}.service.d/stop.conf
		systemctl daemon-reload`)
	// An annotator that is at work already, such as the timer's, would be the one to wait.
	c.Run(t, "head", "systemctl stop jobwire-annotate.timer; while pgrep -x jobwire >/dev/null; do sleep 0.5; done")
	t.Cleanup(func() { c.Run(t, "head", "systemctl start jobwire-annotate.timer") })
	t.Cleanup(func() {
		c.Each(t, Guests, "rm -r /run/systemd/system/slurm{d,ctld}.service.d; systemctl daemon-reload")
	})

	thaw := c.HangStore(t)
	id := c.Batch(t, "-N2 --jobwire=off", "true")
	c.Each(t, Guests, `unit=slurmd; [[ $HOSTNAME != head ]] || unit=slurmctld
		stuck() { ps -eLo stat=,unit= | grep -q "^D.* $unit.service"; }
		until stuck && sleep 1 && stuck; do
			((SECONDS < 30)) || { echo nothing waits for the store; ps -eLo pid,stat,wchan:30,unit,args | grep jobwire; exit 1; }
			sleep 0.5
		done
		since=$(date +@%s)
		systemctl restart $unit
		if journalctl -S $since -u $unit | grep -E 'timed out|SIGKILL'; then exit 1; fi`)
	thaw()

	c.Batch(t, "-N2 --jobwire=off", "true") // its hooks hand over what the stopped ones left
	Eventually(t, "both nodes in the record of job "+id, func() bool {
		r := c.Record(t, id)
		return len(r.Nodes) == 2 && r.Nodes[0].Status == record.Complete && r.Nodes[1].Status == record.Complete
	})
}
