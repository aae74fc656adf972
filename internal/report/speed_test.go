package report

import (
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// waiting has each rank spend a share of the job's 7,800 seconds in MPI, and another asleep.
func (j *job) waiting(asleep float64, shares ...float64) *job {
	return j.eachRank(func(_ *evidence.Launch, rank *evidence.Rank) {
		t := &evidence.Time{Wall: 7800, Running: 7800 * (1 - asleep), Samples: 1000, InMPI: 7800 * shares[*rank.Rank%len(shares)]}
		rank.Process = &evidence.Process{Time: t}
	})
}

// moving has each node move so many GiB over RDMA in each of some equal spans of the job.
func (j *job) moving(spans ...uint64) *job {
	return j.eachNode(func(node *evidence.Report) {
		t, span := &evidence.Timeline{Seconds: []float64{0}, RDMA: evidence.Series{Tx: []uint64{0}}}, 7800/float64(len(spans))
		for i, bytes := range spans {
			t.Seconds, t.RDMA.Tx = append(t.Seconds, float64(i+1)*span), append(t.RDMA.Tx, t.RDMA.Tx[i]+bytes*gib)
		}
		t.RDMA.Rx, t.RDMA.Peak = t.RDMA.Tx, 10e9
		node.Watch = &evidence.Watch{Start: jobStart, End: node.Closed, Occupied: 7800, Timeline: t}
	})
}

func TestCost(t *testing.T) {
	for j, want := range map[*job][]string{
		// 61% of 2 h 10 min is 1 h 19 min.
		fallback().waiting(0, 0.61, 0.64):   {"Cost All ranks wait alike, 61-64% of their time in MPI. A faster network can save at most 1 h 19 min. Fix"},
		healthy(2, 2).waiting(0, 0.01, 0.5): {"Ranks wait for each other, 1-50% of their time in MPI.", "at most 1 min 18 s."},
		healthy(2, 2).waiting(0, 0.05):      {"Ranks spent 5% of their time in MPI."},
		healthy(2, 2).waiting(0.9, 0.05):    {"at least 5% of their time in MPI. They also slept", "!can save"},
		healthy(2, 2):                       {"!Cost"},
	} {
		r := j.record()
		checkShape(t, r)
		expect(t, render(t, r, Options{}), want...)
	}
}

func TestTimeline(t *testing.T) {
	r := healthy(2, 2).moving(0, 350, 250, 0).waiting(0, 0.3, 0.4).record()
	checkShape(t, r)
	// Two nodes that send 350 GiB each in 1,950 s make 368 MiB/s, and 10 GB/s is 40% of 200 Gb/s.
	expect(t, render(t, r, Options{}), "Over time ▁▁▁▁▁█████▆▆▆▆▆▁▁▁▁▁ peak 368 MiB/s, 40% busy", "<1% busy", "!Rates")
	expect(t, renderHTML(t, r), `style="height:100.00%" title="from 32 min 30 s: RDMA 368 MiB/s"`, `title="rank 3 on n2: 40%"`, "!ZgotmplZ")
}

func TestARunningJobShowsRecentRates(t *testing.T) {
	for want, spans := range map[string][]uint64{
		"Rates in the last 1 h 5 min: RDMA 52.5 MiB/s.":             {500, 100},
		"No message has arrived on any node in the last 1 h 5 min.": {600, 0},
	} {
		j := healthy(2, 2).moving(spans...)
		j.Final, j.Job.State, j.Job.End = false, new("RUNNING"), nil
		expect(t, render(t, j.record(), Options{}), want, "RUNNING, 26 Dec 14:02, 2 h 10 min", "still running")
		j.Job.State = new("COMPLETED")
		expect(t, render(t, j.record(), Options{}), "have not reported yet", "!in the last")
	}
}

func TestTheAllClearClaimsWhatWasChecked(t *testing.T) {
	pasted := healthy(2, 2).eachNode(func(node *evidence.Report) { node.Before, node.After = nil, nil })
	pasted.Mode, pasted.Job, pasted.Allocated = record.ModeExplain, nil, nil
	watched := healthy(2, 2).moving(300, 300).waiting(0, 0.1).eachPort(func(_ string, port *evidence.Device) {
		port.Checked, port.Errors = 1, map[string]uint64{"packet_seq_err": 0}
	})
	expect(t, render(t, pasted.record(), Options{}), "The choice of transport is not your problem. Nothing here shows whether the network was well.")
	expect(t, render(t, watched.record(), Options{}), "The transport is not your problem. Also checked: link speed, packet loss, stalls and stragglers.")
}
