package launcher

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
)

// The options of mpiexec.hydra, from the help of MPICH 5.0 and Intel MPI 2021.17, that leave the program's place and meaning
// as they are. One or two dashes may lead each.
const (
	hydraValue = ` bind-to binding bootstrap bootstrap-exec bootstrap-exec-args demux envlist errfile errfile-pattern f genvlist
		gpu-subdevs-per-proc gpus-per-proc grr host hostfile hostlist hosts hosts-group iface launcher launcher-exec localhost
		machinefile map-by membind memory-alloc-kinds n nameserver np order-nodes outfile outfile-pattern perhost ppn
		prepend-pattern rankmap rmk s topolib usize wdir `
	hydraFlag = ` disable-auto-cleanup disable-hostname-propagation disable-x enable-x envall envnone genvall genvnone
		hybrid-hosts l nolocal ordered-output prepend-rank prepend-timestamp print-all-exitcodes print-rank-map rr silent-abort
		skip-launch-node `
)

// IsHydra reports whether a program is the launcher of MPICH, MVAPICH or Intel MPI. Intel's mpirun is a script around it.
func IsHydra(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.Base(path) != "mpirun" {
		return filepath.Base(path) == "mpiexec.hydra"
	}
	beside := func(name string) bool { return environ.Which(name, []string{filepath.Dir(path)}) != "" }
	return beside("mpiexec.hydra") && !beside("ompi_info")
}

// IsProxy reports whether a command is Hydra's daemon, whose children are a node's ranks.
func IsProxy(command []string) bool {
	return len(command) > 0 && slices.Contains([]string{"hydra_pmi_proxy", "hydra_bstrap_proxy"}, filepath.Base(command[0]))
}

// Hydra returns an mpiexec command line with the shim in front of each program, or nil where it cannot be sure of them.
func (s Shim) Hydra(command []string, env environ.Env) []string {
	if env.Get("I_MPI_GTOOL") != "" {
		return nil // that tool would get the shell for its program
	}
	s.Options.Via = Hydra
	front := s.inFront("", withExports(env, command))
	return eachComponent(command, func(args []string) []string {
		at := hydraProgramAt(args)
		if at >= len(args) || environ.Which(args[at], env.Dirs("PATH")) == "" {
			return nil
		}
		return slices.Concat(args[:at], front, args[at:])
	})
}

// hydraProgramAt returns the index of the first argument that is no option, or one past the end.
func hydraProgramAt(args []string) (at int) {
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		name, _, attached := strings.Cut(strings.TrimLeft(args[at], "-"), "=")
		switch {
		case (name == "genv" || name == "env") && !attached && at+1 < len(args):
			at++
			if !strings.Contains(args[at], "=") {
				at++
			}
		case listed(hydraValue, name) && !attached:
			at++
		case !listed(hydraValue, name) && !listed(hydraFlag, name):
			return len(args)
		}
	}
	return at
}

// hydraProxy returns the proxy that a rank descends from, also through wrapper scripts, or else its parent.
func hydraProxy(pid int) int {
	for ancestor := environ.Parent(pid); ancestor > 1; ancestor = environ.Parent(ancestor) {
		if IsProxy(environ.Command(ancestor)) {
			return ancestor
		}
	}
	return environ.Parent(pid)
}

// hydraLaunch names the launch of a proxy's rank. Intel's Hydra gives it a UUID. MPICH's tells only its
// proxies: by the port of mpiexec and the number of the spawn. Ports come round again, so a step is the better name.
func hydraLaunch(env environ.Env, proxy int, step string) string {
	if uuid := env.Get("I_MPI_HYDRA_UUID"); uuid != "" {
		return fmt.Sprintf("hydra-%08x", crc32.ChecksumIEEE([]byte(uuid+env.Get("HYDRA_BSTRAP_PGID"))))
	}
	args := environ.Command(proxy)
	option := func(name string) string {
		if at := slices.Index(args, name); at >= 0 && at+1 < len(args) {
			return args[at+1]
		}
		return ""
	}
	if option("--launcher") == "slurm" && step != "" {
		return env.Get("SLURM_JOB_ID") + "." + step
	}
	return "hydra-" + option("--control-port") + "." + option("--pgid")
}
