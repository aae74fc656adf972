// Package run is `jobwire run`: it runs a command with capture on, and makes a record of it without the site's help.
//
// The command comes first. Whatever goes wrong here is a line on stderr, and never changes how the command runs or ends.
package run

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"jobwire/internal/capture"
	"jobwire/internal/capture/attach"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/hook/spool"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/report/screen"
)

// Options is a command and what to do with its record.
type Options struct {
	Command []string
	Out     string // the record's file; by default a new one in the working directory
	Dir     string // where the capture folder is made; by default the working directory
	Quiet   bool   // print no report
	Require bool   // stop a launch that is sure to be on TCP between nodes
	Stderr  io.Writer
}

// session is one run.
type session struct {
	Options
	env     environ.Env
	source  counters.Source
	fabric  []string         // the setting fabric_devices
	folder  string           // "" when ranks are not captured
	private *capture.Private // holds the stand-ins
	direct  bool             // the command is one launch, and not a script that may make any
	watcher *attach.Conn     // to the one on this node; nil without one
	gaps    []evidence.Gap
	opened  time.Time
	before  evidence.Snapshot
	refused atomic.Bool // a launch did not meet --require
}

// Run runs the command and returns its exit status. If the command died of a signal, so does this process.
func Run(o Options) int {
	s := &session{Options: o, env: os.Environ()}
	if err := s.check(); err != nil {
		s.warn("%s: %v", o.Command[0], err)
		return shellStatus(err)
	}
	if launcher.Cramped(s.env) {
		s.warn("the limits on memory, processes or files leave no room for jobwire, so there will be no record")
		_ = syscall.Exec(s.which(o.Command[0]), o.Command, s.env) // where that fails, wait has a shell try, or says why
		return s.wait(o.Command, s.env, func(int) {})
	}
	cfg, err := config.Load()
	if err != nil {
		s.warn("%v; using the default settings", err)
		cfg = config.Default()
	}
	if spool.Disabled(cfg.SpoolDir) {
		s.warn("jobwire is switched off on this node, so there will be no record")
		return s.wait(o.Command, s.env, func(int) {})
	}
	s.source = counters.Source{Sysfs: cfg.Sysfs, Exclude: cfg.ExcludeDevices}
	s.fabric = cfg.FabricDevices
	s.opened, s.before = time.Now().UTC(), counters.Take(s.source)
	command, env := s.prepare(cfg)
	return s.watched(command, env)
}

func (s *session) warn(format string, args ...any) {
	fmt.Fprintln(s.Stderr, "jobwire:", screen.Lines(fmt.Sprintf(format, args...)))
}

func (s *session) which(program string) string { return environ.Which(program, s.env.Dirs("PATH")) }

// check says why the command cannot be run at all.
func (s *session) check() error {
	if s.which(s.Command[0]) != "" {
		return nil
	}
	if _, err := os.Stat(s.Command[0]); err == nil && filepath.Base(s.Command[0]) != s.Command[0] {
		return fs.ErrPermission
	}
	return errNotFound
}

var errNotFound = errors.New("command not found")

// shellStatus is the status that a shell gives for a command that it could not start.
func shellStatus(err error) int {
	if errors.Is(err, errNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// prepare returns the command and the environment that put the shim in front of every rank.
func (s *session) prepare(cfg config.Config) ([]string, environ.Env) {
	shim, gap := s.shim(cfg)
	if gap != "" {
		s.gaps = append(s.gaps, gap)
		return s.Command, s.env
	}
	s.joinWatcher(shim.Options)
	env := s.env.With(shim.Variables(s.env)...)
	s.direct = true
	switch path := s.which(s.Command[0]); {
	case launcher.IsContainerRuntime(path): // its image may have neither the shim nor a shell, and the watcher sees into it
		s.direct = false
		return s.Command, s.env
	case launcher.IsHydra(path):
		if command := shim.Hydra(s.Command, s.env); command != nil {
			return command, s.env
		}
		if s.env.Get("SLURM_JOB_ID") == "" { // or the stand-in for srun meets its proxies
			return s.Command, s.env
		}
	case launcher.IsMpirun(path):
		command, variables := shim.Mpirun(s.Command, s.env)
		return command, s.env.With(variables...)
	case filepath.Base(path) == "srun":
		return shim.Srun(s.Command, s.env), env
	case openmpi.ReadProgram(path).MPI():
		return shim.Singleton(s.Command, s.env), env
	default:
		s.direct = false
	}
	standIns, err := s.standIn(shim, env)
	if err != nil {
		s.gaps = append(s.gaps, evidence.GapNoStandIn)
	}
	return s.Command, env.With(standIns...)
}

// standInDir, in the capture folder, holds the stand-ins of a script that runs on another node. No node has such a name.
const standInDir = ".bin"

// standIn returns the variables that lead a script to the stand-ins. They are kept on this node where possible, since a mount
// that hangs would stop a script that has it on its PATH. /dev/shm will not do: systemd may empty it when the user logs out.
func (s *session) standIn(shim launcher.Shim, env environ.Env) (variables []string, err error) {
	if filepath.Base(s.Command[0]) != "sbatch" {
		s.private, _ = capture.NewPrivate("/tmp") // the capture folder will do
	}
	if s.private != nil {
		if variables, err := shim.StandIn(s.private.Path, env); err == nil {
			return variables, nil
		}
	}
	dir := filepath.Join(s.folder, standInDir)
	if s.folder == "" || os.Mkdir(dir, 0o700) != nil {
		return nil, fs.ErrNotExist
	}
	return shim.StandIn(dir, env)
}

// shim finds jobwire-rank and makes the folder that it writes to, or says why ranks cannot be captured.
func (s *session) shim(cfg config.Config) (launcher.Shim, evidence.Gap) {
	if cfg.Capture == "off" {
		return launcher.Shim{}, evidence.GapCaptureOff
	}
	self, _ := os.Executable() // PATH may still have it
	found := environ.Which(launcher.ShimName, append([]string{filepath.Dir(self)}, s.env.Dirs("PATH")...))
	path, err := filepath.Abs(found)
	if found == "" || err != nil {
		return launcher.Shim{}, evidence.GapNoShim
	}
	parent := cmp.Or(s.Dir, ".")
	if err := s.makeFolder(parent); err != nil {
		// The job's own record, and the ranks on this node, can do without a shared folder.
		s.warn("cannot make a capture folder in %s: %v; choose another with --dir", parent, cmp.Or(errors.Unwrap(err), err))
		_ = s.makeFolder(os.TempDir())
	}
	return launcher.Shim{Path: path, Options: launcher.Options{
		Dir: s.folder, Job: s.env.Get("SLURM_JOB_ID"), Sysfs: cfg.Sysfs, Exclude: cfg.ExcludeDevices,
	}}, ""
}
