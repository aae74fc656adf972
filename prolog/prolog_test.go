package prolog

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"jobwire/internal/config"
	"jobwire/internal/hook/supervise"
)

func run(t *testing.T, capture, option string, due time.Duration) (spoolDir string, err error) {
	t.Helper()
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	cfg := config.Default()
	cfg.SpoolDir, cfg.Sysfs, cfg.Capture = t.TempDir(), t.TempDir(), capture
	env := map[string]string{
		"SLURM_CLUSTER_NAME": "lab", "SLURM_JOB_ID": "42", "SLURM_JOB_UID": strconv.Itoa(os.Getuid()), "SLURMD_NODENAME": "n1",
		"SPANK_JOBWIRE": option,
	}
	getenv := func(name string) string { return env[name] }
	_, err = Run(supervise.Call{Config: cfg, Getenv: getenv, Due: time.Now().Add(due)})
	return cfg.SpoolDir, err
}

func TestWhatTheTaskPrologFinds(t *testing.T) {
	for _, c := range []struct{ capture, option, want string }{
		{"request", "", "epilog on-request"},
		{"request", "on", "all epilog on-request"},
		{"all", "", "all epilog on-request"},
		{"all", "off", "epilog on-request"},
		{"off", "on", "epilog"},
	} {
		dir, err := run(t, c.capture, c.option, time.Minute)
		entries, _ := os.ReadDir(dir + "/capture/42")
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Name())
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("capture = %q, --jobwire=%s: %q, %v", c.capture, c.option, got, err)
		}
	}
}

func TestALatePrologOpensNoWindow(t *testing.T) {
	dir, err := run(t, "all", "", -time.Second)
	if made, _ := filepath.Glob(dir + "/*/*"); err == nil || len(made) > 0 {
		t.Errorf("made %q; error %v", made, err)
	}
}
