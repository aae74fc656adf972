package thin

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"unique"
	"unsafe"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
)

// Kinds are compared by hash.
var seed = maphash.MakeSeed()

func encode(v any) []byte {
	text, _ := json.Marshal(v) // It was decoded from JSON.
	return text
}

// hashOf is the hash of a value's JSON.
func hashOf(v any) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	_ = json.NewEncoder(&h).Encode(v) // It was decoded from JSON.
	return h.Sum64()
}

// These allowances are the bytes that the record and the findings make of a piece of evidence. BenchmarkAnnotateShapes holds them
// against the real thing.
const (
	perRank   = int64(unsafe.Sizeof(evidence.Rank{})) + 250
	perRoute  = 200
	perObject = 128
	perPart   = 3000
	perNode   = 2000
)

// decodedSize returns about how much memory some JSON takes once it is decoded.
func decodedSize(text []byte) int64 {
	return int64(len(text) + perObject*bytes.Count(text, []byte("{")))
}

// part is what condense has learnt of a launch on one node.
type part struct {
	size  Limit
	ranks int
	kinds []uint64 // They are the sorted kinds of its ranks.
	// These are the least and the greatest magnitude of a rank's TCP bytes.
	least, most uint8
}

// condense lets the ranks of a launch share their equal facts. With fold, it leaves only the first of those that are alike, and
// the one that failed first, since its failure is the cause of the others.
func condense(l *evidence.Launch, fold bool) part {
	p := part{ranks: len(l.Ranks), least: 64}
	seen := shared{map[uint64]*evidence.Facts{}, map[*evidence.Clue]*clueList{}}
	type group struct {
		rank   *evidence.Rank
		failed int64
	}
	groups, kept := map[likeness]group{}, l.Ranks[:0]
	for i := range l.Ranks {
		r := &l.Ranks[i]
		weight, factsKind := seen.share(&r.Facts)
		weight += perRank + perRoute*int64(len(r.Facts.Routes))
		if r.Process != nil {
			weight += int64(unsafe.Sizeof(*r.Process)) + perObject*int64(2+len(r.Process.Peers)+len(r.Process.Windows))
		}
		if !fold {
			kept, p.size = append(kept, *r), p.size.plus(Limit{1, weight})
			continue
		}
		like, failed := likenessOf(r, factsKind), firstFailure(r.Facts.Clues)
		p.kinds, p.least, p.most = append(p.kinds, like.kind), min(p.least, like.tcp[2]), max(p.most, like.tcp[2])
		if g, grouped := groups[like]; grouped && failed >= g.failed {
			join(g.rank, r)
			continue
		}
		kept, p.size = append(kept, *r), p.size.plus(Limit{1, weight})
		groups[like] = group{&kept[len(kept)-1], failed}
	}
	l.Ranks = nil
	p.size.Memory += perPart + decodedSize(encode(l))
	l.Ranks = kept
	slices.Sort(p.kinds)
	p.kinds = slices.Compact(p.kinds)
	return p
}

// shared is the facts and the lists of clues that the ranks of one launch and node have shown.
type shared struct {
	facts map[uint64]*evidence.Facts
	clues map[*evidence.Clue]*clueList // The key is the first of a list, which the decoder gives to all ranks that have it.
}

type clueList struct {
	kind     uint64 // It leaves out the particulars.
	unquoted []evidence.Clue
}

// share points a rank's facts at equal ones of an earlier rank. It returns the weight of what is new, and the kind of its
// facts, routes aside. Only the first rank keeps their text, since the numbers in it are that rank's and a finding quotes
// no more.
func (s shared) share(f *evidence.Facts) (weight int64, kind uint64) {
	routes, clues := f.Routes, f.Clues
	if cap(routes) > len(routes) {
		routes = slices.Clone(routes)
	}
	for i := range routes {
		routes[i].BTL = unique.Make(routes[i].BTL).Value()
	}
	if len(clues) > 0 && s.clues[&clues[0]] != nil {
		kind, clues = s.clues[&clues[0]].kind, s.clues[&clues[0]].unquoted
	} else if len(clues) > 0 {
		list := &clueList{hashClues(clues), slices.Clip(slices.Clone(clues))}
		for i := range list.unquoted {
			list.unquoted[i].Text = ""
		}
		s.clues[&clues[0]], kind, weight = list, list.kind, decodedSize(encode(clues))+perObject*int64(len(clues))
	}
	world := unique.Make(f.World).Value()
	f.Routes, f.Clues, f.World = nil, nil, known(world)
	key := hashOf(f)
	if s.facts[key] != nil {
		*f = *s.facts[key]
	} else {
		s.facts[key], weight = new(*f), weight+decodedSize(encode(f))
	}
	f.Routes, f.Clues, f.World = routes, clues, world
	return weight, kind + key
}

// hashClues leaves out their order and their particulars: when a failure came, with which peer, and the numbers in their text.
func hashClues(clues []evidence.Clue) (sum uint64) {
	for _, c := range clues {
		c.Text, c.Order, c.Peer = string(appendWithoutDigits(nil, []byte(c.Text))), 0, known(c.Peer)
		sum += maphash.Comparable(seed, c)
	}
	return sum
}

// likeness is what two ranks of one launch and node must share to be alike.
type likeness struct {
	kind  uint64
	world string
	tcp   [3]uint8 // They are the magnitudes of the bytes sent, received and both.
}

// likenessOf passes over the numbers of a rank's process, but for the few that decide a finding. So a key that is added to it
// tells ranks apart by its words and by being there, and the first rank's number stands for the others'.
func likenessOf(r *evidence.Rank, factsKind uint64) likeness {
	like := likeness{world: r.Facts.World}
	var deciding struct {
		words, routes              uint64
		alone                      bool
		tenthsInMPI, retransmitted uint8
	}
	deciding.words = factsKind
	if r.Process != nil || r.Gaps != nil {
		deciding.words += maphash.Bytes(seed, withoutNumbers(encode([]any{r.Process, r.Gaps})))
	}
	for _, route := range r.Facts.Routes {
		itself := r.Rank != nil && route.Peers.Has(*r.Rank) // That is not so for a rank that takes itself for a job of one.
		deciding.routes += maphash.String(seed, route.BTL) ^ maphash.Comparable(seed, [3]bool{route.World == "", route.Remote, itself})
	}
	if p := r.Process; p != nil {
		deciding.alone, deciding.retransmitted = p.WorldSize == 1, uint8(bits.Len64(p.Segments.Retransmitted)/4)
		for _, t := range []*evidence.Time{p.Time, p.Recent} {
			if t != nil && t.Own() > 0 {
				deciding.tenthsInMPI = 11*deciding.tenthsInMPI + uint8(10*t.Share(t.InMPI))
			}
		}
		if p.TCP != nil {
			like.tcp = [3]uint8{magnitude(p.TCP.Tx), magnitude(p.TCP.Rx), magnitude(p.TCP.Tx + p.TCP.Rx)}
		}
	}
	like.kind = maphash.Comparable(seed, deciding)
	return like
}

func firstFailure(clues []evidence.Clue) int64 {
	first := int64(evidence.Last)
	for _, c := range clues {
		if c.Order != 0 {
			first = min(first, c.Order)
		}
	}
	return first
}

func isDigit(c byte) bool { return c-'0' < 10 }

func appendWithoutDigits(to, text []byte) []byte {
	for _, c := range text {
		if !isDigit(c) {
			to = append(to, c)
		}
	}
	return to
}

// withoutNumbers takes out, in place, each number, range, address and time that is no part of a name such as mlx5_0.
func withoutNumbers(text []byte) []byte {
	inName, inNumber := false, false
	return slices.DeleteFunc(text, func(c byte) bool {
		inNumber = isDigit(c) && !inName || inNumber && strings.IndexByte(".,:-+eTZ", c) >= 0
		inName = !inNumber && (c|0x20-'a' < 26 || c == '_' || isDigit(c))
		return inNumber
	})
}

// known keeps of a name only whether there is one.
func known(name string) string {
	if name == "" {
		return ""
	}
	return "known"
}

// magnitude is the same for two amounts that lie between the same powers of two, and for all from 1 byte to 64 KiB.
func magnitude(bytes uint64) uint8 {
	if bytes == 0 {
		return 0
	}
	return uint8(max(16, bits.Len64(bytes)))
}

// join makes r one of the ranks that first stands for.
func join(first, r *evidence.Rank) {
	if first.Alike == nil {
		first.Alike = &evidence.Alike{}
	}
	alike := first.Alike
	alike.Count++
	if r.Rank != nil && *r.Rank >= 0 {
		alike.Ranks.Add(*r.Rank)
	}
	if p := r.Process; p != nil && p.TCP != nil {
		alike.TCP, alike.Accepted, alike.Brief = alike.TCP.Plus(*p.TCP), alike.Accepted.Plus(p.Accepted), alike.Brief.Plus(p.Brief)
		first.Process.Segments = first.Process.Segments.Plus(p.Segments) // A node's loss is the share of its sums.
	}
}
