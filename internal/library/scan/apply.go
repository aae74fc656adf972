package scan

import (
	"bytes"
	"cmp"
	"time"

	"jobwire/internal/evidence"
)

// found is a message and the entry that it fitted.
type found struct {
	entry   *Entry
	only    func(*Process) bool // the If of the entry or of its mark
	library *Library
	Message
}

// explain turns the mark of an error line into the entry that explains the line, if there is one.
func (s *Scanner) explain(m *found) {
	const near = 4 // words, which may have been wrapped
	count, known, mark := 0, false, m.N
	for i := range wordsOfMessage(m.Text, mark) {
		for j := range m.entry.Errors {
			e := &m.entry.Errors[j]
			if e.Pattern[0] != m.Text[i] && e.Pattern[0] != '%' {
				continue
			}
			if f, n := Match(m.Text[i:], e.Pattern); n > 0 {
				m.entry, m.Fields, m.N = e, f, i+n
				return
			}
		}
		if count++; count <= near || bytes.IndexByte(m.Text[mark:i], '\n') < 0 {
			e, _ := s.index.at(m.Text, i, nil, new(Fields))
			known = known || e != nil && e.Field == nil && e.Errors == nil && (e.Kind != "" || e.Fold != nil || e.Uses != "")
		}
	}
	if known {
		m.entry = &Entry{}
		return
	}
	for _, end := range m.Following { // so that the quote goes on where wrapping left the mark alone
		m.N = end
		break
	}
}

func (s *Scanner) apply(m *found) {
	e := m.entry
	if e.Fold == nil && e.Field == nil && e.Kind == "" && e.Uses == "" {
		return
	}
	if s.recording {
		s.recorded = append(s.recorded, *m)
		return
	}
	m.scanner, s.library = s, m.library
	if e.Unsigned && (!s.label.Ranked || !s.from.Ranked || s.label.Rank != s.from.Rank) {
		s.from = s.label
	}
	if e.Glued {
		s.from.glued(m.Before)
	}
	if m.only != nil && !m.only(s.process()) {
		return
	}
	switch {
	case e.Field != nil:
		if s.Help.Kind != "" && len(s.Help.Text) < maxWords {
			before := s.Help
			e.Field(&s.Help, m.Fields)
			if s.Help != before || e.Kind == s.Help.Kind {
				s.helped = s.last
				s.Help.Text += " " + m.Quote()
			}
		}
	case e.Help:
		s.closeHelp()
		s.Help, s.helped = s.complete(e.clue(m.Message)), s.last
		s.Help.Text += " …"
	case e.Fold != nil:
		e.Fold(s.process(), m.Message)
	case e.Reported:
		m.Report(e.clue(m.Message))
	case e.Kind != "":
		s.process().Add(e.clue(m.Message))
	}
	if e.Uses != "" {
		s.process().Uses(e.Uses, "")
	}
}

func (s *Scanner) process() *Process {
	p := s.listener.Process(&s.from)
	p.scanner = s
	return p
}

// complete adds what the scanner knows about a clue.
func (s *Scanner) complete(c evidence.Clue) evidence.Clue {
	c.Library = cmp.Or(c.Library, s.library.Name)
	if c.Order == 0 && c.Kind.Is(evidence.Ordered) {
		s.failures++
		c.Order = s.failures
		if s.Live {
			c.Order = time.Now().UnixMicro()
		}
		s.course.note(&c)
	}
	return c
}

func (s *Scanner) closeHelp() {
	if s.Help.Kind != "" {
		s.listener.Unsigned(s.Help.Host).Add(s.Help)
		s.Help = evidence.Clue{}
	}
}
