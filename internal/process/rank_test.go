package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
)

func init() { runtime.LockOSThread() } // TestMain is to have the first thread

// TestMain lets this program play a rank, which maps the files in $RANK_MAPS and waits for the end of its input.
func TestMain(m *testing.M) {
	if os.Getenv("RANK_MAPS") == "" {
		os.Exit(m.Run())
	}
	for _, path := range filepath.SplitList(os.Getenv("RANK_MAPS")) {
		fd, _ := unix.Open(path, unix.O_RDONLY, 0)
		if _, err := unix.Mmap(fd, 0, 1, unix.PROT_READ, unix.MAP_PRIVATE); err != nil {
			panic(err)
		}
	}
	fmt.Println(os.Getpid())
	if os.Getenv("RANK_ENDS_FIRST_THREAD") != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
		_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// A program in Go, such as Apptainer, execs from any thread, and looks like a zombie meanwhile.
func TestRankOutlivesItsFirstThread(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), "RANK_MAPS="+self, "RANK_ENDS_FIRST_THREAD=1")
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	pid := cmd.Process.Pid
	for stat := []byte{}; !strings.Contains(string(stat), ") Z "); time.Sleep(time.Millisecond) {
		stat, err = os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		must(t, err)
	}
	rank := NewNode(Open).NewRank(pid, os.Getpid())
	rank.sample()
	if _, alive := ReadStat(pid); !alive || !rank.Ended.IsZero() {
		t.Error("it is taken to have ended")
	}
	must(t, input.Close())
	must(t, unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil))
	rank.sample()
	if _, alive := ReadStat(pid); alive || rank.Ended.IsZero() {
		t.Error("its end is not seen")
	}
	must(t, cmd.Wait())
}

func TestRankBehindWrapper(t *testing.T) {
	top := t.TempDir()
	self, err := os.Executable()
	must(t, err)
	wrapper := exec.Command("sh", "-c", `"$0"; exit $?`, self)
	wrapper.Env = append(os.Environ(), "RANK_MAPS="+strings.Join([]string{
		writeObject(t, top+"/lib/libmpi.so.12", mpichBuild), writeObject(t, top+"/lib/libmpifort.so.12", build{}),
		writeObject(t, top+"/lib/libucp.so.0", build{}), writeObject(t, top+"/lib/libnccl.so.2", build{}),
	}, ":"))
	input, err := wrapper.StdinPipe()
	must(t, err)
	output, err := wrapper.StdoutPipe()
	must(t, err)
	table := NewTable(os.Geteuid())
	table.Update(func(int) {})
	must(t, wrapper.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	pid, _ := strconv.Atoi(strings.TrimSpace(line))
	if born := table.Update(func(int) {}); !slices.Contains(born, pid) || slices.Contains(born, os.Getpid()) {
		t.Errorf("the new processes are %v, and should have %d", born, pid)
	}

	node := NewNode(Open)
	rank := node.NewRank(wrapper.Process.Pid, os.Getpid())
	rank.Add(pid)
	node.Step()
	must(t, input.Close())
	must(t, wrapper.Wait())
	node.Finish()

	r := rank.Result()
	if r.PID != pid || len(r.Libraries) != 1 || named(r.Libraries[0], top) != "mpich 5.0.2" || rank.Ended.IsZero() {
		t.Errorf("want pid %d, ended, with MPICH and nothing that was only mapped: %+v", pid, r)
	}
	p := r.Process
	if p.ThreadLevel != "" || p.WorldSize != 0 || p.Windows != nil || r.Facts.Lanes != nil {
		t.Errorf("the library has no variables, yet the result is %+v", r)
	}
	if p.TCP == nil || *p.TCP != (evidence.Bytes{}) || p.OpenedRDMA == nil || *p.OpenedRDMA {
		t.Errorf("it had neither socket nor device, yet the result is %+v", p)
	}
}

func TestRankThatWasNeverSeen(t *testing.T) {
	node := NewNode(Open)
	rank := node.NewRank(-1, -1)
	node.Step()
	if p := rank.Result().Process; p.TCP != nil || p.OpenedRDMA != nil || rank.Ended.IsZero() {
		t.Errorf("nothing was seen, yet the result is %+v", p)
	}
}

func TestScheduleKeepsToItsShare(t *testing.T) {
	for _, cost := range []time.Duration{50 * time.Microsecond, time.Millisecond, 30 * time.Millisecond} {
		var spent time.Duration
		for unchanged := time.Duration(0); unchanged < time.Hour; unchanged += cost + samplePause(unchanged, cost) {
			spent += cost
		}
		if spent > time.Hour/800 {
			t.Errorf("samples of %v take %v in an hour", cost, spent)
		}
	}
}

func TestSampleIsInMPIByItsFirstCallerOutsideTheSystem(t *testing.T) {
	var m mappings
	for i, file := range []string{"/home/app", "/lib/libc.so.6", "/lib/libmpi.so.40", "/lib/openmpi/mca_fbtl_posix.so", "[vdso]"} {
		m.add(fmt.Appendf(nil, "%x-%x r-xp 00001000 fe:00 12   %s", (i+1)<<12, (i+2)<<12, file))
	}
	const app, libc, mpi, mpiIO, vdso, data = 0x1010, 0x2010, 0x3010, 0x4010, 0x5010, 0x9000
	for _, tc := range []struct {
		stack []uint64
		want  bool
	}{
		{[]uint64{mpi, app}, true}, {[]uint64{libc, data, 0, mpi, app}, true}, {[]uint64{vdso, libc, mpi}, true},
		{[]uint64{app, mpi}, false}, {[]uint64{libc, app, mpi}, false}, {[]uint64{libc, mpiIO, mpi}, false}, {[]uint64{libc, data}, false},
	} {
		if got := m.code.inMPI(tc.stack); got != tc.want {
			t.Errorf("%x: in MPI is %v", tc.stack, got)
		}
	}
}
