//go:build lab

package lab

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// gpuLab runs jobs on two nodes, on which nftables counts what is sent to the other.
type gpuLab struct{ *Cluster }

// sent is what nftables counted on both nodes.
type sent struct{ management, fabric, roce uint64 }

func startGPULab(t *testing.T, o Options) gpuLab {
	t.Helper()
	o.Nodes, o.Hooks = 2, true
	c := Start(t, o)
	c.Each(t, rdmaNodes, `nft 'add table inet gpu; add counter inet gpu management; add counter inet gpu fabric; add counter inet gpu roce
		add chain inet gpu out { type filter hook output priority 0; }
		add rule inet gpu out oifname eth0 ip daddr 10.77.0.1-10.77.0.2 ip protocol tcp counter name management
		add rule inet gpu out oifname eth1 ip protocol tcp counter name fabric
		add rule inet gpu out oifname eth1 udp dport 4791 counter name roce'`)
	return gpuLab{c}
}

var counted = regexp.MustCompile(`counter (\w+) \{\s+packets \d+ bytes (\d+)`)

// sent returns the bytes since it was last asked.
func (c gpuLab) sent(t *testing.T) sent {
	t.Helper()
	bytes := map[string]uint64{}
	for _, host := range rdmaNodes {
		for _, m := range counted.FindAllStringSubmatch(c.Run(t, host, "nft reset counters table inet gpu"), -1) {
			n, err := strconv.ParseUint(m[2], 10, 64)
			must(t, err)
			bytes[m[1]] += n
		}
	}
	return sent{bytes["management"], bytes["fabric"], bytes["roce"]}
}

// gpuJob is a job that has ended, with its witnesses.
type gpuJob struct {
	record.Record
	output, report string
	sent           sent
}

func (c gpuLab) run(t *testing.T, script string) gpuJob {
	t.Helper()
	c.sent(t)
	id := c.Batch(t, "-N2 -n2 -c2", script)
	j := gpuJob{sent: c.sent(t), Record: c.Record(t, id), output: c.Output(t, id), report: c.Run(t, "alice@head", "jobwire "+id)}
	t.Logf("nftables: %+v\n%s", j.sent, j.report)
	return j
}

// bare returns the output of a script that jobwire leaves alone.
func (c gpuLab) bare(t *testing.T, script string) string {
	t.Helper()
	return c.Output(t, c.Batch(t, "-N2 -n2 -c2 --export=ALL,JOBWIRE=0", script))
}

// varying is a warning of PyTorch's that has the time, and whose count depends on who connects first.
var varying = regexp.MustCompile(`\[W[\d :.]+socket.cpp:\d+\] \[c10d\] The hostname of the client socket cannot be retrieved.*\n`)

// checkOutput compares the bytes and not their order, since ranks write into each other's lines.
func (j gpuJob) checkOutput(t *testing.T, bare string) {
	t.Helper()
	sorted := func(text string) []byte { return slices.Sorted(slices.Values(varying.ReplaceAll([]byte(text), nil))) }
	if !slices.Equal(sorted(j.output), sorted(bare)) {
		t.Errorf("the job printed\n%s\nand without jobwire\n%s", j.output, bare)
	}
}

// way is how a library reaches other nodes.
type way struct{ transport, device string }

var (
	loggedNetwork = regexp.MustCompile(`via NET/(\w+)/0`)
	loggedDevice  = map[string]*regexp.Regexp{
		"Socket": regexp.MustCompile(`NET/Socket : Using \[0\](\w+):`), "IB": regexp.MustCompile(`NET/IB : Using \[0\](\w+:\d)/RoCE`),
	}
)

// logged runs a script with NCCL's log and without jobwire, and returns what the channels between the nodes used.
func (c gpuLab) logged(t *testing.T, script string) way {
	t.Helper()
	log := c.bare(t, "export NCCL_DEBUG=INFO\n"+script)
	network := loggedNetwork.FindStringSubmatch(log)
	if network == nil || !loggedDevice[network[1]].MatchString(log) {
		t.Fatalf("the log names no network and device:\n%s", log)
	}
	return way{map[string]string{"Socket": "socket", "IB": "roce"}[network[1]], loggedDevice[network[1]].FindStringSubmatch(log)[1]}
}

// checkRanks expects one launch whose ranks are spread in blocks over the two nodes, and all go one way with a library.
func (j gpuJob) checkRanks(t *testing.T, size int, library string, want way) {
	t.Helper()
	if len(j.Launches) != 1 || len(j.Launches[0].Ranks) != size || record.Or(j.Launches[0].Size, 0) != size {
		t.Fatalf("want one launch of %d ranks, got %+v", size, j.Launches)
	}
	l := j.Launches[0]
	if !slices.ContainsFunc(l.Libraries, func(x record.Library) bool { return x.Name == library }) {
		t.Errorf("the libraries %+v lack %s", l.Libraries, library)
	}
	for i, rank := range l.Ranks {
		var ways []way
		for _, lane := range rank.Lanes {
			if lane.Library == library && lane.Path != record.PathLocal {
				ways = append(ways, way{lane.Transport, record.Or(lane.Device, "")})
			}
		}
		number, host := record.Or(rank.Rank, -1), record.Or(rank.Host, "")
		if number != i || host != rdmaNodes[2*i/size] || !slices.Equal(ways, []way{want}) {
			t.Errorf("rank %d is number %d on %s and goes by %v, want %v", i, number, host, ways, want)
		}
	}
}

func (j gpuJob) checkPath(t *testing.T, want record.Path, warnings ...string) {
	t.Helper()
	var got []string
	for _, f := range j.Findings {
		if f.Severity != record.Info {
			got = append(got, f.ID)
		}
	}
	if slices.Sort(got); j.Verdict.Path != want || !slices.Equal(got, warnings) {
		t.Errorf("the path is %s with %v, want %s with %v", j.Verdict.Path, got, want, warnings)
	}
}

// checkTCP holds the ranks' own sockets against nftables, which also counts headers and Slurm's messages.
func (j gpuJob) checkTCP(t *testing.T, witness uint64) {
	t.Helper()
	if witness < gpuPayload {
		t.Errorf("nftables saw %d bytes, less than the payload of %d", witness, gpuPayload)
	}
	checkBytes(t, "the ranks' own TCP", j.Launches[0].OwnTraffic.TCP.TxBytes, witness, 0.1)
}

// fix returns the lines that a reader of the report would paste, if it names the cause before them.
func (j gpuJob) fix(t *testing.T, cause string) string {
	t.Helper()
	at := printedFix.FindStringSubmatchIndex(j.report)
	if at == nil || !strings.Contains(strings.Join(strings.Fields(j.report[:at[0]]), " "), cause) {
		t.Fatalf("want a report that says %q and then has a fix", cause)
	}
	return j.report[at[2]:at[3]] + "\n"
}

// Each node sends ringMiB under ring, and at least as much in train.py's steps.
const (
	ringMiB    = 16
	trainSteps = ringMiB / 4
	gpuPayload = 2 * ringMiB * mebibyte
)

func train(perNode int) string {
	const torchrun = "torchrun --nnodes 2 --nproc-per-node %d --node-rank $SLURM_NODEID --master-addr n1 $TRAIN %d 5"
	return "srun bash -c " + Quote(fmt.Sprintf(torchrun, perNode, trainSteps))
}

func TestGPULibrariesOverSockets(t *testing.T) {
	c := startGPULab(t, Options{})
	ways := []string{""}
	if everything {
		ways = append(ways, "jobwire run --quiet -- ")
	}

	t.Run("RCCL", func(t *testing.T) {
		use, ring := c.UseGPULibrary(t, RCCL), fmt.Sprintf("srun ring %d ", ringMiB)
		want, bare := c.logged(t, use+ring+"0"), c.bare(t, use+ring+"0")
		for _, front := range ways {
			j := c.run(t, use+front+ring+"5")
			j.checkRanks(t, 2, record.NCCL, want)
			j.checkPath(t, record.PathTCP)
			j.checkTCP(t, j.sent.management)
			if !strings.Contains(j.report, "RCCL 2.13.4") || strings.Contains(j.report, "NCCL ") {
				t.Error("the report does not call it RCCL 2.13.4 throughout")
			}
			j.checkOutput(t, bare)
		}
	})

	t.Run("PyTorch with Gloo", func(t *testing.T) {
		use := c.UsePyTorch(t)
		bare := c.bare(t, use+train(2))
		for _, front := range ways {
			j := c.run(t, use+front+train(2))
			j.checkRanks(t, 4, "gloo", way{"tcp", "eth0"})
			j.checkPath(t, record.PathTCP)
			j.checkTCP(t, j.sent.management)
			j.checkOutput(t, bare)
		}
	})
	if everything {
		t.Run("Gloo on another interface than its store", c.checkSecondInterface)
	}
	c.CheckHealthy(t)
}

// checkSecondInterface joins the nodes by a pair of taps as eth1.
func (c gpuLab) checkSecondInterface(t *testing.T) {
	c.Each(t, rdmaNodes, `n=${HOSTNAME#n}
		sysctl -q net.ipv6.conf.default.disable_ipv6=1 # or it would send before the other end is there
		setsid -f socat TUN:10.78.0.$n/24,tun-type=tap,tun-name=eth1,iff-no-pi,up UNIX-SENDTO:wire$((3 - n)),bind=wire$n &>/dev/null
		until ip link show eth1 &>/dev/null; do sleep 0.1; done`)
	j := c.run(t, c.UsePyTorch(t)+"export GLOO_SOCKET_IFNAME=eth1\n"+train(1))
	j.checkRanks(t, 2, "gloo", way{"tcp", "eth1"})
	j.checkTCP(t, j.sent.fabric)
}
