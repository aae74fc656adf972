package process

import (
	"path/filepath"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// mainLibraries are the names by which an installation has its MPI.
var mainLibraries = []string{"libmpi.so.40", "libmpi.so.12", "libmpi.so.0", "libmpi.so.20", "libmpich.so.12", "libmpich.so"}

// PathMPI returns the MPI whose launcher is first on PATH or, where there is none, the first on LD_LIBRARY_PATH. Cray's has no
// launcher, and its module sets a variable.
func PathMPI(env environ.Env) (library record.Library, found bool) {
	if dir := env.Get("CRAY_MPICH_DIR"); dir != "" {
		paths, _ := filepath.Glob(dir + "/lib/libmpi_*.so.12")
		for _, path := range paths {
			if library, found := identifyMPI(path); found {
				return library, true
			}
		}
	}
	for _, dir := range env.Dirs("PATH") {
		for _, name := range []string{"mpiexec", "mpirun"} {
			if launcher := environ.Which(name, []string{dir}); launcher != "" {
				return launcherMPI(launcher)
			}
		}
	}
	return firstMPI(env.Dirs("LD_LIBRARY_PATH"), mainLibraries)
}

func launcherMPI(launcher string) (library record.Library, found bool) {
	launcher, _ = filepath.EvalSymlinks(launcher)
	top := filepath.Dir(filepath.Dir(launcher))
	dirs, names := []string{top + "/lib", top + "/lib64", top + "/lib/release"}, mainLibraries
	if top == "/usr" {
		// A distribution has Open MPI and MPICH side by side, and its launcher is the one that the link leads to.
		if dirs = object.SystemDirs; strings.Contains(filepath.Base(launcher), "hydra") {
			names = []string{"libmpich.so.12", "libmpi.so.12"}
		}
	}
	return firstMPI(dirs, names)
}

func firstMPI(dirs, names []string) (library record.Library, found bool) {
	for _, dir := range dirs {
		for _, name := range names {
			if library, found := identifyMPI(object.Find([]string{dir}, name)); found {
				return library, true
			}
		}
	}
	return record.Library{}, false
}
