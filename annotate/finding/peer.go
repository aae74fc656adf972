package finding

import (
	"slices"
	"strconv"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/ranges"
)

// lostPeer tells what the processes saw of each other, unless all of it is the echo of a failure that has its own finding.
func lostPeer(l *launch) *diagnosis {
	all := l.inOrder(peerFailures...)
	pipes, piped := l.brokenPipes()
	all = append(all, pipes...)
	if len(all) == 0 || l.firstOwnFailure() != nil {
		return nil
	}
	first := all[max(0, slices.IndexFunc(all, func(s observation) bool { return s.Kind != evidence.Echo }))]
	d := l.firstOf(filter(all, func(s observation) bool { return s.Kind == first.Kind }))
	death := l.deathBefore(first)
	switch n := others(all, first); {
	case death.Clue != nil:
		l.lostTo, d.subject, d.likely = death, dead(death), first.Kind != evidence.Echo
		d.amend(advice.DiedFirst(max(1, piped, others(all, death))))
	case first.Kind == evidence.Echo && l.neverConnected():
		return nil
	case first.Kind != evidence.Echo && first.Reason != evidence.Watchdog && n > 0:
		d.amend(advice.Echoes(n))
	}
	return d
}

// brokenPipes returns the deaths by SIGPIPE as echoes, and of how many ranks, if another rank was killed. Alone they prove no
// lost peer: a closed stdout ends a rank in the same way.
func (l *launch) brokenPipes() (echoes []observation, n int) {
	for _, s := range l.find(evidence.RunFailed) {
		if s.Signal == evidence.SIGPIPE {
			echoes = append(echoes, observation{&evidence.Clue{Kind: evidence.Echo, Text: s.Text, Order: s.Order}, s.observer})
			tasks, _ := ranges.Parse(s.Ranks)
			n += tasks.Len()
		}
	}
	killed := func(s observation) bool {
		return s.Reason == evidence.OutOfRAM || s.Reason == evidence.Signal && s.Order != evidence.Last
	}
	if echoes == nil || !slices.ContainsFunc(l.deaths(), killed) {
		return nil, 0
	}
	return echoes, n
}

// deaths returns the ends of ranks in order, without those that follow from another. Slurm kills the tasks of a cancelled step.
func (l *launch) deaths() []observation {
	cancelled := false
	return filter(l.inOrder(evidence.RunFailed), func(s observation) bool {
		cancelled = cancelled || s.Reason == evidence.Cancelled || s.Reason == evidence.TimeLimit
		return s.Reason != "" && s.Reason != evidence.Cancelled && s.Signal != evidence.SIGTERM && s.Signal != evidence.SIGPIPE &&
			(!cancelled || s.Signal != evidence.SIGKILL)
	})
}

// neverConnected reports whether a rank gave up while it set up its connections, which closes those that it had.
func (l *launch) neverConnected() bool {
	return l.has(evidence.Unreachable, evidence.PMLMismatch, evidence.ComponentMissing, evidence.NetsDiffer) ||
		slices.ContainsFunc(l.find(evidence.ConnectFailed), func(s observation) bool { return isCollectives(s.Library) })
}

// gaveUp returns a test for the abort of a process that had itself lost a peer. A launcher names only
// the host of such a process.
func (l *launch) gaveUp() func(death observation) bool {
	ranks, hosts := map[*evidence.Rank]bool{}, map[string]bool{}
	for _, s := range l.find(peerFailures...) {
		ranks[s.rank] = true
		hosts[s.host] = hosts[s.host] || library.Named(s.Library).Has(profile.AbortsOnLoss)
	}
	return func(death observation) bool {
		if death.rank == nobody {
			return death.Signal == evidence.SIGABRT && hosts[death.host]
		}
		return death.Signal == evidence.SIGABRT && ranks[death.rank]
	}
}

// deathBefore returns the end of a rank that can have led to an error. Launchers tell of a death last, so a crash counts
// wherever it stands; but a rank that got the error aborts, and then the launcher kills the others.
func (l *launch) deathBefore(effect observation) (death observation) {
	best, gaveUp := 0, l.gaveUp()
	for _, s := range l.deaths() {
		weight := 0
		switch {
		case s.rank == effect.rank && s.rank != nobody, gaveUp(s):
		case s.Reason == evidence.OutOfRAM && s.Ranks != "": // srun names the rank, and slurmstepd does not
			weight = 4
		case s.Reason == evidence.OutOfRAM, s.Reason == evidence.NodeLost:
			weight = 3
		case s.Order < effect.Order, s.Reason == evidence.Signal && effect.Kind == evidence.Echo:
			weight = 2
		case s.Reason == evidence.Signal && s.Signal != evidence.SIGABRT && len(l.find(evidence.RunFailed)) == 1,
			s.Reason == evidence.BadCall:
			weight = 1
		}
		if weight > best {
			best, death = weight, s
		}
	}
	return death
}

func dead(death observation) string {
	if death.rank.Rank != nil {
		return advice.Dead(strconv.Itoa(*death.rank.Rank), death.host)
	}
	return advice.Dead(death.Ranks, death.host)
}
