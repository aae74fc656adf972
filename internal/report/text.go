// Package report renders a record for people: as text, as a web page, as a line in sacct, or against another record.
package report

import (
	"io"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

// Options chooses what a text report holds. The zero value is the one-screen report without colour.
type Options struct {
	Colour   bool
	Step     string // only this step's launches and findings
	Ranks    bool   // every launch and rank, with peers
	Settings bool   // the resolved settings
	Findings bool   // every finding in full
}

// For returns the options of the one-screen report on w.
func For(w io.Writer) Options { return Options{Colour: screen.Colour(w)} }

// Text writes the report: the answer, its cause and the fix, and then the proof.
func Text(w io.Writer, r *record.Record, o Options) error {
	s := newStory(r, o.Step)
	p := &screen.Page{Colour: o.Colour}
	p.Title(title(r))
	rest := s.writeAnswer(p)
	if !o.Findings {
		s.writeProblems(p, rest)
	}
	p.Gap()
	p.Say(screen.Plain, s.pathAfterHead())
	p.Say(screen.Plain, s.wholeJob)
	writeTraffic(p, r)
	p.Say(screen.Dim, witnesses(r))
	if o.Ranks {
		writeEveryRank(p, s.Record)
	} else {
		writeLaunches(p, s.Record)
	}
	if o.Settings {
		writeSettings(p, s.Record)
	}
	if o.Findings {
		writeEveryFinding(p, s.Record)
	} else {
		s.writeNotes(p)
	}
	p.Gap()
	p.Say(screen.Dim, omissions(r))
	_, err := p.WriteTo(w)
	return err
}

// Brief writes only the answer, its cause and the fix, under a title.
func Brief(w io.Writer, heading string, r *record.Record, o Options) error {
	p := &screen.Page{Colour: o.Colour}
	p.Title(heading)
	newStory(r, "").writeAnswer(p)
	_, err := p.WriteTo(w)
	return err
}

// Line is the answer and the first cause on one line.
func Line(r *record.Record) string {
	s := newStory(r, "")
	if s.head != "" {
		return screen.Line(join(" ", s.head, tag(s.lead)))
	}
	text := s.answer
	if f := s.cause(); f != nil && f != s.restated {
		text = join(" ", text, hedge(f.Summary, f.Confidence), tag(f))
	}
	return screen.Line(join(" ", text, tag(s.restated)))
}
