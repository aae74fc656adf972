package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up, as docs/internals/architecture.md does. A folder includes those inside it.
var layers = [][]string{
	{"internal/slurm", "internal/config", "internal/logging", "internal/environ", "internal/ranges", "internal/object", "internal/version",
		"internal/child", "internal/privilege"},
	{"internal/record", "internal/evidence"},
	{"internal/fabric", "internal/advice"},
	{"internal/counters", "internal/library", "internal/process"},
	{"internal/hook", "internal/capture", "internal/watch", "internal/store", "internal/report"},
	{"prolog", "epilog", "annotate"},
	{"internal/command"},
	{"cmd"},
	{"contrib"},
}

func layerOf(t *testing.T, path string) int {
	layer := slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", "jobwire/"+folder+"/") })
	})
	if layer < 0 {
		t.Errorf("%s is in no layer", path)
	}
	return layer
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "jobwire/...").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "jobwire/") && layerOf(t, imported) > layerOf(t, paths[0]) {
				t.Errorf("%s imports %s, from a layer above it", paths[0], imported)
			}
		}
	}
}
