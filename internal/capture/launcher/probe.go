package launcher

import (
	"encoding/base64"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"jobwire/internal/environ"
)

// probeVariable takes what Probe printed to the shim.
const probeVariable = "JOBWIRE_PROBED"

// maxProbed is well below the 128 KiB past which a variable makes an exec fail.
const maxProbed = 96 << 10

// Probe runs as a child of the script's shell, and fails if the shim must not follow. It returns what the shim needs to give
// the rank the start that the shell had: the signals that were ignored, which the Go runtime forgets, and the variables that
// the shell dropped, added or changed.
func Probe(env environ.Env) (string, error) {
	if Cramped(env) {
		return "", errors.New("the limits leave no room for capture")
	}
	shell := os.Getppid()
	entries := []string{strconv.FormatUint(ignoredBy(shell), 16)}
	if original := environ.Of(shell); original != nil {
		entries = append(entries, changes(original, env)...)
	}
	text := base64.RawStdEncoding.EncodeToString([]byte(strings.Join(entries, "\x00")))
	if len(text) > maxProbed {
		return "", errors.New("the shell changed too much")
	}
	return text, nil
}

// changes returns the names to unset, and then the NAME=VALUE to set, that turn env into original.
func changes(original, env environ.Env) []string {
	unset := []string{"_", "SHLVL"} // bash gives each command its own
	kept := map[string]bool{}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		kept[entry] = !slices.Contains(unset[:2], name)
	}
	var set []string
	for _, entry := range original {
		if !kept[entry] && strings.Contains(entry, "=") {
			set = append(set, entry)
		}
	}
	for _, entry := range original {
		delete(kept, entry)
	}
	for entry := range kept {
		name, _, _ := strings.Cut(entry, "=")
		unset = append(unset, name)
	}
	return append(unset, set...)
}

// ignoredBy returns the mask of the signals that a shell was started to ignore.
func ignoredBy(shell int) uint64 {
	status := environ.StatusOf(shell)
	mask, _ := strconv.ParseUint(status.Field("SigIgn"), 16, 64)
	if status.Field("Name") == "bash" {
		mask &^= 1 << (syscall.SIGQUIT - 1) // it always does
	}
	return mask
}

// Unprobed returns the environment that the script's shell was started with, and the signals that it was to ignore.
func Unprobed(env environ.Env) (_ environ.Env, ignored []os.Signal) {
	text, _ := base64.RawStdEncoding.DecodeString(env.Get(probeVariable)) // empty where no shell came first
	entries := strings.Split(string(text), "\x00")
	mask, _ := strconv.ParseUint(entries[0], 16, 64)
	for bit := range 64 {
		if mask>>bit&1 == 1 {
			ignored = append(ignored, syscall.Signal(bit+1))
		}
	}
	env = env.Without(func(name, _ string) bool { return name == probeVariable || slices.Contains(entries[1:], name) })
	return env.With(slices.DeleteFunc(entries, func(entry string) bool { return !strings.Contains(entry, "=") })...), ignored
}
