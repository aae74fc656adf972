package annotate

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// launchFacts is what the path of a launch is decided from.
type launchFacts struct {
	local         bool    // Its ranks were all on one node, or are known to have talked to no other.
	logged        classes // Its ranks were seen to use these.
	stated        bool    // No logged class was inferred.
	carrying      classes // Where its libraries logged different classes, these carried the bytes. Otherwise it is empty.
	provisional   bool    // It still runs, and one of its libraries has yet to choose a network.
	busy, quiet   classes // A class that is neither has no counter.
	tcpExchanged  bool    // TCP carried more than housekeeping, in balance.
	spareBusy     bool    // So did a TCP lane beside an RDMA lane, which is fast enough to get a share.
	contradicting classes // The nodes exchanged these in bulk, and neither for another launch nor as a copied file.
	dominant      classes // The counters alone point to this class, which no other launch has logged.
	ownsBytes     bool    // Bytes that no log accounts for can only be this launch's.
}

func (j *job) factsOf(l *launch) launchFacts {
	c := &l.counted
	others := l.othersOf(j.logged)
	inBulk := c.inBulk() &^ c.staged()
	return launchFacts{
		local: l.local, logged: l.logged, stated: l.stated == l.logged, provisional: l.running && l.awaitsLanes(),
		busy: c.all.busy(), quiet: c.all.quiet(), tcpExchanged: c.all[tcp].exchanged(),
		spareBusy:     l.fastSpare && inBulk.has(tcp) && c.own.share(tcp) >= 1-advice.Most,
		carrying:      l.carrying(),
		contradicting: inBulk &^ others, dominant: c.dominant() &^ others,
		ownsBytes: l.unlogged() && (l.measured || j.unlogged == 1),
	}
}

// carrying tells which of a launch's libraries moved its data, since one often serves only to start the other. Unless the
// counters show otherwise, that is the one that the program hands its data to.
func (l *launch) carrying() classes {
	beside := l.logged &^ l.collective
	if l.collective == 0 || beside == 0 {
		return 0
	}
	c := &l.counted
	carries := where(func(class classes) bool {
		small := c.rest.share(class) < 1-advice.NearlyAll || class == tcp && c.tcpIsSideline(l.logged)
		return c.rest[class].exchanged() && !small
	})
	unused := where(func(class classes) bool { return c.rest[class].complete && !carries.has(class) })
	if !carries.has(beside) {
		return l.collective
	}
	return l.logged &^ unused
}

// jobFacts is what the path of a job is decided from.
type jobFacts struct {
	evidenceOmitted bool
	joined          record.Verdict // This joins the launches that left their nodes.
	oneNode         bool
	allLocal        bool  // There are launches, and none of them had to leave its node.
	stray           stray // These bytes are in the path of no launch.
	strayMessages   bool  // Some of those are in balance, as messages are.
	dominant        classes
}

func (j *job) facts(in Input) jobFacts {
	f := jobFacts{
		evidenceOmitted: slices.Contains(in.Omitted, record.OmittedEvidence), joined: undecided, oneNode: in.oneNode(),
		allLocal: len(j.launches) > 0 && every(j.launches, func(l *launch) bool { return l.local }),
	}
	for _, l := range j.launches {
		switch {
		case classesOf(l.Path) == 0:
		case f.joined == undecided:
			f.joined = l.verdict
		default:
			f.joined = join(f.joined, l.verdict)
		}
	}

	// The bytes of a job may well be those of a launch that showed no path, or that was not seen at all.
	pathless := f.joined == undecided && (!j.launched || j.unlogged > 0)
	// A pasted launch that stayed on its host says nothing about the other traffic of that host.
	bystander := j.all[tcp].nodes == 1 && slices.ContainsFunc(j.launches, func(l *launch) bool { return l.stayed })
	if !f.oneNode && !pathless && !bystander {
		f.stray = j.strayFrom(classesOf(f.joined.Path))
	}
	f.strayMessages = f.stray.surely != 0 || f.stray.maybe.has(where(func(c classes) bool { return j.rest[c].balanced() }))
	switch {
	case pathless:
		f.dominant = j.dominant()
	case !bystander:
		f.dominant = j.dominant() &^ j.staged()
	}
	return f
}

// strayFrom returns the bytes outside a path. A launch's own sockets show them on shared nodes too.
func (j *job) strayFrom(path classes) stray {
	s := j.outside(path)
	for _, l := range j.launches {
		if l.OwnTraffic.TCP.TxBytes != nil {
			own := l.counted.outside(path).surely & tcp
			s = stray{s.surely | own, s.maybe | own}
		}
	}
	return s
}

func every[T any](all []T, test func(T) bool) bool {
	return !slices.ContainsFunc(all, func(x T) bool { return !test(x) })
}
