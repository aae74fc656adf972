package scan

import (
	"bytes"
	"errors"
	"io"
)

// Line scans one line, of which it keeps nothing.
func (s *Scanner) Line(line []byte, l Listener) {
	s.start(l)
	s.scan(line, s.lineStart(line), len(line))
	s.from, s.label = Origin{}, Origin{}
}

func (s *Scanner) start(l Listener) {
	s.index, s.listener = s.Catalogue.indexed(), l
	s.from, s.tagged, s.words = Origin{}, false, [len(s.words)]int{}
	s.first, s.last, s.helped, s.ahead = 0, 0, 0, 0
}

// Read scans a file, in memory that does not grow with its length or that of its lines.
func (s *Scanner) Read(r io.Reader, l Listener) error {
	const size, overlap = 256 << 10, 16 << 10 // overlap is more than any pattern takes
	s.start(l)
	s.memo = memo{}
	text, i := append(make([]byte, 0, size+2*overlap), '\n'), 0
	for {
		n, err := io.ReadFull(r, text[len(text):min(len(text)+size, cap(text))])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		fresh := max(i, len(text)-maxWord) // a mark may have been cut in two
		text = text[:fresh+len(unmark(text[fresh:len(text)+n]))]
		if last {
			s.scan(text, i, len(text))
			s.closeHelp()
			s.passed(len(text))
			return nil
		}
		i = s.scan(text, i, len(text)-overlap)
		drop := max(0, i-overlap)
		s.shift(drop)
		text, i = text[:copy(text, text[drop:])], i-drop
	}
}

// shift prepares for the text to lose its first n bytes.
func (s *Scanner) shift(n int) {
	s.from.Host, s.from.World, s.label.Host = bytes.Clone(s.from.Host), bytes.Clone(s.from.World), bytes.Clone(s.label.Host)
	s.first, s.last, s.helped, s.ahead = s.first-n, s.last-n, s.helped-n, 0
	for i := range s.words {
		s.words[i] = max(0, s.words[i]-n)
	}
}

// marks are what web pages and terminals put into text. An empty replacement stands for a terminal's control sequence.
var marks = [...]struct{ from, to string }{
	{"\x1b[", ""}, {"^[[", ""}, {"\u241b[", ""}, {"\u00a0", " "}, {"&gt;", ">"}, {"&lt;", "<"}, {"&quot;", `"`}, {"&#34;", `"`},
	{"&#39;", "'"}, {"&amp;", "&"},
}

// unmark undoes the marks, in place.
func unmark(text []byte) []byte {
	var absent [256]bool // first bytes, so that one search settles all the marks that start alike
	for _, mark := range marks {
		first := mark.from[0]
		if absent[first] = absent[first] || bytes.IndexByte(text, first) < 0; absent[first] {
			continue
		}
		kept, rest := text[:0], text
		for {
			i := bytes.Index(rest, []byte(mark.from))
			if i < 0 {
				break
			}
			after := rest[i+len(mark.from):]
			if mark.to == "" {
				after = bytes.TrimLeft(after, "0123456789;")
				if len(after) == 0 {
					break
				}
				after = after[1:]
			}
			kept, rest = append(append(kept, rest[:i]...), mark.to...), after
		}
		if len(rest) < len(text) {
			kept = append(kept, rest...)
			text = kept
		}
	}
	return text
}
