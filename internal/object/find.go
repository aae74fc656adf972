package object

import "path/filepath"

// SystemDirs are where distributions keep shared objects.
var SystemDirs = []string{"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/local/lib", "/usr/lib64", "/usr/lib"}

// Find returns the first file that some folders have under one of some names, with symbolic links resolved, or "".
func Find(dirs []string, names ...string) string {
	for _, dir := range dirs {
		for _, name := range names {
			if path, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}
