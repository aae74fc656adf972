package store

import (
	"bufio"
	"bytes"
	"hash/maphash"
	"io"
	"math"
	"os"
)

// place is where a line is in its file.
type place struct {
	offset int64
	length int
}

// lastLines is the place of the last line about each record, by the hash of the record's path. A file can have a million lines.
type lastLines map[uint64]place

var seed = maphash.MakeSeed()

func recordOf(line []byte) (name uint64, whole bool) {
	path, _, found := bytes.Cut(line, []byte(`.json",`))
	return maphash.Bytes(seed, path), found && bytes.HasPrefix(line, []byte(linePrefix)) && bytes.HasSuffix(line, []byte("}\n"))
}

// readIndex visits the last line about each record, in the place of the first: an amended record appends a line, so that its
// cost does not grow with the day. It calls damaged for what is no index line, but for the zeros that NFS can show at the end
// of a growing file.
func readIndex(path string, visit func(name uint64, line []byte) error, damaged func() error) (lastLines, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	last, size := lastLines{}, int64(0)
	err = scanLines(f, func(line []byte, offset int64) error {
		if name, whole := recordOf(line); whole {
			last[name] = place{offset, len(line)}
		}
		size += int64(len(line))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return last, scanLines(io.NewSectionReader(f, 0, size), func(line []byte, offset int64) error {
		name, whole := recordOf(line)
		p := last[name]
		switch {
		case !whole && len(bytes.Trim(line, "\x00")) > 0:
			return damaged()
		case !whole || p.length == 0:
			return nil
		case p.offset != offset:
			line = make([]byte, p.length)
			if _, err := f.ReadAt(line, p.offset); err != nil {
				return err
			}
		}
		last[name] = place{} // It has been visited.
		return visit(name, line)
	})
}

// scanLines visits the lines of a text, with their ends. The last may lack its end.
func scanLines(r io.Reader, visit func(line []byte, offset int64) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		}
		if atEnd && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for offset := int64(0); lines.Scan(); offset += int64(len(lines.Bytes())) {
		if err := visit(lines.Bytes(), offset); err != nil {
			return err
		}
	}
	return lines.Err()
}

// copyLines writes the whole lines of a file that may be absent.
func copyLines(to io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return unlessAbsent(err)
	}
	defer f.Close()
	return scanLines(f, func(line []byte, _ int64) error {
		_, err := to.Write(wholeLines(line))
		return err
	})
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// readLines returns the whole lines of a file that may be growing or absent.
func readLines(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return wholeLines(data), unlessAbsent(err)
}
