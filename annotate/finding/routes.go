package finding

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// processes yields what was seen of each process on a node.
func processes(report *evidence.Report) iter.Seq[*evidence.Process] {
	return func(yield func(*evidence.Process) bool) {
		for l := range report.Launches {
			ranks := report.Launches[l].Ranks
			for i := range ranks {
				if p := ranks[i].Process; p != nil && !yield(p) {
					return
				}
			}
		}
	}
}

// Segments sums the TCP segments that the ranks of a node sent to other nodes.
func Segments(report *evidence.Report) (sum evidence.Segments) {
	for p := range processes(report) {
		sum = sum.Plus(p.Segments)
	}
	return sum
}

// Crowded reports whether a rank spent much of its time waiting for a processor. t may be nil.
func Crowded(t *evidence.Time) bool { return t != nil && t.Queued > advice.Crowded*t.Wall }

// route is the TCP connections from the ranks of one node to another node of the job.
type route struct {
	from, to string
	evidence.Segments
	backlog float64 // The fullest connection had data waiting in this share of the looks at it.
	stalled float64 // One had made no progress for so many seconds when it was last seen.
}

// routes returns the routes that the ranks listed for their trouble, in the order of the nodes.
func (j *Job) routes() (all []*route) {
	owners := map[string][]string{} // An address that several nodes have, as that of a container bridge, names none.
	crowded := map[string]bool{}
	for _, report := range j.reports {
		for p := range processes(report) {
			crowded[report.Name] = crowded[report.Name] || Crowded(p.Time)
		}
		for _, address := range record.Or(report.Watch, evidence.Watch{}).Addresses {
			owners[address] = append(owners[address], report.Name)
		}
	}
	for _, report := range j.reports {
		byPeer, end := map[string]*route{}, record.Or(report.Watch, evidence.Watch{}).End
		if j.Job != nil && j.Job.End != nil && j.Job.End.Before(end) { // Slurm takes its time to end a job that hangs.
			end = *j.Job.End
		}
		for p := range processes(report) {
			for _, peer := range p.Peers {
				if len(owners[peer.Address]) != 1 {
					continue
				}
				to := owners[peer.Address][0]
				if byPeer[to] == nil {
					byPeer[to] = &route{from: report.Name, to: to}
					all = append(all, byPeer[to])
				}
				if crowded[to] { // Linux holds back its answer until a rank reads, and these must wait for a processor.
					peer.Backlogged = peer.InNode
				}
				byPeer[to].add(p, peer, end)
			}
		}
	}
	return all
}

func (r *route) add(p *evidence.Process, peer evidence.Peer, end time.Time) {
	r.Segments = r.Plus(peer.Segments)
	if p.Looks >= advice.FewestLooks {
		r.backlog = max(r.backlog, min(1, float64(peer.Backlogged)/float64(p.Looks)))
	}
	if !peer.StalledSince.IsZero() {
		r.stalled = max(r.stalled, 1, end.Sub(peer.StalledSince).Seconds())
	}
}

// fault is a route in trouble, and how much.
type fault struct {
	*route
	weight float64
	text   string
}

// aboutRoutes names the node that nearly all the trouble has in common. Of a single pair, either may be at fault.
func aboutRoutes(m advice.Message, faults []fault, detail string) *diagnosis {
	if faults == nil {
		return nil
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(b.weight, a.weight) })
	d := &diagnosis{message: m, severity: record.Warning, detail: detail}
	worst, involved := faults[0], map[string]float64{}
	var all, sameWay float64
	for _, f := range faults {
		all, involved[f.from], involved[f.to] = all+f.weight, involved[f.from]+f.weight, involved[f.to]+f.weight
		if f.from == worst.from {
			sameWay += f.weight
		}
		if len(d.quotes) < maxEvidence {
			d.quotes = append(d.quotes, record.Evidence{Host: &f.from, Text: f.text})
		}
	}
	hosts := slices.SortedFunc(maps.Keys(involved), hostlist.Compare)
	common := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return involved[host] < advice.Balance*all })
	switch {
	case len(common) == 0:
		d.subject, common = "between the nodes", hosts
		d.amend(advice.Everywhere)
	case len(common) == 1:
		d.subject = "to or from " + common[0]
	case sameWay >= advice.Balance*all:
		d.subject = "from " + worst.from + " to " + worst.to
	default:
		d.subject = "between " + common[0] + " and " + common[1]
	}
	for _, host := range common {
		d.where = append(d.where, observed(host, ""))
	}
	return d
}
