// Package launcher puts jobwire-rank in front of the ranks of mpirun, Hydra and srun, and reads what those tell a rank
// about itself.
package launcher

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
)

// ShimName is the program that runs in front of every rank. It is installed beside jobwire.
const ShimName = "jobwire-rank"

// Via is what started a rank.
type Via string

// The launchers. With none, the rank's environment decides.
const (
	ORTE   Via = "orte"  // mpirun up to Open MPI 4.1
	PRRTE  Via = "prte"  // mpirun from 5.0
	Hydra  Via = "hydra" // mpiexec of MPICH and its descendants
	Srun   Via = "srun"
	Worker Via = "worker" // torchrun, or a launcher like it
	Direct Via = "direct" // nothing did: a singleton
	Task   Via = "task"   // slurmstepd did, and the SPANK plugin tells of it. It may be a rank, a script or a daemon
	Run    Via = "run"    // it is `jobwire run` itself
)

// Options is what the shim is told. It travels as arguments, because each launcher forwards different variables.
type Options struct {
	Dir     string   // the folder of `jobwire run`
	Job     string   // the job, for ranks that Slurm did not start
	Sysfs   string   // where to read each launch's counters; "" for none
	Exclude []string // devices not to read
	Via     Via
	Chained bool // the command starts with the user's own fork agent
}

// Register has a flag set fill in the options.
func (o *Options) Register(flags *flag.FlagSet) {
	flags.StringVar(&o.Dir, "dir", "", "the `DIR` of jobwire run")
	flags.String("spool", "", "nothing: the agent of a job that started under release 0.2 has it, and must not fail its ranks")
	flags.StringVar(&o.Job, "job", "", "the job's raw `ID`")
	flags.StringVar(&o.Sysfs, "sysfs", "", "take each launch's counters from `DIR`")
	flags.Func("exclude", "a `DEVICE` not to read", func(s string) error { o.Exclude = append(o.Exclude, s); return nil })
	flags.StringVar((*string)(&o.Via), "via", "", "the `LAUNCHER`: orte, prte, hydra, srun or direct")
	flags.BoolVar(&o.Chained, "chained", false, "the command starts with the user's own fork agent")
}

// Args returns the flags that Register reads back.
func (o Options) Args() []string {
	var args []string
	add := func(name, value string) {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	add("dir", o.Dir)
	add("job", o.Job)
	add("sysfs", o.Sysfs)
	for _, device := range o.Exclude {
		add("exclude", device)
	}
	add("via", string(o.Via))
	if o.Chained {
		add("chained", "true")
	}
	return args
}

// Jobs returns the ids of the job that a rank is in. The components of a heterogeneous job have one each, and a node's
// prolog knew only one of them.
func Jobs(env environ.Env) []string {
	jobs := []string{env.Get("SLURM_JOB_ID")}
	for name, value := range env.All() {
		if strings.HasPrefix(name, "SLURM_JOB_ID_HET_GROUP_") {
			jobs = append(jobs, value)
		}
	}
	return jobs
}

// Inherited reports whether the options are those of another job, whose agent came along when it submitted this one.
func (o Options) Inherited(env environ.Env) bool {
	return (o.Via == ORTE || o.Via == PRRTE) && o.Job != "" && env.Get("SLURM_JOB_ID") != "" && !slices.Contains(Jobs(env), o.Job)
}

// IsBatchScript reports whether a task is a job's script, whose variables may name a step of the job that submitted it.
func IsBatchScript(command []string) bool {
	return slices.ContainsFunc(command, func(word string) bool { return filepath.Base(word) == "slurm_script" })
}

// IsMpirun reports whether a program is Open MPI's launcher. Debian's alternatives add ".openmpi".
func IsMpirun(program string) bool {
	switch strings.TrimSuffix(filepath.Base(program), ".openmpi") {
	case "mpirun", "mpiexec", "orterun", "prterun", "oshrun", "shmemrun":
		return true
	}
	return false
}

// IsLauncher reports whether a command is a launcher or one of its daemons, and so not a rank.
func IsLauncher(command []string) bool {
	return len(command) > 0 && (IsMpirun(command[0]) || IsProxy(command) || slices.Contains(daemons, filepath.Base(command[0])))
}

var daemons = []string{"orted", "prted", "ompi-prted", "prte", "ompi-prterun", "mpiexec.hydra", "srun"}

// Relaunches reports whether a command is a launcher of an MPI's or one of its daemons, perhaps behind a wrapper.
func Relaunches(command []string) bool {
	return slices.ContainsFunc(command, func(word string) bool {
		return filepath.Base(word) != "srun" && IsLauncher([]string{word})
	})
}

// MayCallMpirun reports whether a task needs the agent: it is a job's script, a shell that is typed into, or mpirun or its
// daemon. Any other task that calls mpirun is a wrapper, and is left as it is.
func MayCallMpirun(command []string, env environ.Env) bool {
	ofOpenMPI := IsLauncher(command) && Relaunches(command[:1]) && !IsProxy(command)
	return Step(env) == "" || IsBatchScript(command) || ofOpenMPI || env.Get("SLURM_PTY_PORT") != "" && isShell(command[0])
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "ksh", "csh", "tcsh", "fish"}, filepath.Base(program))
}

// SearchPath is where mpirun and srun look for a rank's program: in mpirun's --path, in PATH, and in the working directory.
func SearchPath(env environ.Env) []string {
	return slices.Concat(env.Dirs("OMPI_exec_path"), env.Dirs("PATH"), []string{"."})
}

// Which finds a rank's program.
func Which(name string, env environ.Env) string { return environ.Which(name, SearchPath(env)) }

// Program returns the name of a command's program. A program may have written anything over its arguments.
func Program(command []string) string {
	if len(command) == 0 {
		return ""
	}
	name, _, _ := strings.Cut(command[0], " ")
	return strings.ToValidUTF8(filepath.Base(name[:min(len(name), 1024)]), "?")
}

// Require is the variable by which a user asks for a launch on TCP to be stopped.
const Require = "JOBWIRE_REQUIRE"

// Required returns what a rank's user requires of it, or "".
func Required(env environ.Env) string {
	if env.Get("JOBWIRE") == "0" || env.Get("SPANK_JOBWIRE") == "off" || env.Get("_SLURM_SPANK_OPTION_jobwire_jobwire") == "off" {
		return ""
	}
	return env.Get(Require)
}

// WatcherEnv is the environment of a watcher's processes. They have little to do at once, and should stay small.
var WatcherEnv = []string{"GOMAXPROCS=1", "GOGC=25", "GODEBUG=disablethp=1"}
