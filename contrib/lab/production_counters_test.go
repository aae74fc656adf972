//go:build lab

package lab

import (
	"strings"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
)

var _ = inProduction("job counters", countOwnBytes)

// ownTraffic sends 8 MiB from n2 to n1 in each of two steps, between which the job has no cgroup on n2. All else must not count:
// TCP that stays on the host, UDP, and the kernel's own TCP to the file server.
const ownTraffic = `
socat -u TCP6-LISTEN:7001,fork /dev/null &
touch /var/tmp/started
for target in TCP4:n1 'TCP6:[fd00::1]'; do srun -N1 -w n2 socat -u -b65536 /dev/zero,readbytes=8388608 $target:7001; done
for target in TCP:127.0.0.1 TCP:n1 'TCP6:[fd00::1]' UDP-SENDTO:n2; do socat -u /dev/zero,readbytes=1048576 $target:7001; done
head -c 1M /dev/zero >on-nfs
until [[ -e /var/tmp/sent && -e /var/tmp/restarted ]]; do sleep 0.5; done
kill $!`

const neighbourTraffic = `
until [[ -e /var/tmp/started ]]; do sleep 0.5; done
socat -u -b1048576 /dev/zero,readbytes=209715200 TCP:login:7002
touch /var/tmp/sent`

// countOwnBytes runs three jobs at once, without capture. The payloads are the witness, and bpftool for what is left.
func countOwnBytes(t *testing.T, c *Cluster) {
	c.Set(t, "job_counters", "true")
	nodes := []string{"n1", "n2"}
	c.Each(t, nodes, "ip address add fd00::${HOSTNAME#n}/64 dev eth0 nodad")
	c.Run(t, "login", "setsid -f socat -u TCP-LISTEN:7002 /dev/null </dev/null &>/dev/null")

	own := c.Submit(t, "alice", "--jobwire=off -N2", ownTraffic)
	neighbour := c.Submit(t, "bob", "--jobwire=off -w n1", neighbourTraffic)
	crashed := c.Submit(t, "bob", "--jobwire=off -w n2",
		"cp /proc/self/cgroup /var/tmp/cgroup; touch /var/tmp/running; until [[ -e /var/tmp/killed ]]; do sleep 0.5; done")

	const await = "await() { until [[ -e /var/tmp/$1 ]]; do sleep 0.5; ((SECONDS < 90)); done; }\n"
	c.Run(t, "n2", await+`await running; trap 'touch /var/tmp/killed' EXIT
		cgroup=/sys/fs/cgroup$(grep -o '/.*slurmstepd.scope/[^/]*' /var/tmp/cgroup) # Slurm 26.05 names it by the SLUID
		attached() { [[ $(bpftool cgroup show $cgroup) == *jobwire* ]]; }
		attached
		kill -KILL $(pgrep -f -- '^/usr/bin/jobwire watch .*--keep `+crashed+`$')
		while attached; do sleep 0.2; ((SECONDS < 90)); done`)
	c.Run(t, "n1", await+"await sent; trap 'touch /var/tmp/restarted' EXIT; systemctl restart slurmd")

	for _, id := range []string{own, neighbour, crashed} {
		if state := c.Wait(t, id); state != "COMPLETED" {
			t.Fatalf("job %s is %s:\n%s", id, state, c.Output(t, id))
		}
	}
	defer func() {
		for _, host := range nodes {
			if t.Failed() {
				t.Log(c.Run(t, host, "journalctl -t jobwire -n 20"))
			}
		}
	}()
	r := c.Record(t, own)
	checkBytes(t, "own, sent", r.OwnTraffic.TCP.TxBytes, 16*mebibyte, 0.01)
	checkBytes(t, "own, received", r.OwnTraffic.TCP.RxBytes, 16*mebibyte, 0.01)
	checkBytes(t, "the nodes', sent", r.Traffic.Ethernet.TxBytes, 218*mebibyte, 0.05)
	checkBytes(t, "the neighbour's, sent", c.Record(t, neighbour).OwnTraffic.TCP.TxBytes, 200*mebibyte, 0.01)
	t.Log(c.Run(t, c.Login, "jobwire show --json "+own+" | jq -c .own_traffic"))

	r = c.Record(t, crashed)
	text := c.Run(t, c.Login, "jobwire show --json "+crashed)
	if r.OwnTraffic.TCP.TxBytes != nil || r.Traffic.Ethernet.TxBytes == nil || !strings.Contains(text, advice.Gap(evidence.GapWatcherLost)) {
		t.Errorf("the loss of the counter must cost its count alone, and be told:\n%s", text)
	}
	c.Each(t, nodes, `while { bpftool prog show; bpftool map show; } | grep jobwire || pgrep -f '^/usr/bin/jobwire watch'; do
			sleep 0.5; ((SECONDS < 20))
		done`)
}
