package watch

import (
	"slices"
	"time"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// timeline grows an evidence.Timeline. A nil timeline stays empty.
type timeline struct {
	evidence.Timeline
	start     time.Time // by a clock that cannot be set
	before    *evidence.Snapshot
	ownBefore evidence.Bytes
}

// keptReadings is how many of the latest readings are never dropped, so that a recent rate can be told.
const keptReadings = 6

// newTimeline goes on with the timeline that a watch has, or starts one.
func newTimeline(before *evidence.Snapshot, watch *evidence.Watch) *timeline {
	t := &timeline{start: time.Now().Add(-time.Since(watch.Start)), before: before}
	if watch.Timeline != nil {
		t.Timeline = *watch.Timeline
		return t
	}
	t.Seconds = []float64{0}
	for _, s := range t.all() {
		s.Tx, s.Rx = []uint64{0}, []uint64{0}
	}
	return t
}

func (t *timeline) all() []*evidence.Series {
	return []*evidence.Series{&t.RDMA, &t.Ethernet, &t.IPoIB, &t.OwnTCP}
}

func (t *timeline) add(snapshot *evidence.Snapshot, own evidence.Bytes) {
	if t == nil {
		return
	}
	now := float64(time.Since(t.start).Milliseconds()) / 1000
	span := now - t.Seconds[len(t.Seconds)-1]
	if span <= 0 {
		return
	}
	traffic := counters.Diff(t.before, snapshot).Traffic
	flows := []record.Flow{
		traffic.RDMA, traffic.Ethernet, traffic.IPoIB, record.NewFlow(own.Tx-t.ownBefore.Tx, own.Rx-t.ownBefore.Rx, record.Measured),
	}
	t.Seconds = append(t.Seconds, now)
	for i, s := range t.all() {
		extend(s, flows[i], span)
	}
	if len(t.Seconds) > evidence.MaxPoints {
		t.thin()
	}
}

// extend adds a moment to a series. One that is unknown for a moment, or goes back, is unknown altogether.
func extend(s *evidence.Series, total record.Flow, span float64) {
	last := len(s.Tx) - 1
	if last < 0 || total.TxBytes == nil || total.RxBytes == nil || *total.TxBytes < s.Tx[last] || *total.RxBytes < s.Rx[last] {
		*s = evidence.Series{}
		return
	}
	const shortest = 0.5 // seconds; some drivers update their counters only now and then
	if span >= shortest {
		s.Peak = max(s.Peak, float64(uint64(float64(max(*total.TxBytes-s.Tx[last], *total.RxBytes-s.Rx[last]))/span)))
	}
	s.Tx, s.Rx = append(s.Tx, *total.TxBytes), append(s.Rx, *total.RxBytes)
}

// thin drops the moment whose neighbours are closest together.
func (t *timeline) thin() {
	drop := 1
	for i := 2; i < len(t.Seconds)-keptReadings; i++ {
		if t.Seconds[i+1]-t.Seconds[i-1] < t.Seconds[drop+1]-t.Seconds[drop-1] {
			drop = i
		}
	}
	t.Seconds = slices.Delete(t.Seconds, drop, drop+1)
	for _, s := range t.all() {
		if s.Tx != nil {
			s.Tx, s.Rx = slices.Delete(s.Tx, drop, drop+1), slices.Delete(s.Rx, drop, drop+1)
		}
	}
}

func (t *timeline) series() *evidence.Timeline {
	if t == nil || len(t.Seconds) < 2 {
		return nil
	}
	return &t.Timeline
}
