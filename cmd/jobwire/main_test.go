package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"jobwire/internal/record"
	"jobwire/internal/store/storetest"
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
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "stored": stored(t)},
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

// stored makes a store of the records in a file, one a line, and replaces the settings with ones that name it.
func stored(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		s, cfg := storetest.New(t)
		for line := range strings.Lines(ts.ReadFile(args[0])) {
			r, err := record.Read(strings.NewReader(line))
			ts.Check(err)
			storetest.Put(t, s, &r)
		}
		ts.Check(os.WriteFile(ts.Getenv("JOBWIRE_CONFIG"), fmt.Appendf(nil, "store_dir = %q\n", cfg.StoreDir), 0o644))
	}
}
