package watch

import (
	"testing"
	"testing/synctest"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func ethernet(bytes uint64) *evidence.Snapshot {
	return &evidence.Snapshot{Version: evidence.Version, Time: time.Now(), Devices: []evidence.Device{
		{Name: "eth0", Class: record.ClassEthernet, State: record.Active, Counters: map[string]uint64{"tx_bytes": bytes, "rx_bytes": 0}},
	}}
}

func TestTimelineOfADayIsBoundedAndKeepsItsPeak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const readings, pause, usual, burst = 2880, 30 * time.Second, 3000, 90_000
		line, sent := newTimeline(ethernet(0), &evidence.Watch{Start: time.Now()}), uint64(0)
		for i := range readings {
			time.Sleep(pause)
			sent += map[bool]uint64{false: usual, true: burst}[i == 100]
			line.add(ethernet(sent), evidence.Bytes{})
		}
		got := line.series()
		last := len(got.Seconds) - 1
		if last >= evidence.MaxPoints || got.Ethernet.Tx[last] != sent || got.Ethernet.Peak != burst/pause.Seconds() {
			t.Fatalf("%d moments end at %d bytes, with a peak of %v", last+1, got.Ethernet.Tx[last], got.Ethernet.Peak)
		}
		for i := range last {
			span := got.Seconds[i+1] - got.Seconds[i]
			if span > got.Seconds[last]/20 || i > last-keptReadings && span != pause.Seconds() {
				t.Errorf("moment %d is %v s before the next", i, span)
			}
		}
	})
}

func TestSeriesThatGoesBackIsUnknown(t *testing.T) {
	s := evidence.Series{Tx: []uint64{0}, Rx: []uint64{0}}
	for _, total := range []uint64{100, 50, 200} {
		extend(&s, record.NewFlow(total, total, record.Measured), 1)
	}
	if s.Tx != nil || s.Peak != 0 {
		t.Errorf("got %+v", s)
	}
}
