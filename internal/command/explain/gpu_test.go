package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

func info(host string, pid int, text string) string {
	return fmt.Sprintf("%s:%d:%d [0] NCCL INFO %s\n", host, pid, pid, text)
}

func joined(host string, pid, rank, size int) string {
	return info(host, pid, "NET/IB : Using [0]mlx5_0:1/RoCE ; OOB eth0:10.0.0.1<0>") + info(host, pid, "Using network IBext_v8") +
		info(host, pid, fmt.Sprintf("comm 0x55d0 rank %d nranks %d cudaDev 0 busId 3b000 - Init COMPLETE", rank, size))
}

func TestGPUJobs(t *testing.T) {
	const (
		warning  = "n1:41:41 [0] init.cc:9 NCCL WARN Something new\n"
		portDown = "n1:41:41 [0] net_ib.cc:9 NCCL WARN NET/IB : mlx5_0:1 Got async event : port error\n"
		timeout  = "n1:41:41 [0] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer 10.0.0.2<4000> with error 12, opcode 0\n"
		closed   = "n2:42:42 [0] socket.cc:9 NCCL WARN socketProgress: Connection closed by remote peer n1<4001>\n"
		direct   = "Channel 00/0 : 1[0] -> 0[0] [receive] via NET/IBext_v8/0/GDRDMA"
		killed   = "failed (exitcode: -9) local_rank: 0 (pid: 42) of binary: python\nRoot Cause (first observed failure):\n[0]:\n" +
			"  time : 2026-12-25_08:00:00\n  host : n2\n  rank : 1 (local_rank: 0)\n  exitcode : -9 (pid: 42)\n"
	)
	healthy := joined("n1", 41, 0, 2) + joined("n2", 42, 1, 2) + info("n1", 41, direct) + info("n2", 42, direct)
	steps := strings.Repeat("step 12: loss 1.25\n", 100)
	for name, c := range map[string]struct {
		text     string
		path     record.Path
		problems []string // in their order
		says     string   // in the first of those, or else in the verdict
		clear    bool
	}{
		"the fabric has its name":       {healthy, record.PathRDMA, nil, "used RoCE", true},
		"a warning, and more steps":     {healthy + warning + steps, record.PathRDMA, nil, "", false},
		"a warning as the last word":    {healthy + steps + warning, record.PathRDMA, []string{"unrecognised-error"}, "", false},
		"a warning before a long crash": {healthy + warning + steps + "NCCL error: unhandled system error", record.PathRDMA, []string{"unrecognised-error"}, "", false},
		"a port before the time-out":    {healthy + portDown + timeout, record.PathRDMA, []string{"port-down", "peer-timeout"}, "", false},
		"a full GPU before the echo": {
			healthy + closed + "torch.OutOfMemoryError: CUDA out of memory.", record.PathRDMA, []string{"gpu-failed"}, "out of GPU memory", false,
		},
		"torchrun names the dead rank": {healthy + killed, record.PathRDMA, []string{"rank-killed"}, "Rank 1 on n2", false},
		"all ranks on one node":        {joined("n1", 41, 0, 2) + joined("n1", 42, 1, 2), record.PathLocal, nil, "one node", true},
		"one node of two":              {joined("n1", 41, 0, 4) + joined("n1", 42, 1, 4), record.PathRDMA, nil, "", false},
		"RCCL has its name": {
			"RCCL version 2.20.5+hip6.2\n" + info("n1", 41, "Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0"),
			record.PathTCP, []string{"nccl-over-sockets"}, "RCCL uses", false,
		},
		"a slow table of nccl-tests": {
			"#  Rank 0 Group 0 Pid 41 on n1 device 0\n#  Rank 1 Group 0 Pid 42 on n2 device 0\n# size count type redop root time algbw busbw\n" +
				"134217728 33554432 float sum -1 1159000 0.12 0.12 0\n",
			record.PathUnknown, []string{"link-slow"}, "only 0.1 GB/s", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := recordOf(t, pasted(c.text))
			problems, said := []string(nil), r.Verdict.Summary
			for _, f := range slices.Backward(r.Findings) {
				if f.Severity != record.Info {
					problems, said = slices.Insert(problems, 0, f.ID), f.Summary
				}
			}
			if r.Verdict.Path != c.path || !slices.Equal(problems, c.problems) || !strings.Contains(said, c.says) || r.Verdict.AllClear != c.clear {
				t.Errorf("got %+v with %v: %s", r.Verdict, problems, said)
			}
		})
	}
}

func TestSplicedLinesInventNoHost(t *testing.T) {
	hosts := func(text string) (all []string) {
		for _, rank := range recordOf(t, pasted(text)).Launches[0].Ranks {
			all = append(all, fmt.Sprint(*rank.Host, ":", *rank.PID))
		}
		return all
	}
	spliced := "n1:41:41 [0] NCCL INFO Using network Soc" + joined("n2", 42, 1, 2) + joined("n1", 41, 0, 2) + "NCCL version 2.20.5\n"
	if got := hosts(spliced); !slices.Equal(got, []string{"n1:41", "n2:42"}) {
		t.Errorf("the ranks are %v", got)
	}
	if got := hosts(joined("n1", 7, 0, 2) + joined("gn1", 7, 1, 2)); !slices.Equal(got, []string{"n1:7", "gn1:7"}) {
		t.Errorf("in containers the ranks are %v", got)
	}
}

func TestHarmlessWarningIsQuotedWhole(t *testing.T) {
	const warning = "socket cannot be initialized on [::]:29500 (errno: 97 - Address family not supported by protocol)."
	r := recordOf(t, pasted("[W socket.cpp:401] [c10d] The server "+warning+"\n"))
	if !slices.ContainsFunc(r.Findings, func(f record.Finding) bool { return len(f.Evidence) > 0 && f.Evidence[0].Text == warning }) {
		t.Errorf("got %+v", r.Findings)
	}
}
