package finding

import (
	"cmp"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// failureFindings names the finding of each failure that is told by its first clue alone.
var failureFindings = map[evidence.Kind]advice.ID{
	evidence.PMIMissing: "pmi-missing", evidence.Singleton: "pmi-missing", evidence.TooOld: "library-too-old",
	evidence.ShmFailed: "shm-failed", evidence.AddressFailed: "address-failed", evidence.AdapterLimit: "adapter-limit",
	evidence.RegistrationFailed: "registration-failed", evidence.ForkUnsafe: "fork-unsafe",
	evidence.GPUFailed: "gpu-failed", evidence.RendezvousFailed: "rendezvous-failed",
	evidence.PeerTimeout: "peer-timeout", evidence.PeerFailed: "peer-failed", evidence.Echo: "peer-failed",
}

// kindReasons tell apart the kinds that share a finding.
var kindReasons = map[evidence.Kind]evidence.Reason{evidence.Singleton: advice.Alone, evidence.Echo: advice.Reset}

var peerFailures = evidence.PeerFailure.Kinds()

// inOrder returns the observations of some kinds of failure, the earliest first.
func (l *launch) inOrder(kinds ...evidence.Kind) []observation {
	all := slices.Clone(l.find(kinds...))
	slices.SortStableFunc(all, func(a, b observation) int { return cmp.Compare(a.Order, b.Order) })
	return all
}

// firstOf words the earliest of some observations. What its line leaves out may be in a later message of its host.
func (l *launch) firstOf(where []observation) *diagnosis {
	if len(where) == 0 {
		return nil
	}
	earliest, host := where[0], where[0].host
	same := filter(where, func(s observation) bool {
		fits := s.Kind == earliest.Kind && (s.rank == earliest.rank || s.rank == nobody) && (s.host == host || host == "")
		if fits {
			host = s.host
		}
		return fits
	})
	why := cmp.Or(earliest.Reason, kindReasons[earliest.Kind], first(same, reason))
	d := l.explain(failureFindings[earliest.Kind], why, record.Error, where)
	d.subject, d.detail = advice.Place(first(same, device), host), advice.Peer(first(same, peer))
	return d
}

// others counts the processes behind some observations, less that of one. Help messages repeat what a process said.
func others(where []observation, besides observation) (n int) {
	seen := map[*evidence.Rank]bool{besides.rank: true, nobody: true}
	for _, s := range where {
		if !seen[s.rank] {
			seen[s.rank], n = true, n+1+s.rank.Alike.Len()
		}
	}
	return n
}

// firstOwnFailure returns the failure within a process that came before any peer noticed one.
func (l *launch) firstOwnFailure() *evidence.Clue {
	own, peers := l.inOrder(evidence.OwnFailure.Kinds()...), l.inOrder(peerFailures...)
	if len(own) == 0 || len(peers) > 0 && peers[0].Kind != evidence.Echo && peers[0].Order < own[0].Order {
		return nil
	}
	return own[0].Clue
}

func failed(kind evidence.Kind) func(*launch) *diagnosis {
	return func(l *launch) *diagnosis {
		d := l.firstOf(l.inOrder(kind))
		if d == nil || d.where[0].Clue != l.firstOwnFailure() {
			return d
		}
		if n := others(l.find(peerFailures...), d.where[0]); n > 0 {
			d.amend(advice.Echoes(n))
		}
		return d
	}
}

// unlessMemlock leaves a failure to memlock-low where the ranks' limit was read and is low.
func unlessMemlock(kind evidence.Kind) func(*launch) *diagnosis {
	return func(l *launch) *diagnosis {
		if slices.ContainsFunc(l.Parts, hasLowMemlock) {
			return nil
		}
		return failed(kind)(l)
	}
}

func (l *launch) ended() bool {
	return l.has(evidence.RunFailed, evidence.Aftermath, evidence.Unrecognised) || l.has(peerFailures...) ||
		l.last && l.job.status != 0
}

func libraryTooOld(l *launch) *diagnosis {
	d := failed(evidence.TooOld)(l)
	if d != nil && !l.ended() && !l.failed(evidence.SetupFailure) {
		d.severity = record.Warning
	}
	return d
}

func forkUnsafe(l *launch) *diagnosis {
	d := l.firstOf(l.inOrder(evidence.ForkUnsafe))
	switch {
	case d == nil || d.where[0].Reason == evidence.Refused:
	case l.ended():
		d.severity = record.Warning
	default:
		d.severity = record.Info
	}
	return d
}

func pmiMissing(l *launch) *diagnosis {
	d := cmp.Or(l.firstOf(l.find(evidence.Singleton)), l.firstOf(l.inOrder(evidence.PMIMissing)))
	if d != nil || record.Or(l.Size, 0) < 2 {
		return d
	}
	alone := slices.Clip(l.find(evidence.RankOfOne))
	for i := range l.all {
		if by := &l.all[i]; inWorldOfOne(by.rank) {
			alone = keep(alone, observation{noClue, by}, len(l.all))
		}
	}
	if alone == nil {
		return nil
	}
	return &diagnosis{message: l.setup.Message("pmi-missing", advice.Alone), severity: record.Warning, likely: true, where: alone}
}

// inWorldOfOne reports whether a rank, to which the launcher gave peers, knew of none or took itself for rank 0.
func inWorldOfOne(r *evidence.Rank) bool {
	if r.Process != nil && r.Process.WorldSize != 0 {
		return r.Process.WorldSize == 1
	}
	return record.Or(r.Rank, 0) > 0 && len(r.Facts.Routes) == 1 && r.Facts.Routes[0].BTL == evidence.Self &&
		r.Facts.Routes[0].Peers.String() == "0"
}

// unrecognisedError reports the errors of the processes that have no other to show. What only passes an error on is reported
// if nothing else in the launch explains it.
func unrecognisedError(l *launch) *diagnosis {
	causes := l.find((evidence.OwnFailure | evidence.PeerFailure | evidence.SetupFailure).Kinds()...)
	explained := map[*evidence.Rank]bool{}
	for _, s := range causes {
		explained[s.rank] = explained[s.rank] || s.Kind != evidence.Echo && s.rank != nobody
	}
	where := filter(l.inOrder(evidence.Unrecognised), func(s observation) bool { return !explained[s.rank] })
	if where == nil && len(causes) == 0 &&
		!slices.ContainsFunc(l.find(evidence.ForkUnsafe), func(s observation) bool { return s.Reason != "" }) {
		where = l.inOrder(evidence.Aftermath)
		if len(where) == 0 {
			return nil
		}
		if death := l.deathBefore(where[0]); death.Clue != nil && death.Reason != evidence.NodeLost {
			return nil
		}
	}
	d := l.explainClues("unrecognised-error", record.Error, where)
	if d != nil {
		d.subject = advice.Place("", d.where[0].host)
	}
	return d
}
