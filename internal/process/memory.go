package process

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"jobwire/internal/object"
)

// word is the size of a pointer.
const word = 8

// memory reads a process's. Whatever cannot be read is 0 or empty, so a chain of pointers needs one check, at its end.
type memory struct{ io.ReaderAt }

func (m memory) bytes(address uint64, to []byte) []byte {
	const lowest = 4096
	if address < lowest || address > math.MaxInt64/2 {
		return nil
	}
	n, _ := m.ReadAt(to, int64(address))
	return to[:n]
}

func (m memory) pointer(address uint64) uint64 {
	if data := m.bytes(address, make([]byte, word)); len(data) == word {
		return binary.NativeEndian.Uint64(data)
	}
	return 0
}

// pointers returns up to n words.
func (m memory) pointers(address uint64, n int) []uint64 {
	return object.Table[uint64](m.bytes(address, make([]byte, n*word)))
}

// integer returns a C int, or -1.
func (m memory) integer(address uint64) int {
	if data := m.bytes(address, make([]byte, 4)); len(data) == 4 {
		return int(int32(binary.NativeEndian.Uint32(data)))
	}
	return -1
}

// name returns a string of at least two characters, if it is short and looks like a name.
func (m memory) name(address uint64) string {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.;:"
	text, _, ended := bytes.Cut(m.bytes(address, make([]byte, 64)), []byte{0})
	if !ended || len(text) < 2 || len(bytes.Trim(text, characters)) > 0 {
		return ""
	}
	return string(text)
}
