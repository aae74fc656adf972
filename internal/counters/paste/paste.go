// Package paste finds counters in what people paste, and makes snapshots of them.
package paste

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"jobwire/internal/counters"
)

// Paste collects the counters in text that a user pasted, among whatever else it holds. The zero value is ready.
//
// It reads words and not lines, so that quoting, labels, wrapping and joining make no difference.
type Paste struct {
	entries []entry
	whole   []wholeSnapshot
	json    jsonText
	err     error

	skipped    []byte // the end of the last block, if Lines did not read it
	inCounters bool   // the last block may have held some

	line      int
	phase     phase  // of the last heading
	unheaded  phase  // what it was before that
	headed    int    // the line of the last heading that no counter has followed yet
	label     string // the interface that a heading or a command named
	labelled  int    // the line of a label that no counter has followed yet
	stanza    string // the interface whose ifconfig or ip output this is
	linked    string // the word before "Link", which is a name if "encap:" follows
	folder    string // the last RDMA port that a command named, for file names without a path
	previous  []byte // the word before this one
	kept      []byte // holds it between lines, since the caller reuses a line's memory
	direction string // "rx" or "tx" while ifconfig's words for it go on
	phrase    string // the start of a name of ethtool's that has blanks
	queue     string // the number in the last heading of a queue
	row       *row   // under one of ip's column headings
	awaited   []entry
	awaitedAt int
}

// phase is the heading that a reading stands under.
type phase int

const (
	unheaded phase = iota
	before
	after
)

// entry is one pasted value, under the path that it has in sysfs.
type entry struct {
	path, value string
	tool        tool
	phase       phase
	counter     bool // a reading, as opposed to a property such as a port's state
}

// tool is the kind of output that an entry came from.
type tool int

const (
	fromPath tool = iota
	fromIfconfig
	fromIP
	fromEthtool
)

// Limits, well above what `grep -r` prints for the largest nodes.
const (
	maxEntries = 200_000
	maxText    = 16 << 20
)

// Line takes one line, with or without its end.
func (p *Paste) Line(line []byte) {
	const longestMessage = 240 // a longer line may be many that an archive joined
	end := logPrefixEnd(line)
	if word, _ := nextWord(line); p.err != nil || len(word) == 0 || end >= 0 && end < 80 && len(line) < longestMessage {
		return
	}
	p.line++
	if p.json.open() || bytes.Contains(line, []byte(jsonStart)) {
		p.jsonLine(line)
		return
	}
	const patience = 3 // lines, for a value that wrapping has moved away from its name
	if p.line > p.awaitedAt+patience {
		p.awaited, p.row, p.direction = nil, nil, ""
	}
	for word, rest := nextWord(line); len(word) > 0; word, rest = nextWord(rest) {
		rest = p.word(word, rest)
		p.previous = word
	}
	p.kept = append(p.kept[:0], p.previous[:min(len(p.previous), 64)]...)
	p.previous = p.kept
}

// logPrefixEnd finds the "[host:pid]" of Open MPI and UCX, which lets nearly all of a large log pass unread, or returns -1.
func logPrefixEnd(line []byte) int {
	for end := 0; ; end++ {
		next := bytes.IndexByte(line[end:], ']')
		if next < 0 {
			return -1
		}
		end += next
		i := end - 1
		for i > 0 && isDigit(line[i]) {
			i--
		}
		// Three digits tell a pid from the seconds of a time stamp. UCX ends with a thread number instead.
		if i > 0 && line[i] == ':' && (end-i > 3 || bytes.Contains(line[end:min(len(line), end+48)], []byte(" UCX "))) {
			return end
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// nextWord skips to the next word. No counter has a byte outside ASCII, so a BOM or a no-break space is one more blank.
func nextWord(text []byte) (word, rest []byte) {
	blank := func(c byte) bool { return c <= ' ' || c > '~' || c == '>' || c == '|' || c == '`' }
	start := 0
	for start < len(text) && blank(text[start]) {
		start++
	}
	end := start
	for end < len(text) && !blank(text[end]) {
		end++
	}
	// What is left of mpirun's "[1,0]<stdout>:" starts with the colon.
	if end-start > 1 && text[start] == ':' {
		start++
	}
	return text[start:end], text[end:]
}

// word hands a word to the first reader that knows it, and returns what is left of the line.
func (p *Paste) word(word, rest []byte) []byte {
	if p.phraseWord(word) || isDigit(word[0]) && p.figure(word) || p.interfaceWord(word) {
		return rest
	}
	if isDigit(word[0]) && isDigit(word[len(word)-1]) && bytes.IndexByte(word, '/') < 0 { // most of a program's own output
		return rest
	}
	if len(word) >= len("rx_bytes") {
		if left, ok := p.namedValue(word, rest); ok {
			return left
		}
	}
	p.headingWord(word)
	return rest
}

// figure takes a number that an earlier word announced.
func (p *Paste) figure(word []byte) bool {
	if p.row != nil {
		return p.column(string(word))
	}
	if len(p.awaited) == 0 {
		return false
	}
	if _, ok := counters.Number(string(word)); !ok {
		return false
	}
	e := p.awaited[0]
	p.awaited, p.awaitedAt = p.awaited[1:], p.line
	p.count(e, string(word))
	return true
}

// count records a reading, or waits for the next word to bring its value.
func (p *Paste) count(e entry, value string) {
	if value == "" {
		p.awaited, p.awaitedAt = []entry{e}, p.line
		return
	}
	e.value = value
	_, e.counter = counters.Number(value)
	if e.counter {
		p.headed, p.labelled = 0, 0
	}
	p.add(e)
}

func (p *Paste) add(e entry) {
	if len(p.entries) == maxEntries {
		p.err = fmt.Errorf("more than %d counters; give one node's at a time", maxEntries)
		return
	}
	e.phase = p.phase
	p.entries = append(p.entries, e)
}

// headingWord follows the words that say what the next counters are: "before", "after", and the names of interfaces.
func (p *Paste) headingWord(word []byte) {
	if said := phaseIn(word); said != unheaded {
		if p.headed == p.line && said != p.phase { // "the counters before and after" heads neither
			p.phase = p.unheaded
			return
		}
		p.unheaded, p.phase, p.headed, p.stanza = p.phase, said, p.line, ""
		if p.labelled == 0 || p.labelled < p.line-1 {
			p.label = ""
		}
		return
	}
	name := word
	for len(name) > 0 && !isLetter(name[0]) {
		name = name[1:]
	}
	for len(name) > 0 && !isLetter(name[len(name)-1]) && !isDigit(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	switch string(p.previous) {
	case "altname", "parentdev":
		return
	case "-S", "--statistics":
		if len(name) == 0 || !isLetter(word[0]) {
			return
		}
	default:
		if !looksLikeInterface(name) {
			return
		}
	}
	p.label, p.labelled, p.stanza = interfaceName(name), p.line, ""
}

// phaseIn finds "before" or "after" as a word of its own, also within "===AFTER===" or "node1.before.txt".
func phaseIn(word []byte) phase {
	for start := 0; start+len("after") <= len(word); {
		end := start
		for end < len(word) && isLetter(word[end]) {
			end++
		}
		switch part := word[start:end]; {
		case len(part) == len("before") && bytes.EqualFold(part, []byte("before")):
			return before
		case len(part) == len("after") && bytes.EqualFold(part, []byte("after")):
			return after
		}
		start = end + 1
	}
	return unheaded
}

var interfacePrefixes = []string{"eth", "eno", "ens", "enp", "enP", "enx", "em", "ib", "hsn", "bond", "team", "br", "vlan"}

func looksLikeInterface(name []byte) bool {
	const longestName = 15 // IFNAMSIZ
	if len(name) < 3 || len(name) > longestName || !isDigit(name[len(name)-1]) {
		return false
	}
	for _, prefix := range interfacePrefixes {
		if rest, ok := bytes.CutPrefix(name, []byte(prefix)); ok && len(rest) > 0 {
			return isDigit(rest[0]) || len(rest) > 1 && isDigit(rest[1]) || prefix == "enx"
		}
	}
	return false
}

// interfaceName makes a word fit for a path.
func interfaceName(word []byte) string { return strings.ReplaceAll(string(word), "/", "_") }

var errRounded = errors.New("the byte counts are rounded; run `ip -s link` without -h")
