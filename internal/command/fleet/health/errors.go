package health

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	"jobwire/internal/store/index"
)

// counter is one kind of error on one port.
type counter struct {
	port string
	kind errorKind
}

type errorKind uint64

// The first two are counts. The others are shares that made a job's warning, in millionths.
const (
	linkErrors errorKind = iota
	lossCount
	lostShare
	pausedShare
	errorKinds
)

const million = 1e6

// addErrors notes the rises that are a port's own, each as four varints: job, port and kind, count, times it went down.
//
// A bad link also shows on the healthy ports that it talks to, as damaged packets and as losses.
func (h *History) addErrors(e *index.Entry, number int32, nodes map[string]*node) {
	var worstLink, losses uint64
	for _, p := range e.Ports {
		worstLink, losses = max(worstLink, p.Link), losses+p.Loss
	}
	otherwiseWell := worstLink == 0 && len(e.Links) <= 1 && !e.Fallback
	for _, p := range e.Ports {
		n := nodes[p.Node]
		link := p.Link - min(p.Remote, p.Link)
		switch {
		case n == nil:
		case link > 0:
			n.addRise(uint64(number), h.counter(p.Name, linkErrors), link, p.Downed)
		case otherwiseWell && p.LostShare == nil && p.Loss > 0 && p.Loss >= losses-losses/5:
			n.addRise(uint64(number), h.counter(p.Name, lossCount), p.Loss, 0)
		}
	}
	for _, p := range e.Impaired {
		kind := lostShare
		if p.Finding == index.LinkCongested {
			kind = pausedShare
		}
		if n := nodes[p.Node]; n != nil && p.Alone {
			n.addRise(uint64(number), h.counter(p.Name, kind), uint64(million*p.Share), 0)
		}
	}
}

func (n *node) addRise(words ...uint64) {
	for _, word := range words {
		n.rises = binary.AppendUvarint(n.rises, word)
	}
}

func (h *History) counter(name string, kind errorKind) uint64 {
	i := slices.Index(h.ports, name)
	if i < 0 {
		i, h.ports = len(h.ports), append(h.ports, strings.Clone(name))
	}
	return uint64(i)*uint64(errorKinds) + uint64(kind)
}

type rise struct {
	*job
	count, downed uint64
}

// errorTallies is a node's errors, and how much chance it had to show any.
type errorTallies struct {
	counters    map[counter]errorTally
	jobs, hours float64
}

// errorTally counts only jobs that do not overlap, since those that share a node all see the same rise.
type errorTally struct {
	total, downed    uint64
	occasions, users int // an occasion is a job with errors, or each time that the link went down in it
	jobs             int
	since, last      uint32
	lastJob          uint32
	over             bool
}

// tallyErrors takes the visits in the order of their start.
func (h *History) tallyErrors(n *node, visits []visit) errorTallies {
	all := errorTallies{counters: map[counter]errorTally{}, jobs: float64(len(visits))}
	var seenUntil uint32
	for _, v := range visits {
		if v.end > seenUntil {
			all.hours += float64(v.end-max(v.start, seenUntil)) / 3600
			seenUntil = v.end
		}
	}
	rises := map[counter][]rise{}
	for log := varints(n.rises); len(log) > 0; {
		j, word := h.job(int32(log.next())), errorKind(log.next())
		c := counter{h.ports[word/errorKinds], word % errorKinds}
		rises[c] = append(rises[c], rise{j, log.next(), log.next()})
	}
	for c, list := range rises {
		all.counters[c] = tallyRises(list, seenUntil)
	}
	return all
}

const day = 24 * 3600

func tallyRises(all []rise, seenUntil uint32) errorTally {
	slices.SortFunc(all, func(a, b rise) int { return cmp.Compare(a.end, b.end) })
	var apart []rise
	for _, r := range all {
		last := len(apart) - 1
		if last < 0 || r.start >= apart[last].end {
			apart = append(apart, r)
		} else { // the one count holds the other, or part of it
			apart[last].count, apart[last].downed = max(apart[last].count, r.count), max(apart[last].downed, r.downed)
		}
	}
	final := all[len(all)-1]
	t := errorTally{jobs: len(all), last: final.end, lastJob: final.rawID}
	users := map[int32]bool{}
	for _, r := range apart {
		t.total, t.downed = t.total+r.count, t.downed+r.downed
		t.occasions += int(min(max(r.downed, 1), math.MaxUint16))
		users[r.user] = true
	}
	t.users = len(users)

	// A stray error long before the others is not when it began, and a pause like the earlier ones is not a recovery.
	gap := func() uint32 { return (t.last - apart[0].end) / uint32(max(len(apart)-1, 1)) }
	for len(apart) > 3 && (apart[1].end-apart[0].end)/5 > (t.last-apart[1].end)/uint32(len(apart)-2) {
		apart = apart[1:]
	}
	t.since, t.over = apart[0].end, seenUntil-t.last > day && (seenUntil-t.last)/5 > gap()
	return t
}

// A counter is growing if it rose far more often than the peers', or by far more.
const (
	falseAlarms  = 0.003 // for a whole group of peers, if errors fell on its ports at random
	minOccasions = 3
	minErrors    = 10 // unless they take the link down
	minBurst     = 1000
	burstFactor  = 20
)

func judgeErrors(peers []*node) {
	counters := map[counter]bool{}
	var jobs, hours float64
	for _, n := range peers {
		jobs, hours = jobs+n.errors.jobs, hours+n.errors.hours
		for c := range maps.Keys(n.errors.counters) {
			counters[c] = true
		}
	}
	others := float64(max(len(peers)-1, 1))
	for c := range counters {
		usual := usualErrors(peers, c)
		for _, n := range peers {
			t := n.errors.counters[c]
			// How much more the node was watched than its average peer, whether errors come by the job or by the hour.
			exposure := max(1, n.errors.jobs*others/max(jobs-n.errors.jobs, n.errors.jobs),
				n.errors.hours*others/max(hours-n.errors.hours, n.errors.hours, 1))
			expected := exposure * (float64(usual.occasions-min(t.occasions, usual.cap)) + 0.25) / others
			often := t.occasions >= minOccasions && (t.total >= minErrors || t.downed >= minOccasions) && t.total >= 2*usual.total &&
				poissonTail(t.occasions, expected) < falseAlarms/others
			much := t.occasions > 1 && t.total >= minBurst && float64(t.total) >= burstFactor*exposure*float64(usual.total) &&
				2*t.occasions > usual.cap
			switch c.kind { // A program can cause losses and pauses, and a few losses cost nothing.
			case lossCount:
				much, often = false, (much || often) && t.users >= minUsers && t.total >= minBurst
			case lostShare, pausedShare:
				much, often = false, often && t.users >= minUsers
			default:
			}
			if often || much {
				n.Faults = append(n.Faults, t.fault(c, usual.total))
			}
		}
	}
}

// background is the errors of a group of peers, measured so that a few sick ones do not raise it.
type background struct {
	total     uint64 // the 90th percentile
	cap       int    // a little over that of the occasions
	occasions int    // their sum, with no peer counted for more than cap
}

func usualErrors(peers []*node, c counter) background {
	var totals []uint64
	var occasions []int
	for _, n := range peers {
		totals, occasions = append(totals, n.errors.counters[c].total), append(occasions, n.errors.counters[c].occasions)
	}
	slices.Sort(totals)
	slices.Sort(occasions)
	var b background
	if len(peers) > 1 {
		i := (len(peers) - 2) * 9 / 10
		b.total, b.cap = totals[i], occasions[i]
	}
	b.cap += 2
	for _, n := range occasions {
		b.occasions += min(n, b.cap)
	}
	return b
}

// poissonTail bounds the probability of k or more events from above.
func poissonTail(k int, mean float64) float64 {
	if float64(k) <= mean {
		return 1
	}
	logFactorial, _ := math.Lgamma(float64(k + 1))
	return math.Exp(float64(k)*math.Log(mean)-mean-logFactorial) / (1 - mean/float64(k+1))
}

func (t errorTally) fault(c counter, usual uint64) Fault {
	f := Fault{Reason: Errors, Port: &c.port, Since: at(t.since), Jobs: t.jobs, LastJob: t.lastJob, UsualErrors: &usual}
	mean := new(math.Round(float64(t.total)/float64(t.occasions)) / million)
	switch c.kind {
	case lostShare:
		f.Reason, f.LostShare, f.UsualErrors = Lossy, mean, nil
	case pausedShare:
		f.Reason, f.PausedShare, f.UsualErrors = Congested, mean, nil
	case lossCount:
		f.Losses = &t.total
	default:
		f.LinkErrors = &t.total
	}
	if t.over {
		f.Until = new(at(t.last))
	}
	return f
}
