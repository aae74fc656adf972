package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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

// Open reads the record in a file.
func Open(path string) (Record, error) {
	f, err := os.Open(path)
	if err != nil {
		return Record{}, err
	}
	defer f.Close()
	return ReadFile(f, f)
}

// ReadFile is Read for the text of a file, which may be a pipe. It refuses one that is too long without reading it.
func ReadFile(f *os.File, text io.Reader) (Record, error) {
	info, err := f.Stat()
	if err != nil {
		return Record{}, err
	} else if info.Size() > MaxSize {
		return Record{}, errTooLong
	}
	const block, shortestRank = 1 << 20, 200
	ranks := 0
	for buffer, at := make([]byte, min(block, info.Size())), int64(0); at < info.Size(); at += block {
		n, _ := f.ReadAt(buffer, at) // The text fails in the same way.
		ranks += bytes.Count(buffer[:n], []byte(`"pid":`)) + 1
	}
	return read(text, min(ranks, int(info.Size()/shortestRank)))
}

// Read reads a record of this or any other release. Keys that it does not know are ignored, and those that the record lacks
// are unknown. Ranks share their equal values, which must not be changed in place.
func Read(source io.Reader) (Record, error) { return read(source, 0) }

func read(source io.Reader, ranks int) (Record, error) {
	var r Record
	d, _ := decoders.Get().(*decoder)
	d.room = make([]Rank, 0, ranks)
	err := (&Metered{Reader: source, Limit: limit}).Unmarshal(&r, d.options)
	d.room = nil
	decoders.Put(d)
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

// decoder has room for all ranks of a record, because a list that grows leaves several times its size behind.
type decoder struct {
	options json.Options
	room    []Rank
}

// Decoders are pooled, since goccy compiles anew for each set of options.
var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(d.ranks)))
	return d
}}

func (d *decoder) ranks(from *jsontext.Decoder, ranks *[]Rank) error {
	if from.PeekKind() != '[' {
		return from.SkipValue()
	}
	list := d.room
	_, err := from.ReadToken()
	for i := 0; err == nil && from.PeekKind() != ']'; i++ {
		list = append(list, Rank{})
		err = json.UnmarshalDecode(from, &list[i])
		list[i].Share(&list[max(0, i-1)])
	}
	*ranks, d.room = slices.Clip(list), list[len(list):]
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

// limit refuses JSON that would take far more memory than text. A real record spells out every key, and has no null in a list.
func limit(m *Metered) error {
	const smallestObject, spare = 40, 1 << 16
	if m.Size > MaxSize {
		return errTooLong
	} else if m.Objects > min(maxObjects, spare+m.Size/smallestObject) {
		return fmt.Errorf("%w: it has more ranks, nodes or launches than a record can", ErrTooLarge)
	}
	return nil
}

// Metered is JSON that is counted as it is read, and given up once Limit returns an error.
type Metered struct {
	io.Reader
	Limit         func(*Metered) error
	Size, Objects int64
	err           error
}

func (m *Metered) Read(p []byte) (int, error) {
	if m.err = cmp.Or(m.err, m.Limit(m)); m.err != nil {
		return 0, m.err
	}
	n, err := m.Reader.Read(p)
	m.Size += int64(n)
	m.Objects += int64(bytes.Count(p[:n], []byte("{")) + bytes.Count(p[:n], []byte(",null")))
	if !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}

// Unmarshal is goccy's, but returns the reader's own error. Inside a function for a type, goccy takes that for an early end.
func (m *Metered) Unmarshal(to any, options json.Options) error {
	err := json.UnmarshalRead(m, to, options)
	return cmp.Or(m.err, err)
}
