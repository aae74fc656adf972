package check

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/process"
	"jobwire/internal/record"
)

//go:embed program/pingpong.c
var source []byte

// mpi is an installation, with the ping-pong built for it.
type mpi struct {
	env      environ.Env
	library  *record.MPI
	launcher string // its mpirun; "" for srun
	program  string
	notes    []string
}

// findLauncher returns the first mpirun or mpiexec on PATH. Cray's MPI has none, so any is another MPI's.
func findLauncher(env environ.Env) string {
	if isCray(env) {
		return ""
	}
	for _, dir := range env.Dirs("PATH") {
		if path := cmp.Or(environ.Which("mpirun", []string{dir}), environ.Which("mpiexec", []string{dir})); path != "" {
			return path
		}
	}
	return ""
}

func isCray(env environ.Env) bool { return env.Get("CRAY_MPICH_DIR") != "" }

// findWrapper returns the compiler wrapper of the launcher's own installation. One further down PATH would link another MPI.
func findWrapper(env environ.Env, launcher string) (string, error) {
	names, dirs := []string{"mpicc", "mpiicx", "mpiicc"}, env.Dirs("PATH")
	missing := errors.New("there is no mpicc on PATH: load the MPI that you want to check")
	switch {
	case env.Get("MPICC") != "":
		names, missing = []string{env.Get("MPICC")}, fmt.Errorf("MPICC is %q, which is no program", env.Get("MPICC"))
	case isCray(env):
		names, missing = []string{"cc"}, errors.New("there is no cc on PATH: load a PrgEnv module")
	case launcher != "":
		dirs = []string{filepath.Dir(launcher)}
		missing = fmt.Errorf("there is no mpicc beside %s: install its development files, or name its wrapper in MPICC", launcher)
	}
	for _, name := range names {
		if path := environ.Which(name, dirs); path != "" {
			return path, nil
		}
	}
	return "", missing
}

// build compiles the ping-pong in dir for the MPI of an environment.
func build(ctx context.Context, env environ.Env, dir string) (*mpi, error) {
	m := &mpi{env: env, launcher: findLauncher(env), program: filepath.Join(dir, "pingpong")}
	if library, found := process.PathMPI(env); found {
		m.library = &record.MPI{Name: library.Name, Version: library.Version}
	}
	wrapper, err := findWrapper(env, m.launcher)
	if err != nil {
		return m, err
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(m.program+".c", source, 0o600)); err != nil {
		return m, err
	}
	args := []string{"-O2", "-o", m.program, m.program + ".c"}
	if _, err = tool(ctx, env, wrapper, args...); err == nil {
		return m, nil
	}
	// A wrapper often names a compiler that only the machine that built it had. Any C compiler will do, but conda's
	// would also have told the program where its libraries are.
	args = append(args, "-Wl,-rpath,"+filepath.Join(wrapper, "../../lib"))
	if _, again := tool(ctx, env.With("OMPI_CC=cc", "MPICH_CC=cc", "I_MPI_CC=cc"), wrapper, args...); again == nil {
		m.notes = []string{wrapper + " failed with its own C compiler, so it was told to use cc."}
		return m, nil
	}
	return m, because(err, "%s cannot build a program: it needs a C compiler, mpi.h and the MPI library", wrapper)
}

// launchWords returns the command that starts one rank on each node.
func (m *mpi) launchWords(a *allocation, srun bool) []string {
	count, hosts := strconv.Itoa(len(a.nodes)), strings.Join(a.nodes, ",")
	words, hostOption := []string{m.launcher, "-n", count, "-ppn", "1"}, "-hosts"
	switch {
	case srun || m.launcher == "":
		words, hostOption = []string{"srun", "--kill-on-bad-exit", "-N", count, "-n", count, "--ntasks-per-node=1"}, "-w"
	case m.library != nil && m.library.Name == record.OpenMPI:
		words, hostOption = []string{m.launcher, "-n", count, "--map-by", "ppr:1:node", "--bind-to", "none"}, "-H"
	}
	if a.partial {
		words = append(words, hostOption, hosts)
	}
	return append(words, m.program)
}
