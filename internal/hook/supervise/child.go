// Package supervise runs a hook's work in the detached child that package parent starts, and caps the children that are stuck.
package supervise

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"jobwire/internal/config"
	"jobwire/internal/store"
	"jobwire/internal/version"
)

// lifetime ends a child that is still waiting. Most hangs, a hard NFS mount among them, let a process exit.
const lifetime = 10 * time.Minute

// Call is one run of a hook.
type Call struct {
	Config config.Config
	Getenv func(string) string
	Log    Log
	Due    time.Time // when Slurm goes on. Late work is not cut short: a slow epilog's report is still worth having.
}

// Work is what Slurm waits for.
type Work func(Call) (FollowUp, error)

// FollowUp is work that delays nobody. It may be nil.
type FollowUp func() error

// CrashFile is where a child's last panic is written, since it has no stderr. It is empty if there was none.
func CrashFile(program string) string { return filepath.Join(RuntimeDir(), program+".crash") }

// Main is the whole of a hook's main function.
func Main(program string, work Work) {
	if len(os.Args) != 2 || os.Args[1] != "--detached" {
		fmt.Printf("jobwire-%s %s\nSlurm runs this hook, without arguments. `jobwire doctor --site` checks the installation.\n",
			program, version.Version)
		return
	}
	const pipe = 3
	syscall.CloseOnExec(pipe)
	child(program, work, os.NewFile(pipe, "parent"))
}

// usable leaves a tenth of the deadline for the hook's process to start and to end.
func usable(deadline time.Duration) time.Duration { return deadline - deadline/10 }

func child(program string, work Work, parent io.WriteCloser) {
	start := time.Now()
	time.AfterFunc(lifetime, func() { os.Exit(0) })
	store.DieOnSignals() // or a hung mount would hold up a restart of the Slurm daemon, in whose cgroup this runs
	syscall.Umask(0o022)
	_ = os.Unsetenv("GOMAXPROCS") // not for the annotator
	if f, err := os.OpenFile(CrashFile(program), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = errors.Join(debug.SetCrashOutput(f, debug.CrashOptions{}), f.Close()) // the work matters more
	}
	log := NewLog(program)
	overdue := time.AfterFunc(usable(config.Default().Deadline), func() {
		log.Warn("past the deadline; Slurm goes on without this hook")
	})

	var cfg config.Config
	var followUp FollowUp
	err := settings.Run(func() (err error) {
		cfg, err = config.Load()
		return err
	})
	if err == nil {
		_, _ = io.WriteString(parent, usable(cfg.Deadline).String()) // it may have left
		due := start.Add(usable(cfg.Deadline))
		overdue.Reset(time.Until(due))
		err = spool.Run(func() (err error) {
			followUp, err = work(Call{Config: cfg, Getenv: os.Getenv, Log: log, Due: due})
			return err
		})
	}
	overdue.Stop()
	_ = parent.Close()
	if err != nil {
		log.Error("failed", Cause(err))
	}
	if followUp == nil {
		return
	}
	time.Sleep(time.Millisecond) // lets the parent end first, which may have been woken on this processor
	if err := followUp(); err != nil {
		log.Warn("left for a later hook", Cause(err))
	}
}
