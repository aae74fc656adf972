package screen

import (
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/term"
)

// Style is a terminal's code for a colour or weight.
type Style string

// The styles. Colour only repeats what the words say.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
	Cyan   Style = "36"
)

// Colour reports whether w is a terminal whose user wants colour (no-color.org).
func Colour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Page collects the lines of a report: a title, then indented blocks. Whatever it is given is escaped.
type Page struct {
	Colour bool
	text   strings.Builder
	gap    bool
}

const (
	margin     = 2
	labelWidth = 6
	itemWidth  = Width - margin - labelWidth
)

// Title writes a line at the left edge.
func (p *Page) Title(text string) {
	for _, line := range Wrap(text, Width) {
		p.put("", Bold, line)
	}
	p.Gap()
}

// Gap puts one empty line before whatever comes next.
func (p *Page) Gap() { p.gap = p.text.Len() > 0 }

// Say writes a wrapped paragraph, and returns the number of its lines.
func (p *Page) Say(style Style, text string) int {
	lines := Wrap(text, Width-margin)
	for _, line := range lines {
		p.put(indent(margin), style, line)
	}
	return len(lines)
}

// Item writes a wrapped paragraph beside a label of up to five letters, such as Why. An empty label continues the last.
func (p *Page) Item(labelStyle Style, label string, style Style, text string) {
	if text == "" && label != "" {
		p.put(indent(margin), labelStyle, label)
	}
	for _, line := range Wrap(text, itemWidth) {
		p.put(p.lead(labelStyle, label), style, line)
		label = ""
	}
}

// Entry is a plain item that is left out if it has no text. It returns the number of its lines.
func (p *Page) Entry(labelStyle Style, label, text string) int {
	if text != "" {
		p.Item(labelStyle, label, Plain, text)
	}
	return EntryHeight(text)
}

// EntryHeight returns the number of lines that Entry would write.
func EntryHeight(text string) int { return len(Wrap(text, itemWidth)) }

// Unlimited is more lines than anything has.
const Unlimited = math.MaxInt

// Quote writes a piece of evidence below an item, cut to some lines. Pasted by mistake, "|" does nothing, where ">" would
// empty a file. It returns the number of its lines.
func (p *Page) Quote(text string, most int) int {
	lines := Wrap(text, itemWidth-2)
	if len(lines) > most {
		lines = append(lines[:most-1], lines[most-1]+" "+lines[most])
	}
	for _, line := range lines {
		if most != Unlimited {
			line = Clip(line, itemWidth-2)
		}
		p.put(p.lead(Plain, ""), Dim, "| "+line)
	}
	return len(lines)
}

// Paste writes shell lines beside a label. They are never wrapped, so that they can be pasted.
func (p *Page) Paste(labelStyle Style, label, text string) {
	for line := range strings.Lines(text) {
		style := Cyan
		if strings.HasPrefix(line, "#") {
			style = Plain
		}
		p.put(p.lead(labelStyle, label), style, Lines(strings.TrimSuffix(line, "\n")))
		label = ""
	}
}

func (p *Page) lead(style Style, label string) string {
	return indent(margin) + p.paint(style, label) + indent(labelWidth-len(label))
}

// Table writes a table with a dim heading, unless the heading is empty.
func (p *Page) Table(t Table) {
	for i, line := range t.Lines() {
		if i > 0 {
			p.put(indent(margin), Plain, line)
		} else if line != "" {
			p.put(indent(margin), Dim, line)
		}
	}
}

// WriteTo writes the page out.
func (p *Page) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, p.text.String())
	return int64(n), err
}

func (p *Page) put(lead string, style Style, line string) {
	if p.gap {
		p.text.WriteByte('\n')
		p.gap = false
	}
	p.text.WriteString(lead + p.paint(style, line) + "\n")
}

func (p *Page) paint(style Style, s string) string {
	if !p.Colour || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[0m"
}

func indent(n int) string { return strings.Repeat(" ", n) }
