package store

import (
	"bufio"
	"bytes"
	"cmp"
	"hash/maphash"
	"io"
	"math"
	"os"
	"slices"
)

// indexReader reads one index file after another, in the same buffers. A file can have a million lines, so it is read twice
// and only its name's hash and its place are kept of each.
type indexReader struct {
	seed   maphash.Seed
	buffer []byte
	places []place
	last   []byte
}

type place struct {
	name   uint64
	offset int64
	length int
}

func newIndexReader() *indexReader {
	return &indexReader{seed: maphash.MakeSeed(), buffer: make([]byte, 256<<10)}
}

// takeNames returns the records of the last file, for findName.
func (r *indexReader) takeNames() (places []place) {
	places, r.places = r.places, nil
	return places
}

func findName(places []place, name uint64) (int, bool) {
	return slices.BinarySearchFunc(places, name, func(p place, name uint64) int { return cmp.Compare(p.name, name) })
}

// current visits the last line about each record, in the place of the first:
// an amended record appends a line, so that its cost does not grow with the day. It calls damaged for what is
// not an index line, but for the zeros that NFS can show at the end of a growing file.
func (r *indexReader) current(path string, visit func(name uint64, line []byte) error, damaged func() error) error {
	r.places = r.places[:0]
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	size := int64(0)
	name := func(line []byte) (uint64, bool) {
		path, _, found := bytes.Cut(line, []byte(`.json",`))
		return maphash.Bytes(r.seed, path), found && bytes.HasPrefix(line, []byte(linePrefix)) && bytes.HasSuffix(line, []byte("}\n"))
	}
	err = scanLines(f, r.buffer, func(line []byte) error {
		if name, ok := name(line); ok {
			r.places = append(r.places, place{name, size, len(line)})
		}
		size += int64(len(line))
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(r.places, func(a, b place) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(b.offset, a.offset)) })
	all := len(r.places)
	r.places = slices.CompactFunc(r.places, func(a, b place) bool { return a.name == b.name })
	offset := int64(0)
	return scanLines(io.NewSectionReader(f, 0, size), r.buffer, func(line []byte) error {
		at := offset
		offset += int64(len(line))
		name, ok := name(line)
		switch {
		case !ok && len(bytes.Trim(line, "\x00")) == 0:
			return nil
		case !ok:
			return damaged()
		case all == len(r.places):
			return visit(name, line)
		}
		i, found := findName(r.places, name)
		if !found || r.places[i].length == 0 {
			return nil
		}
		last := r.places[i]
		r.places[i].length = 0 // visited
		if last.offset == at {
			return visit(name, line)
		}
		r.last = slices.Grow(r.last[:0], last.length)[:last.length]
		if _, err := f.ReadAt(r.last, last.offset); err != nil {
			return err
		}
		return visit(name, r.last)
	})
}

// scanLines visits the lines of a text, with their ends. The last may lack its end.
func scanLines(r io.Reader, buffer []byte, visit func([]byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(buffer, math.MaxInt)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		}
		if atEnd && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// eachLine visits the whole lines of a file.
func eachLine(path string, visit func([]byte) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return scanLines(f, nil, func(line []byte) error { return visit(wholeLines(line)) })
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// readLines returns the whole lines of a file that may be growing or absent.
func readLines(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return wholeLines(data), unlessAbsent(err)
}
