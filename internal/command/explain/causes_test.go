package explain_test

import (
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// The lines are made up, and each case is one where an earlier or a louder line is not the cause.
func TestOnlyTheCauseIsReported(t *testing.T) {
	const stack = "Fatal error in PMPI_Init: Other MPI error, error stack:\n"
	for name, c := range map[string]struct{ text, id, says string }{
		"a refused connection closes the others": {
			"n1:41:41 [0] misc/socket.cc:9 NCCL WARN socketStartConnect: Connect to 10.0.0.2<4000> failed : No route to host\n" +
				"n2:42:42 [0] misc/socket.cc:9 NCCL WARN socketProgress: Connection closed by remote peer n1<4001>\n",
			"tcp-connect-failed", "10.0.0.2",
		},
		"shared memory is part of the address map": {
			"[1700000000.000001] [n1:41   :0] mm_posix.c:9 UCX ERROR Not enough memory to write total of 4096 bytes\n" +
				stack + "MPIDI_OFI_mpi_init_hook(9): OFI get address vector map failed\n",
			"shm-failed", "no room",
		},
		"a bus error under Open MPI": {
			"[n1:00041] Signal: Bus error (7)\n[n1:00041] [ 2] /lib64/libfabric.so.1(+0x1234)[0x7f00]\n",
			"shm-failed", "bus error",
		},
		"a failed transfer on a good path": {
			"n1:41:41 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/AWS Libfabric/0/GDRDMA\n" +
				"libfabric:41:1700000000::efa:cq:efa_rdm_txe_handle_error():700<warn> err: 5, message: Invalid address (7)\n",
			"unrecognised-error", "cannot explain",
		},
		"a warning after which NCCL goes on": {
			"n1:41:41 [0] graph/search.cc:9 NCCL WARN Could not find a path for pattern 4, falling back to simple order\n" +
				"n1:41:41 [0] transport/nvls.cc:9 NCCL WARN Cuda failure 1 'invalid argument'\n",
			"gpu-failed", "NVLS",
		},
		"a descriptor that a wrapper closed": {
			"[cli_1]: write_line error; fd=7 buf=:cmd=init pmi_version=1 pmi_subversion=1\n" +
				stack + "MPID_Init(9): PMI_Init returned -1\n",
			"pmi-missing", "was closed",
		},
		"a buffer that UCX cannot copy": {
			"[n1:41   :0:41] cma_ep.c:88 process_vm_readv(pid=42 {0x7f10,64}-->{0x7f20,64}) returned -1: Bad address\n",
			"bad-buffer", "could not copy a buffer",
		},
		"a setting that leaves UCX nothing": {
			"[1700000000.000001] [n1:41   :0] ucp_context.c:9 UCX ERROR no usable transports/devices (asked rc on all devices)\n",
			"fabric-unavailable", "no transport",
		},
		"a missing library": {
			"./melt: error while loading shared libraries: libmpi.so.40: cannot open shared object file: No such file or directory\n",
			"component-missing", "libmpi.so.40 is not found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := recordOf(t, pasted(c.text))
			got := slices.DeleteFunc(ids(r), func(id string) bool { return id == "no-evidence" })
			if !slices.Equal(got, []string{c.id}) || !strings.Contains(finding(r, c.id).Summary, c.says) {
				t.Errorf("want only %s with %q, got %+v", c.id, c.says, r.Findings)
			}
		})
	}
}

func TestBrokenPipeIsAnEchoOfADeath(t *testing.T) {
	const (
		killed    = "srun: error: n2: task 1: Killed\n"
		piped     = "srun: error: n1: task 0: Broken pipe\n"
		cancelled = "slurmstepd: error: *** STEP 1.0 ON n1 CANCELLED AT 2026-01-02T03:04:05 ***\n"
		oom       = "1: slurmstepd: error: Detected 1 oom_kill event in StepId=1.0.\nsrun: error: n2: task 1: Out Of Memory\n"
		hydra     = "= RANK 0 PID 41 RUNNING AT n1\n= KILLED BY SIGNAL: 13 (Broken pipe)\n" +
			"= RANK 1 PID 42 RUNNING AT n2\n= KILLED BY SIGNAL: 9 (Killed)\n"
	)
	for text, says := range map[string]string{
		killed + piped + "srun: Force Terminated StepId=1.0\n": "Rank 1 on n2 died",
		piped + killed: "Rank 1 on n2 died",
		"0: step 1\n1: step 1\n" + piped + killed + cancelled: "Rank 1 on n2 died",
		piped + oom: "Rank 1 on n2 died",
		killed + "srun: error: n1: tasks 0,2-3: Broken pipe\n":     "errors of 3 other processes",
		piped + "srun: error: n2: tasks 2-3: Segmentation fault\n": "A rank on n2 died",
		piped: "",
		piped + "srun: error: n2: task 1: Broken pipe\n": "",
		piped + "srun: error: n2: task 1: Terminated\n":  "",
		piped + cancelled + killed:                       "",
		hydra:                                            "",
	} {
		r := recordOf(t, pasted(text))
		echo := finding(r, "peer-failed")
		if (echo == nil) != (says == "") || echo != nil && (len(echo.CausedBy) != 1 || !strings.Contains(echo.Summary+*echo.Cause, says)) {
			t.Errorf("%swant %q, got %+v", text, says, r.Findings)
		}
	}
}

func TestTheRankThatSlurmKillsAfterwardsIsNoCause(t *testing.T) {
	r := recordOf(t, pasted(`[n1:00097] mca_btl_tcp_frag_send: writev failed: Connection reset by peer (104)
srun: error: n2: task 1: Killed
slurmstepd-n1: error: *** STEP 1.0 ON n1 CANCELLED AT 2026-12-31T23:25:17 ***
srun: error: n1: task 0: Killed
`))
	if f := r.Findings[0]; f.ID != "rank-killed" || !strings.HasPrefix(f.Summary, "Rank 1 on n2 ") {
		t.Errorf("got %+v", r.Findings)
	}
}

// The first text is the lab's, shortened: the link of n2 was taken down, and no rank was at fault.
func TestAbortAfterALostPeerIsNoCause(t *testing.T) {
	const (
		flushed = "[n2:42   :a:43] ud_verbs.c:410  Fatal: receive completion[0] with error on rxe0/0x55d0: " +
			"Work Request Flushed Error, vendor_err 0x0 wr_id 0x7f10\n"
		retries = "[n1:41   :0:41] rc_verbs_iface.c:121  send completion with error: transport retry counter exceeded [qpn 0xc8]\n"
		aborted = "[n2:00042] Signal: Aborted (6)\n"
		mpirun  = "mpirun noticed that process rank 1 with PID 42 on node n2 exited on signal 6 (Aborted).\n"
		srun    = "srun: error: n2: task 1: Aborted (core dumped)\n"
	)
	for text, says := range map[string]string{
		flushed + aborted + retries + mpirun:                  "on n1 got no answer",
		flushed + srun + retries:                              "on n1 got no answer",
		flushed + aborted + mpirun:                            "on n2 lost its connection",
		flushed + srun:                                        "on n2 lost its connection",
		aborted + retries + mpirun:                            "on n2 died",
		"[n2:00044] Signal: Aborted (6)\n" + flushed + mpirun: "on n2 died",
		flushed + "srun: error: n2: task 3: Killed\n":         "Rank 3 on n2 died",
	} {
		if r := recordOf(t, pasted(text)); len(r.Findings) != 1+strings.Count(says, "died") ||
			!strings.Contains(r.Findings[len(r.Findings)-1].Summary, says) {
			t.Errorf("%swant %q, got %+v", text, says, r.Findings)
		}
	}
}

func TestSendsWithoutGPUDirectWithholdTheAllClear(t *testing.T) {
	const (
		sends    = "n1:48:48 [7] NCCL INFO Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/0\n"
		receives = "n1:41:41 [0] NCCL INFO Channel 00/0 : 15[7] -> 0[0] [receive] via NET/IB/0/GDRDMA\n"
	)
	for text, want := range map[string]bool{sends: false, sends + receives: true} {
		r := recordOf(t, pasted(text))
		if r.Verdict.AllClear != want || slices.Contains(ids(r), "gpudirect-off") {
			t.Errorf("%swant all-clear %t and no warning, got %+v %v", text, want, r.Verdict, ids(r))
		}
	}
}

func TestTracebackWithholdsTheAllClear(t *testing.T) {
	const healthy = "n1:41:41 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA\n"
	before := recordOf(t, pasted(healthy))
	after := recordOf(t, pasted(healthy+"[rank0]: Traceback (most recent call last):\n[rank0]: KeyError: 'loss'\n"))
	if !before.Verdict.AllClear || after.Verdict.AllClear || !slices.Equal(ids(after), []string{"program-failed"}) {
		t.Errorf("without: %+v %v, with: %+v %v", before.Verdict, ids(before), after.Verdict, ids(after))
	}
}

func TestAHealthyLogThatEndsBadlyHasNoAllClear(t *testing.T) {
	const healthy = "[n1:7] selected ucx best priority 51\n[n1:7] inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)\n"
	if r := recordOf(t, pasted(healthy)); !r.Verdict.AllClear || r.Verdict.Failed != nil {
		t.Fatalf("got %+v", r.Verdict)
	}
	for end, want := range map[string]struct {
		says  string
		blame record.Blame
	}{
		"Segmentation fault (core dumped) mpirun ./app": {"a segmentation fault", record.BlameProgram},
		"Killed": {"most often for lack of memory", record.BlameLimit},
		"job.sh: line 9:  4711 Aborted                 (core dumped) ./app":                                      {"an abort", record.BlameProgram},
		"srun: error: n1: task 0: Illegal instruction":                                                           {"an illegal instruction", record.BlameSetup},
		"srun: error: n1: task 0: Exited with exit code 137":                                                     {"was killed (signal 9)", record.BlameLimit},
		"srun: error: n1: task 0: Terminated\nsrun: error: n2: task 4: Out Of Memory":                            {"Rank 4 on n2 was killed for lack", record.BlameLimit},
		"= PID 41 RUNNING AT n2\n= EXIT CODE: 9\nAPPLICATION TERMINATED WITH THE EXIT STRING: Killed (signal 9)": {"n2 was killed (signal 9)", record.BlameLimit},
		"srun: error: n1: task 0: Terminated":                                                                    {"told to end", record.BlameOutside},
	} {
		r := recordOf(t, pasted(healthy+end+"\n"))
		if v := r.Verdict; v.AllClear || !record.Or(v.Failed, false) || record.Or(v.Blame, "") != want.blame || !strings.Contains(r.Findings[0].Summary, want.says) {
			t.Errorf("%s: want %v, got %+v and %+v", end, want, v, r.Findings)
		}
	}
}
