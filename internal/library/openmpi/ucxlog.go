package openmpi

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jobwire/internal/environ"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

// UCX aborts a process that cannot open its UCX_LOG_FILE, and variables travel to places where no file of ours is. So the log is
// asked for in a ucx.conf, which UCX passes over in silence where it is missing (ucs_config_parse_config_files).

// WriteUCXConfig makes the file in dir that has UCX tell its lanes to a terminal.
func WriteUCXConfig(dir, terminal string) error {
	return os.WriteFile(filepath.Join(dir, "ucx.conf"), []byte("UCX_LOG_LEVEL=info\nUCX_LOG_FILE="+terminal+"\n"), 0o644)
}

// UCXLogFrom returns the variables that make UCX read that file. UCX calls the one that names it unused, wherever it travels, so
// that warning is turned off, unless the user may be owed it for a variable of their own. owed says that the program
// may set one.
func UCXLogFrom(dir string, env environ.Env, owed bool) []string {
	for name := range env.All() {
		owed = owed || strings.HasPrefix(name, "UCX_") && !alwaysUsed(name)
	}
	if owed {
		return []string{ucxConfig + "=" + dir}
	}
	return []string{ucxConfig + "=" + dir, ucxNoWarning}
}

// alwaysUsed reports whether UCX reads a variable. Those of a transport are read only where that is loaded.
func alwaysUsed(name string) bool {
	return ucx.Profile.Settings.IsHarmless(name) && name != "UCX_WARN_UNUSED_ENV_VARS" &&
		!fabric.HasPrefix(name, []string{"UCX_IB_", "UCX_RC_", "UCX_DC_", "UCX_UD_"})
}

// OwnUCXLog reports whether the user or the site has set UCX's log or its folder of settings. env is WithoutCapture. UCX also
// reads the etc of its own installation, which is beside one of the folders that the program's libraries come from.
func OwnUCXLog(env environ.Env, cwd string, p Program, install Install) bool {
	dirs := []string{"/etc/ucx", env.Get("HOME"), cwd}
	for _, lib := range slices.Concat(p.runpath, env.Dirs("LD_LIBRARY_PATH"), []string{filepath.Dir(install.Library)}) {
		dirs = append(dirs, lib+"/../etc/ucx")
	}
	own := func(s record.Setting) bool { return s.Name == "UCX_LOG_LEVEL" || s.Name == "UCX_LOG_FILE" }
	return env.Get(ucxConfig) != "" || env.Get("UCX_LOG_LEVEL") != "" || env.Get("UCX_LOG_FILE") != "" ||
		slices.ContainsFunc(dirs, func(dir string) bool { return slices.ContainsFunc(ReadParamFile(dir+"/ucx.conf"), own) })
}

// UCXHint ends the warning of unused variables: on its line up to UCX 1.13, and later on the next.
const UCXHint = "(set UCX_WARN_UNUSED_ENV_VARS=n"

// WithoutUCXConfig returns a line of UCX as it would be without UCXLogFrom: nil for a warning of that variable alone.
func WithoutUCXConfig(line []byte) []byte {
	if !bytes.Contains(line, []byte(ucxConfig)) || !bytes.Contains(line, []byte(" unused env")) {
		return line
	}
	text := string(line)
	start := strings.Index(text, " unused env")
	heading, rest, _ := strings.Cut(text[start:], ": ")
	list, _, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), " "+UCXHint)
	separator := ","
	if strings.Contains(heading, "environment") {
		separator = "; "
	}
	names := slices.DeleteFunc(strings.Split(list, separator), func(name string) bool { return name == ucxConfig })
	switch len(names) {
	case 0:
		return nil
	case 1:
		heading = strings.TrimSuffix(heading, "s")
	}
	return []byte(text[:start] + heading + ": " + strings.Join(names, separator) + rest[len(list):])
}
