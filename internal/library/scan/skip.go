package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// skip returns the line break from which the scan must go on, which is text[i] or a later one. Most of a large log is often
// the program's own output, and needs no look at its margins and prefixes.
func (s *Scanner) skip(text []byte, i, end int) int {
	if s.Help.Kind != "" || i < s.ahead || i < s.last+reach/2 {
		return i
	}
	s.ahead = s.index.next(text, i, end)
	if n := bytes.LastIndexByte(text[i:max(i, s.ahead-reach)], '\n'); n > 0 {
		s.words = [len(s.words)]int{}
		return i + n
	}
	return i
}

// next returns the first place from i on where an entry may fit, or a place near end. It tests eight bytes at a time for letters.
func (x *index) next(text []byte, i, end int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var carry uint64
	var f Fields
	for ; i+64+4 <= end; i += 64 {
		block := (*[64 + 4]byte)(text[i:])
		var letters uint64
		for j := 0; j < 64; j += 8 {
			w := binary.LittleEndian.Uint64(block[j:])
			lower := (w | 0x20*ones) &^ tops
			is := (lower + (0x80-'a')*ones) &^ (lower + (0x7f-'z')*ones) &^ w & tops
			letters = letters>>8 | is*0x0002040810204081&(0xff<<56)
		}
		starts := letters &^ (letters<<1 | carry)
		for carry = letters >> 63; starts != 0; starts &= starts - 1 {
			j := bits.TrailingZeros64(starts) & 63
			if !x.mayHave(binary.LittleEndian.Uint32(block[j:])) {
				continue
			}
			if e, _ := x.at(text, i+j, nil, &f); e != nil {
				return i + j
			}
		}
	}
	return i
}
