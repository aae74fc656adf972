// Package supervise keeps a Slurm hook from hurting a node: whatever its work does, the hook exits 0 within the deadline.
//
// A process cannot exit while one of its threads is stuck on a hung mount or device. So the process that Slurm starts opens no
// file. It runs itself again as a detached child and watches a pipe, on which the child sends the configured deadline and
// which the child closes once Slurm need wait no longer.
package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"jobwire/internal/config"
	"jobwire/internal/version"
)

const (
	childArg = "--detached"
	pipeFD   = 3
)

// Main is the whole of a hook's main function. It has no way to fail, because a failing hook drains the node.
func Main(program string, work Work) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == childArg:
		syscall.CloseOnExec(pipeFD)
		child(program, work, os.NewFile(pipeFD, "supervisor"))
	case len(os.Args) > 1 || os.Getenv("SLURM_JOB_ID") == "":
		fmt.Printf("jobwire-%s %s\nSlurm runs this hook, without arguments. `jobwire doctor --site` checks the installation.\n",
			program, version.Version)
	default:
		if err := supervise(time.Now()); err != nil {
			fmt.Fprintf(os.Stderr, "jobwire-%s: %v\n", program, err)
		}
	}
}

func supervise(start time.Time) error {
	pipe, err := startChild()
	if err != nil {
		return err
	}
	defer pipe.Close()
	// The default holds until the child has read the settings, which may never happen.
	for deadline := config.Default().Deadline; err == nil; {
		if err = pipe.SetReadDeadline(start.Add(usable(deadline))); err == nil {
			err = binary.Read(pipe, binary.NativeEndian, (*int64)(&deadline))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("left the work unfinished: %w", err)
}

// usable leaves a tenth of the deadline for the process to start and to end.
func usable(deadline time.Duration) time.Duration { return deadline - deadline/10 }

// startChild gives the child its own session, since slurmd kills the hook's process group, and its own stdio, since slurmd
// reads the hook's to the end.
func startChild() (pipe *os.File, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	// os.StartProcess would clone once more, to probe for pidfd.
	_, err = syscall.ForkExec(self, []string{self, childArg}, &syscall.ProcAttr{
		Env:   append([]string{"GOMAXPROCS=2"}, os.Environ()...), // setting up 128 takes longer than a snapshot
		Files: []uintptr{null.Fd(), null.Fd(), null.Fd(), childEnd.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return pipe, err
}
