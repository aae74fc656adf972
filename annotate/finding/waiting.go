package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// waiter is a rank and a span of its time.
type waiter struct {
	*observer
	*evidence.Time
}

func (w waiter) share() float64   { return w.Share(w.InMPI + w.Unsampled) }
func (w waiter) outside() float64 { return w.Own() - w.InMPI - w.Unsampled }
func (w waiter) percent() string  { return fmt.Sprintf("%.0f%%", 100*w.share()) }
func (w waiter) queued() float64  { return w.Queued / w.Wall }

// waiters returns the ranks of a launch by their share of time in MPI, or nil unless each has one. A rank that hardly ran needs
// no samples to be outside MPI, if the others spin in it.
func (l *launch) waiters(span func(*evidence.Process) *evidence.Time) (all []waiter) {
	if len(l.all) < 2 || Captured(l.Parts) < record.Or(l.Size, 0) || l.Collectives != "" {
		return nil
	}
	for i := range l.all {
		p := l.all[i].rank.Process
		if p == nil || !span(p).Possible() {
			return nil
		}
		t := span(p)
		if t.Wall < advice.ShortestSeconds || t.Samples < advice.FewestSamples && t.Share(t.Running) > advice.Unaccounted {
			return nil
		}
		all = append(all, waiter{&l.all[i], t})
	}
	slices.SortStableFunc(all, func(a, b waiter) int { return cmp.Compare(a.share(), b.share()) })
	return all
}

func wholeRun(p *evidence.Process) *evidence.Time { return p.Time }
func lately(p *evidence.Process) *evidence.Time   { return p.Recent }

// split divides ranks at the widest gap between their shares. The first part is nil unless that gap is wide, and the part is one
// rank, or ranks of one node among several.
func split(all []waiter) (awaited, waiting []waiter) {
	at, widest := 0, float64(advice.StragglerGap)
	for i := 1; i < len(all); i++ {
		if gap := all[i].share() - all[i-1].share(); gap >= widest {
			at, widest = i, gap
		}
	}
	elsewhere := func(w waiter) bool { return w.host != all[0].host }
	awaited, waiting = all[:at], all[at:]
	oneRank := at == 1 && all[0].rank.Alike.Len() == 0
	if at == 0 || !oneRank && (slices.ContainsFunc(awaited, elsewhere) || !slices.ContainsFunc(waiting, elsewhere)) {
		return nil, all
	}
	return awaited, waiting
}

// aboutRanks is the diagnosis of the ranks that the others wait for.
func aboutRanks(m advice.Message, awaited []waiter) *diagnosis {
	w := awaited[0]
	d := &diagnosis{message: m, severity: record.Warning, subject: w.host}
	if len(awaited) == 1 && w.rank.Rank != nil && w.rank.Alike.Len() == 0 {
		d.subject = fmt.Sprintf("rank %d on %s", *w.rank.Rank, w.host)
	}
	for _, w := range awaited {
		d.where = append(d.where, observation{&evidence.Clue{Text: w.percent() + " of the time in MPI"}, w.observer})
	}
	return d
}

func straggler(l *launch) *diagnosis { return cmp.Or(holdsUp(l), fallsBehind(l)) }

// fallsBehind finds the ranks that set the pace of a whole run. On a crowded machine shares differ by chance, so the seconds
// outside MPI must differ too, or else only the slow ranks lack processors.
func fallsBehind(l *launch) *diagnosis {
	awaited, waiting := split(l.waiters(wholeRun))
	if awaited == nil {
		return nil
	}
	slow, usual := awaited[len(awaited)/2], waiting[len(waiting)/2]
	d := aboutRanks(advice.Straggler, awaited)
	d.detail = fmt.Sprintf("They spend %s of their time in MPI, and it spends %s.", usual.percent(), slow.percent())
	crowded := func(w waiter) bool { return w.queued() > advice.Unaccounted }
	switch {
	case slow.outside() >= advice.StragglerWork*usual.outside():
		return d
	case slow.queued() >= advice.StragglerQueued && !slices.ContainsFunc(waiting, crowded):
		d.amend(advice.LacksProcessors)
		return d
	}
	return nil
}

// mayHang reports whether the job still runs or was ended from outside, so that its last moments may be a hang.
func (j *Job) mayHang() bool {
	state := record.Or(record.Or(j.Job, record.Job{}).State, "")
	return !j.Final || state == "TIMEOUT" || strings.HasPrefix(state, "CANCELLED")
}

// idleSeconds returns for how long no message has crossed the network, or 0 unless that is long.
func (j *Job) idleSeconds() float64 {
	if idle := record.Or(record.Or(j.Timeline, record.Timeline{}).IdleSeconds, 0); idle >= advice.StandstillSeconds {
		return idle
	}
	return 0
}

// lastMoments returns the ranks of a launch that lived to the end of a job which may hang.
func (l *launch) lastMoments() []waiter {
	const killWait = 45 * time.Second // Slurm's default between its two signals, and a look's delay
	endedEarlier := func(p Part) bool {
		return !p.End.IsZero() && p.Node.Watch != nil && p.Node.Watch.End.Sub(p.End) > killWait
	}
	if !l.job.mayHang() || !l.job.Final && l.End != nil || slices.ContainsFunc(l.Parts, endedEarlier) {
		return nil
	}
	return l.waiters(lately)
}

func holdsUp(l *launch) *diagnosis {
	awaited, waiting := split(l.lastMoments())
	if awaited == nil || l.spansNodes() && l.Path != record.PathUnknown && l.Path != record.PathLocal && l.job.idleSeconds() == 0 ||
		awaited[len(awaited)-1].share() > 1-advice.Most || waiting[0].share() < advice.Most {
		return nil
	}
	return aboutRanks(advice.HoldsUp, awaited)
}

func connectionStalled(j *Job) *diagnosis {
	if !record.Or(j.Verdict.Failed, true) {
		return nil // It ended well all the same.
	}
	var faults []fault
	longest := 0.0
	for _, r := range j.routes() {
		if r.stalled > 0 {
			faults = append(faults, fault{r, 1, r.to + " has acknowledged nothing for " + seconds(r.stalled)})
			longest = max(longest, r.stalled)
		}
	}
	return cmp.Or(aboutRoutes(advice.Stalled, faults, seconds(longest)), portsUnanswered(j))
}

// portsUnanswered finds a job that stands still after a port has used up its retries, or a port that still retries and receives
// nothing, not even the acknowledgements that a reliable connection owes it. A port does not tell which peer is silent.
func portsUnanswered(j *Job) *diagnosis {
	if !j.mayHang() {
		return nil
	}
	unanswered := map[string]float64{}
	for _, report := range j.reports {
		if report.Watch != nil {
			unanswered[report.Name] = report.Watch.Timeline.Unanswered()
		}
	}
	var where []observation
	longest := 0.0
	for n, d := range j.busyPorts {
		e, silent := highest(d, fabric.GiveUp, fabric.Outage), j.idleSeconds()
		if (e.Count == 0 || silent == 0) && !fabric.Named(record.Or(d.Driver, "")).Is(fabric.NoRC) {
			e, silent = highest(d, fabric.Resend, fabric.Timeout), unanswered[record.Or(n.Name, "")]
		}
		if e.Count > 0 && silent >= advice.StandstillSeconds {
			where, longest = append(where, observedOn(n, d, rose(e))), max(longest, silent)
		}
	}
	d := diagnose(advice.Stalled, record.Warning, where)
	if d != nil {
		d.subject, d.detail = "from "+nodesNamed(hostList(where)), seconds(longest)
	}
	return d
}

func noProgress(j *Job) *diagnosis {
	if j.idleSeconds() == 0 || connectionStalled(j) != nil {
		return nil
	}
	for _, l := range j.launches {
		if all := l.lastMoments(); all != nil && l.spansNodes() && all[0].share() >= advice.Most {
			d := &diagnosis{message: advice.NoProgress, severity: record.Warning, detail: seconds(j.idleSeconds())}
			if l.Path != record.PathTCP {
				d.amend(advice.MayWaitForEver)
			}
			return d
		}
	}
	return nil
}

func seconds(n float64) string {
	if n < 120 {
		return fmt.Sprintf("%.0f s", n)
	}
	return fmt.Sprintf("%.0f min", n/60)
}

// nodesIdle finds the nodes whose watcher saw no process from the start of a finished job to its end.
func nodesIdle(j *Job) *diagnosis {
	length := record.Or(j.Seconds, 0)
	if !j.Final || length < advice.ShortestSeconds || record.Or(j.Verdict.Failed, false) && !j.mayHang() {
		return nil
	}
	var where []observation
	moved := map[string]bool{} // A launch through ssh can leave the job, and shows only in its node's bytes.
	for _, n := range j.Nodes {
		bytes := max(n.Traffic.RDMA.Fuller(), n.Traffic.Ethernet.Fuller(), n.Traffic.IPoIB.Fuller())
		moved[record.Or(n.Name, "")] = record.Or(n.SharedJobs, 0) == 0 && bytes >= advice.LargeBytes+advice.HousekeepingRate*length
	}
	for _, report := range j.reports {
		w := report.Watch
		watched := w != nil && w.End.Sub(w.Start).Seconds() >= advice.Balance*length
		if watched && w.Occupied == 0 && report.Launches == nil && !moved[report.Name] {
			where = append(where, observed(report.Name, "no process in "+seconds(length)))
		}
	}
	switch {
	case len(where) == len(j.Nodes): // An allocation that was never used says nothing about its launch.
		return nil
	case length < advice.IdleNodeSeconds:
		return diagnose(advice.NodesIdle, record.Info, where)
	}
	return diagnose(advice.NodesIdle, record.Warning, where)
}
