//go:build lab

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// TestNodeFaults gives each fault a node of its own. Slurm is the witness: it drains a node whose hook fails or times out.
func TestNodeFaults(t *testing.T) {
	faults := map[string]func(faultyNode){
		"hung store":           hungStore,
		"absent store":         storeFault("mount -t tmpfs tmpfs $store", "[[ -z $(ls -A $store) ]]", "no store at"),
		"read-only store":      storeFault("mount -o bind,ro $store $store", "", "read-only file system"),
		"full store":           storeFault(fullStore, "", "no space left"),
		"store closed to root": closedStore,
		"full spool":           fullSpool,
		"hung spool":           hungSpool,
		"hung counter":         hungCounter,
		"broken settings":      brokenSettings,
		"hung settings":        hungSettings,
		"no prolog":            noProlog,
		"hooks named twice":    repeatedHooks,
		"off switch":           offSwitch,
		"hostile capture":      hostileCapture,
		"eBPF refused":         refusedCounters,
	}
	c := Start(t, Options{Hooks: true, Nodes: len(faults) + 2, Settings: `node_wait = "3s"`, SlurmConf: "PrologEpilogTimeout=10\n" + twinNode})
	var all sync.WaitGroup // t.Parallel would run only one for each CPU, and these mostly wait
	hosts := 2             // n1 and n2 are for the last two, which must not meet what another fault has mounted
	for name, fault := range faults {
		hosts++
		host := "n" + strconv.Itoa(hosts)
		all.Go(func() { t.Run(name, func(t *testing.T) { fault(faultyNode{t, c, host}) }) })
	}
	all.Wait()
	t.Run("two slurmd on one host", func(t *testing.T) { twoSlurmd(faultyNode{t, c, "n1"}) })
	t.Run("reboot", func(t *testing.T) { reboot(faultyNode{t, c, "n2"}) })
	c.CheckHealthy(t)
}

type faultyNode struct {
	*testing.T
	c    *Cluster
	host string
}

const (
	faultStore = "/var/lib/jobwire"
	faultSpool = "/var/spool/jobwire"
	fullStore  = `cp $store/jobwire-store.json /run; mount -t tmpfs -o size=4k,uid=$(id -u slurm) tmpfs $store; cp /run/*.json $store`
)

func (n faultyNode) root(script string) string {
	n.Helper()
	return n.c.Run(n, n.host, fmt.Sprintf("store=%s spool=%s\n%s", faultStore, faultSpool, script))
}

func (n faultyNode) job(script string) string {
	n.Helper()
	return n.c.Batch(n, "-w "+n.host, script)
}

// await polls with a script that root runs on the node.
func (n faultyNode) await(what, script string) {
	n.Helper()
	Eventually(n, what, func() bool { return n.root("if "+script+"; then echo yes; fi") == "yes" })
}

func (n faultyNode) awaitLog(text string) {
	n.Helper()
	n.await("the log to say "+text, "grep -qsF "+Quote(text)+" /run/jobwire/epilog.log")
}

// expect waits for a job's record to give the node a status, and checks that the findings say so much.
func (n faultyNode) expect(id string, status record.Status, says ...string) (r record.Record) {
	n.Helper()
	Eventually(n, fmt.Sprintf("%s to be %s in job %s", n.host, status, id), func() bool {
		r = n.c.Record(n, id)
		if slices.ContainsFunc(r.Nodes, func(x record.Node) bool { return *x.Name == n.host && x.Status == status }) {
			return true
		}
		n.c.Run(n, "head", "jobwire annotate --pending") // as the timer would
		return false
	})
	report := strings.Join(strings.Fields(n.c.Run(n, "head", "jobwire show --json "+id)), " ")
	for _, text := range says {
		if !strings.Contains(report, text) {
			n.Errorf("the record does not say %q:\n%s", text, report)
		}
	}
	return r
}

// expectTidy waits until no hook is left on the node, and nothing of any job in its spool.
func (n faultyNode) expectTidy() {
	n.Helper()
	n.await("an empty spool and process table", `! pgrep -f "^/usr/bin/jobwire[- ]" >/dev/null && [[ -z $(find $spool -mindepth 2 ! -name tally) ]]`)
}

// crowd runs twenty more epilogs at once, and waits until no more than limit children are left.
func (n faultyNode) crowd(limit int) {
	n.Helper()
	n.root(`export SLURM_CLUSTER_NAME=lab SLURMD_NODENAME=$HOSTNAME SLURM_JOB_UID=0
		seq 9001 9020 | xargs -P20 -I@ env SLURM_JOB_ID=@ jobwire-epilog`)
	n.await(fmt.Sprint("no more than ", limit, " stuck children"), fmt.Sprint("(($(pgrep -c ^jobwire-) <= ", limit, "))"))
	n.root("pgrep ^jobwire-") // else nothing hung, and the test proves nothing
}

func storeFault(inject, check, logged string) func(faultyNode) {
	return func(n faultyNode) {
		n.root(inject)
		id := n.job("true")
		n.awaitLog(logged)
		n.expect(id, record.Missing, "node-missing")
		n.root(check + "\numount $store")
		n.job("true")
		n.expect(id, record.Complete)
		n.expectTidy()
	}
}

func hungStore(n faultyNode) {
	thaw := hang(n.T, n.c, n.host, faultStore)
	first := n.job("true")
	n.crowd(2)
	second := n.job("true")
	n.expect(first, record.Missing, "node-missing")
	thaw()
	n.job("true")
	n.expect(first, record.Complete)
	n.expect(second, record.Complete) // the stuck children did not cost it its snapshots
	n.expectTidy()
}

// closedStore does to root what root_squash does, by taking away its right to ignore permissions.
func closedStore(n faultyNode) {
	n.root(`install -d -m 700 -o slurm /run/private; mkdir /run/private/store; mount --bind $store /run/private/store
		printf 'store_dir = "/run/private/store"\ncapture = "off"\n' >/run/jobwire.toml
		mount --bind /run/jobwire.toml /etc/jobwire.toml
		squash='setpriv --bounding-set -dac_override,-dac_read_search,-fowner'
		if $squash ls /run/private/store 2>/dev/null; then exit 1; fi
		cp /usr/bin/jobwire-epilog /run/jobwire-epilog
		printf '#!/bin/sh\nexec %s /run/jobwire-epilog\n' "$squash" | install /dev/stdin /run/squashed
		mount --bind /run/squashed /usr/bin/jobwire-epilog`)
	n.expect(n.job("true"), record.Complete)
}

func fullSpool(n faultyNode) {
	n.root("mkdir $spool; mount -t tmpfs -o size=1m,mode=755 tmpfs $spool")
	n.root("install -d -o alice $spool/other")
	if r := n.expect(n.job("! cat /dev/zero >"+faultSpool+"/other/big"), record.Complete); len(r.Findings) > 0 {
		n.Errorf("the findings are %v", Findings(r))
	}
	n.root("rm -r $spool/other")
	n.expectTidy()
	n.root("cat /dev/zero >$spool/big || true")
	n.expect(n.job("true"), record.NoBaseline, advice.Gap(evidence.GapWindowLost))
	n.expectTidy()
}

func hungSpool(n faultyNode) {
	n.root("mkdir $spool")
	thaw := hang(n.T, n.c, n.host, faultSpool)
	id := n.job("true")
	n.awaitLog("past the deadline")
	n.crowd(16)
	n.expect(id, record.Missing, "node-missing")
	thaw()
}

func hungCounter(n faultyNode) {
	thaw := hang(n.T, n.c, n.host, "/sys/class/net/eth0/statistics")
	r := n.expect(n.job("true"), record.Complete)
	if flow := r.Traffic.Ethernet; flow.TxBytes != nil || flow.RxBytes != nil {
		n.Errorf("a counter that never answered gave %+v", flow)
	}
	n.awaitLog("a counter did not answer")
	n.crowd(4)
	n.expect(n.job("true"), record.Missing, advice.Gap(evidence.GapNoBefore), advice.Gap(evidence.GapNoAfter))
	thaw()
	n.expectTidy()
}

func brokenSettings(n faultyNode) {
	n.root(`echo 'dead_line = "1s"' >/run/jobwire.toml; mount --bind /run/jobwire.toml /etc/jobwire.toml`)
	n.expect(n.job("true"), record.Missing, "node-missing")
	n.awaitLog("dead_line")
	n.root("umount /etc/jobwire.toml")
}

func hungSettings(n faultyNode) {
	hang(n.T, n.c, n.host, "/etc/jobwire.toml")
	id := n.job("true")
	n.crowd(4)
	n.expect(id, record.Missing, "node-missing")
}

func noProlog(n faultyNode) {
	n.root("mount --bind /usr/bin/true /usr/bin/jobwire-prolog")
	n.expect(n.job("true"), record.NoBaseline, advice.Gap(evidence.GapNoProlog))
	n.root("umount /usr/bin/jobwire-prolog")
	n.expectTidy()
}

func repeatedHooks(n faultyNode) {
	n.root(`mkdir /run/bin; cp /usr/bin/jobwire* /run/bin; for hook in jobwire-{prolog,epilog}; do
		printf '#!/bin/sh\n%s; %s\n' /run/bin/$hook{,} | install /dev/stdin /run/twice-$hook
		mount --bind /run/twice-$hook /usr/bin/$hook
	done`)
	id := n.job("true")
	n.expectTidy()
	n.c.Run(n, "head", "jobwire annotate --pending")
	if r := n.expect(id, record.Complete); r.Job.Attempt != 0 || len(r.Findings) > 0 {
		n.Errorf("attempt %d, findings %v", r.Job.Attempt, Findings(r))
	}
}

func offSwitch(n faultyNode) {
	n.root("mkdir $spool; touch $spool/disabled")
	n.expect(n.job("true"), record.Missing, "node-missing")
	n.root("rm $spool/disabled; rmdir $spool") // so the hooks wrote nothing
}

// hostileCapture is a job that started before the upgrade from release 0.2, whose folder in the spool was its user's.
func hostileCapture(n faultyNode) {
	n.root(`mkdir $spool; mount -t tmpfs -o nr_inodes=0,mode=755 tmpfs $spool
		install -d -o alice $spool/bait; cd $spool/bait; echo secret >root; chmod 600 root; echo keep | install -o alice /dev/stdin own`)
	n.root(`echo 'watch = false' >/run/jobwire.toml; mount --bind /run/jobwire.toml /etc/jobwire.toml; cp /usr/bin/jobwire-prolog /run
		printf '#!/bin/sh\n/run/jobwire-prolog; install -d -m 700 -o alice %s/capture/$SLURM_JOB_ID\n' $spool | install /dev/stdin /run/old-prolog
		mount --bind /run/old-prolog /usr/bin/jobwire-prolog`)
	id := n.job(`cd ` + faultSpool + `/capture/$SLURM_JOB_ID; bait=` + faultSpool + `/bait
		mkdir a z; ln -s $bait link; ln -s $bait/root a/0.json; ln $bait/own a/1.json; mkfifo a/2.json fifo; truncate -s 1T a/3.json
		python3 -c 'import os
for i in range(200000): os.mknod(f"z/{i}")
for i in range(50000): os.mkdir("deep"); os.chdir("deep")'`)
	peak := n.root(`while pids=$(pgrep ^jobwire-); do
			for pid in $pids; do grep -s VmHWM /proc/$pid/status || true; done; sleep 0.1
		done | awk '$2 > max { max = $2 } END { print max }'`)
	if kB, err := strconv.Atoi(peak); err != nil || kB > 100<<10 {
		n.Errorf("the epilog's memory peaked at %q kB", peak)
	}
	n.expect(id, record.Complete, "capture-incomplete")
	if left := n.root("cat $spool/bait/*; rm -r $spool/bait"); left != "keep\nsecret" {
		n.Errorf("outside the capture folder, %q is left", left)
	}
	n.expectTidy()
}

// refusedCounters gives job_counters a folder that only looks like a cgroup.
func refusedCounters(n faultyNode) {
	n.root(`mount -t tmpfs tmpfs /sys/fs/cgroup; mkdir -p /sys/fs/cgroup/system.slice/slurmstepd.scope
		echo 'job_counters = true' >/run/jobwire.toml; mount --bind /run/jobwire.toml /etc/jobwire.toml`)
	r := n.expect(n.job("true"), record.Complete, advice.Gap(evidence.GapNoJobCounters))
	if r.OwnTraffic.TCP.TxBytes != nil || r.Traffic.Ethernet.TxBytes == nil {
		n.Errorf("own %+v, Ethernet %+v", r.OwnTraffic.TCP, r.Traffic.Ethernet)
	}
	n.root("grep 'the kernel refused' /run/jobwire/watcher.log; umount /etc/jobwire.toml")
	n.expectTidy()
}

const twinNode = "NodeName=twin NodeHostname=n1 NodeAddr=n1 Port=6900 CPUs=1"

// twoSlurmd runs a job on both of a host's nodes. What it sends to another host must count once.
func twoSlurmd(n faultyNode) {
	const payload = 16 * mebibyte
	n.root("slurmd -N twin")
	n.c.Run(n, "n2", "setsid -f socat -u TCP-LISTEN:7000 /dev/null </dev/null &>/dev/null")
	id := n.c.Batch(n, "-N2 -w n1,twin", fmt.Sprintf("srun true; head -c %d /dev/zero | socat -u - TCP:n2:7000,retry=9", payload))
	r := n.c.Record(n, id)
	checkBytes(n.T, "sent", r.Traffic.Ethernet.TxBytes, payload, 0.05)
	if len(r.Nodes) != 2 || slices.Contains(Findings(r), "shared-node") {
		n.Errorf("the job had two nodes to itself:\n%s", n.c.Run(n, "head", "jobwire "+id))
	}
	n.expectTidy()
}

func reboot(n faultyNode) {
	done := filepath.Join(n.c.TempDir(n), "done")
	id := n.c.Submit(n, "alice", "--no-kill -w n1,"+n.host, "until [[ -e "+done+" ]]; do sleep 0.1; done")
	n.await("the prolog", "ls $spool/windows/"+id+".* &>/dev/null")
	n.c.WaitRunning(n, id)
	n.c.PowerOff(n, n.host)
	n.c.PowerOn(n, n.host)
	must(n, os.WriteFile(done, nil, 0o600))
	n.c.Wait(n, id)
	n.expect(id, record.NoBaseline, advice.Gap(evidence.GapRebooted))
}
