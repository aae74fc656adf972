package attach

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/environ"
)

// Connect returns a connection to the watcher that serves a process. That is the job's, or else under `jobwire run` one that is
// started here, as the user, by whoever comes first. step is the process's step: Slurm may kill all that a step has left when it
// ends, so no step must depend on the watcher of another.
func Connect(o launcher.Options, env environ.Env, node, step string) (Conn, error) {
	var names []string
	for _, job := range append(launcher.Jobs(env), o.Job) {
		names = append(names, JobSocket(job, true), JobSocket(job, false))
	}
	if o.Dir == "" {
		return Dial(Wait(env), names...)
	}
	own := RunSocket(o.Dir, step)
	names = append(names, RunSocket(o.Dir, ""), own)
	if c, err := Dial(Wait(env), names...); err == nil {
		return c, nil
	}
	// Whoever gets the name starts the watcher.
	listener, err := Listen(own)
	if err == nil {
		defer listener.Close()
		err = start(listener, o, node)
	}
	if err != nil && !errors.Is(err, unix.EADDRINUSE) {
		return -1, err
	}
	c, err := Dial(Wait(env), own)
	for attempt := 0; err != nil && attempt < 20; attempt++ { // another has the name, and is about to listen
		_, _ = unix.Poll(nil, 5)
		c, err = Dial(Wait(env), own)
	}
	return c, err
}

// start runs `jobwire watch` from beside this program, in a session of its own, with the socket as its descriptor 3.
func start(listener *os.File, o launcher.Options, node string) error {
	self, err := os.Executable()
	program := filepath.Join(filepath.Dir(self), "jobwire")
	if err := errors.Join(err, unix.Access(program, unix.X_OK)); err != nil {
		return err
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(null)
	args := []string{program, "watch", "--node=" + node, "--sysfs=" + o.Sysfs}
	for _, device := range o.Exclude {
		args = append(args, "--exclude="+device)
	}
	attr := &syscall.ProcAttr{
		Dir: "/", Env: launcher.WatcherEnv, Files: []uintptr{uintptr(null), uintptr(null), uintptr(null), listener.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true},
	}
	// It must be an orphan. A rank may wait for all of its children, Hydra's proxy takes any child that ends for a rank, and
	// slurmstepd without cgroups kills what descends from a step the moment its last task ends.
	pid, err := syscall.ForkExec("/bin/sh", append([]string{"sh", "-c", `"$0" "$@" &`}, args...), attr)
	if err == nil {
		_, _ = syscall.Wait4(pid, nil, 0, nil) // at worst the rank has a zombie
	}
	return err
}
