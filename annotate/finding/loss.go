package finding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// troubled is a port, and how badly it suffers.
type troubled struct {
	observation
	measure float64
	roce    bool
}

// busyPorts yields the RDMA ports that may have carried the job's messages.
func (j *Job) busyPorts(yield func(*record.Node, *record.Device) bool) {
	const least = advice.QuietBytes / 4 // Heavy loss lets little through.
	if path := j.Verdict.Path; path == record.PathLocal || path == record.PathTCP {
		return
	}
	for n, d := range j.devices {
		if d.Class == record.ClassRDMA && d.Traffic.Fuller() >= least && !yield(n, d) {
			return
		}
	}
}

// troubledPorts returns the worst of the ports that a test finds at fault, and whether nearly all nodes have one as bad.
func (j *Job) troubledPorts(test func(*record.Device) (measure float64, text string)) (worst []troubled, everywhere bool) {
	busy, struck := map[*record.Node]bool{}, map[string]bool{}
	for n, d := range j.busyPorts {
		busy[n] = true
		if measure, text := test(d); text != "" {
			worst = append(worst, troubled{observedOn(n, d, text), measure, record.Or(d.LinkLayer, "") == evidence.Ethernet})
		}
	}
	if worst == nil {
		return nil, false
	}
	slices.SortStableFunc(worst, func(a, b troubled) int { return cmp.Compare(b.measure, a.measure) })
	least := worst[0].measure / advice.AlikeLosses
	worst = slices.DeleteFunc(worst, func(t troubled) bool { return t.measure < least })
	for _, t := range worst {
		struck[t.host] = true
	}
	return worst, len(struck) > 1 && float64(len(struck)) >= advice.Balance*float64(len(busy))
}

func observedOn(n *record.Node, d *record.Device, text string) observation {
	o := observed(record.Or(n.Name, ""), d.Name+": "+text)
	o.Device = d.Name
	return o
}

// aboutPorts is the diagnosis of some troubled ports, or nil for none.
func aboutPorts(m advice.Message, severity record.Severity, ports []troubled, format func(float64) string) *diagnosis {
	if ports == nil {
		return nil
	}
	d := &diagnosis{message: m, severity: severity, subject: ports[0].Device, detail: format(ports[0].measure)}
	for _, p := range ports {
		d.where = append(d.where, p.observation)
	}
	return d
}

func percent(share float64) string {
	if share < 0.0995 { // A tenth of a percent of loss matters.
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func number(n float64) string { return humanize.Comma(int64(n)) }

// highest returns the counter of a port that rose most, of those that count some events.
func highest(d *record.Device, events ...fabric.Event) (top record.PortError) {
	if len(d.Errors) == 0 {
		return top
	}
	for _, c := range fabric.Named(record.Or(d.Driver, "")).ErrorCounters() {
		i := slices.IndexFunc(d.Errors, func(e record.PortError) bool { return e.Name == c.Name })
		if i >= 0 && d.Errors[i].Count > top.Count && slices.Contains(events, c.Counts) {
			top = d.Errors[i]
		}
	}
	return top
}

func rose(e record.PortError) string { return e.Name + " rose by " + number(float64(e.Count)) }

// beyondChance reports whether so many losses tell something about a job of this length.
func (j *Job) beyondChance(losses uint64) bool {
	return float64(losses) >= max(advice.FewestLosses, record.Or(j.Seconds, 0)/advice.LossSeconds)
}

func packetsLost(j *Job) *diagnosis { return cmp.Or(portsLose(j), portsTimeOut(j), connectionsLose(j)) }

func portsLose(j *Job) *diagnosis {
	ports, everywhere := j.troubledPorts(func(d *record.Device) (float64, string) {
		lost, resent := highest(d, fabric.Gap, fabric.Drop, fabric.Timeout), highest(d, fabric.Resend)
		share, most := record.Or(d.LostShare, 0), float64(max(1, lost.Count, resent.Count))
		switch {
		case j.beyondChance(resent.Count) && share*float64(resent.Count)/most >= advice.ResentShare && resent.Count > lost.Count:
			return share, rose(resent)
		case j.beyondChance(lost.Count) && share*float64(lost.Count)/most >= advice.LostShare:
			return share, rose(lost)
		}
		return 0, ""
	})
	switch {
	case everywhere && ports[0].roce:
		return aboutPorts(advice.RoCELoses, record.Warning, ports, percent)
	case everywhere:
		return aboutPorts(advice.FabricLoses, record.Warning, ports, percent)
	}
	return aboutPorts(advice.PortLoses, record.Warning, ports, percent)
}

// portsTimeOut finds losses that cost time however small their share: a time-out in every second of the job.
func portsTimeOut(j *Job) *diagnosis {
	ports, everywhere := j.troubledPorts(func(d *record.Device) (float64, string) {
		if e := highest(d, fabric.Timeout); record.Or(j.Seconds, 0) >= advice.ShortestSeconds && float64(e.Count) >= *j.Seconds &&
			j.beyondChance(e.Count) {
			return float64(e.Count), rose(e)
		}
		return 0, ""
	})
	d := aboutPorts(advice.PortTimesOut, record.Warning, ports, number)
	if everywhere {
		d.amend(advice.Everywhere)
	}
	return d
}

func connectionsLose(j *Job) *diagnosis {
	lossy := func(s evidence.Segments) bool {
		return j.beyondChance(s.Retransmitted) && s.ResentShare() >= advice.ResentShare
	}
	var all evidence.Segments
	var faults []fault
	for _, r := range j.routes() {
		if lossy(r.Segments) {
			all = all.Plus(r.Segments)
			text := fmt.Sprintf("%d of %d TCP segments to %s were sent again", r.Retransmitted, r.Sent, r.to)
			faults = append(faults, fault{r, float64(r.Retransmitted), text})
		}
	}
	// A rank lists only a few peers, so losses that are spread over many show only in its total.
	for _, report := range j.reports {
		if s := Segments(report); len(faults) == 0 && lossy(s) {
			text := fmt.Sprintf("%d of %d TCP segments were sent again", s.Retransmitted, s.Sent)
			return &diagnosis{
				message: advice.ConnectionLoses, severity: record.Warning, where: []observation{observed(report.Name, text)},
				subject: "from " + report.Name, detail: percent(s.ResentShare()),
			}
		}
	}
	return aboutRoutes(advice.ConnectionLoses, faults, percent(all.ResentShare()))
}

func linkCongested(j *Job) *diagnosis {
	return cmp.Or(portsPaused(j), connectionsHeldBack(j), portsWaited(j))
}

func portsPaused(j *Job) *diagnosis {
	ports, everywhere := j.troubledPorts(func(d *record.Device) (float64, string) {
		if share := record.Or(d.PausedShare, 0); share >= advice.PausedShare {
			return share, rose(highest(d, fabric.PausedMicros, fabric.PausedNanos))
		}
		return 0, ""
	})
	if everywhere {
		return aboutPorts(advice.FabricPaused, record.Warning, ports, percent)
	}
	return aboutPorts(advice.PortPaused, record.Warning, ports, percent)
}

func portsWaited(j *Job) *diagnosis {
	const packet = 4096
	ports, _ := j.troubledPorts(func(d *record.Device) (float64, string) {
		e := highest(d, fabric.Wait)
		if ticks := float64(e.Count); ticks >= max(d.Traffic.Fuller()/packet, advice.WaitRate*max(1, record.Or(j.Seconds, 0))) {
			return ticks, rose(e)
		}
		return 0, ""
	})
	return aboutPorts(advice.PortWaited, record.Info, ports, number)
}

// connectionsHeldBack finds data that kept waiting for the network, although the links at both ends had room.
func connectionsHeldBack(j *Job) *diagnosis {
	free := map[string]bool{}
	for n, d := range j.devices {
		if d.LostShare != nil && d.Class != record.ClassRDMA && d.RateBits != nil { // the interface of the job's TCP
			free[record.Or(n.Name, "")] = max(j.load(d), record.Or(d.PeakShare, 0)) <= advice.FreeLink
		}
	}
	var faults []fault
	longest := 0.0
	for _, r := range j.routes() {
		if r.backlog >= advice.BacklogShare && r.stalled == 0 && free[r.from] && free[r.to] {
			faults = append(faults, fault{r, r.backlog, "data for " + r.to + " was waiting in " + percent(r.backlog) + " of the looks"})
			longest = max(longest, r.backlog)
		}
	}
	return aboutRoutes(advice.ConnectionHeldBack, faults, percent(longest))
}

// load returns how full a link was on average, or 0 if that is not known.
func (j *Job) load(d *record.Device) float64 {
	if d.RateBits == nil || record.Or(j.Seconds, 0) <= 0 {
		return 0
	}
	return 8 * d.Traffic.Fuller() / rateOf(d) / *j.Seconds
}

// linkErrors warns of a link that went down, was trained more than once, or damaged more than a sound one may.
func linkErrors(j *Job) *diagnosis {
	var serious, few []observation
	for n, d := range j.devices {
		down, trained, damaged := highest(d, fabric.Outage), highest(d, fabric.Retraining), highest(d, fabric.Damage)
		normal := max(advice.FewestErrors, advice.BitErrorRate*8*float64(record.Or(d.Traffic.RxBytes, 0)))
		switch {
		case down.Count > 0:
			serious = append(serious, observedOn(n, d, rose(down)))
		case trained.Count > 1:
			serious = append(serious, observedOn(n, d, rose(trained)))
		case float64(damaged.Count) >= normal:
			serious = append(serious, observedOn(n, d, rose(damaged)))
		case trained.Count+damaged.Count > 0:
			few = append(few, observedOn(n, d, rose(cmp.Or(trained, damaged))))
		}
	}
	return cmp.Or(diagnose(advice.LinkErrors, record.Warning, serious), diagnose(advice.FewErrors, record.Info, few))
}
