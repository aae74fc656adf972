package lab

import (
	"fmt"
	"path/filepath"
	"testing"

	"jobwire/internal/record"
)

// condaPackages are those of the MPIs that descend from MPICH, by their names in a record.
var condaPackages = map[string]string{record.MPICH: "mpich", record.MVAPICH: "mvapich", record.IntelMPI: "impi_rt"}

// LibraryPrefix returns where record.MPICH, record.MVAPICH or record.IntelMPI is installed.
func LibraryPrefix(t testing.TB, name string) string {
	t.Helper()
	return installed(t, condaPackages[name]+"-*")
}

// UseLibrary returns the lines that make a script use record.MPICH, record.MVAPICH or record.IntelMPI, as `module load` would.
// Its mpiexec comes first on PATH, with xfer, pingpong, windows and work built for it, and xfer.py.
func (c *Cluster) UseLibrary(t testing.TB, name string) string {
	t.Helper()
	prefix, headers, built := LibraryPrefix(t, name), name, "build/"+name
	if name == record.IntelMPI { // its package has none, and it keeps MPICH's ABI
		headers = record.MPICH
	}
	build(t, fmt.Sprintf(`mkdir -p %s; for program in xfer pingpong windows work; do
		gcc -O2 -o %[1]s/$program.$$ contrib/lab/mpi/$program.c -I%s/include -L%s/lib -Wl,-rpath,%[3]s/lib -lmpi
		mv %[1]s/$program.$$ %[1]s/$program; done; cp contrib/lab/mpi/xfer.py %[1]s/`,
		built, Quote(LibraryPrefix(t, headers)), Quote(prefix)))
	dir := filepath.Join(c.Dir, name)
	build(t, fmt.Sprintf("cp -r %s %s && chmod -R a+rX %[2]s", built, dir))
	lines := fmt.Sprintf("export PATH=%s:%s/bin:$PATH MPI_HOME=%[2]s\n", dir, prefix)
	if name == record.IntelMPI { // as its activation script does
		lines += fmt.Sprintf("export I_MPI_ROOT=%s LD_LIBRARY_PATH=%[1]s/lib FI_PROVIDER_PATH=%[1]s/lib\n", prefix)
	}
	return lines
}
