package annotate

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// output is paste for lines that have no prefix of Open MPI's.
func output(lines ...string) Input { return paste(" " + strings.Join(lines, "\n")) }

// fromNCCL puts NCCL's prefix before lines.
func fromNCCL(host string, lines ...string) (all []string) {
	for _, line := range lines {
		all = append(all, host+":41:52 [0] NCCL "+line)
	}
	return all
}

const (
	viaSocket = "INFO Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0"
	viaIB     = "INFO Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IB/0"
	viaGDR    = viaIB + "/GDRDMA"
	viaP2P    = "INFO Channel 00/0 : 0[0] -> 1[1] via P2P/IPC"
	startup   = "[0] MPI startup(): "
	fatal     = "Abort(15) on node 1 (rank 1 in comm 0): Fatal error in PMPI_Wait: Other MPI error, error stack:"
	cleanup   = "[proxy:0@n1] HYD_pmcd_pmip_control_cmd_cb (proxy/pmip_cb.c:490): assert (!closed) failed"
)

func libraryCases() []ruleCase {
	const (
		disabled = "INFO NCCL_IB_DISABLE set by environment to 1."
		sockets  = "INFO Using network Socket"
		header   = startup + "Rank Pid Node name Pin cpu"
		last     = startup + "I_MPI_DEBUG=5"
		overTCP  = startup + "libfabric provider: tcp"
		e, w     = record.Error, record.Warning
	)
	nccl := func(lines ...string) Input { return output(fromNCCL("n1", lines...)...) }
	intel := func(second string, more ...string) Input {
		return output(and([]string{overTCP, header, startup + "0 41 n1 {0}", startup + "1 42 " + second + " {1}", last}, more...)...)
	}
	return []ruleCase{
		{"nccl-over-sockets", w, "cannot load libibverbs", nccl("INFO Failed to open libibverbs.so[.1]", viaSocket), nccl(sockets, viaP2P)},
		{"nccl-over-sockets", w, "only between nodes", nccl(sockets), nccl(sockets, "WARN Cuda failure 'out of memory'")},
		{"component-excluded", w, "unset NCCL_IB_DISABLE", nccl(disabled, viaSocket), nccl(disabled, sockets, viaP2P)},
		{"component-excluded", w, "unset I_MPI_OFI_PROVIDER", intel("n2", startup+"I_MPI_OFI_PROVIDER=tcp"), intel("n2")},
		{"component-missing", e, "unset NCCL_NET", nccl("WARN Error: network IB not found."), nccl(viaGDR)},
		{"gpudirect-not-shown", record.Info, "NCCL_DEBUG=INFO", withLane(record.NCCL, "roce", "mlx5_0:1"), withLane(record.NCCL, "socket", "eth0")},
		{"tcp-fallback", w, "GLOO_SOCKET_IFNAME=ib0", withLane("gloo", "tcp", "eth0").with(withInterface("ib0", record.ClassIPoIB, 0)), withLane("gloo", "tcp", "ib0").with(withInterface("ib0", record.ClassIPoIB, 0))},
		{"link-slow", w, "GLOO_SOCKET_IFNAME=eth9", withLane("gloo", "tcp", "eth0").with(interfaceRate(1e9), withInterface("eth9", record.ClassEthernet, 1e11)), withLane("gloo", "tcp", "eth0").with(interfaceRate(1e9), withInterface("eth9", record.ClassEthernet, 1e9))},
		{"sockets-only", record.Info, "TCP over ib0", withLane("gloo", "tcp", "ib0").with(withInterface("ib0", record.ClassIPoIB, 0)), withLane("gloo", "tcp", "eth0").with(withInterface("ib0", record.ClassIPoIB, 0))},
		{"gpu-failed", record.Error, "GPU memory", paste(" RuntimeError: CUDA out of memory."), paste(" caught: CUDA out of memory")},
		{"rendezvous-failed", record.Error, "Not all ranks", paste(" Timed out after 9 seconds waiting for clients."), paste(" waiting for clients")},
		{"gpudirect-off", w, "GPU Direct RDMA", nccl(viaIB), nccl(viaGDR, strings.Replace(viaIB, "receive", "send", 1))},
		{"gpudirect-off", w, "unset NCCL_NET_GDR_LEVEL", nccl("INFO NCCL_NET_GDR_LEVEL set by environment to LOC", viaIB), nccl(viaSocket)},
		{"ofi-over-tcp", w, "plugin", nccl("INFO NET/OFI Selected Provider is tcp", "INFO via NET/Libfabric/0"), nccl("INFO NET/OFI Selected Provider is efa")},
		{"ofi-over-tcp", w, "I_MPI_OFI_PROVIDER", intel("n2"), intel("n1")},
		{"tcp-fallback", w, "I_MPI_FABRICS=shm:ofa", output(startup + "shm and tcp data transfer modes"), output(startup + "shm data transfer mode")},
		{"ranks-disagree", e, "NCCL_NET=IB", nccl("WARN socketFinalizeAccept: wrong type 3 != 4"), nccl("WARN socketFinalizeAccept: wrong type 1 != 2")},
		{"memlock-low", e, "ulimit -l", nccl(viaIB, "WARN Call to ibv_create_cq failed"), nccl(viaIB)},
		{"peer-timeout", e, "NCCL_IB_GID_INDEX", nccl("WARN NET/IB : Got completion with error 12, opcode 0"), nccl(viaGDR)},
		{"unrecognised-error", e, "Wait(9): Out of luck", output(fatal, "MPIR_Wait(9): Out of luck"), output(fatal, "f(9): PMI_Init returned -1")},
		{"unrecognised-error", e, "assert (!closed)", output(cleanup), output("= PID 9 RUNNING AT n2", "= EXIT CODE: 11", cleanup)},
	}
}

func TestNCCLAndMPIKeepTheirOwnPaths(t *testing.T) {
	overRDMA := []string{"selected ucx best priority 51", "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)"}
	both := moved{rdmaTx: 64 * mib, ethTx: 64 * mib}
	for name, c := range map[string]struct {
		lines       []string
		id, remedy  string
		blamesOther string
	}{
		"NCCL on sockets": {and(overRDMA, "NCCL "+viaSocket), "nccl-over-sockets", "NCCL_IB_DISABLE", "OMPI_"},
		"MPI on TCP":      {and(over("tcp"), "NCCL "+viaGDR), "tcp-fallback", "OMPI_MCA_pml=ucx", "NCCL_"},
	} {
		r := Record(pair(both, c.lines))
		if f := find(r, c.id); r.Verdict.Path != record.PathMixed || f == nil || !strings.Contains(record.Or(f.Remedy, ""), c.remedy) {
			t.Errorf("%s: %s, %+v", name, r.Verdict.Path, r.Findings)
		}
		for _, f := range r.Findings {
			if strings.Contains(record.Or(f.Remedy, ""), c.blamesOther) {
				t.Errorf("%s: %s advises %s", name, f.ID, *f.Remedy)
			}
		}
	}
}

// Every line of these libraries' catalogues, alone, gives findings that are worded in full and never speak of Open MPI.
func TestOtherLibrariesGetTheirOwnAdvice(t *testing.T) {
	paths, _ := filepath.Glob("../internal/library/[mn][pc]*/testdata/*.txt")
	foreign, told := regexp.MustCompile(`OMPI_|ompi_info|--mca|Open MPI|\b(pml|btl|BTL)\b|\{(subject|detail|nodes|cause)\}`), 0
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range regexp.MustCompile(`(?m)^= .*\n`).Split(string(text), -1) {
			in := output(example)
			r := Record(in)
			for _, f := range r.Findings {
				words := fmt.Sprint(f.Summary, record.Or(f.Cause, ""), record.Or(f.Remedy, ""))
				if told++; f.Summary == "" || foreign.MatchString(words) && shows(in, func(evidence.Clue) bool { return true }) {
					t.Errorf("%s\n%s: %s", example, f.ID, words)
				}
			}
			failed := shows(in, func(c evidence.Clue) bool { return c.Kind.Is(evidence.Ordered) })
			if failed && r.Verdict.AllClear {
				t.Errorf("%s\nhas the all-clear", example)
			}
		}
	}
	if told < 150 {
		t.Errorf("only %d findings", told)
	}
}

func shows(in Input, test func(evidence.Clue) bool) bool {
	for _, report := range in.Reports {
		for _, launch := range report.Launches {
			if slices.ContainsFunc(launch.Ranks, func(r evidence.Rank) bool { return slices.ContainsFunc(r.Facts.Clues, test) }) {
				return true
			}
		}
	}
	return false
}

// withLane is a job of two ranks without a log, each with one lane.
func withLane(library, transport, device string) Input {
	return pair(moved{}, nil).with(eachLaunch(0, func(l *evidence.Launch) {
		l.Libraries = []record.Library{{Name: library}}
		l.Ranks[0].Facts = evidence.Facts{
			Lanes: []evidence.Lane{{Library: library, Transport: transport, Device: device, Use: evidence.Tag, Inferred: true}},
		}
	}))
}

func withInterface(name string, class record.Class, rate uint64) func(*Input) {
	return each(func(r *evidence.Report) {
		d := evidence.Device{Name: name, Class: class, State: record.Active, RateBits: rate}
		r.Before.Devices, r.After.Devices = append(r.Before.Devices, d), append(r.After.Devices, d)
	})
}
