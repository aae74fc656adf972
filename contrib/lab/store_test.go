//go:build lab

package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

const storeSettings = "node_wait = '5s'\n"

func expectStatuses(t *testing.T, r record.Record, want ...record.Status) {
	t.Helper()
	var got []record.Status
	for _, n := range r.Nodes {
		got = append(got, n.Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the nodes of job %s are %v, want %v", r.Job.ID, got, want)
	}
}

// annotatorIdle waits until no annotator is at work, so that a test can take the store from under the next.
func annotatorIdle(t *testing.T, c *Cluster) {
	t.Helper()
	Eventually(t, "the annotator to exit", func() bool { return c.Try(t, "head", "ps -C jobwire").Status != 0 })
}

func restartController(t *testing.T, c *Cluster, between string, options ...string) {
	t.Helper()
	c.Run(t, "head", "pid=$(cat ../state/slurmctld.pid); kill $pid; while [ -d /proc/$pid ]; do sleep 0.1; done\n"+between+"\nslurmctld "+strings.Join(options, " "))
	Eventually(t, "the controller", func() bool { return c.Try(t, "head", "scontrol ping").Status == 0 })
}

func TestStore(t *testing.T) {
	t.Parallel() // it mostly waits for Slurm
	c := Start(t, Options{Hooks: true, Settings: storeSettings})

	c.Record(t, c.Batch(t, "-N2 -n2", "jobwire run --quiet -- mpirun probe"))

	t.Run("Ctrl-C ends a lookup even where the asking process cannot die", func(t *testing.T) {
		thaw := hang(t, c, "n3", "/var/lib/jobwire")
		defer thaw()
		if r := c.Try(t, "bob@n3", interrupted("1", "1", "list", "summary")); r.Stdout != "124\n124\n124\n" {
			t.Errorf("got %+v", r)
		}
	})

	t.Run("a late report amends the record and its line", func(t *testing.T) {
		c.Run(t, "n2", "mount -t tmpfs none /var/lib/jobwire")
		id := c.Batch(t, "-w n1,n2", "true")
		expectStatuses(t, c.Record(t, id), record.Complete, record.Missing)
		line := func() string { return sacctComments(t, c, id)[0] }
		Eventually(t, "the first line", func() bool { return strings.Contains(line(), "node-missing") })
		c.Run(t, "n2", "umount /var/lib/jobwire")
		c.Batch(t, "-w n2", "true") // its hooks hand the report over
		Eventually(t, "the second line", func() bool {
			c.Run(t, "head", "jobwire annotate --pending") // the timer
			return !strings.Contains(line(), "node-missing")
		})
		expectStatuses(t, c.Record(t, id), record.Complete, record.Complete)
	})

	t.Run("a store that is absent, read-only or full, and then a restart with a full queue", func(t *testing.T) {
		const tasks = 12
		annotatorIdle(t, c)
		c.Run(t, "head", "mount -t tmpfs -o mode=777 none /var/lib/jobwire")
		array := c.Submit(t, "alice", fmt.Sprintf("--array=1-%d", tasks), "true")
		c.Wait(t, array)
		annotatorIdle(t, c)
		for want, script := range map[string]string{
			"not mounted":           "trap 'find /var/lib/jobwire -mindepth 1' EXIT",
			"read-only file system": "umount /var/lib/jobwire; mount --bind -o ro /var/lib/jobwire /var/lib/jobwire",
			"no space left on device": `umount /var/lib/jobwire; cp -a /var/lib/jobwire /var/tmp/full
				mount -t tmpfs -o size=1m,uid=$(id -u slurm) none /var/lib/jobwire; cp -a /var/tmp/full/. /var/lib/jobwire
				cat /dev/zero >/var/lib/jobwire/filler 2>/dev/null || truncate -s -8K /var/lib/jobwire/filler
				trap 'find /var/lib/jobwire -name ".*"' EXIT`,
		} {
			r := c.Try(t, "head", "unshare -m bash -ec "+Quote(script+"\njobwire annotate --pending"))
			if r.Status != 1 || !strings.Contains(r.Stderr, want) || r.Stdout != "" {
				t.Errorf("want %q and no files, got %+v", want, r)
			}
		}

		// A job that is still completing makes the controller run its epilog a second time.
		stuck := c.Submit(t, "alice", "-w n1,n3", "sleep 600")
		c.WaitRunning(t, stuck)
		c.Run(t, "n3", "kill -STOP $(cat /run/slurmd-n3.pid)")
		c.Run(t, "head", "scancel "+stuck)
		queued := func(n int) bool {
			return c.Run(t, "head", "ls /var/spool/jobwire/annotator/lab/ended | wc -l") == fmt.Sprint(n)
		}
		Eventually(t, "the epilog", func() bool { return queued(tasks + 1) })
		restartController(t, c, "sleep 1")
		Eventually(t, "the second epilog", func() bool { return queued(tasks + 2) })
		c.Run(t, "n3", "kill -CONT $(cat /run/slurmd-n3.pid)")
		c.Wait(t, stuck)

		annotatorIdle(t, c)
		c.Run(t, "head", "umount /var/lib/jobwire; jobwire annotate --pending & jobwire annotate --pending; wait $!")
		for task := 1; task <= tasks; task++ {
			expectStatuses(t, c.Record(t, fmt.Sprintf("%s_%d", array, task)), record.Complete)
		}
		expectStatuses(t, c.Record(t, stuck), record.Complete, record.Complete)
		if n := c.Run(t, "head", "jobwire list --format json -j "+array+","+stuck+" | wc -l"); n != fmt.Sprint(tasks+1) {
			t.Errorf("%s records, want %d", n, tasks+1)
		}
		c.CheckHealthy(t)
	})

	t.Run("a node dies", func(t *testing.T) {
		id := c.Submit(t, "alice", "--no-requeue -w n1,n3", "sleep 600")
		c.WaitRunning(t, id)
		c.PowerOff(t, "n3")
		c.Run(t, "head", "scontrol update node=n3 state=down reason=test") // as Slurm does after SlurmdTimeout
		r := c.Accounted(t, id)
		expectStatuses(t, r, record.Complete, record.Missing)
		if !slices.Contains(Findings(r), "node-missing") || record.Or(r.Job.State, "") != "NODE_FAIL" {
			t.Errorf("the job is %s, with %v", record.Or(r.Job.State, "?"), Findings(r))
		}
	})

	t.Run("an id is given out again", func(t *testing.T) {
		restartController(t, c, "rm ../state/job_state*; cp /etc/slurm/slurm.conf /etc/slurm/other.conf", "-i -f /etc/slurm/other.conf")
		id := c.Submit(t, "bob", "-w n2 -o /dev/null", "exit 3")
		if id != "1" {
			t.Fatalf("the new job is %s", id)
		}
		Eventually(t, "the second line", func() bool {
			rows := sacctComments(t, c, id)
			return len(rows) == 2 && rows[1] != ""
		})
		job, rows := c.Record(t, id).Job, sacctComments(t, c, id)
		if *job.User != "bob" || *job.ExitCode != "3:0" || !strings.Contains(rows[0], "pml=ob1") || !strings.Contains(rows[1], "path=local") {
			t.Errorf("job 1 is %s's and ended with %s; the lines are %q", *job.User, *job.ExitCode, rows)
		}
		if n := c.Run(t, "head", "ls /var/lib/jobwire/clusters/lab/days/*/jobs/0/1-0-*.json | wc -l"); n != "2" {
			t.Errorf("job 1 has %s records", n)
		}
	})

	t.Run("sacct and slurm.conf are found from the controller", func(t *testing.T) {
		annotatorIdle(t, c)
		c.Run(t, "head", "sacctmgr -i modify job where jobid=1 set SystemComment=jw1:stale")
		c.Run(t, "head", "unshare -m bash -ec 'mount --bind /dev/null /etc/slurm/slurm.conf; env -i PATH=/nowhere $(command -v jobwire) annotate 1'")
		if rows := sacctComments(t, c, "1"); !strings.Contains(rows[1], "path=local") {
			t.Errorf("the lines are %q", rows)
		}
	})
}
