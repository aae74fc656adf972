package check

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
)

var pathNames = map[record.Path]string{
	record.PathRDMA: "RDMA", record.PathTCP: "TCP", record.PathMixed: "RDMA and TCP",
	record.PathLocal: "shared memory", fails: "failed",
}

func pathName(path record.Path) string { return cmp.Or(pathNames[path], string(path)) }

func sentence(err error) string {
	text := []rune(err.Error())
	return string(unicode.ToUpper(text[0])) + string(text[1:]) + "."
}

// figure writes a value with three digits and a decimal prefix, as benchmarks do.
func figure(value *float64, unit string) string {
	if value == nil {
		return "-"
	}
	scaled, prefix := humanize.ComputeSI(*value)
	digits := 2 - int(math.Log10(max(scaled, 1)))
	return fmt.Sprintf("%.*f %s%s", digits, scaled, prefix, unit)
}

func (s Speed) latency() string   { return figure(s.Latency, "s") }
func (s Speed) bandwidth() string { return figure(s.Bandwidth, "B/s") }

// stalls is empty for none, so that a table has no such column.
func (s Speed) stalls() string {
	if record.Or(s.Stalls, 0) == 0 {
		return ""
	}
	return strconv.Itoa(*s.Stalls)
}

// link is "mlx5_0:1, 200 Gb/s = 25.0 GB/s", in the unit of the bandwidth beside it.
func (r *Run) link() string {
	if r.Link == nil || r.Error != nil {
		return ""
	}
	devices := strings.Join(r.Link.Devices, "+")
	if r.Link.RateBits == nil {
		return devices + ", rate unknown"
	}
	bits := float64(*r.Link.RateBits)
	return fmt.Sprintf("%s, %s = %s", devices, humanize.SIWithDigits(bits, 1, "b/s"), figure(new(bits/8), "B/s"))
}

func (r *Result) mpiName() string {
	if r.MPI == nil {
		return ""
	}
	return strings.TrimSpace(library.Named(r.MPI.Name).Title + " " + record.Or(r.MPI.Version, ""))
}

func (r *Result) title() string {
	title := cmp.Or(record.Or(r.Module, ""), r.mpiName(), "MPI")
	if r.Nodes != nil {
		title += " on " + *r.Nodes
	}
	return title
}

func isFallback(f record.Finding) bool { return f.ID == "tcp-fallback" }

// summary claims only what was measured.
func (r *Result) summary() string {
	if r.Error != nil {
		return "Failed: " + *r.Error
	}
	path := pathName(r.Path)
	if slices.ContainsFunc(r.Findings, isFallback) {
		path += " although RDMA is there"
	}
	text := "Messages between nodes went over " + path + "."
	if r.Path == record.PathUnknown {
		text = "Cannot tell which network carried the messages."
	}
	if r.lossy() {
		text = "Messages stall, as when packets are lost. " + text
	}
	switch {
	case len(r.Suspects) > 0:
		return r.blame() + text
	case r.unanswered() > 0:
		return fmt.Sprintf("%d of %d pairs did not answer. %s", r.unanswered(), len(r.Pairs), text)
	case r.Suspects != nil:
		return text + " No node stands out."
	}
	return text
}

// lossy reports whether most pairs stalled again and again. One stall may be a node's own hiccup.
func (r *Run) lossy() bool { return record.Or(r.Stalls, 0) > 2 }

// blame says what is wrong with the suspects.
func (r *Result) blame() (text string) {
	var silent, stalling, slow []string
	bests := bestOf(r.Again)
	for _, node := range r.Suspects {
		switch speed := bests[node]; {
		case !speed.measured():
			silent = append(silent, node)
		case *speed.Stalls > 0:
			stalling = append(stalling, node)
		default:
			slow = append(slow, node)
		}
	}
	add := func(nodes []string, format string) {
		if nodes != nil {
			text += fmt.Sprintf(format, hostlist.Fold(nodes))
		}
	}
	add(silent, "No partner got an answer from %s. ")
	add(stalling, "Messages of %s stalled with every partner, as when packets are lost. ")
	add(slow, "%s "+english.PluralWord(len(slow), "was", "were")+" slow with every partner. ")
	return text
}

func (r *Result) troubled() bool {
	return r.Error != nil || len(r.Suspects) > 0 || r.unanswered() > 0 || r.lossy() || len(r.Findings) > 0
}

// WriteText writes the report of one MPI, or a row for each module and then the reports of those with a problem.
func WriteText(w io.Writer, results []Result) error {
	page := &screen.Page{Colour: screen.Colour(w)}
	if results[0].Module != nil {
		writeModules(page, results)
	}
	for _, r := range results {
		if r.Module == nil || r.troubled() {
			page.Gap()
			r.write(page)
		}
	}
	_, err := page.WriteTo(w)
	return err
}

func writeModules(page *screen.Page, results []Result) {
	table := screen.Table{Right: []int{3, 4}}
	table.Add("Module", "MPI", "Path", "Latency", "Bandwidth", "Suspects")
	for _, r := range results {
		path := pathName(r.Path)
		if r.Error != nil {
			path = pathName(fails)
		}
		table.Add(*r.Module, r.mpiName(), path, r.latency(), r.bandwidth(), hostlist.Fold(r.Suspects))
	}
	page.Table(table)
	page.Gap()
	for _, r := range results {
		if !r.troubled() {
			page.Entry(screen.Dim, "Note", strings.Join(r.Notes, " "))
		}
	}
}

func (r *Result) write(page *screen.Page) {
	page.Title(r.title())
	style := screen.Plain
	switch {
	case r.Error != nil:
		style = screen.Red
	case r.troubled():
		style = screen.Yellow
	case r.Path == record.PathRDMA:
		style = screen.Green
	}
	page.Say(style, r.Summary)
	if len(r.Findings) == 0 || r.Findings[0].Severity != record.Error { // or a finding quotes the line that matters
		for _, line := range r.Output {
			page.Quote(line, 3)
		}
	}
	r.writeFindings(page)
	r.writeFix(page)
	for _, note := range r.Notes {
		page.Entry(screen.Dim, "Note", note)
	}
	page.Gap()
	r.writeFigures(page)
}

func (r *Result) writeFindings(page *screen.Page) {
	const most = 3
	findings := slices.DeleteFunc(slices.Clone(r.Findings), isFallback) // the summary has it
	for _, f := range findings[:min(len(findings), most)] {
		page.Entry(screen.Yellow, "Why", f.Summary+" ["+f.ID+"]")
		if len(f.Evidence) > 0 && len(f.CausedBy) == 0 {
			page.Quote(f.Evidence[0].Text, 2)
		}
	}
}

var refusals = map[Outcome]string{Failed: "failed", Slower: "was slower", Same: "changed nothing"}

func (r *Result) writeFix(page *screen.Page) {
	switch trial := r.WithFix; {
	case r.Fix.User != nil:
		page.Paste(screen.Green, "Fix", *r.Fix.User)
	case trial != nil:
		page.Entry(screen.Bold, "Tried", "The report's fix "+refusals[trial.Outcome]+" here, so it is not recommended. "+
			record.Or(trial.Error, ""))
		page.Paste(screen.Plain, "", trial.Lines)
	case r.fix.User != nil && len(r.Findings) > 0:
		page.Paste(screen.Bold, "Next", *r.fix.User)
	}
	if len(r.Suspects) > 0 {
		page.Paste(screen.Green, "Avoid", "sbatch --exclude="+hostlist.Fold(r.Suspects)+" ...")
	}
	for _, sentence := range r.Fix.Admin {
		page.Entry(screen.Bold, "Admin", sentence)
	}
}

func (r *Result) writeFigures(page *screen.Page) {
	const most = 10
	table := screen.Table{Right: []int{2, 3, 4}}
	table.Add("", "Path", "Latency", "Bandwidth", "Stalls", "Link")
	row := func(label, path string, s Speed, link string) {
		table.Add(label, path, s.latency(), s.bandwidth(), s.stalls(), link)
	}
	if r.Error == nil || r.WithFix != nil {
		row("As it is", pathName(r.Path), r.Speed, r.link())
	}
	if r.WithFix != nil {
		row("With the fix", pathName(r.WithFix.Path), r.WithFix.Speed, r.WithFix.link())
	}
	bests := bestOf(r.Again)
	for _, node := range r.Suspects[:min(len(r.Suspects), most)] {
		row(node+" at its best", "", bests[node], "")
	}
	if others := controls(r.Suspects, r.Pairs); len(others) > 1 && r.Error == nil {
		row("Best of "+english.Plural(len(others), "pair", ""), "", quantile(others, best), "")
		row("Worst", "", quantile(others, worst), "")
	}
	silent := slices.DeleteFunc(slices.Clone(r.Pairs), func(p Pair) bool {
		return p.measured() || slices.ContainsFunc(r.Suspects, p.has)
	})
	for _, p := range silent[:min(len(silent), most)] {
		row(p.From+" to "+p.To, "no answer", p.Speed, "")
	}
	if len(table.Rows) > 1 {
		page.Table(table)
	}
}
