//go:build lab

package lab

import (
	"strings"
	"testing"
)

// shiftClocks moves the clocks of a production lab's guests, which munge needs to agree. Slurm is stopped meanwhile, since its
// own time-outs go by the clock. The first line refuses any host that is not such a guest.
func shiftClocks(t *testing.T, c *Cluster, by string) {
	t.Helper()
	c.Each(t, Guests, `[[ $(</proc/1/comm) == systemd && $(stat -fc %T /var/lib/jobwire) == nfs ]]
		daemon=slurmd; [[ $HOSTNAME != head ]] || daemon=slurmctld
		systemctl stop $daemon; date -s "@$(($(date +%s) + `+by+`))" >/dev/null; systemctl start $daemon`)
}

var _ = everything && inProduction("wrong clocks", func(t *testing.T, c *Cluster) {
	const year, lab = "365 * 86400", "/var/lib/jobwire/clusters/lab"
	// The machine's own hosts keep the right time, so only the guests can talk to slurmctld, and nobody to slurmdbd.
	end := func(t *testing.T) string {
		id := c.Run(t, "alice@head", "sbatch --parsable -N1 -o /dev/null --wrap true")
		Eventually(t, "the record of job "+id, func() bool { return c.Try(t, c.Login, "jobwire show --json "+id+` | grep '"final":true'`).Status == 0 })
		return id
	}
	retention := func(t *testing.T) {
		c.Run(t, "head", "cd /var/spool/jobwire/annotator; flock retention.lock rm -f retention.done; jobwire annotate --pending; flock retention.lock test -e retention.done")
	}
	files := func(t *testing.T) []string {
		return strings.Fields(c.Run(t, c.Login, "find "+lab+"/days /var/lib/jobwire/private/lab/2* -type f ! -name logs-expired"))
	}
	ids := []string{end(t)}

	t.Run("a year ahead, a year back, and right again", func(t *testing.T) {
		for _, by := range []string{year, "-2 * " + year, year} {
			before := files(t)
			shiftClocks(t, c, by)
			retention(t)
			ids = append(ids, end(t))
			retention(t)
			c.Run(t, c.Login, "ls "+strings.Join(before, " "))
		}
		c.Run(t, "alice@"+c.Login, "jobwire show "+strings.Join(ids, ","))
		if days := c.Run(t, c.Login, "ls "+lab+"/days | cut -c1-4 | uniq | wc -l"); days != "3" {
			t.Errorf("the jobs were filed in %s years", days)
		}
	})

	t.Run("what is old still goes, with a line in the log", func(t *testing.T) {
		old := c.Run(t, c.Login, "date -ud '200 days ago' +%F")
		c.Run(t, c.Login, "cd "+lab+"/days; cp -a $(ls | head -1) "+old)
		retention(t)
		c.Run(t, c.Login, "test ! -e "+lab+"/days/"+old+"; jobwire show "+strings.Join(ids, ","))
		Eventually(t, "the line", func() bool {
			return c.Try(t, "head", "journalctl -t jobwire | grep 'retention removes records.*"+old+"'").Status == 0
		})
	})
})
