package paste

import (
	"bytes"
	"errors"
	"fmt"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"

	"github.com/goccy/go-json"
)

// jsonStart is the first key that `jobwire snapshot` prints.
const jsonStart = `"snapshot":`

// maxDevices is far above any real node, and keeps Diff quick.
const maxDevices = 4096

// jsonText is a snapshot's JSON while its lines arrive.
type jsonText struct {
	text  []byte
	depth int
}

func (j *jsonText) open() bool { return j.depth > 0 }

// ours tells a snapshot from the JSON of a simulation that numbers snapshots of its own.
func (j *jsonText) ours() bool { return bytes.Contains(j.text, []byte(`"devices":`)) }

// wholeSnapshot is a pasted `jobwire snapshot`.
type wholeSnapshot struct {
	*evidence.Snapshot
	phase phase
}

// jsonLine adds a line to the snapshot that it starts or continues. No value in one holds a brace or a blank.
func (p *Paste) jsonLine(line []byte) {
	const preamble = 512 // the most that precedes "devices"
	j := &p.json
	if !j.open() {
		head, rest, _ := bytes.Cut(line, []byte(jsonStart))
		if version, _ := nextWord(rest); len(version) == 0 || !isDigit(version[0]) {
			return
		}
		for word, more := nextWord(head); len(word) > 0; word, more = nextWord(more) {
			p.headingWord(word)
		}
		j.text, j.depth, line = []byte("{"+jsonStart), 1, rest
	}
	for word, rest := nextWord(line); len(word) > 0; word, rest = nextWord(rest) {
		if isLabel(word) {
			continue
		}
		j.text = append(j.text, word...)
		j.depth += bytes.Count(word, []byte("{")) - bytes.Count(word, []byte("}"))
		if !j.open() {
			if !j.ours() {
				return
			}
			s, err := decode(j.text)
			p.whole, p.err, p.headed = append(p.whole, wholeSnapshot{s, p.phase}), err, 0
			if len(p.whole) <= 2 {
				p.Line(rest)
			}
			break
		}
	}
	switch {
	case len(j.text) > maxText:
		p.err = errCutShort
	case len(j.text) > preamble && len(j.text) < 2*preamble && !j.ours():
		j.depth = 0
	case len(p.whole) > 2:
		p.err = errors.New("more than two snapshots; " + counters.OneNodeAtATime)
	}
}

// isLabel recognises what a launcher puts in front of each line: "0:", "n1:", "[1,0]<stdout", "[12:00:59]".
func isLabel(word []byte) bool {
	return !bytes.ContainsAny(word, `"{}`) && (bytes.ContainsAny(word, ":<") || len(word) > 3 && word[0] == '[')
}

var errCutShort = errors.New("the output of `jobwire snapshot` is cut short")

func decode(text []byte) (*evidence.Snapshot, error) {
	var s evidence.Snapshot
	switch err := json.Unmarshal(text, &s); {
	case err != nil:
		return nil, fmt.Errorf("damaged snapshot: %w", err)
	case s.Version == 0:
		return nil, errors.New("this JSON is not the output of `jobwire snapshot`")
	case s.Version != evidence.Version:
		return nil, fmt.Errorf("the snapshot has format %d, and this jobwire reads format %d", s.Version, evidence.Version)
	}
	return &s, checkSize(&s)
}

func checkSize(s *evidence.Snapshot) error {
	if len(s.Devices) > maxDevices {
		return fmt.Errorf("%d devices in one snapshot; the limit is %d", len(s.Devices), maxDevices)
	}
	return nil
}
