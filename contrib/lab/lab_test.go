//go:build lab

package lab

import (
	"os"
	"testing"
)

// The other tests rely on these properties of the lab itself.
func TestLab(t *testing.T) {
	c := Start(t, Options{NoJobwire: true, Nodes: 2})

	t.Run("hosts share /etc and /usr with each other, not with the machine", func(t *testing.T) {
		c.Run(t, "head", "touch /etc/lab-only /usr/lab-only")
		c.Run(t, "n2", "ls /etc/lab-only /usr/lab-only")
		for _, name := range []string{"/etc/lab-only", "/usr/lab-only"} {
			if _, err := os.Stat(name); err == nil {
				t.Errorf("%s reached the machine", name)
			}
		}
	})

	t.Run("mpirun spans hosts with and without Slurm", func(t *testing.T) {
		batch, shell := c.TempDir(t), c.TempDir(t)
		c.Batch(t, "-N2 -n2", "TRUTH_DIR="+batch+" mpirun probe")
		c.Run(t, "alice@n1", c.UseMPI(t, "5.0")+"mpirun -H n1,n2 -x TRUTH_DIR="+shell+" $(which probe)")
		for _, dir := range []string{batch, shell} {
			if truths := ReadTruth(t, dir); len(truths) != 2 || truths[1].Host != "n2" {
				t.Errorf("the probes found %+v", truths)
			}
		}
	})

	t.Run("a reboot keeps the spool and changes the boot id", func(t *testing.T) {
		c.Run(t, "n1", "cp /proc/sys/kernel/random/boot_id /var/spool/before")
		c.PowerOff(t, "n1")
		c.PowerOn(t, "n1")
		if r := c.Try(t, "n1", "cmp /proc/sys/kernel/random/boot_id /var/spool/before"); r.Status != 1 {
			t.Errorf("cmp: %+v", r)
		}
	})
}
