package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"jobwire/internal/slurm"
)

// Writer adds to the ids and the index. It keeps them open and remembers the ids, so that a job costs one write to each,
// however large its array. It must be the store's only writer until it is closed.
type Writer struct {
	*Store
	files  map[string]*lineFile
	clocks map[string]*clock // by cluster
}

// lineFile is a file that grows by whole lines.
type lineFile struct {
	file *os.File            // nil if there is none yet, or if a full disk or a power cut left a torn line at its end
	ids  map[uint32][][]byte // the lines of an ids file, by raw id
}

// Writer returns a writer, which must be closed.
func (s *Store) Writer() *Writer { return &Writer{s, map[string]*lineFile{}, map[string]*clock{}} }

// Close forgets what the writer has read. It can be used again.
func (w *Writer) Close() {
	for _, f := range w.files {
		if f.file != nil {
			_ = f.file.Close() // every write was synchronous
		}
	}
	clear(w.files)
	clear(w.clocks)
}

func (w *Writer) open(path string, isIDs bool) (*lineFile, error) {
	const mostOpen = 256
	if f := w.files[path]; f != nil {
		return f, nil
	} else if len(w.files) == mostOpen {
		w.Close()
	}
	f := &lineFile{ids: map[uint32][][]byte{}}
	var err error
	if f.file, err = openFile(path, unix.O_RDWR|unix.O_APPEND|unix.O_SYNC, 0); err == nil {
		err = f.read(isIDs)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	w.files[path] = f
	return f, nil
}

// read reads an ids file, and of any other the last byte.
func (f *lineFile) read(isIDs bool) error {
	var data []byte
	size, err := f.file.Seek(0, io.SeekEnd)
	if err == nil {
		if data = make([]byte, min(1, size)); isIDs {
			data = make([]byte, size)
		}
		_, err = f.file.ReadAt(data, size-int64(len(data)))
	}
	if err != nil || !bytes.HasSuffix(data, []byte("\n")) {
		_ = f.file.Close()
		f.file = nil
	}
	for line := range bytes.Lines(wholeLines(data)) {
		f.ids[rawID(line)] = append(f.ids[rawID(line)], line)
	}
	return err
}

func (w *Writer) appendIndex(cluster, path string, line []byte) error {
	f, err := w.open(path, false)
	if err != nil {
		return err
	}
	return w.append(cluster, path, f, line)
}

func (w *Writer) append(cluster, path string, f *lineFile, line []byte) error {
	if f.file == nil {
		delete(w.files, path)
		return w.write(cluster, path, readable, func(to io.Writer) error {
			err := copyLines(to, path)
			if err == nil {
				_, err = to.Write(line)
			}
			return err
		})
	}
	_, err := f.file.Write(line)
	if err != nil { // it may be torn now
		w.Close()
	}
	return err
}

// Attempts returns the attempts of a raw id, oldest first.
func (w *Writer) Attempts(cluster string, id uint32) ([]Key, error) {
	f, err := w.open(w.idsPath(cluster, id), true)
	if err != nil {
		return nil, err
	}
	var keys []Key
	for _, ref := range attempts(cluster, id, slices.Values(f.ids[id])) {
		keys = append(keys, ref.Key)
	}
	return keys, nil
}

// link makes an attempt findable by its raw id and by the id that sacct prints.
func (w *Writer) link(folder string, k Key, printed string) error {
	id, err := slurm.ParseJobID(printed)
	if err != nil {
		return err
	}
	line := []byte(k.String() + " " + printed + "\n")
	for _, path := range slices.Compact([]string{idsFile(folder, id.Number), idsFile(folder, k.RawID)}) {
		f, err := w.open(path, true)
		if err == nil && !slices.ContainsFunc(f.ids[k.RawID], func(old []byte) bool { return bytes.Equal(old, line) }) {
			f.ids[k.RawID] = append(f.ids[k.RawID], line)
			err = w.append(k.Cluster, path, f, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
