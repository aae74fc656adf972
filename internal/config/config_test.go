package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	t.Setenv("JOBWIRE_CONFIG", filepath.Join(t.TempDir(), "jobwire.toml"))
	if err := os.WriteFile(Path(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load()
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheExampleShowsTheDefaults(t *testing.T) {
	example := read(t, "contrib/slurm/jobwire.toml")
	active := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(example, "$1")
	for name, text := range map[string]string{
		"as shipped": example, "uncommented": active, "saved on Windows": "\ufeff" + strings.ReplaceAll(active, "\n", "\r\n"),
	} {
		got, err := load(t, text)
		if diff := cmp.Diff(Default(), got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: %v (-default +example):\n%s", name, err, diff)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	example, manual := read(t, "contrib/slurm/jobwire.toml"), read(t, "docs/reference/settings.md")
	for field := range reflect.TypeFor[Config]().Fields() {
		if key := field.Tag.Get("toml"); !strings.Contains(example, "\n#"+key+" = ") || !strings.Contains(manual, "| `"+key+"` |") {
			t.Errorf("the example or the manual lacks %s", key)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`dead_line = "1s"`:            `unknown key "dead_line"`,
		"[jobwire]\ncapture = 'all'":  `unknown key "jobwire.capture"`,
		`deadline = 5`:                "deadline must be a duration with a unit",
		`capture = "yes"`:             `capture must be "request", "all" or "off"`,
		`store_dir = "store"`:         "store_dir must be an absolute path",
		`exclude_devices = ["mlx5["]`: "exclude_devices must be",
		`partitions = "main"`:         `"partitions"`,
		"\n\nmin_nodes 2":             "line 3",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), Path()) {
			t.Errorf("%s: got %v, want the file's name and %s", text, err, want)
		}
	}
}

func TestANamedFileMustExist(t *testing.T) {
	t.Setenv("JOBWIRE_CONFIG", filepath.Join(t.TempDir(), "absent.toml"))
	if _, err := Load(); err == nil {
		t.Error("the defaults were used in its place")
	}
}
