// Package openmpi knows an installation of Open MPI without running any of it: its version, its kind of build and its settings.
package openmpi

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
	"jobwire/internal/fabric"
	"jobwire/internal/object"
)

// Install is one installation. The zero value is an unknown one.
type Install struct {
	Library string // its libmpi, with symbolic links resolved
}

// series maps the numbers in libmpi's file name to Open MPI's (libmpi_so_version in the VERSION file of each release).
// Open MPI 1.10 is left out because MPICH's family uses its number, 12.
var series = []struct{ file, version string }{
	{"libmpi.so.40.50.", "6.0"},
	{"libopen_mpi.so.40.50.", "6.0"},
	{"libmpi.so.40.40.", "5.0"},
	{"libmpi.so.40.30.", "4.1"},
	{"libmpi.so.40.20.", "4.0"},
	{"libmpi.so.40.10.", "3.1"},
	{"libmpi.so.40.0.", "3.0"},
	{"libmpi.so.20.10.", "2.1"},
	{"libmpi.so.20.0.", "2.0"},
}

var sonames = []string{"libmpi.so.40", "libmpi.so.20"}

// otherMPIs start the names of what the programs of MPICH, Cray MPICH and their descendants link.
var otherMPIs = []string{"libmpich", "libmpifort", "libmpi_gnu", "libmpi_cray", "libmpi_intel", "libmpi_nvidia"}

// isBinding reports whether a library is Open MPI's for Fortran or OpenSHMEM, which is all that such a program may link.
func isBinding(library string) bool {
	return fabric.HasPrefix(library, []string{"libmpi_mpifh.", "libmpi_usempi", "liboshmem."})
}

// Program is what an executable's dynamic section says about MPI.
type Program struct {
	OpenMPI  bool     // it links Open MPI's library directly
	OtherMPI bool     // it links that of MPICH or of one of its descendants
	runpath  []string // where it has the loader look
}

// MPI reports whether it links any MPI.
func (p Program) MPI() bool { return p.OpenMPI || p.OtherMPI }

// ReadProgram inspects an executable.
func ReadProgram(path string) (p Program) {
	object.With(path, func(o object.File) {
		for _, library := range o.Dynamic(elf.DT_NEEDED) {
			p.OpenMPI = p.OpenMPI || slices.Contains(sonames, library) || isBinding(library)
			p.OtherMPI = p.OtherMPI || library == "libmpi.so.12" || fabric.HasPrefix(library, otherMPIs)
		}
		if p.MPI() {
			origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
			lists := append(o.Dynamic(elf.DT_RPATH), o.Dynamic(elf.DT_RUNPATH)...)
			p.runpath = filepath.SplitList(origin.Replace(strings.Join(lists, ":")))
		}
	})
	return p
}

// Find predicts which installation a program will load. One that loads MPI late, as Python does, is the zero Program.
func Find(p Program, env environ.Env) Install {
	dirs := slices.Concat(p.runpath, env.Dirs("LD_LIBRARY_PATH"), env.Dirs("OMPI_LIBDIR_LOC"))
	if tool := environ.Which("ompi_info", env.Dirs("PATH")); tool != "" && !p.OpenMPI {
		prefix := filepath.Dir(filepath.Dir(tool))
		dirs = append(dirs, prefix+"/lib", prefix+"/lib64")
	}
	return Install{object.Find(append(dirs, object.SystemDirs...), sonames...)}
}

// Version returns the version, such as "4.1.4", or "4.1" where only the file's name tells, or "".
func (i Install) Version() string {
	if strings.HasPrefix(filepath.Base(i.Library), "libmpi_abi") { // it has the standard's numbers, and the code is beside it
		found, _ := filepath.Glob(filepath.Dir(i.Library) + "/libopen_mpi.so.*.*")
		if len(found) == 1 {
			i.Library = found[0]
		}
	}
	for _, s := range series {
		if !strings.HasPrefix(filepath.Base(i.Library), s.file) {
			continue
		}
		// The last number of the file's name is not the release's. The library holds its version and its revision, and
		// a revision such as "v4.1.5-176-g6d9519e" names only the last tag before it.
		for _, start := range []string{"\x00", "\x00v"} {
			after := textAfter(i.Library, start+s.version+".")
			rest := strings.TrimLeft(after, "0123456789")
			if len(rest) < len(after) && !strings.Contains(strings.Split(rest, "\x00")[0], "-") {
				return s.version + "." + strings.TrimSuffix(after, rest)
			}
		}
		return s.version
	}
	return ""
}

// Debug reports whether the installation was configured with --enable-debug.
func (i Install) Debug() bool {
	for _, soname := range []string{"libopen-pal.so.40", "libopen-pal.so.80", "libopen-pal.so.20"} {
		// The help text of opal_progress_debug, which opal/runtime/opal_params.c has under #if OPAL_ENABLE_DEBUG.
		if i.Library != "" && textAfter(filepath.Join(filepath.Dir(i.Library), soname), "debug progress engine") != "" {
			return true
		}
	}
	return false
}

// Sysconfdir returns the folder of the installation's parameter files, or "".
func (i Install) Sysconfdir(env environ.Env) string {
	if dir := env.Get("OPAL_SYSCONFDIR"); dir != "" {
		return dir
	}
	if prefix := env.Get("OPAL_PREFIX"); prefix != "" {
		return prefix + "/etc"
	}
	dir := filepath.Dir(i.Library)
	switch {
	case i.Library == "":
		return ""
	case strings.HasSuffix(dir, "-linux-gnu") || dir == "/usr/lib": // Debian's and Arch's packages
		return "/etc/openmpi"
	case dir == "/usr/lib64/openmpi/lib": // Fedora's and Red Hat's
		var host unix.Utsname
		_ = unix.Uname(&host) // fails only for a bad pointer
		return "/etc/openmpi-" + unix.ByteSliceToString(host.Machine[:])
	}
	return filepath.Dir(dir) + "/etc"
}

// textAfter returns a few of the bytes that follow a text in a library, or "".
func textAfter(library, text string) (found string) {
	const constants = 8 << 20 // what lies further in is debugging information
	object.With(library, func(o object.File) {
		_, after, _ := bytes.Cut(o[:min(len(o), constants)], []byte(text))
		found = string(after[:min(len(after), 8)])
	})
	return found
}
