// Package hostlist expands and folds Slurm host lists such as "n[01-03,7],gpu[1-2]-[0-3]".
package hostlist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits of Expand. Slurm's own limit on one range is 65,536 hosts.
const (
	MaxHosts = 65536
	maxName  = 255
)

const maxDigits = 18

// Expand returns the names in a host list, in order. They share one allocation, since a summary expands millions.
func Expand(list string) ([]string, error) {
	var e expansion
	for rest := list; rest != ""; rest = strings.TrimPrefix(rest, ",") {
		var pieces []piece
		var err error
		if pieces, rest, err = parse(rest, MaxHosts-len(e.ends)); err != nil {
			return nil, fmt.Errorf("host list %.60q: %w", list, err)
		}
		if pieces != nil {
			e.add(make([]byte, 0, 64), pieces)
		}
	}
	names, text, start := slices.Grow([]string(nil), len(e.ends)), string(e.text), 0
	for _, end := range e.ends {
		names, start = append(names, text[start:end]), end
	}
	return names, nil
}

// Names is Expand for a list that Slurm or Fold wrote. One that cannot be expanded has no names.
func Names(list string) []string {
	names, _ := Expand(list)
	return names
}

// piece is some text of a name, and the numbers in brackets that follow it, if any.
type piece struct {
	text  string
	spans []span
}

// span is "01-03". It has the width of its first number.
type span struct {
	first, last uint64
	width       int
}

// parse reads a list up to its first comma outside brackets, and refuses one that stands for more than room names.
func parse(list string, room int) (pieces []piece, rest string, err error) {
	names, length := 1, 0
	for list != "" && list[0] != ',' {
		end := strings.IndexAny(list, "[,")
		if end < 0 {
			end = len(list)
		}
		p, count := piece{text: list[:end]}, 1
		list = list[end:]
		if strings.HasPrefix(list, "[") {
			inside, after, closed := strings.Cut(list[1:], "]")
			if !closed {
				return nil, "", errors.New("a bracket is not closed")
			}
			if p.spans, count, err = parseSpans(inside); err != nil {
				return nil, "", err
			}
			list, length = after, length+p.spans[0].width
		}
		names *= count
		if names > room {
			return nil, "", fmt.Errorf("more than %d hosts", MaxHosts)
		}
		length += len(p.text)
		if length > maxName {
			return nil, "", fmt.Errorf("a name is longer than %d bytes", maxName)
		}
		pieces = append(pieces, p)
	}
	return pieces, list, nil
}

// parseSpans reads "01-03,7". It stops counting a little past MaxHosts.
func parseSpans(inside string) (spans []span, count int, err error) {
	for part := range strings.SplitSeq(inside, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 62)
		last, err2 := strconv.ParseUint(to, 10, 62)
		if err1 != nil || err2 != nil || last < first || len(from) > maxDigits {
			return nil, 0, fmt.Errorf("%.30q is not a range of numbers", part)
		}
		spans = append(spans, span{first, last, len(from)})
		count += int(min(last-first, MaxHosts)) + 1
		if count > MaxHosts {
			break
		}
	}
	return spans, count, nil
}

// expansion is names, end to end.
type expansion struct {
	text []byte
	ends []int
}

// add adds every name that starts with start and goes on as the pieces say.
func (e *expansion) add(start []byte, pieces []piece) {
	if len(pieces) == 0 {
		e.text = append(e.text, start...)
		e.ends = append(e.ends, len(e.text))
		return
	}
	start = append(start, pieces[0].text...)
	if pieces[0].spans == nil {
		e.add(start, pieces[1:])
	}
	for _, s := range pieces[0].spans {
		for n := s.first; n <= s.last; n++ {
			e.add(appendPadded(start, n, s.width), pieces[1:])
		}
	}
}

func appendPadded(text []byte, n uint64, width int) []byte {
	var room [20]byte
	digits := strconv.AppendUint(room[:0], n, 10)
	for range width - len(digits) {
		text = append(text, '0')
	}
	return append(text, digits...)
}

// ShortName returns a host's name without its domain. Prefixes have the domain where help messages lack it.
func ShortName(host string) string {
	if strings.Trim(host, "0123456789.") == "" {
		return host
	}
	name, _, _ := strings.Cut(host, ".")
	return name
}
