package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// root is the checkout: the nearest folder above the test that has a go.mod.
var root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; len(dir) > 1; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

// Repo returns the absolute name of a file in the checkout. In a lab, only root is sure to be able to read it.
func Repo(path string) string { return filepath.Join(root(), path) }

// builds holds a func() error for each command that has run or is running.
var builds sync.Map

// build runs a shell command in the checkout, once per process. Processes take turns, since run.sh starts several.
func build(t testing.TB, command string) {
	t.Helper()
	once, _ := builds.LoadOrStore(command, sync.OnceValue(func() error {
		cmd := exec.Command("flock", "-o", "contrib/lab", "sh", "-ec", command)
		cmd.Dir = root()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, out)
		}
		return nil
	}))
	must(t, once.(func() error)())
}

// Binaries builds jobwire's programs and returns their folder.
func Binaries(t testing.TB) string {
	t.Helper()
	build(t, "make build")
	return Repo("build/bin")
}

// Packages builds jobwire's deb and rpm, and returns their folder.
func Packages(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	build(t, "make package ARCHES=amd64 DIST="+Quote(dir))
	return dir
}

// installed returns the folder that install.sh made for a pattern.
func installed(t testing.TB, pattern string) string {
	t.Helper()
	pattern = filepath.Join(cmp.Or(os.Getenv("JOBWIRE_LAB"), "/opt/jobwire-lab"), pattern)
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		t.Fatalf("%s is missing: see contrib/lab/install.sh", pattern)
	}
	return found[0]
}

// MPIPrefix returns where a series of Open MPI is installed: "3.1", "4.0", "5.0" or SystemMPI.
func MPIPrefix(t testing.TB, series string) string {
	t.Helper()
	if series == SystemMPI {
		return "/usr"
	}
	return installed(t, "openmpi-"+series+".*")
}

// programs builds mpi/*.c for a series of Open MPI and returns their folder.
func programs(t testing.TB, series string) string {
	t.Helper()
	build(t, fmt.Sprintf("make mpi-programs MPI=%s MPI_PREFIX=%s", series, Quote(MPIPrefix(t, series))))
	return Repo("build/openmpi-" + series)
}

// UseMPI returns the lines that make a script use a series of Open MPI, as `module load` would: its mpirun, and the programs
// of mpi/ built for it, come first on PATH.
func (c *Cluster) UseMPI(t testing.TB, series string) string {
	t.Helper()
	if series == SystemMPI {
		return ""
	}
	dir, prefix := filepath.Join(c.Dir, "openmpi-"+series), MPIPrefix(t, series)
	build(t, fmt.Sprintf("cp -r %s %s && chmod -R a+rX %[2]s", Quote(programs(t, series)), dir))
	return strings.Join([]string{
		fmt.Sprintf("export PATH=%s:%s/bin:$PATH", dir, prefix),
		"export PMIX_MCA_psec=native", // conda-forge's PMIx has no munge, which Slurm's would choose
		"",
	}, "\n")
}
