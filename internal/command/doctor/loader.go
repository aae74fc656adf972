package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
)

// loader finds shared objects as dlopen does.
type loader struct {
	dirs   []string // searched first
	cached []string // the strings of ld.so.cache, among which are whole paths
}

// newLoader returns the loader of a library that lies in some folders, which its run path may name.
func newLoader(env environ.Env, beside ...string) loader {
	cache, _ := os.ReadFile("/etc/ld.so.cache") // the system's folders are searched without it too
	return loader{slices.Concat(env.Dirs("LD_LIBRARY_PATH"), beside), strings.Split(string(cache), "\x00")}
}

// find returns the path of the first name that is installed, or "".
func (l loader) find(names ...string) string {
	for _, name := range names {
		var paths []string
		for _, dir := range l.dirs {
			paths = append(paths, filepath.Join(dir, name))
		}
		for _, path := range l.cached {
			if filepath.IsAbs(path) && filepath.Base(path) == name {
				paths = append(paths, path)
			}
		}
		system, _ := filepath.Glob("/usr/lib/*-linux-gnu/" + name)
		paths = slices.Concat(paths, system, []string{"/usr/lib64/" + name, "/usr/lib/" + name})
		if strings.Contains(name, "/") {
			paths = []string{name}
		}
		if i := slices.IndexFunc(paths, exists); i >= 0 {
			return paths[i]
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// pythonPackage returns the first match of a pattern among the packages of the Python on PATH, or "". Starting that Python
// would be surer, but importing PyTorch from a shared file system can take a minute.
func pythonPackage(env environ.Env, pattern string) string {
	dirs := env.Dirs("PYTHONPATH")
	if python := environ.Which("python3", env.Dirs("PATH")); python != "" {
		top := filepath.Dir(filepath.Dir(python))
		for _, prefix := range []string{top, top + "/local", env.Get("HOME") + "/.local"} {
			dirs = append(dirs, prefix+"/lib*/python3*/*-packages")
		}
	}
	for _, dir := range dirs {
		if found, _ := filepath.Glob(filepath.Join(dir, pattern)); found != nil {
			return found[0]
		}
	}
	return ""
}
