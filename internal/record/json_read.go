package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

// MaxSize bounds a record, as text.
const MaxSize = 512 << 20

// maxObjects is twice what the largest record that the annotator writes has.
const maxObjects = 6 << 20

// ErrTooLarge is wrapped by the error for a record past a limit.
var ErrTooLarge = errors.New("too large")

var errTooLong = fmt.Errorf("%w: a record may have up to %d MiB", ErrTooLarge, MaxSize>>20)

// CheckSize refuses a file that is too long for a record, without reading it.
func CheckSize(f fs.File) error {
	info, err := f.Stat()
	if err == nil && info.Size() > MaxSize {
		return errTooLong
	}
	return err
}

// Decode is Read for a record in memory.
func Decode(data []byte) (Record, error) { return Read(bytes.NewReader(data)) }

// Read reads a record of this or any other release. Keys that it does not know are ignored, and those that the record lacks
// are unknown. Ranks share their equal values, which must not be changed in place.
func Read(source io.Reader) (Record, error) {
	var r Record
	err := UnmarshalRead(&bounded{Reader: source}, &r, readOptions())
	_, fromSystem := errors.AsType[*fs.PathError](err)
	switch {
	case fromSystem || errors.Is(err, ErrTooLarge):
		return Record{}, err
	case err != nil:
		return Record{}, fmt.Errorf("damaged record: %w", err)
	case r.Schema == 0 || r.Verdict.Path == "":
		return Record{}, errors.New(`not a jobwire record: it lacks "schema" or "verdict"`)
	}
	r.migrate()
	return r, nil
}

var readOptions = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(readRanks)))
})

// readRanks collects them in chunks, because a list that doubles leaves several times its size behind.
func readRanks(d *jsontext.Decoder, ranks *[]Rank) error {
	if d.PeekKind() != '[' {
		return d.SkipValue()
	}
	chunks, last := [][]Rank{{}}, new(Rank)
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		if len(chunks[len(chunks)-1]) == 4096 {
			chunks = append(chunks, make([]Rank, 0, 4096))
		}
		chunk := chunks[len(chunks)-1]
		chunk = append(chunk, Rank{})
		rank := &chunk[len(chunk)-1]
		err = json.UnmarshalDecode(d, rank)
		rank.Share(last)
		chunks[len(chunks)-1], last = chunk, rank
	}
	if *ranks = chunks[0]; len(chunks) > 1 {
		*ranks = slices.Concat(chunks...)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// UnmarshalRead is goccy's, but returns the reader's own error. Inside a function for a type, goccy takes that for an early end.
func UnmarshalRead(source io.Reader, to any, options json.Options) error {
	watched := &watchedReader{Reader: source}
	err := json.UnmarshalRead(watched, to, options)
	return cmp.Or(watched.err, err)
}

type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = cmp.Or(w.err, err)
	}
	return n, err
}

// bounded refuses JSON that would take far more memory than text. A real record spells out every key, and has no null in a list.
type bounded struct {
	io.Reader
	size, objects int64
}

func (b *bounded) Read(p []byte) (int, error) {
	const smallestObject, spare = 40, 1 << 16
	if b.size > MaxSize {
		return 0, errTooLong
	} else if b.objects > min(maxObjects, spare+b.size/smallestObject) {
		return 0, fmt.Errorf("%w: it has more ranks, nodes or launches than a record can", ErrTooLarge)
	}
	n, err := b.Reader.Read(p)
	b.size += int64(n)
	b.objects += int64(bytes.Count(p[:n], []byte("{")) + bytes.Count(p[:n], []byte(",null")))
	return n, err
}
