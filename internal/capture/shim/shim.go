// Package shim runs in front of a rank. It tells the watcher of the rank, and sets what the watcher answers.
// Whatever goes wrong here, the rank runs as it would have.
package shim

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/environ"
	"jobwire/internal/library/openmpi"
)

// Exec replaces this process with a rank. It returns only if the rank cannot be run at all.
// The calling goroutine must be locked to its thread.
func Exec(o launcher.Options, command []string, env environ.Env) error {
	env, ignored := launcher.Unprobed(env)
	env = openmpi.WithoutCapture(env) // inherited from a rank that spawned this one, or from an earlier shim
	if !o.Chained && (o.Via == launcher.ORTE || o.Via == launcher.PRRTE) {
		install := openmpi.Find(openmpi.ReadProgram(launcher.Which(command[0], env)), env)
		command = slices.Concat(launcher.FileAgent(o.Via, env, install), command)
	}
	path := launcher.Which(command[0], env)
	if path == "" {
		path = command[0] // for the kernel to say why not
	}
	if o.Via == launcher.Srun {
		command[0] = srunName(command[0], path)
	}
	if !o.Inherited(env) && !launcher.Cramped(env) {
		env = env.With(announce(o, command, env)...)
	}
	return become(path, command, env, ignored)
}

// StandIn replaces this process with the program by whose name it was called. It returns only if that cannot be run.
func StandIn(self string, command []string, env environ.Env) error {
	env, ignored := launcher.Unprobed(env)
	path, command, env := launcher.Real(self, command, env)
	return become(path, command, env, ignored)
}

func become(path string, command []string, env environ.Env, ignored []os.Signal) error {
	for _, sig := range ignored {
		signal.Ignore(sig)
	}
	return fmt.Errorf("%s: %w", command[0], syscall.Exec(path, command, env))
}

// srunName returns the argv[0] that slurmstepd would give a program (_build_path in task.c).
func srunName(name, path string) string {
	if cwd, err := syscall.Getwd(); err == nil && strings.HasPrefix(name, ".") {
		return cwd + "/" + name
	}
	if strings.HasPrefix(path, "/") {
		return path
	}
	return name
}

// announce returns the variables that turn the verbose log on, if the watcher has taken the rank's descriptors.
func announce(o launcher.Options, command []string, env environ.Env) (variables []string) {
	defer func() { _ = recover() }() // a bug of ours may cost the evidence, but not the rank
	daemon := launcher.DaemonEnv(o.Via, env, os.Getpid())
	c, err := attach.Connect(o, env, launcher.Node(daemon), launcher.Step(daemon))
	if err != nil {
		return nil
	}
	defer c.Close()
	reply, err := c.Ask(attach.Request{Via: o.Via, Dir: o.Dir, Room: hasRoom(), Command: command, Env: env})
	if err != nil || reply.Need != attach.Nothing && handOver(c, reply.Need) != nil {
		return nil
	}
	if reply.Tracer != 0 {
		// Under Yama this lets one process read the rank's memory. It outlasts exec but not fork.
		_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(reply.Tracer), 0, 0, 0)
	}
	return reply.Variables
}
