package scan

import (
	"slices"

	"jobwire/internal/evidence"
)

// Some libraries print failures and mere remarks under one mark. Such a line is a clue of the kind evidence.Warned until the
// rest of the output tells which it was.

// ownText is how many bytes without any message of a library show that the program itself went on.
const ownText = 1024

// course is how the run went, as far as the text shows.
type course struct {
	failed   bool  // a line other than a warning shows a failure
	outlived int64 // the program went on after the warnings up to this Order
	warned   int64 // the Order of the latest warning
}

func (c *course) note(clue *evidence.Clue) {
	if clue.Kind == evidence.Warned {
		c.warned = clue.Order
	} else if clue.Kind.Is(evidence.Ordered) {
		c.failed = true
	}
}

// passed notes that the scan has reached a place, and has found nothing since its last message.
func (s *Scanner) passed(place int) {
	if place > s.last+ownText {
		s.course.outlived = s.course.warned
	}
}

// WentOn notes that a library has got further in the process, so that its earlier clues of some kinds ended nothing.
func (p *Process) WentOn(library string, kinds ...evidence.Kind) {
	for i := range p.Facts.Clues {
		if c := &p.Facts.Clues[i]; c.Library == library && slices.Contains(kinds, c.Kind) {
			*c, p.Changed = outlived(c), true
		}
	}
}

func outlived(c *evidence.Clue) evidence.Clue {
	return evidence.Clue{Kind: evidence.Noise, Reason: evidence.Outlived, Library: c.Library, Text: c.Text}
}

// judgeWarnings makes each warning a harmless message if the run went on and never failed, and otherwise an error. One that
// names a peer told of an attempt to reach it.
func (p *Process) judgeWarnings(f *evidence.Facts) {
	if !f.Has(evidence.Warned) {
		return
	}
	f.Clues = slices.Clone(f.Clues)
	for i := range f.Clues {
		switch c, run := &f.Clues[i], &p.scanner.course; {
		case c.Kind != evidence.Warned:
		case !run.failed && run.outlived == run.warned:
			*c = outlived(c)
		case c.Peer != "":
			c.Kind, c.Order = evidence.ConnectFailed, 0
		default:
			c.Kind = evidence.Unrecognised
		}
	}
}
