package annotate

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// quartet is a job of a minute with one rank on each of four nodes. Each moves 4,000 MiB, which is about a million packets.
func quartet(lines []string, changes ...func(*Input)) Input {
	m := exchanged(4000, 0)
	if lines[0] == onTCP[0] {
		m = exchanged(0, 4000)
	}
	return cluster(m, m, m, m).with(launched(lines), lasting(time.Minute), interfaceRate(10e9), portRate(100e9), watching(60)).with(changes...)
}

func portRate(bits uint64) func(*Input) {
	return eachDevice(0, func(d *evidence.Device) { d.RateBits = bits })
}

// watching gives each node a watcher, which saw bytes move for some of its 60 seconds.
func watching(moving float64) func(*Input) {
	return each(func(r *evidence.Report) {
		bytes := evidence.Series{Tx: []uint64{0, 4000 * mib, 4000 * mib}, Rx: []uint64{0, 4000 * mib, 4000 * mib}}
		r.Watch = &evidence.Watch{
			Start: epoch, End: epoch.Add(time.Minute), Occupied: 60, Addresses: []string{"172.17.0.1", "address of " + r.Name},
			Timeline: &evidence.Timeline{Seconds: []float64{0, moving - 0.5, 60}, RDMA: bytes, OwnTCP: bytes},
		}
	})
}

func rising(counters map[string]uint64) func(*Input) {
	return each(func(r *evidence.Report) {
		r.Before.Devices[0].Checked, r.After.Devices[0].Checked, r.After.Devices[0].Errors = 9, 9, maps.Clone(counters)
	})
}

func rises(name string, count uint64) func(*Input) { return rising(map[string]uint64{name: count}) }

func eachProcess(change func(*evidence.Process)) func(*Input) {
	return eachLaunch(0, func(l *evidence.Launch) {
		if l.Ranks[0].Process == nil {
			l.Ranks[0].Process = &evidence.Process{Looks: 60}
		}
		change(l.Ranks[0].Process)
	})
}

// between has the rank of one node send 10,000 segments to another, with some trouble.
func between(from, to int, peer evidence.Peer) func(*Input) {
	peer.Address, peer.Segments.Sent = fmt.Sprint("address of n", to), 10_000
	return func(in *Input) {
		eachProcess(func(p *evidence.Process) { p.Segments.Sent += 10_000 })(in)
		onNode(from-1, eachProcess(func(p *evidence.Process) {
			p.Peers, p.Segments.Retransmitted = append(p.Peers, peer), p.Segments.Retransmitted+peer.Segments.Retransmitted
		}))(in)
	}
}

func resent(n uint64) evidence.Peer {
	return evidence.Peer{Segments: evidence.Segments{Retransmitted: n}}
}

// spending gives each rank a minute, of which it waited some seconds for a processor and spent some in MPI.
func spending(queued, inMPI float64) func(*Input) {
	return eachProcess(func(p *evidence.Process) {
		p.Time = &evidence.Time{Wall: 60, Queued: queued, Running: 60 - queued, InMPI: inMPI, Samples: 600}
	})
}

func lately(t evidence.Time) func(*Input) {
	return eachProcess(func(p *evidence.Process) { p.Recent = &t })
}

func attached(lanes int, gigatransfers float64) func(*Input) {
	return eachDevice(0, func(d *evidence.Device) {
		d.PCIe = &record.PCIe{Card: "41", Current: record.PCIeLink{Lanes: lanes, Gigatransfers: gigatransfers}, Best: record.PCIeLink{Lanes: 16, Gigatransfers: 16}}
	})
}

func adapter(model string, bits uint64) func(*Input) {
	return eachDevice(0, func(d *evidence.Device) { d.Model, d.RateBits = model, bits })
}

// secondRail adds a port like the first, which stays idle.
var secondRail = each(func(r *evidence.Report) {
	idle := r.Before.Devices[0]
	idle.Name = "mlx5_1:1"
	r.Before.Devices, r.After.Devices = append(r.Before.Devices, idle), append(r.After.Devices, idle)
})

func speedCases() []ruleCase {
	const w, note = record.Warning, record.Info
	overUCX := and(noLanes, "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)")
	rdma := func(changes ...func(*Input)) Input { return quartet(overUCX, changes...) }
	tcp := func(changes ...func(*Input)) Input { return quartet(onTCP, changes...).with(plain) }
	n2 := func(change func(*Input)) func(*Input) { return onNode(1, change) }
	day, timeout := lasting(24*time.Hour), state("TIMEOUT")
	stalled := evidence.Peer{StalledSince: epoch.Add(20 * time.Second)}
	spinning, asleep := lately(evidence.Time{Wall: 30, Running: 30, InMPI: 30, Samples: 300}), lately(evidence.Time{Wall: 30})
	member := func(state string) func(*Input) {
		return func(in *Input) {
			eachDevice(1, func(d *evidence.Device) { d.Bond = "bond0" })(in)
			addDevice(evidence.Device{Name: "eth1", Class: record.ClassEthernet, State: state, Bond: "bond0"}, 0, 0)(in)
		}
	}
	sends := func(tx, rx uint64) func(*Input) { // in the last 20 of the 40 seconds that follow the job's other bytes
		return n2(each(func(r *evidence.Report) {
			const sent = 4000 * mib
			r.Watch.Timeline = &evidence.Timeline{Seconds: []float64{0, 20, 40, 60}, RDMA: evidence.Series{
				Tx: []uint64{0, sent, sent + 100, sent + 100 + tx}, Rx: []uint64{0, sent, sent, sent + rx},
			}}
		}))
	}
	retried := n2(rises("local_ack_timeout_err", 3))
	unoccupied := n2(each(func(r *evidence.Report) { r.Watch.Occupied, r.Launches = 0, nil; r.After.Devices = r.Before.Devices }))
	overSSH := n2(each(func(r *evidence.Report) { r.Watch.Occupied, r.Launches = 0, nil }))
	return []ruleCase{
		{"packets-lost", w, "mlx5_0:1 on n2 lost 3% of", rdma(n2(rises("packet_seq_err", 30_720))), rdma(n2(rises("packet_seq_err", 900)))},
		{"packets-lost", w, "on n2 lost", rdma(rises("packet_seq_err", 10_000), n2(rises("packet_seq_err", 30_000))), rdma(day, rises("roce_adp_retrans", 41))},
		{"packets-lost", w, "on n[1-4] alike", rdma(rises("out_of_sequence", 30_000)), rdma(rises("np_cnp_sent", 900_000))},
		{"packets-lost", w, "roce_adp_retrans rose by 6,000", rdma(rises("roce_adp_retrans", 6000)), rdma(rises("roce_adp_retrans", 4000))},
		{"packets-lost", w, "timed out 90 times", rdma(n2(rises("local_ack_timeout_err", 90))), rdma(n2(rises("local_ack_timeout_err", 50)))},
		{"packets-lost", w, "3% of the TCP packets from n1 to n2", tcp(between(1, 2, resent(300))), tcp(between(1, 2, resent(40)))},
		{"packets-lost", w, "between n1 and n2", tcp(between(1, 2, resent(300)), between(2, 1, resent(200))), tcp(between(1, 2, resent(100)), day)},
		{"packets-lost", w, "--exclude='n3'", tcp(between(1, 3, resent(300)), between(2, 3, resent(300)), between(3, 4, resent(300))), tcp()},
		{"packets-lost", w, "between the nodes", tcp(between(1, 2, resent(300)), between(3, 4, resent(300))), tcp()},
		{"packets-lost", w, "packets from n1 were", tcp(between(1, 9, resent(300))), tcp(between(1, 9, resent(19)))},

		{"link-congested", w, "on n2 for 20% of the time", rdma(n2(rises("rx_prio3_pause_duration", 12e6))), rdma(n2(rises("rx_prio3_pause_duration", 3e6)))},
		{"link-congested", w, "--switches", rdma(rises("rx_global_pause_duration", 12e6)), rdma()},
		{"link-congested", note, "port_xmit_wait rose by 900,000,000", rdma(rises("port_xmit_wait", 9e8)), rdma(day, rises("port_xmit_wait", 9e8))},
		{"link-congested", w, "from n2 to n3 was held up for 90%", tcp(between(2, 3, evidence.Peer{Backlogged: 54})), tcp(between(2, 3, evidence.Peer{Backlogged: 20}))},
		{"link-congested", w, "from n2 to n3", tcp(spending(45, 10), between(2, 3, evidence.Peer{Backlogged: 54, InNode: 50})), tcp(spending(45, 10), between(2, 3, evidence.Peer{Backlogged: 54}))},
		{"link-congested", w, "rate limit", tcp(between(2, 3, evidence.Peer{Backlogged: 54})), tcp(between(2, 3, evidence.Peer{Backlogged: 54}), interfaceRate(1e9))},

		{"link-errors", w, "--exclude='n2'", rdma(n2(rises("symbol_error", 10))), rdma()},
		{"link-errors", w, "link_error_recovery", rdma(n2(rises("link_error_recovery", 2))), rdma()},
		{"link-errors", note, "too few", rdma(n2(rising(map[string]uint64{"port_rcv_errors": 1, "link_error_recovery": 1}))), rdma()},

		{"link-slow", w, "older card", rdma(adapter("MT4123", 200e9), n2(adapter("MT4119", 100e9))), rdma(adapter("MT4119", 100e9))},
		{"link-slow", w, "--exclude='n2'", rdma(adapter("MT4123", 200e9), n2(adapter("MT4119", 25e9))), rdma()},
		{"link-slow", w, "--exclude='n2'", rdma(adapter("new", 200e9), n2(adapter("new", 100e9))), rdma()},
		{"port-down", w, "eth1 on n2 is down, so bond0", tcp(member(record.Active), n2(eachDevice(2, func(d *evidence.Device) { d.State = record.Down }))), tcp(member(record.Down))},
		{"pcie-slow", w, "on n2 carries only 31.5 Gb/s", rdma(attached(16, 16), n2(attached(4, 8))), rdma(attached(16, 16), n2(attached(16, 8)))},
		{"pcie-slow", w, "slots are slower", rdma(attached(16, 8), portRate(200e9)), rdma(attached(16, 16), portRate(400e9))},

		// 4,000 MiB in a minute is 56% of 1 Gb/s.
		{"rails-unused", w, "only 1 of 2 rails", rdma(portRate(1e9), secondRail), rdma(portRate(2e9), secondRail)},
		{"rails-unused", w, "export UCX_NET_DEVICES=mlx5_0:1,mlx5_1:1", rdma(portRate(1e9), secondRail, set("UCX_NET_DEVICES", "mlx5_0:1")), rdma(portRate(1e9), secondRail, sharing)},
		{"rails-unused", w, "56% busy", rdma(portRate(1e9), attached(1, 2.5), secondRail), rdma(portRate(1e9), attached(1, 1.5), secondRail)},
		{"nodes-idle", w, "ran nothing on n2", rdma(unoccupied), rdma(unoccupied, state("RUNNING"))},
		{"nodes-idle", w, "srun", rdma(unoccupied), rdma(overSSH)},
		{"nodes-idle", note, "n2", rdma(unoccupied, lasting(5*time.Second)), rdma(unoccupied, day)},

		{"straggler", w, "wait for rank 1 on n2.They spend 67% of their time in MPI, and it spends 2%", rdma(spending(0, 40), n2(spending(0, 1))), rdma(spending(0, 40), n2(spending(0, 30)))},
		{"straggler", w, "share its processors", rdma(spending(0, 33), n2(spending(30, 3))), rdma(spending(15, 20), n2(spending(30, 3)))},
		{"straggler", w, "rank 1 on n2", rdma(spending(0, 40), n2(spending(0, 1))), rdma(spending(0, 1), n2(spending(0, 40)))},
		{"straggler", record.Error, "rank 1 on n2, which is outside MPI", rdma(timeout, watching(20), spinning, n2(asleep)), rdma(timeout, spinning, n2(asleep))},
		{"no-progress", record.Error, "for 41 s", rdma(timeout, watching(19.5), spinning), rdma(timeout, watching(50), spinning)},
		{"no-progress", record.Error, "for 30 s", rdma(timeout, watching(1), during(0, 30, 60), spinning), rdma(timeout, watching(1), during(0, 55, 60), spinning)},
		{"no-progress", w, "deadlock", rdma(state("RUNNING"), watching(20), spinning), rdma(state("COMPLETED"), watching(20), spinning)},
		{"no-progress", record.Error, "deadlock", tcp(timeout, watching(20), spinning), tcp(timeout, watching(20), spinning, between(1, 2, stalled))},
		{"connection-stalled", record.Error, "Nothing to or from n2 has got through for 40 s", tcp(timeout, between(1, 2, stalled), between(2, 3, stalled)), tcp(state("COMPLETED"), between(1, 2, stalled))},
		{"no-progress", record.Error, "or a link is cut", rdma(timeout, watching(20), spinning, sends(0, 0), retried), rdma(timeout, watching(20), spinning, sends(100, 0), retried)},
		{"connection-stalled", record.Error, "Nothing from n2 has got through for 40 s", rdma(timeout, sends(100, 0), retried), rdma(timeout, sends(100, 60), retried)},
		{"connection-stalled", w, "Nothing from n2", rdma(state("RUNNING"), sends(100, 0), retried), rdma(state("RUNNING"), sends(100, 0))},
		{"connection-stalled", record.Error, "Nothing from n2", rdma(timeout, watching(20), n2(rises("req_transport_retries_exceeded", 1))), rdma(timeout, n2(rises("req_transport_retries_exceeded", 1)))},
	}
}

func TestShareOfTimeInMPI(t *testing.T) {
	for want, spent := range map[string]evidence.Time{
		"0.25 measured": {Wall: 60, Running: 60, InMPI: 15, Samples: 99},
		"0.3 measured":  {Wall: 60, Queued: 10, Running: 50, InMPI: 15, Samples: 99},
		"0.5 at_most":   {Wall: 60, Queued: 30, Running: 30, InMPI: 15, Samples: 99},
		"0.35 at_most":  {Wall: 60, Running: 60, InMPI: 1, Unsampled: 20, Samples: 99},
		"0.05 at_least": {Wall: 60, Running: 10, InMPI: 3, Samples: 99},
		"-1 file I/O":   {Wall: 60, Running: 30, InMPI: 1, Unsampled: 25, Samples: 99},
		"-1 refused":    {Wall: 60, Running: 60},
	} {
		r := Record(quartet(onRDMA, eachProcess(func(p *evidence.Process) { p.Time = &spent })))
		rank := r.Launches[0].Ranks[0]
		got := fmt.Sprint(record.Or(rank.MPIShare, -1), " ", record.Or(rank.MPIBasis, record.ShareBasis(want[3:])))
		if got != want || (r.MPITime == nil) != (rank.MPIShare == nil) {
			t.Errorf("got %s and %+v, want %s", got, r.MPITime, want)
		}
	}
}

func TestTheRankThatWaitsLeastBoundsTheSaving(t *testing.T) {
	got := *Record(quartet(onRDMA, spending(0, 30), onNode(2, spending(0, 6)))).MPITime
	if want := (record.MPITime{LeastShare: 0.1, MedianShare: 0.5, MostShare: 0.5, Basis: record.ShareMeasured, SavableSeconds: 6}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestTheTimelineIsBoundedAndLosesNoBytes(t *testing.T) {
	late := onNode(1, each(func(r *evidence.Report) { r.Watch.Start = epoch.Add(30 * 24 * time.Hour) }))
	timeline, sum := Record(quartet(onRDMA, late)).Timeline, uint64(0)
	for _, bytes := range timeline.RDMA {
		sum += bytes
	}
	if len(timeline.RDMA) != maxSteps || sum != 4*4000*mib || timeline.Ethernet != nil {
		t.Errorf("%d bytes in %+v", sum, timeline)
	}
}
