//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"
)

var _ = everything && inProduction("memory", compareMemory)

// peakOfJob is the last line of a job script. The kernel is the witness.
const peakOfJob = `; cat /sys/fs/cgroup$(sed -E 's,^0::,,; s,/step_.*,,' /proc/self/cgroup)/memory.peak`

// compareMemory runs each launch without a watcher, and then under capture = "all" with a limit that the first run fills to 88%.
func compareMemory(t *testing.T, c *Cluster) {
	const ranks = 2
	launches := map[string]string{
		"srun":      "srun --mpi=pmix hog 24 4",
		"mpirun":    "mpirun --bind-to none hog 24 4",
		"Apptainer": "srun --mpi=pmix " + c.Container(t, "") + "hog 24 4",
	}
	run := func(t *testing.T, flags, launch string) (id string, peak float64) {
		id = c.Batch(t, fmt.Sprint("-w n1 -n", ranks, flags), captureLean+launch+peakOfJob)
		_, last, found := strings.Cut(c.Output(t, id), strings.Repeat("held\n", ranks))
		if !found {
			t.Fatalf("job %s printed:\n%s", id, c.Output(t, id))
		}
		return id, float64(libraryNumber(t, strings.TrimSpace(last))) / mebibyte
	}
	for name, launch := range launches {
		t.Run(name, func(t *testing.T) {
			run(t, "", launch) // the first job to read a file is charged for its pages
			c.Run(t, "n1", "touch /var/spool/jobwire/disabled")
			defer c.Run(t, "n1", "rm -f /var/spool/jobwire/disabled")
			_, bare := run(t, "", launch)
			_, again := run(t, "", launch)
			c.Run(t, "n1", "rm /var/spool/jobwire/disabled")
			id, captured := run(t, fmt.Sprintf(" --mem=%.0fM", bare/0.88), launch)
			t.Logf("the peak is %.1f and %.1f MiB without jobwire, and %.1f MiB with it", bare, again, captured)
			if got := len(captureRanks(c.Record(t, id))); captured-max(bare, again) > 1 || bare < ranks*24 || got != ranks {
				t.Errorf("want the same peak, and %d ranks with a PML; got %d", ranks, got)
			}
		})
	}
}
