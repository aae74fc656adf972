package report

import (
	"strings"

	"jobwire/internal/advice"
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
	case record.Or(s.Verdict.Failed, false):
		style = screen.Red
	case slow(s.path):
		style = screen.Yellow
	}
	answer := join(" ", s.answer, tag(s.restated))
	if s.head != "" {
		answer = join(" ", s.head, tag(s.lead))
	}
	room := aboveFix - p.Say(style, answer)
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
	if screen.EntryHeight(text) > room && f != s.restated && f != s.lead {
		text, rest.text = s.divide(f, room)
	}
	if text == "" && f != s.lead {
		return rest, room
	}
	label := s.label(0)
	if f == s.lead {
		label, text, rest.text = "Why", fitted(text, room), strings.TrimPrefix(text, fitted(text, room))
	}
	room -= p.Entry(s.problems[0].style(), label, text)
	if room > 1 || room == 1 && excerpt(firstEvidence(f), 1) == firstEvidence(f) {
		room -= p.Quote(excerpt(firstEvidence(f), evidenceLines), evidenceLines)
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

// fitted returns as many sentences of a text as fit some lines.
func fitted(text string, room int) string {
	sentences := strings.SplitAfter(text, ". ")
	for len(sentences) > 0 && screen.EntryHeight(strings.Join(sentences, "")) > room {
		sentences = sentences[:len(sentences)-1]
	}
	return strings.Join(sentences, "")
}

// describe is a root cause in full. Of one that the first lines have told, that is only the reason.
func (s *story) describe(f *record.Finding) string {
	switch f {
	case s.lead:
		return join(" ", record.Or(f.Cause, ""), where(f, len(hosts(s.Record))))
	case s.restated:
		return record.Or(f.Cause, "")
	}
	return join(" ", explanation(f), where(f, len(hosts(s.Record))), tag(f))
}

// writeProblems writes what writeAnswer left: the other causes, and what all of them led to.
func (s *story) writeProblems(p *screen.Page, rest deferred) {
	p.Gap()
	if rest.text != "" {
		p.Entry(screen.Bold, "More", rest.text)
		p.Quote(excerpt(rest.evidence, evidenceLines), evidenceLines)
	} else {
		p.Entry(screen.Bold, "Seen", excerpt(rest.evidence, 2))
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
					p.Quote(excerpt(firstEvidence(f), 1), 1)
				}
			case effects == maxEffects:
				continue
			default:
				effects++
				p.Entry(problem.style(), laterLabel(f), join(" ", hedge(f.Summary, f.Confidence), tag(f)))
			}
			hidden -= 1 + s.writeOtherLaunches(p, t, isCause)
		}
	}
	if hidden > 0 {
		p.Say(screen.Dim, "and "+count(hidden, "more finding")+"; --findings shows all")
	}
}

// writeOtherLaunches writes what a cause was in other launches, where that differs, and returns how many findings it wrote.
func (s *story) writeOtherLaunches(p *screen.Page, t topic, isCause bool) (written int) {
	for _, f := range first(t, maxEffects)[1:] {
		if isCause && harmful(*f) && f.Summary != t[0].Summary {
			p.Entry(screen.Yellow, laterLabel(f), join(" ", "In another launch:", lowerFirst(explanation(f)), tag(f)))
			written++
		}
	}
	return written
}

// laterLabel opens a finding below the fix.
func laterLabel(f *record.Finding) string {
	switch {
	case aboutEvidence(f):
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
		case f == s.lead:
		case !aboutEvidence(f) && room <= 0 && f.ID != string(advice.Harmless.ID): // That id does not say which message is meant.
			named = append(named, f.ID)
		case !aboutEvidence(f):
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
