package environ

import (
	"os"
	"slices"
	"testing"
)

func TestWith(t *testing.T) {
	env := Env{"A=1", "AB=2", "A=3", "odd"}
	if got, want := env.With("A=x=y", "C="), (Env{"AB=2", "odd", "A=x=y", "C="}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if env.Get("A") != "1" || env.Get("AB") != "2" || env.Get("odd") != "" {
		t.Errorf("Get misreads %q", env)
	}
}

func TestWhich(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, mode := range map[string]os.FileMode{"text/app": 0o644, "bin/app": 0o755, "here": 0o755} {
		if err := os.MkdirAll("bin/text", 0o755); err != nil {
			t.Fatal(err)
		}
		_ = os.Mkdir("text", 0o755)
		if err := os.WriteFile(path, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"app": "bin/app", "here": "./here", "text": "", "bin/app": "bin/app", "./app": ""} {
		if got := Which(name, []string{"text", "bin", ""}); got != want {
			t.Errorf("Which(%q) = %q, want %q", name, got, want)
		}
	}
}
