package scan

import (
	"bytes"

	"jobwire/internal/evidence"
)

// Library is one library's messages.
type Library struct {
	Name  string
	Lines [][]Entry
}

// Entry is one message of the catalogue and what it means. An entry with only a pattern is passed over.
type Entry struct {
	Pattern   string
	Fold      func(p *Process, m Message) // changes the facts; or else
	Kind      evidence.Kind               // the message is a clue
	Reason    evidence.Reason
	Component string
	Takes     func(c *evidence.Clue, f Fields) // what the clue takes from the fields

	Reported bool   // The clue is no rank's own, as with Message.Report.
	Uses     string // Only this library prints the message, so its process is noted as one that uses it.
	Glued    bool   // A prefix "host.pid" is glued to the front of the message, as PSM does it.

	// If makes words that any program may print count only in a process that passes the test. It is inherited by Errors.
	If func(p *Process) bool

	Help     bool                             // the clue opens a help message, which no process signs and whose fields follow
	Field    func(c *evidence.Clue, f Fields) // it is a field of a help message, quoted if it tells anything or has its Kind
	Unsigned bool                             // it is printed without a prefix, so only its line's margin tells whose it is

	// Errors makes the pattern the mark of the library's error lines, such as "UCX ERROR". The entry of Errors that fits
	// earliest in the words after the mark is applied. If none does, and no entry of the catalogue either, the line is a clue
	// of this entry's Kind, usually evidence.Unrecognised, and is quoted to its end. It may be empty, but not nil.
	Errors []Entry
}

// Message is a piece of text that fitted a pattern.
type Message struct {
	Fields
	Text       []byte // from its start to the end of the buffer
	N          int
	Before     []byte // what is glued to its start
	Earlier    []byte // the last few hundred bytes before it
	StartsLine bool   // only a margin is before its first word

	scanner *Scanner
}

// From returns the process that the message itself names, to which the messages that follow belong too.
func (m Message) From(o Origin) *Process {
	m.scanner.from = o
	return m.scanner.process()
}

// Origin returns whose the message is, as far as prefixes and margins tell.
func (m Message) Origin() Origin { return m.scanner.from }

// Report keeps a clue that is no rank's own, such as what a launcher says about one. It counts as a help message.
func (m Message) Report(c evidence.Clue) {
	p := m.scanner.listener.Unsigned(c.Host)
	p.scanner = m.scanner
	p.Add(c)
}

// Command passes on a command.
func (m Message) Command(c Command) { m.scanner.listener.Command(c) }

// Unsigned returns what holds the facts that belong to no process and no host.
func (m Message) Unsigned() *Process { return m.scanner.listener.Unsigned("") }

// Clue returns a clue of a kind that quotes the message to the end of its line.
func (m Message) Clue(kind evidence.Kind, reason evidence.Reason) evidence.Clue {
	return evidence.Clue{Kind: kind, Reason: reason, Text: m.Rest()}
}

// Device takes the first field for the clue's device.
func Device(c *evidence.Clue, f Fields) { c.Device = f.Word(0) }

// Component takes the first field for the clue's component.
func Component(c *evidence.Clue, f Fields) { c.Component = f.Word(0) }

// Peer takes the first field for the clue's peer.
func Peer(c *evidence.Clue, f Fields) { c.Peer = f.Word(0) }

func (e *Entry) clue(m Message) evidence.Clue {
	c := evidence.Clue{Kind: e.Kind, Reason: e.Reason, Component: e.Component, Text: m.Quote()}
	if !e.Help && (e.Errors != nil || e.Reported || e.Kind.Is(evidence.AnyFailure)) {
		c.Text = m.Rest()
	}
	if e.Takes != nil {
		e.Takes(&c, m.Fields)
	}
	return c
}

// Find matches a pattern anywhere in the message or the words that follow it, up to the next prefix.
func (m Message) Find(pattern string) (f Fields, found bool) {
	var all Fields
	if matchLater(m.Text, 0, m.N+maxWords, pattern, all[:]) == 0 {
		return f, false
	}
	copy(f[:], all[1:])
	return f, true
}

// Among returns the clue of the first entry whose pattern the message has anywhere, or else one of a kind.
func (m Message) Among(entries []Entry, otherwise evidence.Kind) evidence.Clue {
	for i := range entries {
		if _, found := m.Find(entries[i].Pattern); found {
			return entries[i].clue(m)
		}
	}
	return m.Clue(otherwise, "")
}

// Following yields the words after the pattern, up to the next prefix, and where each ends in Text.
func (m Message) Following(yield func(word string, end int) bool) {
	for i := range wordsOfMessage(m.Text, m.N) {
		if f, n := Match(m.Text[i:], "%"); !yield(f.Word(0), i+n) {
			return
		}
	}
}

// Errno returns the first of libc's and UCX's error texts after the message's pattern, or "".
func (m Message) Errno() string {
	for i := range wordsOfMessage(m.Text, m.N) {
		longest := ""
		for _, reason := range reasons {
			if _, n := Match(m.Text[i:], reason[2:]); n > 0 && len(reason) > len(longest) {
				longest = reason
			}
		}
		if longest != "" {
			return longest[2:]
		}
	}
	line := m.line(longestLine) // the call's arguments may take more room than a pattern can cross
	for _, reason := range reasons {
		if len(line) > m.N+maxWords && bytes.Contains(line[m.N:], []byte(reason)) {
			return reason[2:]
		}
	}
	return ""
}

// Rest returns the message to the end of its line, or to the next prefix. What wrapping moved to later lines is lost.
// Of a long line it leaves out the middle, since the error's own text comes last.
func (m Message) Rest() string {
	const half = maxWords / 2
	line := m.line(longestLine)
	if len(line) <= m.N+maxWords {
		return words(line)
	}
	if len(line) == m.N+longestLine { // it is a whole log that was joined
		return words(line[:m.N+maxWords])
	}
	return words(line[:m.N+half]) + " … " + words(line[len(line)-half:])
}

const longestLine = 1024

func (m Message) line(most int) []byte {
	end := min(len(m.Text), m.N+most)
	if n := bytes.IndexAny(m.Text[m.N:end], "\r\n"); n >= 0 {
		end = m.N + n
	}
	for i := m.N; i < end; i++ {
		if startsMessage(m.Text, i) {
			end = i
		}
	}
	return m.Text[:end]
}

// Word returns a field as text.
func (f Fields) Word(i int) string { return words(f[i]) }

// Byte returns the number that a field starts with as a signal or an exit code.
func (f Fields) Byte(i int) uint8 { return uint8(f.Int(i)) }

// Int returns the number that a field starts with, or 0.
func (f Fields) Int(i int) int { return toInt(f[i]) }

// reasons are the error texts of libc and UCX that a quote takes along. Where a message ends cannot be told from wrapped text.
var reasons = []string{
	": Cannot allocate memory", ": Invalid argument", ": Connection refused", ": Connection timed out", ": Connection reset by peer",
	": No route to host", ": Network is unreachable", ": No such device", ": Input/output error", ": Permission denied",
	": Operation not permitted", ": Operation not supported", ": Destination is unreachable", ": Protocol not supported",
	": Bad address", ": Resource temporarily unavailable", ": No space left on device", ": No such file or directory",
	": Device or resource busy", ": Network is down", ": Broken pipe", ": Too many open files", ": No data available",
	": Endpoint timeout", ": Connection reset by remote peer", ": Remote I/O error", ": Out of memory", ": Shared memory error",
	": No such process", ": Operation timed out",
}

// Quote returns the message as evidence.
func (m Message) Quote() string {
	if !bytes.HasPrefix(m.Text[m.N:], []byte(":")) { // as every reason does
		return words(m.Text[:m.N])
	}
	for _, reason := range reasons {
		if _, n := Match(m.Text[m.N:], reason); n > 0 {
			return words(m.Text[:m.N+n])
		}
	}
	return words(m.Text[:m.N])
}
