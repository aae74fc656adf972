package launcher

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
	"jobwire/internal/library/openmpi"
)

// standInVariable holds the folder of the stand-ins, then the shim's flags, a line each.
const standInVariable = "JOBWIRE_SRUN"

// standIns are the programs that the shim stands in for: launchers, to get in front of their ranks, and sbatch, to keep
// capture out of the job that it submits.
var standIns = []string{"srun", "sbatch", "mpiexec", "mpirun", "mpiexec.hydra"}

// IsStandIn reports whether the shim was called by the name of another program.
func IsStandIn(program string) bool { return slices.Contains(standIns, filepath.Base(program)) }

// links, beside the stand-ins, holds the shim under their names.
const links = ".links"

// StandIn makes scripts that call one of standIns reach the shim instead, which calls Real. It puts the stand-ins into the
// folder dir, and returns the variables to run such scripts with.
func (s Shim) StandIn(dir string, env environ.Env) (variables []string, err error) {
	s.Options.Via, s.Options.Chained = "", false
	lines := append([]string{dir}, s.Options.Args()...)
	if strings.Contains(dir, ":") || strings.Contains(strings.Join(lines, ""), "\n") {
		return nil, errors.New("a folder's name has a colon or a line break")
	}
	for _, name := range standIns {
		path := environ.Which(name, withoutStandIns(env).Dirs("PATH"))
		// Scripts find an installation by where its mpirun is. So Hydra has a stand-in only where it calls no srun.
		if path == "" || strings.HasPrefix(name, "mpi") && (env.Get("SLURM_JOB_ID") != "" || !IsHydra(path)) {
			continue
		}
		if err := s.writeStandIn(dir, name, path, env); err != nil {
			return nil, err
		}
		variables = []string{"PATH=" + dir + ":" + env.Get("PATH"), standInVariable + "=" + strings.Join(lines, "\n")}
	}
	return variables, nil
}

// writeStandIn writes a script that runs the shim under a program's name, or that program where the shim cannot run.
func (s Shim) writeStandIn(dir, name, program string, env environ.Env) error {
	script, link := filepath.Join(dir, name), filepath.Join(dir, links, name)
	interpreter := strings.NewReplacer(" -pc", " -p", " -c", "").Replace(strings.Join(shell(env), " ")) // it reads a file
	text := "#!" + interpreter + "\n" + s.ifItRuns(`exec `+quote(link)+` "$@"`) + `exec ` + quote(program) + ` "$@"` + "\n"
	return errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(s.Path, link),
		os.WriteFile(script, []byte(text), 0o700), unix.Access(script, unix.X_OK)) // a file system may be mounted noexec
}

// withoutStandIns undoes StandIn, however often it was done.
func withoutStandIns(env environ.Env) environ.Env {
	own, _, _ := strings.Cut(env.Get(standInVariable), "\n")
	dirs := slices.DeleteFunc(env.Dirs("PATH"), func(dir string) bool {
		return own != "" && dir == own || slices.ContainsFunc(standIns, func(name string) bool {
			target, _ := os.Readlink(filepath.Join(dir, links, name))
			return filepath.Base(target) == ShimName
		})
	})
	return env.Without(func(name, _ string) bool { return name == standInVariable }).With("PATH=" + strings.Join(dirs, ":"))
}

// Real turns a call of a stand-in into one of the program itself. path is "" if there is none.
func Real(shimPath string, command []string, given environ.Env) (path string, _ []string, _ environ.Env) {
	env := withoutStandIns(openmpi.WithoutCapture(given))
	name := filepath.Base(command[0])
	path, command[0] = environ.Which(name, env.Dirs("PATH")), name
	s := Shim{Path: shimPath}
	flags := flag.NewFlagSet(ShimName, flag.ContinueOnError)
	s.Options.Register(flags)
	lines := strings.Split(given.Get(standInVariable), "\n")
	switch {
	case name == "sbatch":
		return path, command, withoutAgents(env)
	case len(lines) == 1 || flags.Parse(lines[1:]) != nil:
	case name == "srun":
		rewritten := s.Srun(command, env)
		if len(rewritten) == len(command) && !Relaunches(command) && !asksOnly(command) {
			noteUnseen(lines[0])
		}
		command = rewritten
	case IsHydra(path):
		command[0] = path // it finds its proxy by this
		if rewritten := s.Hydra(command, env); rewritten != nil {
			command = rewritten
		} else if !asksOnly(command) {
			noteUnseen(lines[0])
		}
	}
	return path, command, env
}

const unseenFile = ".unseen"

// LeftUnseen reports whether one of the stand-ins in a folder left a launch as it was.
func LeftUnseen(dir string) bool {
	return unix.Access(filepath.Join(dir, unseenFile), unix.F_OK) == nil
}

func noteUnseen(dir string) {
	_ = os.WriteFile(filepath.Join(dir, unseenFile), nil, 0o600) // the folder has gone once there is nobody to tell
}

// asksOnly reports whether a launcher is called with no more than one option, such as --version.
func asksOnly(command []string) bool {
	return len(command) == 1 || len(command) == 2 && strings.HasPrefix(command[1], "-")
}
