package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// awaited reports the ranks that a library itself says it waits for.
func awaited(l *launch) *diagnosis {
	where := l.find(evidence.Awaited)
	d := l.explain("straggler", advice.Awaited, record.Warning, where)
	if d == nil {
		return nil
	}
	switch ranks := where[0].Ranks; {
	case ranks == "":
		d.subject = "some ranks"
	case strings.ContainsAny(ranks, ",-"):
		d.subject = "ranks " + ranks
	default:
		d.subject = "rank " + ranks
	}
	return d
}

// rendezvousFailed leaves the ranks that waited in vain to the finding of the one that could not come.
func rendezvousFailed(l *launch) *diagnosis {
	where := l.inOrder(evidence.RendezvousFailed)
	if why := filter(where, func(o observation) bool { return o.Reason != "" }); why != nil {
		return l.firstOf(why)
	}
	if l.has(evidence.ConnectFailed) {
		return nil
	}
	return l.firstOf(where)
}

func busBandwidth(l *launch) *diagnosis {
	where := l.find(evidence.BusBandwidth)
	if where == nil || l.has(evidence.Singleton) {
		return nil
	}
	best := slices.MaxFunc(where, func(a, b observation) int { return cmp.Compare(a.Megabytes, b.Megabytes) })
	message, severity := advice.BusBandwidth, record.Info
	if best.Megabytes <= advice.SlowBus && l.spansNodes() && l.Path == record.PathUnknown {
		message, severity = advice.SlowCollectives, record.Warning
	}
	d := diagnose(message, severity, []observation{best})
	d.subject = fmt.Sprintf("%.1f GB/s", float64(best.Megabytes)/1000)
	return d
}
