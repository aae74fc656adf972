package thin

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"time"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// census is a few numbers about each launch, from which those are chosen that stand for all.
type census struct {
	mu       sync.Mutex
	limit    Limit
	nodes    Limit             // It is the size of the reports without their launches.
	launches map[string]*tally // It is nil once there are too many to count.
	folded   bool              // Some ranks are alike.
}

// tally is a launch over all its nodes.
type tally struct {
	part
	id         string
	start, end time.Time
	parts      int
	bytes      [3][2]uint64 // They are by class and direction.
}

func (c *census) addNode(size Limit) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = c.nodes.plus(size)
	return nil
}

func (c *census) addLaunch(l *evidence.Launch) (keep bool, err error) {
	p := condense(l, true)
	kind, bytes := kindOf(l)

	c.mu.Lock()
	defer c.mu.Unlock()
	const perTally = 512
	t := c.launches[l.ID]
	if t == nil && (c.launches == nil || int64(len(c.launches))*perTally > c.limit.Memory) {
		c.launches = nil
		return false, nil
	} else if t == nil {
		t = &tally{id: l.ID, start: l.Start, part: part{least: p.least}}
		c.launches[l.ID] = t
	}
	c.folded = c.folded || p.ranks > len(l.Ranks)
	t.parts, t.ranks, t.size = t.parts+1, t.ranks+p.ranks, t.size.plus(p.size)
	t.least, t.most = min(t.least, p.least), max(t.most, p.most)
	for _, kind := range append(p.kinds, kind) {
		if i, found := slices.BinarySearch(t.kinds, kind); !found {
			t.kinds = slices.Insert(t.kinds, i, kind)
		}
	}
	if l.Start.Before(t.start) {
		t.start = l.Start
	}
	if l.End.After(t.end) {
		t.end = l.End
	}
	for i := range bytes {
		t.bytes[i][0], t.bytes[i][1] = t.bytes[i][0]+bytes[i][0], t.bytes[i][1]+bytes[i][1]
	}
	return false, nil
}

// kindOf returns what a launch's part on a node is like, apart from its ranks, and the bytes that it moved.
func kindOf(l *evidence.Launch) (hash uint64, bytes [3][2]uint64) {
	kind := struct {
		Launch  evidence.Launch
		Ended   bool
		Clues   uint64
		Bases   [3]record.Basis
		Caveats [3][]record.Caveat
	}{Launch: *l, Ended: !l.End.IsZero(), Clues: hashClues(l.Clues)}
	k := &kind.Launch
	k.ID, k.Step, k.Parent, k.Program = "", known(l.Step), known(l.Parent), string(appendWithoutDigits(nil, []byte(l.Program)))
	k.Start, k.End, k.Before, k.After, k.Ranks, k.Clues = time.Time{}, time.Time{}, nil, nil, nil, nil
	if l.Before != nil && l.After != nil {
		t := counters.Diff(l.Before, l.After).Traffic
		for i, flow := range []record.Flow{t.RDMA, t.Ethernet, t.IPoIB} {
			bytes[i] = [2]uint64{record.Or(flow.TxBytes, 0), record.Or(flow.RxBytes, 0)}
			kind.Bases[i], kind.Caveats[i] = flow.Basis, flow.Caveats
		}
	}
	return hashOf(&kind), bytes
}

// kind is the same for launches that are alike.
func (t *tally) kind() uint64 {
	seconds := bits.Len64(uint64(max(0, t.end.Sub(t.start)/time.Second)))
	var h maphash.Hash
	h.SetSeed(seed)
	for _, kind := range t.kinds {
		maphash.WriteComparable(&h, kind)
	}
	maphash.WriteComparable(&h, [5]int{t.ranks, t.parts, int(t.least), int(t.most), seconds})
	for _, class := range t.bytes {
		maphash.WriteComparable(&h, [2]uint8{magnitude(class[0] / uint64(t.parts)), magnitude(class[1] / uint64(t.parts))})
	}
	return h.Sum64()
}

func (t *tally) total() (sum uint64) {
	for _, class := range t.bytes {
		sum += class[0] + class[1]
	}
	return sum
}

// choose returns the ids of the launches to keep, and what that leaves out.
func (c *census) choose() (wanted map[string]bool, omitted []record.Omission) {
	all := slices.SortedFunc(maps.Values(c.launches), func(a, b *tally) int {
		return cmp.Or(a.start.Compare(b.start), cmp.Compare(a.id, b.id))
	})
	if c.folded && c.launches != nil {
		omitted = append(omitted, record.OmittedRanks)
	}
	wanted, fit := c.take(all)
	if !fit {
		wanted, fit = c.take(representatives(all))
		omitted = append(omitted, record.OmittedLaunches)
	}
	if !fit || c.launches == nil {
		omitted = append(omitted, record.OmittedEvidence)
	}
	c.launches = nil
	return wanted, omitted
}

// take returns as many of the launches as fit, and whether that is all.
func (c *census) take(launches []*tally) (ids map[string]bool, all bool) {
	ids, size := map[string]bool{}, c.nodes
	for _, t := range launches {
		if ids[t.id] {
			continue
		} else if size = size.plus(t.size); size.exceeds(c.limit) {
			return ids, false
		}
		ids[t.id] = true
	}
	return ids, true
}

// representatives returns the job's last launch, whose exit status may be the job's, and the first, the busiest and the longest
// of each kind.
func representatives(all []*tally) []*tally {
	kinds := map[uint64][]*tally{}
	for _, t := range all {
		kinds[t.kind()] = append(kinds[t.kind()], t)
	}
	chosen := []*tally{all[len(all)-1]}
	for _, t := range all {
		if alike := kinds[t.kind()]; alike[0] == t {
			chosen = append(chosen, t,
				slices.MaxFunc(alike, func(a, b *tally) int { return cmp.Compare(a.total(), b.total()) }),
				slices.MaxFunc(alike, func(a, b *tally) int { return cmp.Compare(a.end.Sub(a.start), b.end.Sub(b.start)) }))
		}
	}
	return chosen
}
