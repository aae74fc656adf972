package annotate

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

const (
	retries   = "ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)"
	request   = "ib_mlx5_log.c:171  RC QP 0x1a wqe[3]: SEND --e [inl len 9] [rqpn 0x2b dlid=17 sl=0 port=1 src_path_bits=0]"
	reset     = "[btl_tcp_frag.c:228:mca_btl_tcp_frag_recv] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104)"
	unknown   = "UCX ERROR dc interface must have at least 1 dci (requested: 0)"
	noMemory  = "UCX ERROR ibv_reg_mr(address=0x7f10, length=4096, access=0xf) failed: Cannot allocate memory"
	killed    = "srun: error: n2: task 1: Killed"
	oom       = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch."
	osu       = "# Size Bandwidth (MB/s)"
	sendFails = "pml_ucx.c:860  Error: ucx send failed: Input/output error"
)

func failureCases() []ruleCase {
	const ah = "UCX ERROR ibv_create_ah(dlid=49152 sl=0 port=1 dgid=::ffff:10.0.0.2 sgid_index=3) for UD mlx5 connect on mlx5_1 failed: "
	return []ruleCase{
		{"peer-timeout", record.Error, "mlx5_0:1 on n1 got no answer from LID 17", paste(retries, request), paste(noMemory, " [n2:8] "+retries)},
		{"peer-failed", record.Error, "Rank 3 on n2 died first",
			paste(" [n1][[5,1],0]"+reset, " mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 11 (Segmentation fault)."),
			paste(retries, " [n2][[5,1],1]"+reset)},
		{"address-failed", record.Error, "UCX_IB_GID_INDEX", paste(ah + "Connection timed out"), paste(ah + "Cannot allocate memory")},
		{"adapter-limit", record.Error, "mlx5_3 on n1 got no context", paste("UCX ERROR ibv_open_device(mlx5_3) failed: Cannot allocate memory"),
			paste("UCX ERROR ibv_open_device(mlx5_3) failed: Operation not permitted")},
		{"registration-failed", record.Error, "ulimit -l", paste(noMemory),
			paste(noMemory + ". Please set max locked memory (ulimit -l) to 'unlimited' (current: 64 kbytes)")},
		{"library-too-old", record.Warning, "ucx_info -v", paste("UCX ERROR Invalid active_speed on mlx5_0:1: 128"),
			paste("UCX DEBUG Invalid active_speed on mlx5_0:1: 128")},
		{"shm-failed", record.Error, "--shm-size", paste("UCX ERROR Not enough memory to write total of 4292720 bytes."),
			paste("UCX DEBUG shmget(size=2097152 flags=0xfb0) for mm_recv_desc failed: Operation not permitted")},
		{"pmi-missing", record.Error, "SLURM_MPI_TYPE=pmix", paste(" No PMIx server was reachable, but a PMI1/2 was detected."), paste(" Hello from 0 of 1")},
		{"pmi-missing", record.Warning, "job of its own", worldsOf(1), worldsOf(2)},
		{"fork-unsafe", record.Info, "no harm", paste("UCX WARN IB: ibv_fork_init() was disabled or failed, yet a fork() has been issued."),
			paste(" my program will now fork()")},
		{"unrecognised-error", record.Error, "at least 1 dci (requested: 0)", paste(unknown), paste(" ERROR: solver.c:12 Fatal: mesh is inverted")},
		{"unrecognised-error", record.Error, "ucx send failed", paste(sendFails), paste(" [n2:8] "+noMemory, sendFails)},

		{"out-of-memory", record.Error, "Rank 3 on n2 was killed for lack of memory",
			output("mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 9 (Killed).", oom), output(killed)},
		{"rank-killed", record.Error, "Rank 1 on n2 was killed (signal 9), most often for lack of memory", output(killed),
			output("application called MPI_Abort(MPI_COMM_WORLD, 9) - process 1")},
		{"program-failed", record.Error, "Rank 1 called MPI_Abort with code 9",
			output("application called MPI_Abort(MPI_COMM_WORLD, 9) - process 1"), paste(noMemory, " srun: error: n1: task 0: Aborted")},
		{"program-failed", record.Error, "died of a segmentation fault (signal 11)", output("Segmentation fault (core dumped) mpirun ./app"),
			output("Segmentation faults: 0")},
		{"bad-buffer", record.Error, "could not copy", paste("Read -1, expected 4096, errno = 14"), paste("Read -1, expected 4096, errno = 1")},
		{"launch-failed", record.Error, "could not start the program", output("slurmstepd: error: execve(): app: No such file or directory"),
			output("srun: error: n2: task 1: Exited with exit code 1")},
		{"time-limit", record.Error, "time limit", output("*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***", killed),
			output("*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 ***")},
		{"node-failed", record.Error, "lost a node", output("srun: error: Node failure on n2"), output(killed)},
		{"bandwidth-measured", record.Info, "12.2 GB/s (97 Gb/s)", output(osu, "4194304 12157.40"), output(osu, "4194304 117.20")},
		{"tcp-fallback", record.Warning, "gigabit Ethernet", output(osu, "4194304 117.20"), output(osu, "1024 117.20")},
		{"input-passed-over", record.Info, "`lspci`", output("[alice@n1 ~]$ lspci"), output("[alice@n1 ~]$ ibv_devinfo")},
	}
}

func exported(name, value string) func(*Input) {
	return each(func(r *evidence.Report) {
		r.Launches[0].Settings = []record.Setting{{Name: name, Value: value, Source: record.FromEnvironment}}
	})
}

func worldsOf(size int) Input {
	return pair(moved{}, over("tcp")).with(each(func(r *evidence.Report) {
		r.Launches[0].Size = 2
		r.Launches[0].Ranks[0].Process = &evidence.Process{WorldSize: size}
	}))
}

func TestFirstCauseLeadsAndEchoesAreCounted(t *testing.T) {
	lines := []string{" [n9:90] " + retries, " [n9:90] " + request}
	for i := range 300 {
		lines = append(lines, fmt.Sprintf(" [n%d][[5,1],%d]%s", i%8, i, reset))
	}
	lines = append(lines, " [n3:30] pml_ucx.c:860  Error: ucx send failed: Endpoint timeout", " srun: error: n9: task 301: Aborted (core dumped)",
		" srun: error: n1: tasks 0-7: Killed")
	r := Record(paste(lines...))
	f := r.Findings[0]
	if f.ID != "peer-timeout" || !strings.HasPrefix(f.Summary, "mlx5_0:1 on n9") || !strings.Contains(*f.Cause, "301 other processes") ||
		find(r, "peer-failed") != nil {
		t.Errorf("got %s %s: %s", f.ID, f.Summary, *f.Cause)
	}
}
