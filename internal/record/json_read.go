package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/goccy/go-json"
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
// are unknown.
func Read(source io.Reader) (Record, error) {
	var r Record
	d := json.NewDecoder(bufio.NewReaderSize(&bounded{Reader: source}, 64<<10))
	err := d.Decode(&r)
	if err == nil && d.More() {
		err = errors.New("there is more after its end")
	}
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
