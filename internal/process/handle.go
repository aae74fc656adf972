package process

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Handle is something of a process whose opening the kernel may allow only to root.
type Handle byte

// The handles.
const (
	Memory      Handle = iota + 1
	Samples            // of its main thread, in the kernel too
	UserSamples        // of its main thread, only while it runs outside the kernel
	Stdout
	Stderr
)

// Opener returns a descriptor for a handle of a process.
type Opener func(pid int, h Handle) (fd int, err error)

// Open is the Opener with the caller's own rights.
func Open(pid int, h Handle) (fd int, err error) {
	switch h {
	case Memory:
		return unix.Open(fmt.Sprintf("/proc/%d/mem", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	case Samples, UserSamples:
		// The software clock takes no hardware counter from PAPI or perf. A sample holds nothing of the kernel's.
		attr := unix.PerfEventAttr{
			Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
			Sample: uint64(periods[0].period), Sample_type: unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
			Sample_regs_user: sampledRegisters(), Sample_stack_user: sampledStack, Bits: unix.PerfBitExcludeHv,
		}
		if h == UserSamples {
			attr.Bits |= unix.PerfBitExcludeKernel
		}
		return unix.PerfEventOpen(&attr, pid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	case Stdout, Stderr:
		pidfd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(pidfd)
		return unix.PidfdGetfd(pidfd, unix.Stdout+int(h-Stdout), 0) // from Linux 5.6
	}
	return -1, errors.Join(os.ErrInvalid, fmt.Errorf("no handle %d", h))
}
