package finding

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func hasLowMemlock(p Part) bool { return p.Memlock != nil && *p.Memlock <= advice.LowMemlock }

func memlockLow(l *launch) *diagnosis {
	severity := l.obstacleSeverity()
	refused := l.has(evidence.RegistrationFailed, evidence.AdapterLimit, evidence.OutOfMemory)
	if refused && l.has(evidence.RunFailed, evidence.Aftermath) {
		severity = record.Error
	} else if refused {
		severity = record.Warning
	}
	printed := filter(l.find(evidence.Memlock), func(o observation) bool { return o.Reason != evidence.Listed })
	if d := cmp.Or(l.explainClues("memlock-low", severity, printed),
		l.explainClues("memlock-low", severity, l.find(evidence.Memlock))); d != nil {
		return d
	}
	where := l.find(evidence.OutOfMemory)
	if d := l.explain("memlock-low", evidence.NoMemory, severity, where); d != nil {
		d.likely = true
		return d
	}
	if refused || l.job.hardware.Present() && l.MPI != nil && l.Path != record.PathLocal {
		for _, part := range l.Parts {
			if hasLowMemlock(part) {
				where = append(where, observed(part.Node.Name, "ulimit -l in the ranks: "+humanize.IBytes(*part.Memlock)))
			}
		}
	}
	if where == nil {
		return nil
	}
	return &diagnosis{message: advice.Memlock, severity: severity, where: where, likely: true}
}

func tcpConnectFailed(l *launch) *diagnosis {
	where := l.find(evidence.ConnectFailed)
	d := l.explainClues("tcp-connect-failed", record.Error, where)
	if d != nil {
		d.subject = advice.Peer(first(d.where, peer))
	}
	return d
}

func harmlessMessage(l *launch) *diagnosis {
	d := diagnose(advice.Harmless, record.Info, l.find(evidence.Noise))
	if d == nil {
		return nil
	}
	texts := map[string]bool{}
	for _, s := range d.where {
		texts[l.setupFor(s.Clue).Message("harmless-message", s.Reason).Summary()] = true
	}
	d.subject = strings.Join(slices.Sorted(maps.Keys(texts)), " ")
	return d
}
