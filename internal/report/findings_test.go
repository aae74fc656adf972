package report

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"jobwire/internal/record"
)

func finding(id string, severity record.Severity, remedy string, causedBy ...string) record.Finding {
	return record.Finding{ID: id, Severity: severity, Summary: "About " + id + ".", Remedy: record.Known(remedy), CausedBy: causedBy}
}

func TestChains(t *testing.T) {
	const e, w, i = record.Error, record.Warning, record.Info
	for name, test := range map[string]struct {
		findings []record.Finding
		want     []string
	}{
		"a mild cause leads its severe effect": {
			[]record.Finding{finding("death", e, "effect-fix", "loss"), finding("loss", i, "cause-fix")},
			[]string{"Why About loss. [loss] So About death. [death] Fix cause-fix", "!effect-fix", "!Harmless"},
		},
		"two causes, one fix": {
			[]record.Finding{finding("a", w, ""), finding("b", w, "b-fix"), finding("c", w, "c-fix", "a", "b")},
			[]string{"Why About a. [a] And About b. [b] So About c. [c] Fix b-fix", "!c-fix"},
		},
		"unrelated problems": {
			[]record.Finding{finding("a", w, "a-fix"), finding("b", w, "a-fix"), finding("c", w, "c-fix", "absent")},
			[]string{"[a] Fix a-fix Why About b. [b] Fix The same as above. Why About c. [c] Fix c-fix"},
		},
		"a harmless effect is a note": {
			[]record.Finding{finding("a", w, ""), finding("b", i, "b-fix", "a")},
			[]string{"Note Harmless: About b.", "!Fix", "!b-fix"},
		},
		"a gap says what would show more": {
			[]record.Finding{finding("capture-incomplete", i, "show-more")},
			[]string{"Note About capture-incomplete. [capture-incomplete] show-more", "!Harmless"},
		},
		"doubt is not a cause": {
			[]record.Finding{finding("shared-node", w, "")},
			[]string{"Mind About shared-node.", "!Why"},
		},
		"a cycle ends": {
			[]record.Finding{finding("a", w, "a-fix", "b"), finding("b", w, "", "a")},
			[]string{"About a.", "About b.", "a-fix"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, render(t, &record.Record{Findings: test.findings}, Options{}), test.want...)
		})
	}
}

func TestManyFindingsAreCapped(t *testing.T) {
	r := healthy(1, 1)
	for n := range 100 {
		r.Findings = append(r.Findings, finding(fmt.Sprint("rule-", n/10), record.Warning, ""))
	}
	expect(t, render(t, r, Options{}), "[rule-3]", "![rule-4]", "96 more findings")
	expect(t, render(t, r, Options{Findings: true}), "[rule-9]", "!more findings")
}

func TestFixWorksAsPrinted(t *testing.T) {
	value := strings.Repeat("two  spaces ", 12)
	fix := "# It's a comment, and longer than " + strings.Repeat("a line, ", 12) + "\nexport A='" + value + "'\nprintf %s \"$A\""
	text := render(t, &record.Record{Findings: []record.Finding{finding("a", record.Warning, fix)}}, Options{})
	_, pasted, _ := strings.Cut(text, "Fix\n")
	if out, err := exec.Command("sh", "-ec", pasted).CombinedOutput(); err != nil || string(out) != value {
		t.Errorf("got %q, %v from:\n%s", out, err, pasted)
	}
}
