// Package environ edits the environment of a process that is yet to be started, finds programs by it, and reads how a running
// process was started.
package environ

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Env is a list of NAME=VALUE, as os.Environ returns it. Its methods never change the receiver.
type Env []string

// All yields every name and value.
func (e Env) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, entry := range e {
			if name, value, _ := strings.Cut(entry, "="); !yield(name, value) {
				return
			}
		}
	}
}

// Get returns the first value of a variable, as getenv(3) does, or "".
func (e Env) Get(name string) string {
	for _, entry := range e {
		if value, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(value, "=") {
			return value[1:]
		}
	}
	return ""
}

// Without returns the environment less the variables that drop accepts.
func (e Env) Without(drop func(name, value string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return drop(name, value)
	})
}

// With returns the environment with each NAME=VALUE set.
func (e Env) With(entries ...string) Env {
	return append(e.Without(func(name, _ string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	}), entries...)
}

// Dirs returns the folders in a variable such as PATH.
func (e Env) Dirs(name string) []string { return filepath.SplitList(e.Get(name)) }

// Which returns the path of the program that a name stands for, or "". A name without a slash is looked for in dirs.
func Which(name string, dirs []string) string {
	if strings.Contains(name, "/") {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		path := name
		if !strings.Contains(name, "/") {
			path = cmp.Or(dir, ".") + "/" + name
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && executable(path) {
			return path
		}
	}
	return ""
}

// executable goes by the effective user, since a watcher's real one is nobody.
func executable(path string) bool {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS) == nil
}
