// Package ranges folds sets of ranks into text such as "0-3,8".
package ranges

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Set is a set of non-negative integers of 31 bits. Its size in memory grows with the number of runs, not of members.
type Set struct{ runs []run }

type run struct{ first, last int32 }

// Of returns the set of the given numbers.
func Of(numbers ...int) Set {
	var s Set
	numbers = slices.Clone(numbers)
	slices.Sort(numbers)
	for _, n := range numbers {
		if last := len(s.runs) - 1; last >= 0 && n <= int(s.runs[last].last)+1 {
			s.runs[last].last = int32(n)
		} else {
			s.runs = append(s.runs, run{int32(n), int32(n)})
		}
	}
	return s
}

// Clone returns a set that Add on the first does not change.
func Clone(s Set) Set { return Set{slices.Clone(s.runs)} }

// Parse reads what String wrote.
func Parse(text string) (Set, error) {
	var s Set
	err := s.UnmarshalText([]byte(text))
	return s, err
}

// Add inserts n and reports whether it was new.
func (s *Set) Add(n int) bool {
	if s.Has(n) {
		return false
	}
	s.add(run{int32(n), int32(n)})
	return true
}

func (s *Set) add(r run) {
	from := sort.Search(len(s.runs), func(i int) bool { return s.runs[i].last >= r.first-1 })
	to := from
	for ; to < len(s.runs) && s.runs[to].first-1 <= r.last; to++ {
		r = run{min(r.first, s.runs[to].first), max(r.last, s.runs[to].last)}
	}
	s.runs = slices.Replace(s.runs, from, to, r)
}

// Has reports whether n is a member.
func (s Set) Has(n int) bool {
	i := sort.Search(len(s.runs), func(i int) bool { return int(s.runs[i].last) >= n })
	return i < len(s.runs) && int(s.runs[i].first) <= n
}

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for _, r := range s.runs {
		n += int(r.last-r.first) + 1
	}
	return n
}

// Runs yields the first and last member of each run, in order.
func (s Set) Runs() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, r := range s.runs {
			if !yield(int(r.first), int(r.last)) {
				return
			}
		}
	}
}

func (s Set) String() string {
	var room [64]byte
	return string(s.appendTo(room[:0]))
}

// MarshalText writes the set as "0-3,8".
func (s Set) MarshalText() ([]byte, error) { return s.appendTo([]byte{}), nil }

func (s Set) appendTo(text []byte) []byte {
	for i, r := range s.runs {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(r.first), 10)
		if r.last > r.first {
			text = strconv.AppendInt(append(text, '-'), int64(r.last), 10)
		}
	}
	return text
}

// UnmarshalText reads the form of MarshalText, in any order.
func (s *Set) UnmarshalText(text []byte) error {
	runs := make([]run, 0, bytes.Count(text, []byte(","))+1)
	for part := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		from, to, isRun := strings.Cut(part, "-")
		if !isRun {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 31)
		last, err2 := strconv.ParseUint(to, 10, 31)
		if err1 != nil || err2 != nil || last < first {
			return fmt.Errorf("%.40q is not a range of ranks", part)
		}
		runs = append(runs, run{int32(first), int32(last)})
	}
	slices.SortFunc(runs, func(a, b run) int { return int(a.first - b.first) })
	s.runs = runs[:0] // merging never writes ahead of the run being read
	for _, r := range runs {
		s.add(r)
	}
	return nil
}
