package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

const diffCell = 22

// Text writes the changes side by side.
func (d Diff) Text(w io.Writer, o Options) error {
	p := &screen.Page{Colour: o.Colour}
	p.Title("From " + d.A + " to " + d.B)
	p.Say(screen.Bold, d.headline())
	for _, reason := range d.Reasons {
		label := "Why"
		if reason.Kind == "nodes" { // Most runs get other nodes, and few are slower for it.
			label = "Also"
		}
		p.Item(screen.Bold, label, screen.Plain, reason.Summary)
	}
	if d.Slower != nil && !slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Kind != "nodes" }) {
		p.Say(screen.Plain, "Nothing that jobwire saw explains it.")
	}
	p.Gap()
	table := screen.Table{Rows: [][]string{{"", "", "From", "To"}}}
	for _, f := range d.figures {
		if f.changed || record.Or(f.a, 0) > 0 || record.Or(f.b, 0) > 0 {
			table.Add(f.kind, f.name, f.text(f.a), f.text(f.b))
		}
	}
	note := ""
	for _, c := range d.Changes {
		if slices.ContainsFunc(d.figures, func(f figure) bool { return f.kind == c.Kind }) {
			continue
		}
		if (c.A == nil || c.B == nil) && (c.Kind == "setting" || record.Or(c.A, "")+record.Or(c.B, "") == "") {
			note = "What only one of the runs captured, such as settings, cannot be compared."
			continue
		}
		a, b := cell(c.A), cell(c.B)
		lines := max(len(a), len(b))
		a, b = append(a, make([]string, lines)...), append(b, make([]string, lines)...)
		table.Add(c.Kind, c.Name, a[0], b[0])
		for i := 1; i < lines; i++ {
			table.Add("", "", a[i], b[i])
		}
	}
	p.Table(table)
	p.Say(screen.Dim, note)
	_, err := p.WriteTo(w)
	return err
}

// headline says first what people compare runs for: which was slower.
func (d Diff) headline() string {
	if f := d.timeChange(); f != nil {
		slower, faster := d.B, d.A
		if *f.a > *f.b {
			slower, faster = d.A, d.B
		}
		if f.name == "launches" {
			slower, faster = "The launches of "+slower, "those of "+faster
		}
		if f.factor() == "" {
			return slower + " took longer than " + faster + "."
		}
		return slower + " took " + f.factor() + " as long as " + faster + "."
	}
	switch elapsed := d.figures[0]; {
	case len(d.Changes) > 0:
		return ""
	case elapsed.a == nil || elapsed.b == nil:
		return "The same path, components, settings, nodes, findings and bytes, but the time cannot be compared."
	}
	return "No change in path, components, settings, nodes or findings, nor of more than 10% in time or bytes."
}

// cell breaks a long value after its commas. It is never clipped, since its end may be what differs.
func cell(value *string) []string {
	if value == nil {
		return []string{unknown}
	}
	lines := []string{""}
	for part := range strings.SplitAfterSeq(cmp.Or(*value, "-"), ",") {
		if last := &lines[len(lines)-1]; *last == "" || len(*last)+len(part) <= diffCell {
			*last += part
		} else {
			lines = append(lines, part)
		}
	}
	return lines
}
