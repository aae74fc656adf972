package process

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// isNamedLike reports whether a file may be a library's. Plugins such as libnccl-net.so are not.
func isNamedLike(file string, p *profile.Profile) bool {
	return fabric.HasPrefix(file, p.Objects.Names)
}

func isLibrary(file string) bool {
	return slices.ContainsFunc(library.Profiles, func(p *profile.Profile) bool { return isNamedLike(file, p) })
}

// identify tells which library an object is, or returns nil. The MPIs share file names, and are told apart by a text in them:
// libmpi.so.12 is MPICH's, Intel's, MVAPICH2's and that of Open MPI 1.10. A static program can be any MPI. path holds under root.
func identify(o object.File, root, path string, static bool) *record.Library {
	for _, p := range library.Profiles {
		if !isNamedLike(filepath.Base(path), p) && (!static || p.Role != profile.MPI) {
			continue
		}
		if p.Objects.Marks == nil || slices.ContainsFunc(p.Objects.Marks, o.Holds) {
			found := &record.Library{Name: p.Name, Version: record.Known(version(o, p.Objects, root, path)), Prefix: new(prefix(path))}
			for start, title := range p.Objects.Variants {
				if strings.HasPrefix(filepath.Base(path), start) {
					found.Variant = &title
				}
			}
			return found
		}
	}
	return nil
}

// identifyMPI tells which MPI a file of this machine is. Its bindings for Fortran and C++ are none.
func identifyMPI(path string) (mpi record.Library, found bool) {
	object.With(path, func(o object.File) {
		if l := identify(o, "", path, false); l != nil && library.Named(l.Name).Role == profile.MPI {
			mpi, found = *l, true
		}
	})
	return mpi, found
}

func version(o object.File, how profile.Objects, root, path string) (found string) {
	for _, variable := range how.VersionSymbols {
		found = cmp.Or(found, leadingVersion([]byte(o.Text(variable))))
	}
	if found == "" && how.Version != nil {
		return how.Version(root + path)
	}
	for _, text := range how.VersionAfter {
		_, after, _ := bytes.Cut(o.Constants(), []byte(text))
		found = cmp.Or(found, leadingVersion(after))
	}
	if _, after, named := strings.Cut(path, how.VersionInPath); named && how.VersionInPath != "" {
		found = cmp.Or(found, leadingVersion([]byte(after)))
	}
	if how.VersionSymbols == nil && how.VersionAfter == nil && how.VersionInPath == "" {
		return onlyVersion(o.Constants())
	}
	return found
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// leadingVersion returns the version, such as "4.1" or "3.4a2", at the start of a text, or "".
func leadingVersion(text []byte) string {
	const longest = 24
	text = text[:min(len(text), longest)]
	version := text[:len(text)-len(bytes.TrimLeft(text, "0123456789.abcdefghijklmnopqrstuvwxyz"))]
	if !bytes.Contains(version, []byte(".")) || !isDigit(version[0]) {
		return ""
	}
	return string(version)
}

// onlyVersion returns the string that is a version of three numbers, if there is just one. UCX and libfabric keep theirs in no
// variable, and the linker may pack it against other constants.
func onlyVersion(constants []byte) (version string) {
	for from := 2; from < len(constants); from++ {
		dot := bytes.IndexByte(constants[from:], '.')
		if dot < 0 {
			break
		}
		from += dot
		if before := constants[from-2]; !isDigit(constants[from-1]) || isDigit(before) || strings.IndexByte(".-/_ ", before) >= 0 {
			continue
		}
		text := leadingVersion(constants[from-1:])
		if strings.Count(text, ".") != 2 || !bytes.HasPrefix(constants[from-1+len(text):], []byte{0}) || !isDigit(text[2]) {
			continue
		}
		if version != "" && version != text {
			return ""
		}
		version = text
	}
	return version
}

// prefix returns where a library is installed: above lib, lib64, lib/release or lib/x86_64-linux-gnu.
func prefix(path string) string {
	dir := filepath.Dir(path)
	for _, lib := range []string{dir, filepath.Dir(dir)} {
		if name := filepath.Base(lib); name == "lib" || name == "lib64" {
			return filepath.Dir(lib)
		}
	}
	return dir
}
