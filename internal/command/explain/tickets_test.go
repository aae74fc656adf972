package explain_test

import (
	"regexp"
	"strings"
	"testing"

	"jobwire/internal/record"
	"jobwire/internal/report"
)

// ticket is an expectation with the patterns that the printed report must and must not fit.
type ticket struct {
	expectation
	Says    []string
	SaysNot []string `json:"says_not"`
}

func TestTickets(t *testing.T) {
	cases(t, "tickets", func(t *testing.T, dir string) {
		r, want := recordOf(t, pasted(string(read(t, dir, "input.log")))), readJSON[ticket](t, dir, "expect.json")
		checkSchema(t, r)
		want.check(t, r)
		if failed := record.Or(r.Verdict.Failed, false); failed != want.Failed {
			t.Errorf("failed is %v", failed)
		}
		var printed strings.Builder
		if err := report.Text(&printed, &r, report.Options{}); err != nil {
			t.Fatal(err)
		}
		text := strings.Join(strings.Fields(printed.String()), " ")
		for fits, patterns := range map[bool][]string{true: want.Says, false: want.SaysNot} {
			for _, pattern := range patterns {
				if regexp.MustCompile(pattern).MatchString(text) != fits {
					t.Errorf("%q should fit: %v\n%s", pattern, fits, &printed)
				}
			}
		}
	})
}
