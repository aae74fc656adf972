package fleet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/goccy/go-json"

	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/index"
	"jobwire/internal/store/queue"
)

// oldLine is a line of the first release: a fallback by a user on some nodes, between two times in RFC 3339.
func oldLine(user string, nodes int, start, end string, change ...func(*index.Entry)) string {
	parse := func(text string) *time.Time {
		t, _ := time.Parse(time.RFC3339, text)
		return record.Known(t)
	}
	e := index.Entry{
		Version: 1, Job: record.Job{Cluster: "c", ID: "1", User: &user, Start: parse(start), End: parse(end)}, Final: true,
		Nodes: fmt.Sprintf("n[1-%d]", nodes), NodeCount: nodes, Path: record.PathTCP, Warnings: []string{"tcp-fallback"},
	}
	for _, c := range change {
		c(&e)
	}
	line, _ := json.Marshal(e)
	return string(line)
}

func hoursBy(t *testing.T, lines Index, q Query, by string) string {
	var rows []string
	for _, row := range tallies(t, lines, q, by) {
		rows = append(rows, fmt.Sprintf("%s %d %s/%s", *row.Value, row.Jobs, csvCell(reflect.ValueOf(row.FallbackHours)), csvCell(reflect.ValueOf(row.NodeHours))))
	}
	return strings.Join(rows, ", ")
}

func TestCost(t *testing.T) {
	lines := []string{
		oldLine("large", 512, "2026-03-02T00:00:00Z", "2026-03-09T00:00:00Z"),
		oldLine("no fabric", 1024, "2026-03-02T00:00:00Z", "2026-03-09T00:00:00Z", func(e *index.Entry) { e.Warnings = nil }),
		oldLine("no start", 2, "", "2026-03-09T00:00:00Z"),
		oldLine("no start", 2, "1970-01-01T00:00:00Z", "2026-03-09T00:00:00Z"),
		oldLine("no start", 2, "2026-03-09T00:00:00Z", "9999-03-09T00:00:00Z"),
		oldLine("no start", 2, "2026-03-09T01:00:00Z", "2026-03-09T00:00:00Z"),
	}
	for range 1000 {
		lines = append(lines, oldLine("tests", 3, "2026-03-08T00:00:00Z", "2026-03-08T00:01:00Z"))
	}
	for want, q := range map[string]Query{
		"large 1 86016/86016, tests 1000 50/50, no start 4 /, no fabric 1 0/172032": {},
		"large 1 12288/12288, no fabric 1 0/24576": {
			Start: time.Date(2026, 3, 3, 0, 0, 0, 0, time.UTC), End: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), Users: []string{"large", "no fabric"},
		},
	} {
		if got := hoursBy(t, indexOf(lines...), q, "user"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	var page strings.Builder
	if err := Page(&page, indexOf(lines...), &Query{}, "day", "", time.Now()); err != nil || page.Len() > 100_000 || !strings.Contains(page.String(), "Most on 8 Mar") {
		t.Errorf("a page with a job of the year 9999: %v, %d bytes", err, page.Len())
	}
}

func TestDaysAreTheSites(t *testing.T) {
	defer func(was *time.Location) { time.Local = was }(time.Local)
	for _, c := range []struct{ zone, by, start, end, want string }{
		{"Asia/Tokyo", "day", "2026-03-02T14:00:00Z", "2026-03-02T18:00:00Z", "2026-03-02 0 2/2, 2026-03-03 1 6/6"},
		{"UTC", "day", "2026-03-02T23:00:00Z", "2026-03-03T00:00:00Z", "2026-03-02 1 2/2"},
		{"Europe/Berlin", "day", "2026-03-28T23:00:00Z", "2026-03-29T23:00:00Z", "2026-03-29 0 46/46, 2026-03-30 1 2/2"},
		{"America/Havana", "day", "2026-03-08T04:00:00Z", "2026-03-08T06:00:00Z", "2026-03-07 0 2/2, 2026-03-08 1 2/2"}, // has no midnight
		{"America/Chicago", "week", "2026-01-05T05:00:00Z", "2026-01-05T08:00:00Z", "2025-12-29 0 2/2, 2026-01-05 1 4/4"},
	} {
		var err error
		time.Local, err = time.LoadLocation(c.zone)
		if got := hoursBy(t, indexOf(oldLine("u", 2, c.start, c.end)), Query{}, c.by); err != nil || got != c.want {
			t.Errorf("%s: got %s, want %s (%v)", c.zone, got, c.want, err)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "\"><script>\\\n\u202e"
	line := oldLine(text, 2, "2026-03-08T00:00:00Z", "2026-03-08T01:00:00Z", func(e *index.Entry) {
		e.Cluster, e.ID, e.Partition, e.AllClear, e.Fallback, e.NodeHours = text, text, new(text), new(false), true, new(2.0)
		e.Cause = &index.Cause{ID: text, Summary: new(text), Evidence: new(text), Remedy: new(text), Admin: new(text)}
	})
	var page, metrics strings.Builder
	err := errors.Join(Page(&page, indexOf(line), &Query{}, "", text, time.Now()), Metrics(&metrics, indexOf(line), &Query{}, MetricsOptions{Users: true}))
	if err != nil || strings.Contains(page.String(), "<script") || strings.Contains(page.String(), "\u202e") || strings.Count(page.String(), "&lt;script") < 10 {
		t.Errorf("%v\n%s", err, &page)
	}
	if want := `user="\"><script>\\\n` + "\u202e\"} 7200\n"; !strings.Contains(metrics.String(), want) {
		t.Errorf("no %s in\n%s", want, &metrics)
	}
}

func TestMetricsOfQueueAndUsers(t *testing.T) {
	cfg, now := config.Default(), time.Date(2026, 3, 8, 2, 0, 0, 0, time.UTC)
	cfg.SpoolDir = t.TempDir()
	for id, age := range []time.Duration{time.Minute, time.Hour, time.Second} {
		e := queue.Ending{Job: record.Job{RawID: uint32(id)}, Queued: now.Add(-age)}
		if err := queue.Endings(cfg, "c").Put(e.Name(), e); err != nil {
			t.Fatal(err)
		}
	}
	var lines []string
	for user := range 30 {
		lines = append(lines, oldLine(fmt.Sprint(user), 2, "2026-03-08T00:00:00Z", "2026-03-08T01:00:00Z", func(e *index.Entry) { e.MissingNodes = new(user % 2) }))
	}
	var out strings.Builder
	err := Metrics(&out, indexOf(lines...), &Query{}, MetricsOptions{Config: cfg, Users: true, Now: now})
	if err != nil || strings.Count(out.String(), "user=") != maxSeries+1 {
		t.Errorf("%v\n%s", err, &out)
	}
	manual, _ := os.ReadFile("../../../docs/reference/metrics.md")
	for line := range strings.Lines(out.String()) {
		if name, ok := strings.CutPrefix(line, "# TYPE jobwire_"); ok && !strings.Contains(string(manual), "`"+strings.Fields(name)[0]+"`") {
			t.Errorf("docs/reference/metrics.md lacks %s", name)
		}
	}
	for _, want := range []string{`queue_jobs{cluster="c"} 3`, `queue_oldest_age_seconds{cluster="c"} 3600`, `user=""} 72000`, `missing_nodes{cluster="c"} 15`} {
		if !strings.Contains(out.String(), want+"\n") {
			t.Errorf("no %s in\n%s", want, &out)
		}
	}
}

func TestWhatCannotBeReadIsNeverNoJobs(t *testing.T) {
	for name, answer := range map[string]func(Output, Index) error{
		"list":    func(out Output, lines Index) error { return List(out, lines, &Query{}) },
		"summary": func(out Output, lines Index) error { return Summary(out, lines, &Query{}, "") },
		"by port": func(out Output, lines Index) error { return Summary(out, lines, &Query{}, "port") },
		"nodes":   func(out Output, lines Index) error { return Nodes(out, lines, &Query{}, NodesOptions{}) },
		"page":    func(out Output, lines Index) error { return Page(out.Rows, lines, &Query{}, "", "", time.Now()) },
		"metrics": func(out Output, lines Index) error { return Metrics(out.Rows, lines, &Query{}, MetricsOptions{}) },
	} {
		for _, denial := range []error{fs.ErrPermission, store.ErrPrivate} {
			var out strings.Builder
			err := answer(Output{"table", &out, &out}, func(yield func([]byte, error) bool) { yield(nil, denial) })
			if errors.Is(denial, store.ErrPrivate) && name != "metrics" {
				if err != nil || !strings.Contains(out.String(), "0 jobs of yours") {
					t.Errorf("%s of private jobs: %v\n%s", name, err, &out)
				}
			} else if err == nil || strings.Contains(out.String(), "0 jobs") || strings.Contains(out.String(), "\njobwire_store_readable 1") {
				t.Errorf("%s: %v\n%s", name, err, &out)
			}
		}
	}
}
