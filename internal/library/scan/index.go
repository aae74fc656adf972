package scan

import (
	"encoding/binary"
	"strings"
	"sync"
)

// Catalogue is the libraries that a scanner looks for. Where two entries fit at one word, the earlier wins.
type Catalogue struct {
	Libraries []*Library

	once  sync.Once
	index *index
}

func (c *Catalogue) indexed() *index {
	c.once.Do(func() {
		c.index = new(index)
		for _, l := range c.Libraries {
			for _, entries := range l.Lines {
				for i := range entries {
					c.index.add(&entries[i], l)
				}
			}
		}
	})
	return c.index
}

// index finds entries by their key: the first four literal bytes of the pattern that start a name, which is a run of letters
// and underscores. So a word costs one test, however many patterns there are.
type index struct {
	present [1 << 10]uint64 // a bit for each hash of a key
	chains  [1 << 13]*indexed
}

type indexed struct {
	literal, mask uint64 // the first eight bytes from the key on, as far as they can be only one way
	next          *indexed
	key           uint32

	*Entry
	library   *Library
	head      string // the pattern before its key
	back      int    // the spaces in head
	wildcards int
}

func hash(key uint32) uint32 { return key * 2654435761 >> 16 }

func (x *index) mayHave(key uint32) bool { return x.present[hash(key)>>6]>>(hash(key)&63)&1 != 0 }

func startsName[T string | []byte](text T, i int) bool {
	return isLetter(text[i]) && (i == 0 || !isLetter(text[i-1]) && text[i-1] != '_')
}

func (x *index) add(e *Entry, library *Library) {
	p := e.Pattern
	for i := 0; i+4 <= len(p); i++ {
		if !startsName(p, i) || strings.ContainsAny(p[i:i+3], " %*-") || p[i+3] == '%' || p[i+3] == '*' {
			continue
		}
		fourth := p[i+3 : i+4]
		if fourth == " " {
			fourth = " \t\r\n\x00"
		}
		var literal, mask uint64
		for j := 0; j < 8 && i+j < len(p) && strings.IndexByte(" %*-", p[i+j]) < 0; j++ {
			literal, mask = literal|uint64(p[i+j])<<(8*j), mask|0xff<<(8*j)
		}
		for _, c := range []byte(fourth) {
			key := binary.LittleEndian.Uint32([]byte{p[i], p[i+1], p[i+2], c})
			x.present[hash(key)>>6] |= 1 << (hash(key) & 63)
			last := &x.chains[hash(key)>>3]
			for *last != nil {
				last = &(*last).next
			}
			*last = &indexed{
				literal: literal,
				mask:    mask,
				Entry:   e,
				library: library,
				key:     key,
				head:    p[:i],
				back:    strings.Count(p[:i], " "),

				wildcards: strings.Count(p, "%") + strings.Count(p, "*"),
			}
		}
		return
	}
}

// at returns the first entry, or the next after one, whose pattern fits at text[i] from its key on, and the end of the match.
// What the wildcards took is left at the start of f.
func (x *index) at(text []byte, i int, after *indexed, f *Fields) (*indexed, int) {
	var word uint64
	if i+8 <= len(text) {
		word = binary.LittleEndian.Uint64(text[i:])
	} else {
		var padded [8]byte
		copy(padded[:], text[i:])
		word = binary.LittleEndian.Uint64(padded[:])
	}
	key := uint32(word)
	e := x.chains[hash(key)>>3]
	if after != nil {
		e = after.next
	}
	for ; e != nil; e = e.next {
		if word&e.mask == e.literal && e.key == key {
			if end := matchFrom(text, i, e.Pattern[len(e.head):], f[:]); end > 0 {
				return e, end
			}
		}
	}
	return nil, 0
}
