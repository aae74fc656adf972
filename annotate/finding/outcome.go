package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

func overTCP(r *record.Rank) bool { return r.Path == record.PathTCP || r.Path == record.PathMixed }

func (l *launch) someRankOverTCP() bool {
	return slices.ContainsFunc(l.Ranks, func(r record.Rank) bool { return overTCP(&r) })
}

func isTCP(s observation) bool {
	return s.Kind == evidence.TCPTraffic || fabric.PathOf(s.Component) == record.PathTCP
}

func tcpFallback(l *launch) *diagnosis {
	if !l.usesTCP() || !l.job.hardware.Present() || hasOnlySockets(l.slowLibrary()) {
		return nil
	}
	d := &diagnosis{
		message: advice.Fallback, severity: record.Warning, likely: l.job.Verdict.Confidence == record.Likely,
		where: l.ranksInRecord(overTCP), library: l.slowLibrary(),
		quotes: quote(filter(l.find(evidence.NetworkLane, evidence.RemoteRoute, evidence.TCPTraffic), isTCP), 1),
	}
	if t := l.job.Traffic; t.RDMA.TxBytes != nil && t.Ethernet.TxBytes != nil {
		d.quotes = append(d.quotes, sent(t)...)
	}
	if d.where == nil && (len(l.Libraries) == 0 && l.pmls == nil || l.job.Verdict.Witnesses == record.Disagree) {
		d.message = advice.CountedFallback
	}
	return d
}

func sent(t record.Traffic) []record.Evidence {
	return []record.Evidence{
		{Text: fmt.Sprintf("counters: %s sent over RDMA, %s over TCP", humanize.IBytesN(record.Or(t.RDMA.TxBytes, 0), 3),
			humanize.IBytesN(record.Or(t.Ethernet.TxBytes, 0)+record.Or(t.IPoIB.TxBytes, 0), 3))},
	}
}

func ranksDisagree(l *launch) *diagnosis {
	mismatches := l.find(evidence.PMLMismatch)
	if mismatches == nil && len(l.pmls) < 2 {
		onTCP := l.ranksInRecord(func(r *record.Rank) bool { return r.Path == record.PathTCP })
		if l.Path != record.PathMixed || len(onTCP) == len(l.Ranks) || l.onlyCollectivesOnTCP {
			return nil
		}
		return l.explain("ranks-disagree", "", record.Warning, ofLibrary(l.slowLibrary(), onTCP))
	}

	d := &diagnosis{message: openmpi.PMLsDiffer, severity: record.Error, where: mismatches, library: record.OpenMPI}
	d.likely = first(mismatches, tried) == ""
	pmls := slices.Clone(l.pmls)
	for _, s := range mismatches {
		pmls = append(pmls, s.Component, cmp.Or(s.Others, "another"))
	}
	slices.SortFunc(pmls, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	d.message, d.subject = d.message.Fix(openmpi.OnePML(pmls)), strings.Join(slices.Compact(slices.Clone(pmls)), " and ")
	if mismatches == nil {
		d.likely = l.job.pasted() // it may hold two runs
		for _, pml := range l.pmls {
			chose := filter(l.find(evidence.PMLChosen), func(s observation) bool { return s.Component == pml })
			if d.where == nil || len(chose) < len(d.where) {
				d.where = chose
			}
		}
	}
	return d
}

func witnessesDisagree(j *Job) *diagnosis {
	if j.Verdict.Witnesses != record.Disagree {
		return nil
	}
	return &diagnosis{message: advice.WitnessesDisagree, severity: record.Warning, quotes: sent(j.Traffic)}
}

func peerUnreachable(l *launch) *diagnosis {
	d := l.explainClues("peer-unreachable", record.Error, l.find(evidence.Unreachable))
	if d == nil {
		if d = l.explain("peer-unreachable", "", record.Error, l.withoutRemoteBTL()); d == nil {
			return nil
		}
		d.amend(openmpi.NoRemoteBTL)
	}
	if d.where[0].Reason != "" {
		return d
	}
	if d.detail = first(d.where, tried); d.detail != "" {
		d.amend(openmpi.BTLsTried)
		if !strings.Contains(d.detail, "self") {
			d.amend(openmpi.NeedsSelf)
		}
	}
	if l.job.hardware.Present() {
		d.message = d.message.Fix(advice.ToRDMA)
	}
	return d
}

// withoutRemoteBTL returns the ranks of a captured launch on several nodes whose BTLs all stay on the node.
func (l *launch) withoutRemoteBTL() []observation {
	if l.job.pasted() || len(l.Parts) < 2 {
		return nil
	}
	return l.ranks(func(f *evidence.Facts) bool {
		return f.PML == "ob1" && f.BTLAvailable != nil &&
			!slices.ContainsFunc(f.BTLAvailable, func(btl string) bool { return !fabric.StaysOnNode(btl) })
	})
}
