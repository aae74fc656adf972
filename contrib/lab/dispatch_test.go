//go:build lab

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestDispatcher runs it around programs that print their names. jobwire's fail, as if they were broken or gone.
func TestDispatcher(t *testing.T) {
	dir := t.TempDir()
	for name, status := range map[string]int{"ok-1": 0, "ok-2": 0, "bad": 7, "jobwire-prolog": 1, "jobwire-epilog": 1} {
		must(t, os.WriteFile(dir+"/"+name, fmt.Appendf(nil, "#!/bin/sh\necho %s\nexit %d\n", name, status), 0o700))
	}
	script, err := os.ReadFile(Repo("contrib/slurm/dispatch"))
	must(t, err)
	for _, c := range []struct {
		context, site, ran string
		status             int
	}{
		{"prolog_slurmd", "", "jobwire-prolog", 0},
		{"prolog_slurmd", "./ok-*", "ok-2 ok-1 jobwire-prolog", 0},
		{"prolog_slurmd", "./ok-1 ./bad", "bad", 7},
		{"epilog_slurmd", "", "jobwire-epilog", 0},
		{"epilog_slurmd", "./bad ./ok-1", "jobwire-epilog ok-1 bad", 7},
		{"epilog_slurmctld", "./ok-1", "jobwire-epilog ok-1", 0},
	} {
		cmd := exec.Command("bash", "-c", strings.NewReplacer("=()", "=("+c.site+")", "bin=/usr/bin", "bin=.").Replace(string(script)))
		cmd.Dir, cmd.Env = dir, []string{"SLURM_SCRIPT_CONTEXT=" + c.context}
		out, _ := cmd.CombinedOutput()
		if ran := strings.Join(strings.Fields(string(out)), " "); ran != c.ran || cmd.ProcessState.ExitCode() != c.status {
			t.Errorf("%s with %q: ran %q, %v", c.context, c.site, ran, cmd.ProcessState)
		}
	}
}
