package advice

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The manual's tables are the rules' own words. UPDATE=1 rewrites them.
func TestManualListsTheRules(t *testing.T) {
	const path, marker = "../../docs/reference/findings.md", "<!-- From the catalogue: UPDATE=1 go test ./internal/advice -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), marker)
	var want strings.Builder
	want.WriteString(head + marker)
	for _, a := range Catalogue {
		fmt.Fprintf(&want, "\n## %s\n\n| Id | When | Can be caused by |\n|---|---|---|\n", a.Name)
		for _, r := range a.Entries {
			causes := strings.Replace(joined(r.Causes), joined(obstacles), "any obstacle", 1)
			fmt.Fprintf(&want, "| `%s` | %s | %s |\n", r.ID, r.When, causes)
		}
	}
	fmt.Fprintf(&want, "\nThe obstacles to RDMA are %s.\n", joined(obstacles))
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want.String(), string(page)); diff != "" {
		t.Errorf("docs/reference/findings.md is out of date:\n%s", diff)
	}
}

func TestCausesExistAndFormNoCycle(t *testing.T) {
	causes := map[ID][]ID{}
	for _, a := range Catalogue {
		for _, r := range a.Entries {
			causes[r.ID] = r.Causes
		}
	}
	var visit func(path []ID)
	visit = func(path []ID) {
		next, known := causes[path[len(path)-1]]
		if !known {
			t.Fatalf("%v ends in no rule", path)
		}
		for _, id := range next {
			if slices.Contains(path, id) {
				t.Fatalf("%v leads back to %s", path, id)
			}
			visit(append(slices.Clip(path), id))
		}
	}
	for id := range causes {
		visit([]ID{id})
	}
}

func joined(ids []ID) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}
