package live

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"jobwire/internal/capture/launcher"
)

// stopGrace is how long a launcher gets to end its ranks.
const stopGrace = 10 * time.Second

// StopChildren ends all that this process started, and returns once it has gone. A launcher is asked once and left to end its
// own daemons and ranks. A script is ended before its launch, so that it starts no other.
func StopChildren() {
	asked := descendants(os.Getpid(), func(name string) bool { return launcher.IsLauncher([]string{name}) })
	for _, p := range asked {
		_ = p.Signal(syscall.SIGTERM) // it may have just ended
	}
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		asked = slices.DeleteFunc(asked, gone)
		if len(asked) == 0 {
			return
		}
	}
	for _, p := range asked {
		for _, left := range append(descendants(p.Pid, func(string) bool { return false }), p) {
			_ = left.Kill()
		}
	}
}

// descendants returns the processes below one, parents first, but none below a leaf. Each is held by a pidfd.
func descendants(pid int, leaf func(name string) bool) (all []*os.Process) {
	children, names := map[int][]int{}, map[int]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well-formed
	for _, path := range paths {
		child, _ := strconv.Atoi(filepath.Base(path))
		if name, _, parent := stat(child); parent > 0 {
			children[parent], names[child] = append(children[parent], child), name
		}
	}
	for queue := children[pid]; len(queue) > 0; queue = queue[1:] {
		p, _ := os.FindProcess(queue[0]) // never fails on Linux
		all = append(all, p)
		if !leaf(names[p.Pid]) {
			queue = append(queue, children[p.Pid]...)
		}
	}
	return all
}

// stat returns a process's name, state and parent, or zeros if it has gone (proc_pid_stat(5)).
func stat(pid int) (name, state string, parent int) {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, text, _ := strings.Cut(string(data), "(")
	end := strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if end < 0 || len(fields) < 2 {
		return "", "", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return text[:end], fields[0], parent
}

func gone(p *os.Process) bool {
	_, state, _ := stat(p.Pid)
	return state == "Z" || p.Signal(syscall.Signal(0)) != nil
}

// SignalStep asks Slurm to send a signal to every task of a step, such as "42.0".
func SignalStep(slurmBinDir, step string, signal syscall.Signal) error {
	_, err := slurmTools{slurmBinDir}.output(context.Background(), "scancel", "--signal="+strconv.Itoa(int(signal)), step)
	return err
}
