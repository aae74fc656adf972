package launcher

import (
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
)

// srun's options, from src/common/slurm_opt.c of Slurm 22.05 to 26.05. They are needed to tell where the program starts.
// An option with an optional value takes it only when attached, so it counts as a flag.
const (
	srunShortValue    = "AbBcCdDeFGiJLmMnNopqrStTwWx"
	srunShortOptional = "IkK"
	srunShortFlag     = "EHlOQsuvXZ"
	srunValue         = ` accel-bind account acctg-freq bb bbf bcast-exclude begin chdir cluster cluster-constraint clusters
		comment constraint container container-id container-type context core-spec cores-per-socket cpu-bind cpu-freq cpu_bind
		cpus-per-gpu
		cpus-per-task deadline delay-boot dependency distribution epilog error exclude export extra extra-node-info gid gpu-bind
		gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint ignore-signals input job-name
		jobid licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mem-update mincpus mpi msg-timeout
		network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres
		open-mode output pack-group partition power prefer priority profile prolog qos relative reservation resources runtime
		segment signal slurmd-debug sockets-per-node switches task-epilog task-prolog tasks-per-node thread-spec threads
		threads-per-core time time-min tmp treewidth tres-bind tres-per-task uid wait wckey `
	srunFlag = ` async consolidate-segments contiguous disable-status exact exclusive external-launcher hold immediate jobwire
		kill-on-bad-exit label nice no-allocate no-kill oom-kill-step overcommit overlap oversubscribe parsable preserve-env
		propagate
		quiet quit-on-interrupt reboot resv-ports spread-job spread-segments stepmgr unbuffered use-min-nodes verbose
		wait-for-children whole x11 `
)

// srunOwn are the options under which srun itself works on the program, or gives it a terminal. Any abbreviation counts.
var srunOwn = []string{"bcast", "multi-prog", "pty", "send-libs"}

// Srun returns an srun command line with the shim in front of each program. What it cannot be sure of, it leaves as it is.
func (s Shim) Srun(command []string, env environ.Env) []string {
	if env.Get("SLURM_BCAST") != "" || EntersContainer(env) {
		return command
	}
	s.Options.Via = Srun
	exported := withExports(env, command)
	rewritten := eachComponent(command, func(args []string) []string {
		at, ok := programAt(args)
		if !ok || Relaunches(args) && !IsProxy(args[at:]) || slices.ContainsFunc(args[:at], namesImage) {
			return nil
		}
		return s.srunComponent(args[:at], args[at:], exported)
	})
	if rewritten == nil {
		return command
	}
	return rewritten
}

// eachComponent rewrites the parts of a command line that colons separate. It returns nil if rewrite does for any.
func eachComponent(command []string, rewrite func(args []string) []string) []string {
	result := command[:1:1]
	for rest := command[1:]; ; {
		end := slices.Index(rest, ":")
		if end < 0 {
			end = len(rest)
		}
		component := rewrite(rest[:end])
		if component == nil {
			return nil
		}
		result = append(result, component...)
		if end == len(rest) {
			return result
		}
		result, rest = append(result, ":"), rest[end+1:]
	}
}

func (s Shim) srunComponent(options, program []string, env environ.Env) []string {
	if len(program) == 0 || Which(program[0], env) == "" {
		return slices.Concat(options, program) // so that Slurm reports a missing program in its own words
	}
	// sacct names a step after its program. --job-name keeps that name, but also sets the tasks' SLURM_JOB_NAME, which the
	// script puts back, and the meaning of %x in file names, which it cannot.
	var prelude string
	if !slices.ContainsFunc(options, func(o string) bool { return strings.Contains(o, "%x") || namesStep(o) }) {
		name := filepath.Base(program[0])
		if jobName := env.Get("SLURM_JOB_NAME"); jobName != "" && env.Get("SLURM_JOB_ID") == "" {
			name = jobName
		} else if jobName != "" {
			prelude = "SLURM_JOB_NAME=" + quote(jobName) + "; "
		}
		options = append([]string{"--job-name=" + name}, options...)
	}
	return slices.Concat(options, s.inFront(prelude, env), program)
}

// namesImage reports whether an option has the task run inside an image, which may have neither the shim nor a shell.
func namesImage(option string) bool {
	name, _, _ := strings.Cut(option, "=")
	namesImage := strings.Contains(name, "container") || strings.Contains(name, "image")
	return strings.HasPrefix(name, "--") && namesImage || name == "--environment"
}

// IsContainerRuntime reports whether a program runs its command inside an image.
func IsContainerRuntime(program string) bool {
	return listed("apptainer singularity enroot podman podman-hpc shifter sarus ch-run", filepath.Base(program))
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func namesStep(option string) bool {
	return strings.HasPrefix(option, "--job-name") || !strings.HasPrefix(option, "--") &&
		strings.HasPrefix(strings.TrimLeft(option, "-"+srunShortFlag), "J")
}

// programAt returns the index of the first argument that is no option, as getopt_long finds it.
func programAt(args []string) (at int, ok bool) {
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		long, isLong := strings.CutPrefix(args[at], "--")
		name, _, attached := strings.Cut(long, "=")
		short := strings.TrimLeft(args[at][1:], srunShortFlag)
		switch {
		case args[at] == "--":
			return at + 1, true
		case isLong && slices.ContainsFunc(srunOwn, func(own string) bool { return strings.HasPrefix(own, name) }):
			return 0, false
		case isLong && (attached || listed(srunFlag, name)):
		case isLong && listed(srunValue, name):
			at++
		case isLong:
			return 0, false // a plugin's, or an abbreviation
		case short == "" || strings.Contains(srunShortOptional, short[:1]):
		case !strings.Contains(srunShortValue, short[:1]):
			return 0, false
		case len(short) == 1:
			at++
		}
	}
	return at, at <= len(args)
}
