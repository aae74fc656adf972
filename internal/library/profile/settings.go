package profile

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"jobwire/internal/environ"
	"jobwire/internal/record"
)

// Settings tells which settings are a library's, and which of them may be stored.
type Settings struct {
	Prefixes []string // the starts of its variables
	Internal []string // the starts of those that its launcher sets, and that do not bear on the network
	// Harmless are the settings whose values hold no secret: they choose a transport or a device, or tune one.
	Harmless []Names
	// Read returns the settings that it takes from elsewhere than those variables, the weakest first. It may be nil.
	Read func(Installation) []record.Setting
}

// Names are the names of settings that have one prefix, apart by spaces. A * stands where the library makes up part of a name.
type Names struct{ Prefix, Rests string }

// Has reports whether a name is among them.
func (n Names) Has(name string) bool {
	rest, fits := strings.CutPrefix(name, n.Prefix)
	if !fits {
		return false
	}
	for pattern := range strings.FieldsSeq(n.Rests) {
		start, end, open := strings.Cut(pattern, "*")
		if pattern == rest || open && strings.HasPrefix(rest, start) && strings.HasSuffix(rest, end) {
			return true
		}
	}
	return false
}

// Installation is a library as one process sees it.
type Installation struct {
	Env    environ.Env
	Object string // the path of its shared object, or "" if that is not known
	// ReadFile returns the text of a file as the process sees it, or "". A relative path is in its working directory.
	ReadFile func(path string) string
}

// ReadFile reads a file of settings in this process's own file system. Like the libraries, it passes over an unreadable one.
func ReadFile(path string) string {
	const longest = 1 << 20 // far above any real one
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "" // reading a pipe would take the text away from the library
	}
	text, _ := io.ReadAll(io.LimitReader(file, longest))
	return string(text)
}

// Assignments returns the NAME=VALUE lines of some files. It stops at a [section], which holds only for some hardware.
func (in Installation) Assignments(paths ...string) (settings []record.Setting) {
	for _, path := range paths {
		for i, line := range strings.Split(in.ReadFile(path), "\n") {
			if strings.HasPrefix(line, "[") {
				break
			}
			if name, value, assigns := strings.Cut(line, "="); assigns && !strings.ContainsAny(name, "#;") {
				settings = append(settings, record.Setting{
					Name: strings.TrimSpace(name), Value: strings.TrimSpace(value), Source: record.FromFile, File: &path, Line: new(i + 1),
				})
			}
		}
	}
	return settings
}

// IsHarmless reports whether the value of a setting may be stored.
func (s *Settings) IsHarmless(name string) bool {
	return slices.ContainsFunc(s.Harmless, func(n Names) bool { return n.Has(name) })
}
