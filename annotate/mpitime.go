package annotate

import (
	"math"
	"slices"

	"jobwire/annotate/finding"
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// shareBases holds the values that ranks point to, so that a large record has no copy for each.
var shareBases = struct{ measured, upper, lower record.ShareBasis }{record.ShareMeasured, record.UpperBound, record.LowerBound}

// mpiShare returns the part of its time that a rank spent in MPI, or nil where the samples would mislead.
func mpiShare(t *evidence.Time) (*float64, *record.ShareBasis) {
	if !t.Possible() || t.Samples < advice.FewestSamples {
		return nil, nil
	}
	share := func(seconds float64) *float64 { return new(math.Round(1000*t.Share(seconds)) / 1000) }
	slept, unsampled := t.Share(t.Asleep()) > advice.Unaccounted, t.Share(t.Unsampled) > advice.Unaccounted
	switch {
	case slept && unsampled:
		return nil, nil
	case slept: // It may have slept in MPI, or waited for a file or a GPU.
		return share(t.InMPI), &shareBases.lower
	case unsampled, finding.Crowded(t): // On a crowded node, ranks also wait for peers that have no processor.
		return share(t.InMPI + t.Unsampled), &shareBases.upper
	}
	return share(t.InMPI + t.Unsampled), &shareBases.measured
}

// mpiTime sums up the launches in which every rank has a share. It is nil if MPI ran for longer in the others.
func mpiTime(launches []*launch) *record.MPITime {
	var sum *record.MPITime
	var longest, savable, sampled, unsampled float64
	for _, l := range launches {
		if l.MPI == nil {
			continue
		}
		t, seconds := l.mpiTime()
		if t == nil {
			unsampled += duration(l.Start, l.End)
			continue
		}
		savable, sampled = savable+t.SavableSeconds, sampled+seconds
		if seconds > longest {
			sum, longest = t, seconds
		}
	}
	if sum == nil || sampled < unsampled {
		return nil
	}
	sum.SavableSeconds = math.Round(10*savable) / 10
	return sum
}

// mpiTime returns the launch's time in MPI, and for how many seconds its ranks were sampled.
func (l *launch) mpiTime() (*record.MPITime, float64) {
	sampled := every(l.Ranks, func(r record.Rank) bool { return r.MPIShare != nil })
	if !l.whole || len(l.Ranks) < 2 || l.collectives != "" || !sampled {
		return nil, 0
	}
	shares := make([]float64, len(l.Ranks))
	sum := &record.MPITime{Basis: record.ShareMeasured, SavableSeconds: math.Inf(1)}
	for i, r := range l.Ranks {
		shares[i] = *r.MPIShare
	}
	sum.Basis = *l.Ranks[slices.Index(shares, slices.Min(shares))].MPIBasis
	slices.Sort(shares)
	sum.LeastShare, sum.MedianShare, sum.MostShare = shares[0], shares[len(shares)/2], shares[len(shares)-1]

	// The rank that waits least sets the pace. Its sleep may have been a wait too.
	seconds := 0.0
	for _, part := range l.parts {
		for i := range part.Ranks {
			t := part.Ranks[i].Process.Time
			seconds, sum.SavableSeconds = max(seconds, t.Wall), min(sum.SavableSeconds, t.Wall*t.Share(t.InMPI+t.Unsampled+t.Asleep()))
		}
	}
	return sum, seconds
}
