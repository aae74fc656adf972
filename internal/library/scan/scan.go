// Package scan finds the messages of a catalogue in text, however it was quoted, wrapped or tagged, and tells which process
// printed each. It knows no library.
package scan

import (
	"bytes"
	"encoding/binary"

	"jobwire/internal/evidence"
)

// Origin is who printed a message, as far as its prefix and tag tell. The zero value is nobody known.
type Origin struct {
	Host   []byte
	PID    int
	World  []byte
	Rank   int
	Ranked bool
}

// Listener receives what a scanner finds: all for one rank, or for the many processes of a log.
type Listener interface {
	Process(o *Origin) *Process
	Unsigned(host string) *Process // for what no process signs, such as help messages
	Command(c Command)
}

// Command is a line of a pasted script or terminal that sets variables, for all that follows or for the program that it launches.
type Command struct {
	Assignments []Assignment
	Launches    bool
	Size        int // of the launch, or 0
}

// Assignment is a variable's value. An empty one unsets it.
type Assignment struct{ Name, Value string }

// Scanner looks for the catalogue's patterns at every word. A message belongs to the last prefix before it, wherever that stands
// in its line, because the program's unterminated output and mail archives both put prefixes in the middle of lines.
type Scanner struct {
	Catalogue *Catalogue
	Help      evidence.Clue // the help message whose fields are being read
	Live      bool          // the text is being printed now, so the time orders failures

	index    *index
	listener Listener
	from     Origin   // the last prefix
	label    Origin   // the margin of this line, or a tag in it
	tagged   bool     // no word has followed the label yet
	library  *Library // of the entry that is being applied
	failures int64
	course   course

	// Places in the text.
	words  [4]int // 1 + the start of this word and of those before it, or 0
	first  int    // 1 + the start of the first word of this line
	last   int    // the end of the last prefix or message
	helped int    // where the help message or its last field was found
	ahead  int    // how far skip has looked

	memo      memo
	recording bool // collect messages in recorded, and apply none
	recorded  []found
}

// How far after a prefix or message the next can start and still be that process's, and a field be its help message's.
const (
	reach     = 512
	helpReach = 4096
)

// scan reads the words that start in text[i:end] and returns where to go on. Patterns may look past end.
func (s *Scanner) scan(text []byte, i, end int) int {
	for i < end {
		switch {
		case text[i] == '\n':
			i = s.skip(text, i, end) + 1
			i += s.lineStart(text[i:])
			s.first = i + 1
		case text[i] <= ' ':
			i++
		default:
			i = s.word(text, i)
		}
	}
	return i
}

func (s *Scanner) lineStart(line []byte) int {
	label, n := margin(line)
	if label.Ranked || !s.tagged { // wrapping may have left a tag alone on its line
		s.label, s.tagged = label, label.Ranked
	}
	return n
}

// word passes over one word, or up to the end of a prefix or message that starts in it.
func (s *Scanner) word(text []byte, start int) int {
	s.words = [...]int{start + 1, s.words[0], s.words[1], s.words[2]}
	if s.Help.Kind != "" && (isRule(text[start:]) || start > s.helped+helpReach) {
		s.closeHelp()
	}
	i := start
	for limit := min(len(text), start+maxWord); i < limit && text[i] > ' '; i++ {
		end := 0
		switch c := text[i]; {
		case isLetter(c):
			if end = s.message(text, i); end > 0 {
				s.words, s.last, s.tagged = [len(s.words)]int{}, end, false
				return end
			}
			for i+1 < limit && (isLetter(text[i+1]) || text[i+1] == '_') {
				i++
			}
		case c == '[':
			end = s.bracket(text, i)
		case c == ':' && i+1 < limit && isDigit(text[i+1]):
			end = s.colon(text, start, i)
		}
		if end > 0 {
			return end
		}
	}
	s.tagged = s.tagged && text[start] == '[' // a time stamp may stand between tag and prefix
	return i
}

// bracket reads a tag or a prefix, and returns where to go on, or 0.
func (s *Scanner) bracket(text []byte, i int) int {
	host, pid, n := ProcessPrefix(text[i:])
	from := Origin{Host: host, PID: pid}
	if n == 0 {
		if rank, n := tag(text[i:]); n > 0 && (text[i+n-1] == ':' || i == 0 || text[i-1] <= ' ') {
			s.label, s.tagged = Origin{Rank: rank, Ranked: rank >= 0}, true
			return i + n
		}
		n = from.withoutPID(text[i:])
	}
	if n == 0 {
		return 0
	}
	return s.sign(from, text, i+n)
}

// colon reads a prefix without brackets, whose host ends at text[i].
func (s *Scanner) colon(text []byte, word, i int) int {
	for i > word && hostByte(text[i-1]) {
		i--
	}
	host, pid, n := barePrefix(text[i:])
	if n == 0 {
		return 0
	}
	return s.sign(Origin{Host: host, PID: pid}, text, i+n)
}

func (s *Scanner) sign(from Origin, text []byte, end int) int {
	if s.tagged && !from.Ranked {
		from.Rank, from.Ranked = s.label.Rank, s.label.Ranked
	}
	s.passed(end)
	s.from, s.tagged, s.words, s.last = from, false, [len(s.words)]int{}, end
	return s.recall(text, end)
}

// message applies the first entry of the catalogue whose key is at text[i], and returns its end, or 0.
func (s *Scanner) message(text []byte, i int) int {
	if i+4 > len(text) || !s.index.mayHave(binary.LittleEndian.Uint32(text[i:])) {
		return 0
	}
	var f Fields
	for e, end := s.index.at(text, i, nil, &f); e != nil; e, end = s.index.at(text, i, e, &f) {
		clear(f[e.wildcards:])
		if e.back >= len(s.words) || s.words[e.back] == 0 {
			continue
		}
		word := s.words[e.back] - 1
		start, last := word, i
		if e.head == "" {
			start = i
		}
		for ; start <= last && text[start] > ' '; start++ { // something may be glued to its front
			n := end - i
			if e.head != "" {
				f, n = Match(text[start:], e.Pattern)
			}
			if start+n <= i {
				continue
			}
			if start > s.last+reach {
				s.from = Origin{}
			}
			s.passed(start)
			s.last = start
			m := found{e.Entry, e.If, e.library, Message{Fields: f, Text: text[start:], N: n, Before: text[word:start]}}
			m.Earlier = text[max(0, start-reach):start]
			m.StartsLine = s.first > 0 && s.first <= word+1 && len(bytes.TrimSpace(text[s.first-1:word])) == 0
			if e.Errors != nil {
				s.explain(&m)
			}
			s.apply(&m)
			return start + m.N
		}
	}
	return 0
}
