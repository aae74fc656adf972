package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/ranges"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Reason is a way in which the slower of two runs had it worse.
type Reason struct {
	Kind    string `json:"kind"` // It is outside, path, loss, finding, binding, threads, placement, waiting or nodes.
	Summary string `json:"summary"`
}

// layout is where the ranks of a run's longest launch ran. A zero is unknown.
type layout struct {
	ranks, nodes, mostOnNode int
	threads                  int // It is the most of a rank.
	cpus                     int // It is the fewest that a rank may use.
	// crowd is the most ranks that are bound to one set of CPUs, if that has fewer CPUs than ranks, and crowdCPUs its size.
	crowd, crowdCPUs int
}

func layoutOf(r *record.Record) (l layout) {
	var longest *record.Launch
	seconds := func(l *record.Launch) float64 { return record.Or(between(l.Start, l.End), 0) }
	for i := range r.Launches {
		if launch := &r.Launches[i]; !plain(launch) && (longest == nil || seconds(launch) > seconds(longest)) {
			longest = launch
		}
	}
	if longest == nil {
		return l
	}
	onNode, onCPUs := map[string]int{}, map[[2]string]int{}
	for _, rank := range longest.Ranks {
		host := record.Or(rank.Host, "")
		onNode[host]++
		l.threads = max(l.threads, record.Or(rank.Threads, 0))
		if rank.CPUs != nil {
			onCPUs[[2]string{host, *rank.CPUs}]++
		}
	}
	for place, ranks := range onCPUs {
		set, _ := ranges.Parse(place[1]) // What is no list has no members.
		cpus := set.Len()
		if l.cpus == 0 || cpus < l.cpus {
			l.cpus = cpus
		}
		if ranks > cpus && (ranks > l.crowd || ranks == l.crowd && cpus < l.crowdCPUs) {
			l.crowd, l.crowdCPUs = ranks, cpus
		}
	}
	if record.Or(longest.Size, 0) == len(longest.Ranks) && len(onNode) > 0 { // Every rank is listed.
		l.ranks, l.nodes, l.mostOnNode = len(longest.Ranks), len(onNode), slices.Max(slices.Collect(maps.Values(onNode)))
	}
	return l
}

// addSpeed compares what both runs know of their layout, their time in MPI and their losses.
func (d *Diff) addSpeed(a, b *record.Record) {
	count := func(kind, name string, a, b int) {
		if a > 0 && b > 0 {
			d.add(kind, name, new(strconv.Itoa(a)), new(strconv.Itoa(b)))
		}
	}
	la, lb := layoutOf(a), layoutOf(b)
	count("placement", "ranks_per_node", la.mostOnNode, lb.mostOnNode)
	count("binding", "cpus_per_rank", la.cpus, lb.cpus)
	count("threads", "threads_per_rank", la.threads, lb.threads)
	if a.MPITime != nil && b.MPITime != nil {
		x, y := a.MPITime.MedianShare, b.MPITime.MedianShare
		d.figures = append(d.figures, figure{"share", "mpi", &x, &y, max(x-y, y-x) >= tellingShare})
	}
	if x, y := worstLoss(a), worstLoss(b); x != nil && y != nil && (warns(a, packetsLost) != nil || warns(b, packetsLost) != nil) {
		d.figures = append(d.figures, figure{"share", "lost", x, y, max(*x, *y) > 2*min(*x, *y)})
	}
}

const (
	// tellingShare is twice the error of a sampled share of time.
	tellingShare = 0.1
	packetsLost  = "packets-lost"
)

func worstLoss(r *record.Record) (worst *float64) {
	for _, node := range r.Nodes {
		for _, device := range node.Devices {
			if device.LostShare != nil && (worst == nil || *device.LostShare > *worst) {
				worst = device.LostShare
			}
		}
	}
	return worst
}

func warns(r *record.Record, id string) *record.Finding {
	i := slices.IndexFunc(r.Findings, func(f record.Finding) bool { return f.ID == id && harmful(f) })
	if i < 0 {
		return nil
	}
	return &r.Findings[i]
}

// pair is two runs, of which one took longer.
type pair struct {
	slow, fast *record.Record
	s, f       layout
}

// reasons are tried in this order: causes, then their effect on the ranks, then what is only a lead.
var reasons = []struct {
	kind string
	say  func(pair) []string
}{
	{"path", pair.path}, {"loss", pair.loss}, {"finding", pair.findings}, {"binding", pair.binding}, {"threads", pair.threads},
	{"placement", pair.placement}, {"waiting", pair.waiting}, {"nodes", pair.nodes},
}

func whySlower(slow, fast *record.Record) []Reason {
	if s, f := launchSeconds(slow), launchSeconds(fast); s != nil && f != nil && *s <= *f {
		return []Reason{{"outside", "Its launches took no longer, so the extra time was spent before, between or after them."}}
	}
	p, all := pair{slow, fast, layoutOf(slow), layoutOf(fast)}, []Reason{}
	for _, reason := range reasons {
		for _, summary := range reason.say(p) {
			all = append(all, Reason{reason.kind, summary})
		}
	}
	return all
}

func sayIf(condition bool, format string, args ...any) []string {
	if !condition {
		return nil
	}
	return []string{fmt.Sprintf(format, args...)}
}

func (p pair) path() []string {
	other := map[record.Path]string{
		record.PathRDMA: "used RDMA", record.PathNVLink: "used NVLink", record.PathLocal: "stayed on one node",
	}[p.fast.Verdict.Path]
	return sayIf(slow(p.slow.Verdict.Path) && other != "", "It sent messages over TCP, where the other run %s.", other)
}

func (p pair) loss() []string {
	f := warns(p.slow, packetsLost)
	if f == nil || warns(p.fast, packetsLost) != nil && record.Or(worstLoss(p.slow), 0) <= 2*record.Or(worstLoss(p.fast), 0) {
		return nil
	}
	return []string{join(" ", f.Summary, tag(f))}
}

// findings gives the root causes that only the slower run has.
func (p pair) findings() (summaries []string) {
	for i := range p.slow.Findings {
		f := &p.slow.Findings[i]
		told := f.ID == packetsLost || f.ID == "tcp-fallback"
		if !told && warns(p.slow, f.ID) == f && warns(p.fast, f.ID) == nil && len(f.CausedBy) == 0 && !aboutEvidence(f) {
			summaries = append(summaries, join(" ", f.Summary, tag(f)))
		}
	}
	return summaries
}

func (p pair) binding() []string {
	if p.s.crowd > 0 && p.f.cpus > 0 && p.s.crowd*max(p.f.crowdCPUs, 1) > p.f.crowd*p.s.crowdCPUs {
		return sayIf(true, "%d of its ranks were bound to the same %s.", p.s.crowd, english.Plural(p.s.crowdCPUs, "CPU", ""))
	}
	return sayIf(p.s.cpus > 0 && p.s.cpus < p.f.cpus,
		"A rank was bound to %s, against %d.", english.Plural(p.s.cpus, "CPU", ""), p.f.cpus)
}

func (p pair) threads() []string {
	onCPUs := ""
	if p.s.cpus > 0 {
		onCPUs = " on " + english.Plural(p.s.cpus, "CPU", "")
	}
	const helpers = 2 // Libraries start a few threads of their own.
	fewer, more := min(p.s.threads, p.f.threads), max(p.s.threads, p.f.threads)
	return sayIf(fewer > 0 && more >= 2*fewer && more-fewer > helpers,
		"A rank had %s%s, against %d.", english.Plural(p.s.threads, "thread", ""), onCPUs, p.f.threads)
}

func (p pair) placement() []string {
	words := func(l layout) string {
		return fmt.Sprintf("%s on %s (up to %d on one)",
			english.Plural(l.ranks, "rank", ""), english.Plural(l.nodes, "node", ""), l.mostOnNode)
	}
	return sayIf(p.s.ranks > 0 && p.f.ranks > 0 && words(p.s) != words(p.f), "It had %s, against %s.", words(p.s), words(p.f))
}

// waiting claims nothing from a share that is only a bound.
func (p pair) waiting() []string {
	s, f := p.slow.MPITime, p.fast.MPITime
	if s == nil || f == nil {
		return nil
	}
	shares := fmt.Sprintf("%s of their time in MPI, against %s", shareText(s.MedianShare), shareText(f.MedianShare))
	switch measured := s.Basis == record.ShareMeasured && f.Basis == record.ShareMeasured; {
	case !measured:
		return sayIf(s.MedianShare-f.MedianShare >= tellingShare, "Its ranks seem to have waited more: about %s.", shares)
	case s.LeastShare-f.LeastShare >= tellingShare:
		return sayIf(true, "All its ranks waited more: they spent %s.", shares)
	case s.MedianShare-f.MedianShare >= tellingShare:
		return sayIf(true, "Most of its ranks waited for a few that were busy: they spent %s.", shares)
	}
	return sayIf(s.MedianShare < f.MedianShare-tellingShare || s.MostShare < tellingShare,
		"The extra time was spent outside MPI: its ranks spent %s.", shares)
}

func (p pair) nodes() []string {
	others := slices.Sorted(slices.Values(hosts(p.fast)))
	own := slices.DeleteFunc(hosts(p.slow), func(name string) bool { _, both := slices.BinarySearch(others, name); return both })
	return sayIf(len(own) > 0 && len(others) > 0, "It ran on %s, which the other run did not use.", hostlist.Fold(own))
}

func shareText(share float64) string {
	if share < 0.0995 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
