package annotate

import (
	"cmp"
	"time"

	"jobwire/internal/record"
)

// job is a job's launches and counters, and the verdict on them.
type job struct {
	record.Verdict
	counted
	stray stray

	launched bool      // Some launch was seen, if only a negligible one.
	launches []*launch // These are the ones that are not negligible.
	logged   classes   // Their ranks were seen to use these.
	unlogged int       // So many of them showed no path.
}

// judge decides the path of each launch, and from those the job's.
func judge(in Input, launches []*launch, c counted) *job {
	markNegligible(launches, &c)
	j := &job{counted: c, launched: len(launches) > 0}
	for _, l := range launches {
		if !l.Negligible {
			j.launches, j.logged = append(j.launches, l), j.logged|l.logged
		}
		if l.unlogged() {
			j.unlogged++
		}
	}
	for _, l := range launches {
		l.verdict = decide(launchTable, j.factsOf(l))
		l.Path = l.verdict.Path
	}
	f := j.facts(in)
	j.Verdict, j.stray = decide(jobTable, f), f.stray
	return j
}

// markNegligible finds the launches that moved next to nothing. One that communicates is passed over only beside a busy one.
func markNegligible(launches []*launch, c *counted) {
	const brief = 5 * time.Second
	var logged, busy classes
	for _, l := range launches {
		logged, busy = logged|l.logged, busy|l.logged&l.counted.all.busy()
	}
	allExplained := c.outside(logged).maybe == 0
	for _, l := range launches {
		idle := cmp.Or(l.logged, both)&^l.counted.all.quiet() == 0
		wasBrief := l.Start != nil && l.End != nil && l.End.Sub(*l.Start) < brief
		switch {
		case l.running, l.failed:
		case l.communicates():
			l.Negligible = idle && busy != 0 && !l.local && l.counted.inBulk()&^l.othersOf(logged) == 0
		default:
			l.Negligible = idle || wasBrief && !l.measured && allExplained
		}
	}
}

// othersOf returns the classes, of those that a job logged, in which the launch's bytes may be another's. One that was not
// measured is judged by the bytes of the job.
func (l *launch) othersOf(logged classes) classes {
	if l.measured {
		return 0
	}
	return logged
}

// communicates reports whether the launch was seen to use a communication library.
func (l *launch) communicates() bool { return len(l.Libraries) > 0 || l.logged != 0 }

// unlogged reports whether the launch may have sent messages by a way that it did not show.
func (l *launch) unlogged() bool { return l.logged == 0 && !l.local && !l.stayed && !l.Negligible }

// uncheckedSpare reports whether the launch has a spare TCP lane, and no counter tells if that carried anything.
func (l *launch) uncheckedSpare() bool {
	return l.fastSpare && l.Path == record.PathRDMA && !l.counted.all[tcp].complete
}

// accounted reports whether the counters leave no room for ranks on TCP beside those that were seen on RDMA.
func (j *job) accounted() bool {
	v := j.rest[tcp]
	return j.Path == record.PathRDMA && j.Witnesses == record.Agree && v.whole && v.complete && !v.large()
}
