package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// A page shows more than a terminal, but stays small enough to attach to a ticket.
const (
	maxPageLaunches = 12
	maxPageRows     = 20
	maxPageEvidence = 5
	maxPageSettings = 100
)

// page is what page.html shows.
type page struct {
	*record.Record
	Path                       record.Path
	Title, Answer, AllClear    string
	WholeJob, Witnesses, Rates string
	Aside, Omissions           string
	Facts                      []string
	Problems                   []problem // the fix follows the first
	Fix                        record.Fix
	Totals                     []total
	TrafficNotes               []string
	Chart                      []nodeBar
	OverTime                   *timeChart
	InMPI                      *shareChart
	Cost                       string
	Notes                      []*record.Finding
	Series                     []launchView
	MoreLaunches               int
}

type problem struct {
	Label           string
	Causes, Effects []*record.Finding
}

type launchView struct {
	Caption, Legend string
	Rows            [][]string // the first is the heading
	Map             rankMap
	Settings        []record.Setting
}

// HTML writes the report as one page that loads nothing and runs no script. step may be empty.
func HTML(w io.Writer, r *record.Record, step string) error {
	nodes := len(hosts(r))
	t, err := template.New("").Funcs(template.FuncMap{
		"style":       func() template.CSS { return template.CSS(pageStyle) }, //nolint:gosec // our own file
		"count":       count,
		"explanation": explanation,
		"note":        noteText,
		"hedge":       hedge,
		"doubt":       aboutEvidence,
		"where":       func(f *record.Finding) string { return where(f, nodes) },
		"evidence":    func(f *record.Finding) []record.Evidence { return first(f.Evidence, maxPageEvidence) },
		"quote":       quote,
		"origin":      origin,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := t.Execute(&text, newPage(r, step)); err != nil {
		return err
	}
	_, err = io.WriteString(w, screen.Lines(text.String())) // the template escapes markup, but w may be a terminal
	return err
}

func newPage(r *record.Record, step string) page {
	s := newStory(r, step)
	launches, aside := setAside(s.Launches)
	p := page{
		Record: r, Path: s.path, Title: title(r), Answer: cmp.Or(join(" ", s.head, s.pathAfterHead()), s.answer),
		AllClear: allClear(s.Record), WholeJob: s.wholeJob,
		Witnesses: witnesses(r), Rates: recentRates(r), Aside: aside, Omissions: omissions(r), Facts: jobFacts(r), Fix: s.fix,
		Totals: totals(r), TrafficNotes: trafficNotes(r), Chart: newChart(r), Notes: flatten(s.notes), MoreLaunches: len(launches),
		OverTime: newTimeChart(r), InMPI: newShareChart(launches), Cost: cost(r),
	}
	for i, c := range s.problems {
		p.Problems = append(p.Problems, problem{s.label(i), flatten(c.causes), flatten(c.effects)})
	}
	for _, series := range first(foldLaunches(launches, abridged(r)), maxPageLaunches) {
		groups, _ := series.capped(maxPageRows)
		p.MoreLaunches -= series.times
		p.Series = append(p.Series, launchView{
			Caption: series.caption(len(launches) > 1, true), Legend: legend(groups), Rows: new(groupTable(groups, true, 60)).Cells(),
			Map: newRankMap(series.first.Ranks, abridged(r)), Settings: first(series.first.Settings, maxPageSettings),
		})
	}
	return p
}

func flatten(topics []topic) []*record.Finding {
	var findings []*record.Finding
	for _, t := range topics {
		findings = append(findings, first(t, 3)...)
	}
	return findings
}

// jobFacts is what a ticket needs beyond the title: the page may be read elsewhere, and much later.
func jobFacts(r *record.Record) (facts []string) {
	job := record.Or(r.Job, record.Job{})
	name := screen.Clip(screen.Line(record.Or(job.Name, "")), 200)
	if strings.Contains(title(r), name) {
		name = ""
	}
	for _, fact := range [][2]string{
		{"name", name}, {"cluster", job.Cluster}, {"partition", record.Or(job.Partition, "")}, {"account", record.Or(job.Account, "")},
	} {
		if fact[1] != "" {
			facts = append(facts, fact[0]+" "+fact[1])
		}
	}
	if start := started(r); start != nil {
		facts = append(facts, "started "+start.UTC().Format("2006-01-02 15:04 UTC"))
	}
	return facts
}
