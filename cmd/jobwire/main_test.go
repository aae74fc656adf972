package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"jobwire": main}) }

// TestScripts runs testdata/script. A script finds the repository's fixtures under $TESTDATA, and starts with an empty
// settings file at $JOBWIRE_CONFIG unless it brings a jobwire.toml, in which $WORK is expanded.
func TestScripts(t *testing.T) {
	fixtures, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE") != "",
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			path := filepath.Join(env.WorkDir, "jobwire.toml")
			env.Setenv("TESTDATA", fixtures)
			env.Setenv("JOBWIRE_CONFIG", path)
			env.Setenv("TZ", "UTC")
			settings, _ := os.ReadFile(path)
			return os.WriteFile(path, []byte(os.Expand(string(settings), env.Getenv)), 0o644)
		},
	})
}

// exits is exec with an exact status: `exits 2 jobwire show`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
