package annotate

import (
	"math"
	"slices"
	"time"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// maxSteps is the longest that a record's timeline gets.
const maxSteps = 60

// curve is one node's running total of bytes, at moments in seconds since the start of the job's timeline.
type curve struct {
	moments []float64
	totals  []uint64
}

// at interpolates between the two readings around a moment.
func (c curve) at(moment float64) float64 {
	i, _ := slices.BinarySearch(c.moments, moment)
	if i == 0 || i == len(c.moments) {
		return float64(c.totals[max(0, i-1)])
	}
	from, to := float64(c.totals[i-1]), float64(c.totals[i])
	return from + (to-from)*(moment-c.moments[i-1])/(c.moments[i]-c.moments[i-1])
}

// curves is one direction of a class, on the nodes that counted it.
type curves []curve

func (all curves) between(from, to float64) (bytes float64) {
	for _, c := range all {
		bytes += max(0, c.at(to)-c.at(from))
	}
	return bytes
}

// lastBusy returns the end of the last span in which a node moved more than some bytes a second.
func (all curves) lastBusy(rate float64) (moment float64) {
	for _, c := range all {
		for i := 1; i < len(c.moments); i++ {
			if float64(c.totals[i])-float64(c.totals[i-1]) > rate*(c.moments[i]-c.moments[i-1]) {
				moment = max(moment, c.moments[i])
			}
		}
	}
	return moment
}

// history is the timelines of a job's nodes on one clock.
type history struct {
	start   time.Time
	seconds float64
	common  float64 // Every node was watched up to this second.
	whole   bool    // No node lacks a timeline, or much of one.
	nodes   []*evidence.Timeline
	moments [][]float64
}

// newHistory returns nil where no node was watched for long enough.
func newHistory(reports []*evidence.Report, nodes int) *history {
	h := &history{common: math.Inf(1)}
	var watches []*evidence.Watch
	for _, report := range reports {
		w := report.Watch
		switch {
		case slices.Contains(report.Gaps, evidence.GapSameHost):
			nodes--
		case w != nil && w.Timeline.Possible():
			watches = append(watches, w)
		}
	}
	if watches == nil {
		return nil
	}
	h.start = slices.MinFunc(watches, func(a, b *evidence.Watch) int { return a.Start.Compare(b.Start) }).Start
	for _, w := range watches {
		moments := make([]float64, len(w.Timeline.Seconds))
		for i, seconds := range w.Timeline.Seconds {
			moments[i] = w.Start.Sub(h.start).Seconds() + seconds
		}
		end := moments[len(moments)-1]
		h.nodes, h.moments = append(h.nodes, w.Timeline), append(h.moments, moments)
		h.seconds, h.common = max(h.seconds, end), min(h.common, end)
	}
	h.whole = len(watches) == nodes && h.common >= advice.Balance*h.seconds
	if h.seconds < 1 || h.seconds > math.MaxInt32 {
		return nil
	}
	return h
}

// ownTCP stands beside the classes of a timeline.
const ownTCP record.Class = "own_tcp"

func seriesOf(t *evidence.Timeline, class record.Class) *evidence.Series {
	switch class {
	case record.ClassRDMA:
		return &t.RDMA
	case record.ClassEthernet:
		return &t.Ethernet
	case record.ClassIPoIB:
		return &t.IPoIB
	default:
		return &t.OwnTCP
	}
}

// curves returns what the nodes sent and received in some classes. It passes over a node that did not count one.
func (h *history) curves(classes ...record.Class) (tx, rx curves) {
	for i, t := range h.nodes {
		for _, class := range classes {
			if s := seriesOf(t, class); len(s.Tx) == len(t.Seconds) && len(s.Rx) == len(t.Seconds) {
				tx, rx = append(tx, curve{h.moments[i], s.Tx}), append(rx, curve{h.moments[i], s.Rx})
			}
		}
	}
	return tx, rx
}

// timeline sums the nodes' bytes in equal steps.
func (h *history) timeline(j *job) *record.Timeline {
	if h == nil {
		return nil
	}
	steps := min(int(h.seconds), maxSteps)
	t := &record.Timeline{Start: h.start.UTC(), StepSeconds: h.seconds / float64(steps)}
	t.Recent, t.IdleSeconds = h.recent(), h.idle(j)
	sent := func(class record.Class) (bytes []uint64) {
		tx, _ := h.curves(class)
		for i := 0.0; tx != nil && len(bytes) < steps; i++ {
			bytes = append(bytes, uint64(math.Round(tx.between(i*t.StepSeconds, (i+1)*t.StepSeconds))))
		}
		return bytes
	}
	t.RDMA, t.Ethernet, t.IPoIB = sent(record.ClassRDMA), sent(record.ClassEthernet), sent(record.ClassIPoIB)
	return t
}

// recent adds up each node's rate over its own last readings, since the nodes do not report at one moment.
func (h *history) recent() *record.Rates {
	rates := &record.Rates{}
	rate := func(class record.Class) (sum *float64) {
		tx, _ := h.curves(class)
		for _, c := range tx {
			end := c.moments[len(c.moments)-1]
			i, _ := slices.BinarySearch(c.moments, end-advice.RecentSeconds)
			if span := end - c.moments[max(0, i-1)]; span >= 0.1 {
				sum, rates.Seconds = new(record.Or(sum, 0)+curves{c}.between(end-span, end)/span), max(rates.Seconds, span)
			}
		}
		return sum
	}
	rates.RDMA, rates.Ethernet = rate(record.ClassRDMA), rate(record.ClassEthernet)
	rates.IPoIB, rates.OwnTCP = rate(record.ClassIPoIB), rate(ownTCP)
	return rates
}

// idle returns for how long nothing has arrived over a job's path since its last launch began. What is sent does not count, since
// a dead peer is sent to again.
func (h *history) idle(j *job) *float64 {
	used := classesOf(j.Path)
	_, overRDMA := h.curves(record.ClassRDMA)
	_, overTCP := h.curves(ownTCP)
	if used == 0 || used.has(rdma) && overRDMA == nil || used.has(tcp) && overTCP == nil {
		return nil
	}
	last := overTCP.lastBusy(advice.KeepAliveRate)
	if used.has(rdma) {
		last = max(last, overRDMA.lastBusy(advice.ChatterRate))
	}
	for _, l := range j.launches {
		if l.Start != nil {
			last = max(last, l.Start.Sub(h.start).Seconds())
		}
	}
	return new(max(0, math.Round(h.common-last)))
}

// apart returns the bytes that the nodes together received long before or after they sent as many. A message is received as it
// is sent, so those had a peer outside the job, as has a checkpoint that is read at the start and written at the end.
func (h *history) apart(classes ...record.Class) float64 {
	if h == nil || !h.whole {
		return 0
	}
	tx, rx := h.curves(classes...)
	surplus := make([]float64, maxSteps)
	for i := range surplus {
		moment := h.seconds * float64(i) / maxSteps
		surplus[i] = tx.between(0, moment) - rx.between(0, moment)
	}
	slices.Sort(surplus)
	usual, final := surplus[maxSteps/2], tx.between(0, h.seconds)-rx.between(0, h.seconds)
	return max(0, min(0, final)-usual, usual-max(0, final))
}

// addPeaks gives each link its load in the busiest span of its node. The links of a class are taken to rise together.
func addPeaks(n *record.Node, watch *evidence.Watch) {
	if watch == nil || watch.Timeline == nil {
		return
	}
	flows := map[record.Class]record.Flow{
		record.ClassRDMA: n.Traffic.RDMA, record.ClassEthernet: n.Traffic.Ethernet, record.ClassIPoIB: n.Traffic.IPoIB,
	}
	for i := range n.Devices {
		d := &n.Devices[i]
		if peak, all := seriesOf(watch.Timeline, d.Class).Peak, flows[d.Class].Fuller(); peak > 0 && all > 0 && d.RateBits != nil {
			d.PeakShare = new(min(1, peak/float64(*d.RateBits)*(d.Traffic.Fuller()/all)*8))
		}
	}
}
