package live

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/process"
	"jobwire/internal/slurm"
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
		if stat, _ := process.ReadStat(child); stat.Parent > 0 {
			children[stat.Parent], names[child] = append(children[stat.Parent], child), stat.Name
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

func gone(p *os.Process) bool {
	_, alive := process.ReadStat(p.Pid)
	return !alive || p.Signal(syscall.Signal(0)) != nil
}

// SignalStep asks Slurm to send a signal to every task of a step, such as "42.0".
func SignalStep(slurmBinDir, step string, signal syscall.Signal) error {
	_, err := slurm.Commands(slurmBinDir).Run(context.Background(), "scancel", "--signal="+strconv.Itoa(int(signal)), step)
	return err
}
