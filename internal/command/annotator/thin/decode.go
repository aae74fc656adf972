package thin

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// maxPart bounds the weight of one launch on one node, which is held whole. That is some 15,000 ranks.
const maxPart = 48 << 20

// decoder reads one report after another. They are pooled, since goccy compiles anew for each set of options.
type decoder struct {
	options  jsonv2.Options
	keep     func(*evidence.Launch) (bool, error)
	lists    map[string][]evidence.Clue // They are those of the launch, by withoutQuotedNumbers.
	key      []byte
	settings struct {
		text []byte
		list []record.Setting
	} // They are the last launch's.
	ranks    []evidence.Rank // Each launch is read into these, since a list that doubles leaves several times its size behind.
	text     record.Metered  // It counts from the start of the launch.
	inLaunch bool
}

var decoders = sync.Pool{New: func() any {
	d := &decoder{lists: map[string][]evidence.Clue{}}
	d.options = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
			jsonv2.UnmarshalFromFunc(d.launches), jsonv2.UnmarshalFunc(d.clues), jsonv2.UnmarshalFunc(d.sharedSettings))))
	return d
}}

// decode reads a report launch by launch, and holds only those that keep wants.
func decode(text io.Reader, keep func(*evidence.Launch) (bool, error)) (r evidence.Report, err error) {
	d, _ := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.keep, d.text = keep, record.Metered{Reader: text, Limit: limitPart}
	err = d.text.Unmarshal(&r, d.options)
	d.keep, d.text = nil, record.Metered{}
	trim(r.Before, r.After)
	return evidence.Checked(r, err)
}

func (d *decoder) launches(from *jsontext.Decoder, kept *[]evidence.Launch) error {
	if from.PeekKind() != '[' {
		return from.SkipValue()
	}
	var spans []evidence.Span
	var places []int // of those that are kept, among the spans
	_, err := from.ReadToken()
	for err == nil && from.PeekKind() != ']' {
		l := evidence.Launch{Ranks: d.ranks[:0]}
		var wanted bool
		d.inLaunch, d.text.Size, d.text.Objects = true, 0, 0
		err = jsonv2.UnmarshalDecode(from, &l)
		d.inLaunch = false
		clear(d.lists)
		if trim(l.Before, l.After); err == nil {
			d.ranks = l.Ranks
			wanted, err = d.keep(&l)
			l.Ranks = slices.Clone(l.Ranks)
		}
		clear(d.ranks[:cap(d.ranks)])
		if spans = append(spans, evidence.Span{Start: l.Start, End: l.End}); wanted {
			places, *kept = append(places, len(spans)-1), append(*kept, l)
		}
	}
	overlapping := evidence.Overlapping(spans)
	for i, place := range places { // it may have run beside one that is left out
		(*kept)[i].Overlapped = overlapping[place]
	}
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

func limitPart(m *record.Metered) error {
	if m.Size+perObject*m.Objects > maxPart {
		return fmt.Errorf("one launch takes more than %d MiB", maxPart>>20)
	}
	return nil
}

// trim frees the room that lists of devices have grown beyond their length.
func trim(snapshots ...*evidence.Snapshot) {
	for _, s := range snapshots {
		if s != nil {
			s.Devices = slices.Clone(s.Devices)
		}
	}
}

// clues gives one list to the ranks of a launch whose clues differ only by the numbers in their text. Clues are half of a report.
func (d *decoder) clues(text []byte, list *[]evidence.Clue) (err error) {
	d.key = withoutQuotedNumbers(d.key[:0], text)
	if *list = d.lists[string(d.key)]; *list == nil {
		err = json.Unmarshal(text, list)
		if *list = slices.Clone(*list); d.inLaunch { // without the room that it has grown
			d.lists[string(d.key)] = *list
		}
	}
	return err
}

// sharedSettings gives one list to launches that have the same settings, as most of a job's do.
func (d *decoder) sharedSettings(text []byte, list *[]record.Setting) error {
	if last := &d.settings; !bytes.Equal(text, last.text) {
		if err := json.Unmarshal(text, list); err != nil {
			return err
		}
		last.text, last.list = append(last.text[:0], text...), slices.Clip(*list)
	}
	*list = d.settings.list
	return nil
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
