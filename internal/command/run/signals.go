package run

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jobwire/internal/command/live"
	"jobwire/internal/environ"
)

// passedOn are the signals that end a process, and that people and Slurm send.
var passedOn = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	syscall.SIGTERM, syscall.SIGXCPU,
}

// catch keeps some signals from ending this process, and returns the channel on which they come instead.
func catch(list []syscall.Signal) <-chan os.Signal {
	signals := make(chan os.Signal, 2*len(list))
	for _, sig := range list {
		if !signal.Ignored(sig) { // under nohup, the command must inherit that
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// grace is how long the record may still take after a signal that came when the command had already ended.
const grace = 3 * time.Second

// wait runs a command to its end, calls finish, and then ends as the command did.
func (s *session) wait(command []string, env environ.Env, finish func(status int)) int {
	signals := catch(passedOn)
	runtime.LockOSThread() // the kernel sends Pdeathsig when the thread that started the child ends
	status, err := supervise(s.which(command[0]), command, env, signals)
	if err != nil {
		s.warn("%v", err)
		s.emptyFolder()
		return shellStatus(err)
	}
	signal.Ignore(syscall.SIGPIPE) // nobody may be reading the report
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer func() {
			if fault := recover(); fault != nil {
				s.warn("no record, because of a bug: %v", fault)
			}
		}()
		finish(status.ExitStatus())
	}()
	select {
	case <-finished:
	case <-signals:
		select {
		case <-finished:
		case <-time.After(grace):
		}
	}
	if s.refused.Load() {
		return live.StoppedStatus
	}
	return endAs(status)
}

// endAs returns a child's exit status. If the child died of a signal, so does this process.
func endAs(status syscall.WaitStatus) int {
	if status.Signaled() {
		die(status.Signal())
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// supervise runs a command in this process group, and passes on the signals that it did not get itself.
func supervise(path string, command []string, env environ.Env, signals <-chan os.Signal) (syscall.WaitStatus, error) {
	witness := newWitness()
	defer func() { witness.stop() }()
	attr := &os.ProcAttr{
		Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}
	started, err := os.StartProcess(path, command, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script without "#!", which a shell would run
		started, err = os.StartProcess("/bin/sh", append([]string{"sh", path}, command[1:]...), attr)
	}
	if err != nil {
		return 0, err
	}
	ended := make(chan syscall.WaitStatus)
	go func() {
		state, _ := started.Wait()                // it is our child, and nothing else waits for it
		ended <- state.Sys().(syscall.WaitStatus) //nolint:forcetypeassert // Linux only
	}()
	for {
		select {
		case status := <-ended:
			return status, nil
		case sig := <-signals:
			if witness.got(sig) {
				witness.stop()
				witness = newWitness()
			} else {
				_ = started.Signal(sig) // it may have just ended
			}
		}
	}
}

// A witness is an idle process beside the command. Ctrl-C and scancel signal every process, and mpirun and srun take a
// second signal for an order to quit without cleaning up. So only a signal that spared the witness is passed on.
type witness struct {
	input io.Closer
	fate  chan os.Signal
}

// witnessDelay is how much later than to us a signal may come to the witness. Slurm sends them one by one.
const witnessDelay = 100 * time.Millisecond

func newWitness() *witness {
	cat := exec.Command("/bin/cat")
	input, err := cat.StdinPipe()
	if err != nil || cat.Start() != nil {
		return nil
	}
	_ = unix.Prlimit(cat.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) // SIGQUIT would leave a core file
	w := &witness{input, make(chan os.Signal, 1)}
	go func() {
		_ = cat.Wait()
		w.fate <- cat.ProcessState.Sys().(syscall.WaitStatus).Signal() //nolint:forcetypeassert // Linux only
	}()
	return w
}

func (w *witness) got(sig os.Signal) bool {
	if w == nil {
		return false
	}
	select {
	case fate := <-w.fate:
		return fate == sig
	case <-time.After(witnessDelay):
		return false
	}
}

func (w *witness) stop() {
	if w != nil {
		_ = w.input.Close() // cat ends with its input
	}
}

// die ends this process by a signal, as its default action does. Go's own handler would print a trace or ignore it.
func die(sig syscall.Signal) {
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // ours would overwrite the command's core file
	var defaultAction [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
}
