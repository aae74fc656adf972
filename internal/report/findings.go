package report

import (
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

const (
	aboveFix      = 5 // lines from the answer on, so that the fix starts in the sixth at the latest
	evidenceLines = 2
	maxProblems   = 4
	maxEffects    = 3
	maxNotes      = 4
)

// deferred is what the first cause had to say and did not fit above the fix.
type deferred struct{ text, evidence, cost string }

// writeAnswer writes the answer, the first cause, the one block to paste and what to ask the administrator.
func (s *story) writeAnswer(p *screen.Page) (rest deferred) {
	style := screen.Bold
	switch {
	case s.Verdict.AllClear:
		style = screen.Green
	case slow(s.path):
		style = screen.Yellow
	}
	room := aboveFix - p.Say(style, join(" ", s.answer, tag(s.restated)))
	p.Say(screen.Green, allClear(s.Record))
	if !s.hasFix() {
		room = screen.Unlimited
	}
	if s.cause() != nil {
		rest, room = s.writeCause(p, room)
	}
	if rest.cost = cost(s.Record); screen.EntryHeight(rest.cost) <= room {
		p.Entry(screen.Bold, "Cost", rest.cost)
		rest.cost = ""
	}
	p.Paste(screen.Green, "Fix", record.Or(s.fix.User, ""))
	label := "Admin"
	for _, request := range s.fix.Admin {
		p.Entry(screen.Green, label, request)
		label = ""
	}
	return rest
}

// writeCause fits the first cause into some lines: what happened, then why, then the evidence. It returns the lines left.
func (s *story) writeCause(p *screen.Page, room int) (rest deferred, left int) {
	f := s.cause()
	text := s.describe(f)
	if screen.EntryHeight(text) > room && f != s.restated {
		text, rest.text = s.divide(f, room)
	}
	if text == "" {
		return rest, room
	}
	room -= p.Entry(s.problems[0].style(), s.label(0), text)
	if room > 0 {
		room -= p.Quote(firstEvidence(f), min(room, evidenceLines))
	} else {
		rest.evidence = firstEvidence(f)
	}
	return rest, room
}

// divide keeps as many sentences of a finding as fit some lines, but at least its summary, and returns the others as the rest.
func (s *story) divide(f *record.Finding, room int) (text, rest string) {
	sentences := strings.SplitAfter(record.Or(f.Cause, ""), ". ")
	for kept := len(sentences) - 1; ; kept-- {
		text = join(" ", f.Summary, strings.Join(sentences[:kept], ""))
		text = join(" ", hedge(strings.TrimSpace(text), f.Confidence), tag(f))
		if kept == 0 || screen.EntryHeight(text) <= room {
			return text, join(" ", strings.Join(sentences[kept:], ""), where(f, len(hosts(s.Record))))
		}
	}
}

// describe is a root cause in full. Of one that restates the answer, that is only the reason.
func (s *story) describe(f *record.Finding) string {
	if f == s.restated {
		return record.Or(f.Cause, "")
	}
	return join(" ", explanation(f), where(f, len(hosts(s.Record))), tag(f))
}

// writeProblems writes what writeAnswer left: the other causes, and what all of them led to.
func (s *story) writeProblems(p *screen.Page, rest deferred) {
	p.Gap()
	if rest.text != "" {
		p.Entry(screen.Bold, "More", rest.text)
		p.Quote(rest.evidence, evidenceLines)
	} else {
		p.Entry(screen.Bold, "Seen", screen.Clip(rest.evidence, 2*screen.Width-20))
	}
	p.Entry(screen.Bold, "Cost", rest.cost)
	hidden := len(s.Findings) - len(s.notes)
	for _, problem := range first(s.problems, maxProblems) {
		effects := 0
		for j, t := range problem.topics() {
			f, isCause := t[0], j < len(problem.causes)
			switch {
			case f == s.cause() || f == s.restated && !isCause:
			case isCause:
				if p.Entry(problem.style(), laterLabel(f), s.describe(f)) > 0 {
					p.Quote(firstEvidence(f), 1)
				}
			case effects == maxEffects:
				continue
			default:
				effects++
				p.Entry(problem.style(), laterLabel(f), join(" ", hedge(f.Summary, f.Confidence), tag(f)))
			}
			hidden--
		}
	}
	if hidden > 0 {
		p.Say(screen.Dim, "and "+count(hidden, "more finding")+"; --findings shows all")
	}
}

// laterLabel opens a finding below the fix.
func laterLabel(f *record.Finding) string {
	switch {
	case f.AboutEvidence():
		return "Mind"
	case f.Severity == record.Error:
		return "Error"
	}
	return "Also"
}

// writeNotes explains what is harmless, or beside a problem only names it. Where there is no fix, the first note on what
// would show more brings the block to paste.
func (s *story) writeNotes(p *screen.Page) {
	p.Gap()
	room, pasted := maxNotes, s.fix.User != nil
	if s.hasFix() {
		room = 0
	}
	var named, unshown []string
	for _, note := range s.notes {
		f := note[0]
		switch {
		case !f.AboutEvidence() && room == 0:
			named = append(named, f.ID)
		case !f.AboutEvidence():
			room--
			p.Entry(screen.Bold, "Note", join(" ", noteText(f), tag(f)))
		case f.Remedy != nil && pasted:
			unshown = append(unshown, tag(f))
		default:
			p.Entry(screen.Bold, "Note", join(" ", noteText(f), tag(f)))
			p.Paste(screen.Plain, "", record.Or(f.Remedy, ""))
			pasted = pasted || f.Remedy != nil
		}
	}
	if unshown != nil {
		p.Entry(screen.Bold, "Note", "--findings says how to see more of such a job. "+strings.Join(unshown, " "))
	}
	if named != nil {
		p.Entry(screen.Bold, "Note", "Harmless (--findings says why): "+strings.Join(named, ", ")+".")
	}
}

func (c chain) style() screen.Style {
	if c.has(func(f *record.Finding) bool { return f.Severity == record.Error }) {
		return screen.Red
	}
	return screen.Yellow
}
