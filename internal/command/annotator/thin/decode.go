package thin

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"

	"jobwire/internal/evidence"
)

// maxPart bounds the weight of one launch on one node, which is held whole. That is some 15,000 ranks.
const maxPart = 48 << 20

// decode reads a report launch by launch, and holds only those that keep wants.
func decode(text io.Reader, keep func(*evidence.Launch) (bool, error)) (r evidence.Report, err error) {
	var spans []span
	launches := func(d *jsontext.Decoder, kept *[]evidence.Launch) error {
		if d.PeekKind() != '[' {
			return d.SkipValue()
		}
		_, err := d.ReadToken()
		for err == nil && d.PeekKind() != ']' {
			var l evidence.Launch
			var wanted bool
			if err = decodeLaunch(d, &l); err == nil {
				wanted, err = keep(&l)
			}
			if spans = append(spans, span{l.Start, l.End, -1}); wanted {
				spans[len(spans)-1].kept, *kept = len(*kept), append(*kept, l)
			}
		}
		if err == nil {
			_, err = d.ReadToken()
		}
		return err
	}
	err = unmarshal(jsonv2.UnmarshalRead, text, &r, jsonv2.UnmarshalFromFunc(launches))
	if len(spans) > len(r.Launches) {
		markOverlaps(r.Launches, spans)
	}
	return evidence.Checked(r, err)
}

func decodeLaunch(d *jsontext.Decoder, l *evidence.Launch) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	} else if weigh(text) > maxPart {
		return fmt.Errorf("one launch takes more than %d MiB", maxPart>>20)
	}
	// Clues are half of a report, and most ranks have the same but for the numbers in their text. Those get one list.
	lists := map[string][]evidence.Clue{}
	var key []byte
	clues := func(text []byte, list *[]evidence.Clue) (err error) {
		key = withoutQuotedNumbers(key[:0], text)
		if *list = lists[string(key)]; *list == nil {
			err = json.Unmarshal(text, list)
			lists[string(key)] = *list
		}
		return err
	}
	return unmarshal(jsonv2.Unmarshal, []byte(text), l, jsonv2.UnmarshalFunc(clues))
}

// unmarshal is as lenient as goccy's plain Unmarshal, which takes no function for a type.
func unmarshal[T any](with func(T, any, ...jsonv2.Options) error, from T, to any, f *jsonv2.Unmarshalers) error {
	return with(from, to, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsonv2.WithUnmarshalers(f))
}

// withoutQuotedNumbers appends the JSON of some clues without the digits in their text. Those after an escaped quote stay.
func withoutQuotedNumbers(to, clues []byte) []byte {
	for len(clues) > 0 {
		before, after, _ := bytes.Cut(clues, []byte(`"text":"`))
		text, rest, _ := bytes.Cut(after, []byte(`"`))
		to, clues = appendWithoutDigits(append(to, before...), text), rest
	}
	return to
}

// span is when a launch ran on a node.
type span struct {
	start, end time.Time
	kept       int // It is the launch's place in the report, or -1.
}

// markOverlaps tells the launches that are kept whether they ran beside another, which may have been left out.
func markOverlaps(launches []evidence.Launch, spans []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return a.start.Compare(b.start) })
	var latest time.Time
	open := false // an earlier launch has no end
	for i, s := range spans {
		if s.kept >= 0 {
			launches[s.kept].Overlapped = open || s.start.Before(latest) || i+1 < len(spans) && spans[i+1].start.Before(s.end)
		}
		open = open || s.end.IsZero()
		if s.end.After(latest) {
			latest = s.end
		}
	}
}
