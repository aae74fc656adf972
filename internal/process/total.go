package process

import "jobwire/internal/evidence"

// TotalTCP returns the bytes of the ranks of one launch, or nil unless each has a figure.
//
// A connection that lasts for less than the pause between samples is seen only by the rank that accepted it. What such
// connections received beyond what all connecting ranks are known to have sent is therefore added, and the other way round.
func TotalTCP(ranks []*evidence.Process) *evidence.Bytes {
	var t totals
	for _, p := range ranks {
		if p == nil || p.TCP == nil {
			return nil
		}
		t.all, t.accepted, t.brief = t.all.Plus(*p.TCP), t.accepted.Plus(p.Accepted), t.brief.Plus(p.Brief)
	}
	if len(ranks) == 0 {
		return nil
	}
	minus := func(a, b uint64) uint64 { return a - min(a, b) }
	return &evidence.Bytes{
		Tx: t.all.Tx + min(t.brief.Rx, minus(t.accepted.Rx, minus(t.all.Tx, t.accepted.Tx))),
		Rx: t.all.Rx + min(t.brief.Tx, minus(t.accepted.Tx, minus(t.all.Rx, t.accepted.Rx))),
	}
}
