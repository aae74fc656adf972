package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/internal/record"
)

const (
	activePort = "$ ibv_devinfo\nhca_id:\tmlx5_0\n\t\tport:\t1\n\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n"
	osuHead    = "# OSU MPI Bandwidth Test v7.2\n# Size      Bandwidth (MB/s)\n1        1.50\n"
	overTCP    = "[n1:7] selected ucx best priority 51\n[n1:7] inter-node cfg#1 tag(tcp/eth0)\n"
	overRDMA   = "[n1:7] selected ucx best priority 51\n[n1:7] inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)\n"
)

func words(r record.Record) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, f.ID, f.Summary, record.Or(f.Remedy, ""))
	}
	return strings.Join(all, " ")
}

func TestWhatPeoplePasteBesideALog(t *testing.T) {
	for name, c := range map[string]struct{ paste, says, not string }{
		"an export":            {"$ export UCX_TLS=tcp,self\n$ mpirun -np 2 ./app\n" + overTCP, "UCX_TLS leaves UCX no RDMA lane", ""},
		"an option":            {"$ mpirun -np 2 --hostfile hosts \\\n -x UCX_NET_DEVICES=eth0 ./app\n" + overTCP, "UCX_NET_DEVICES leaves", ""},
		"Hydra's option":       {"$ mpiexec -genv FI_PROVIDER tcp -n 2 ./app\n", "FI_PROVIDER keeps the job off RDMA", "OMPI_"},
		"a prefix":             {"$ OMPI_MCA_pml=ob1 mpirun --mca btl tcp,self ./app\n", "excludes every PML and BTL", ""},
		"an export taken back": {"$ export UCX_TLS=tcp\n$ unset UCX_TLS\n$ mpirun -np 2 ./app\n", "no-evidence", "UCX_TLS keeps"},
		"a sentence":           {"They told me not to export UCX_TLS=tcp again.\n", "no-evidence", "UCX_TLS keeps"},
		"worlds of one":        {"$ mpirun -np 2 ./hello\nrank 0 of 1\nrank 0 of 1\n", "pmi-missing", ""},
		"a world of one":       {"$ mpirun -np 1 ./hello\nrank 0 of 1\n", "", "pmi-missing"},
		"a secret":             {"$ export UCX_SITE_KEY=hunter2 UCX_TLS=tcp\n", "UCX_TLS keeps", "hunter2"},

		"UCX without verbs":      {activePort + "#      Transport: tcp\n#      Transport: posix\n", "UCX lists no RDMA transport", ""},
		"UCX with verbs":         {activePort + "#      Transport: tcp\n#      Transport: rc_verbs\n", "", "component-missing"},
		"UCX without an adapter": {"#      Transport: tcp\n", "", "component-missing"},
		"libfabric":              {activePort + "provider: tcp\n    fabric: 10.0.0.0/8\n    domain: eth0\n", "libfabric has no provider", ""},
		"Open MPI":               {activePort + "MCA pml: ob1 (MCA v2.1.0, API v2.0.0, Component v4.1.4)\n", "has no pml ucx", ""},
		"only its BTLs":          {activePort + "MCA btl: tcp (MCA v2.1.0, API v3.1.0, Component v4.1.4)\n", "", "component-missing"},
		"no subnet manager":      {"CA 'mlx5_0'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: Initializing\n", "no subnet manager", ""},
		"an uncabled port":       {activePort + "\t\tport:\t2\n\t\t\tstate:\t\t\tPORT_DOWN (1)\n", "", "port-down"},
		"a low limit":            {"max locked memory       (kbytes, -l) 64\n", "ulimit -l unlimited", ""},

		"gigabit Ethernet": {"$ mpirun -np 2 ./osu_bw\n" + osuHead + "4194304    117.20\n", "gigabit Ethernet", "OMPI_"},
		"InfiniBand":       {osuHead + "4194304  24100.00\n", "a 200 Gb/s link", "tcp-fallback"},
	} {
		r := recordOf(t, pasted(c.paste))
		if got := words(r); !strings.Contains(got, c.says) || c.not != "" && strings.Contains(got+fmt.Sprint(r.Launches), c.not) {
			t.Errorf("%s: want %q and not %q, got %s", name, c.says, c.not, got)
		}
		variants := forwarded(c.paste)
		variants["CRLF"] = strings.ReplaceAll(c.paste, "\n", "\r\n")
		for how, text := range variants {
			if got := recordOf(t, pasted(text)); gist(got) != gist(r) {
				t.Errorf("%s, %s: %s, and otherwise %s", name, how, gist(got), gist(r))
			}
		}
	}
}

func TestRunsOfOnePasteStayApart(t *testing.T) {
	r := recordOf(t, pasted("$ UCX_TLS=tcp mpirun -np 2 ./app\n"+overTCP+"$ mpirun -np 2 ./app\n"+overRDMA))
	if len(r.Launches) != 2 {
		t.Fatalf("%d launches", len(r.Launches))
	}
	first, second := r.Launches[0], r.Launches[1]
	if first.Path != record.PathTCP || len(first.Settings) != 1 || second.Path != record.PathRDMA || len(second.Settings) != 0 {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestARunOfOneRankUsesNoNetwork(t *testing.T) {
	const provider = "[n1:7] select: component cm selected\n[n1:7] select: component ofi selected\n[n1:7] mtl:ofi:prov: efa\n"
	if v := recordOf(t, pasted("$ mpirun -np 1 ./app\n"+provider)).Verdict; v.Path != record.PathLocal {
		t.Errorf("with its command: %+v", v)
	}
	for _, paste := range []string{
		provider,
		"[n1:7] selected ucx best priority 51\n[n1:7] ep_cfg[0]: tag(rc_mlx5/mlx5_0:1)\n",
		"[0] MPI startup(): libfabric provider: verbs;ofi_rxm\n[0] MPI startup(): Rank Pid Node name Pin cpu\n[0] MPI startup(): 0 41 n1 {0,1}\n",
	} {
		if v := recordOf(t, pasted(paste)).Verdict; v.AllClear || v.Path == record.PathRDMA && v.Confidence == record.Certain {
			t.Errorf("%s: %+v", paste, v)
		}
	}
}

func TestAVeryLargeLogKeepsWhatDiffers(t *testing.T) {
	const ranks = 140_000
	var log strings.Builder
	for i := range ranks {
		fmt.Fprintf(&log, "[n%d:%d] inter-node cfg#1 tag(%s)\n", i/100, 1+i%100, map[bool]string{false: "rc_mlx5/mlx5_0:1", true: "tcp/eth0"}[i == 77_777])
	}
	r := recordOf(t, pasted(log.String()))
	if f := finding(r, "ranks-disagree"); r.Verdict.Path != record.PathMixed || f == nil || *f.Hosts != "n777" || len(r.Nodes) != ranks/100 || len(r.Launches[0].Ranks) > ranks/10 {
		t.Errorf("%+v, %v, %d nodes", r.Verdict, ids(r), len(r.Nodes))
	}
}
