//go:build lab

package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/store"
)

// TestEpilogKilledAtEveryStep kills the epilog before its first change to the spool or the store, then before its second, and so
// on. Each time the next job's hooks must deliver one whole report, with what was captured, and leave nothing behind.
func TestEpilogKilledAtEveryStep(t *testing.T) {
	outcomes := map[string]int{}
	for step, killed := 1, true; killed; step++ {
		h := newBareHooks(t)
		h.run(t, "prolog", 42, 0)
		h.captureRank(t, 42)
		killed = h.run(t, "epilog", 42, step)
		h.run(t, "prolog", 43, 0)
		h.run(t, "epilog", 43, 0)

		reports := h.reports(t, 42)
		left, _ := filepath.Glob(h.cfg.SpoolDir + "/*/*[0-9]*")
		switch {
		case len(reports) == 0 && len(outcomes) <= 1 && len(left) == 2:
			outcomes["not begun: the window and the capture folder wait"]++
		case len(reports) != 1 || len(left) > 0 || reports[0].Before == nil || len(reports[0].Launches) != 1:
			t.Fatalf("killed at step %d: reports %+v, left %q", step, reports, left)
		case reports[0].After != nil && reports[0].Gaps == nil:
			outcomes["complete"]++
		case reports[0].After == nil && slices.Equal(reports[0].Gaps, []evidence.Gap{evidence.GapNoEpilog}):
			outcomes["says what is missing"]++
		default:
			t.Fatalf("killed at step %d: %+v", step, reports[0])
		}
	}
	if t.Log(outcomes); len(outcomes) != 3 {
		t.Error("the kills missed a stage")
	}
}

// bareHooks are the hooks of a node without Slurm.
type bareHooks struct {
	dir string
	cfg config.Config
}

func newBareHooks(t *testing.T) bareHooks {
	t.Helper()
	h := bareHooks{t.TempDir(), config.Default()}
	h.cfg.SpoolDir, h.cfg.StoreDir = h.dir+"/data/spool", h.dir+"/data/store"
	must(t, os.MkdirAll(h.cfg.StoreDir, 0o755))
	_, err := store.Init(h.cfg)
	settings := fmt.Sprintf("spool_dir = %q\nstore_dir = %q\nstore_user = 'root'\ndeadline = '1m'\nwatch = false", h.cfg.SpoolDir, h.cfg.StoreDir)
	must(t, errors.Join(err, os.WriteFile(h.dir+"/jobwire.toml", []byte(settings), 0o600)))
	return h
}

// captureRank leaves the folder of a job with one rank. These hooks start no watcher, which the tracer would wait for.
func (h bareHooks) captureRank(t *testing.T, job int) {
	t.Helper()
	must(t, os.CopyFS(fmt.Sprint(h.cfg.SpoolDir, "/capture/", job), os.DirFS(Repo("testdata/formats/v1/capture"))))
}

func (h bareHooks) reports(t *testing.T, job uint32) (reports []evidence.Report) {
	t.Helper()
	s, err := store.Open(h.cfg)
	must(t, err)
	incoming, err := s.Incoming("c")
	must(t, err)
	for _, delivery := range incoming[job] {
		report, err := s.Peek(delivery, evidence.Read)
		must(t, err)
		reports = append(reports, report)
	}
	return reports
}

// run traces a hook and its child to their end. The child is killed as it enters its killAt'th step, if it has that many.
// strace could inject the signal, but it counts for each thread, and Go moves work between threads.
func (h bareHooks) run(t *testing.T, hook string, job, killAt int) (killed bool) {
	t.Helper()
	cmd := exec.Command(Binaries(t) + "/jobwire-" + hook)
	cmd.Env = append(strings.Fields("SLURM_CLUSTER_NAME=c SLURMD_NODENAME=n1 SLURM_JOB_UID=0"),
		fmt.Sprint("SLURM_JOB_ID=", job), "JOBWIRE_CONFIG="+h.dir+"/jobwire.toml", "XDG_RUNTIME_DIR="+h.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(t, cmd.Start())
	defer func() { must(t, cmd.Process.Release()) }()

	const options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_EXITKILL
	for step := 0; ; {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return killed
		case err == nil && !status.Stopped() && tid == cmd.Process.Pid && status != 0:
			t.Errorf("the %s would drain the node: wait status %#x", hook, status)
		case err == nil && status.Stopped():
			_ = unix.PtraceSetOptions(tid, options) // these fail only for a thread that has just died
			if status.StopSignal() == unix.SIGTRAP|0x80 && h.entersStep(tid) {
				if step++; step == killAt {
					killed = unix.Kill(tid, unix.SIGKILL) == nil
				}
			}
			_ = unix.PtraceSyscall(tid, 0)
		}
	}
}

// entersStep reports whether a stopped thread is about to change the spool or the store.
func (h bareHooks) entersStep(tid int) bool {
	var call struct { // struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
		unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if errno != 0 || call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_LINKAT:
		return true
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FCHMOD:
		file, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", tid, call.args[0]))
		return strings.HasPrefix(file, h.dir+"/data/")
	}
	return false
}
