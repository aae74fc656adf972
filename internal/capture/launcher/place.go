package launcher

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/slurm/hostlist"
)

// Place is where a process stands in its launch.
type Place struct {
	Launch    string // the same on every node, and different for every mpirun, step and spawn
	Parent    string
	Step      string
	Rank      int
	Size      int
	Launcher  evidence.Launcher // "" for a singleton
	LocalSize int               // on this node; 0 if unknown
}

// firstSpecialStep is the lowest of the numbers that Slurm gives the batch, extern and interactive steps (slurm.h).
const firstSpecialStep = 0xfffffff0

// Step returns the number of the Slurm step that a task is in, or "" if it is in none that srun started.
func Step(env environ.Env) string {
	if n, err := strconv.ParseUint(env.Get("SLURM_STEP_ID"), 10, 32); err != nil || n >= firstSpecialStep {
		return ""
	}
	return env.Get("SLURM_STEP_ID")
}

// Locate reads a rank's place from its environment.
func Locate(via Via, env environ.Env, pid int) Place {
	number := func(name string) int {
		n, _ := strconv.ParseUint(env.Get(name), 10, 31)
		return int(n)
	}
	switch step := Step(env); {
	case via == Worker:
		return locateWorker(env, number)
	case via == Hydra:
		step = Step(DaemonEnv(via, env, pid))
		return Place{
			Launch: hydraLaunch(env, hydraProxy(pid), step), Step: step, Launcher: evidence.Hydra,
			Rank: number("PMI_RANK"), Size: number("PMI_SIZE"), LocalSize: number("MPI_LOCALNRANKS"),
		}
	case via != Direct && via != Srun && env.Get("OMPI_COMM_WORLD_RANK") != "": // SLURM_PROCID is then the daemon's
		// ORTE numbers its jobs with 16 bits, which a long script uses up, but it also gives each mpirun a random key.
		var suffix string
		if key := env.Get(openmpi.Prefix + "orte_precondition_transports"); key != "" {
			suffix = fmt.Sprintf("-%04x", crc32.ChecksumIEEE([]byte(key))&0xffff)
		}
		p := Place{
			Launch: cmp.Or(env.Get("PMIX_NAMESPACE"), env.Get(openmpi.Prefix+"ess_base_jobid")) + suffix,
			Step:   step, Launcher: evidence.Mpirun,
			Rank: number("OMPI_COMM_WORLD_RANK"), Size: number("OMPI_COMM_WORLD_SIZE"), LocalSize: number("OMPI_COMM_WORLD_LOCAL_SIZE"),
		}
		if parent := parent(env); parent != "" {
			p.Parent = parent + suffix
		}
		return p
	case via != Direct && step != "":
		return Place{
			Launch: env.Get("SLURM_JOB_ID") + "." + step, Step: step, Launcher: evidence.Srun,
			Rank: number("SLURM_PROCID"), Size: cmp.Or(number("SLURM_NTASKS"), number("SLURM_STEP_NUM_TASKS")),
			LocalSize: len(strings.Split(env.Get("SLURM_GTIDS"), ",")),
		}
	}
	return Place{Launch: fmt.Sprintf("singleton-%s-%d", Node(env), pid), Size: 1, LocalSize: 1}
}

// StartedBySlurm returns Srun for a task of a step, and "" for any other process that the job did not start itself.
func StartedBySlurm(pid, parent int, env environ.Env) Via {
	job, step := StepOfDaemon(parent) // it may be hidden
	if Step(env) != "" && (job != "" && step == Step(env) || env.Get("SLURM_TASK_PID") == strconv.Itoa(pid)) {
		return Srun
	}
	return ""
}

// StartedBy returns the launcher of which a process is a rank, or "". underLauncher says that its parent is one, or a daemon.
func StartedBy(underLauncher bool, env environ.Env) Via {
	switch {
	case !underLauncher:
	case env.Get("PMI_RANK") != "" && env.Get("MPI_LOCALNRANKS") != "":
		return Hydra
	case env.Get("OMPI_COMM_WORLD_RANK") != "":
		return ORTE
	}
	return ""
}

// StepOfDaemon returns the job and the step of a slurmstepd, which calls itself "slurmstepd: [JOB.STEP]".
func StepOfDaemon(pid int) (job, step string) {
	command := environ.Command(pid)
	if len(command) == 0 || !strings.HasPrefix(command[0], "slurmstepd: [") {
		return "", ""
	}
	_, name, _ := strings.Cut(command[0], "[")
	job, step, _ = strings.Cut(strings.FieldsFunc(name+"]?", func(r rune) bool { return r == ']' || r == ' ' })[0], ".")
	step, _, _ = strings.Cut(step, "+") // a component of a heterogeneous step
	return job, step
}

// CgroupJob returns the id or the SLUID of the job in whose cgroup a process is, or "".
func CgroupJob(pid int) string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup") // it may have ended
	for line := range strings.Lines(string(text)) {
		if before, _, inStep := strings.Cut(line, "/step_"); inStep && strings.Contains(before, "slurm") {
			return strings.TrimPrefix(filepath.Base(before), "job_")
		}
	}
	return ""
}

// EntersContainer reports whether Slurm or a plugin is to run a task inside an image, which it may not have done yet.
func EntersContainer(env environ.Env) bool {
	for name := range env.All() {
		option := strings.Contains(name, "SPANK_OPTION_") && (strings.Contains(name, "container") || strings.Contains(name, "image"))
		if option || name == "SLURM_CONTAINER" {
			return true
		}
	}
	return false
}

// parent returns the namespace of the launch that spawned a rank, or "". Its port is JOB.RANK:TAG (ompi/dpm/dpm.c).
// Up to 4.1 JOB is the namespace. From 5.0 that is MPIRUN@N, and the low 16 bits of JOB are N.
func parent(env environ.Env) string {
	job, _, _ := strings.Cut(env.Get("OMPI_PARENT_PORT"), ".")
	number, err := strconv.ParseUint(job, 10, 32)
	if err != nil {
		return ""
	}
	if mpirun, _, ok := strings.Cut(env.Get("PMIX_NAMESPACE"), "@"); ok {
		return fmt.Sprintf("%s@%d", mpirun, number&0xffff)
	}
	return job
}

// DaemonEnv returns the environment that tells a rank's node and step. A launcher may give its ranks all of its own variables,
// as Intel's Hydra does, so only its daemon on this node has those that Slurm set here.
func DaemonEnv(via Via, env environ.Env, pid int) environ.Env {
	if via != Hydra && via != ORTE && via != PRRTE {
		return env
	}
	return environ.Of(environ.Parent(pid))
}

// Node returns the name of this node: Slurm's, or else the host's.
func Node(env environ.Env) string {
	host, _ := os.Hostname() // without a name, there is still one node
	return cmp.Or(env.Get("SLURMD_NODENAME"), hostlist.ShortName(host), "localhost")
}
