package annotate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// judged is all that the tables decide about a job: its verdict, the path of each launch with a "-" before a negligible one,
// whether it is clear, and whether its bytes are unexplained (!) or may be (?).
func judged(in Input) string {
	r := Record(in)
	words := []string{string(r.Verdict.Path), string(r.Verdict.Witnesses), string(r.Verdict.Confidence)}
	var paths []string
	for _, l := range r.Launches {
		paths = append(paths, map[bool]string{true: "-"}[l.Negligible]+string(l.Path))
	}
	words = append(words, fmt.Sprint(paths))
	if r.Verdict.AllClear {
		words = append(words, "clear")
	}
	if f := find(r, "traffic-unexplained"); f != nil {
		words = append(words, map[bool]string{true: "!", false: "?"}[warns(*f)])
	}
	return strings.Join(words, " ")
}

// exchanged is so many MiB each way.
func exchanged(rdma, ethernet uint64) moved {
	return moved{rdma * mib, rdma * mib, ethernet * mib, ethernet * mib}
}

// cluster returns a job without launches, whose nodes moved these bytes.
func cluster(nodes ...moved) Input {
	in := Input{Mode: record.ModeHooks, Final: true}
	for i, m := range nodes {
		name := fmt.Sprint("n", i+1)
		in.Allocated, in.Reports = append(in.Allocated, name), append(in.Reports, measured(name, m))
	}
	return in
}

const aborted = "MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD"

var epoch = time.Unix(1e9, 0)

func eachLaunch(i int, change func(*evidence.Launch)) func(*Input) {
	return each(func(r *evidence.Report) { change(&r.Launches[i]) })
}

func eachDevice(i int, change func(*evidence.Device)) func(*Input) {
	return each(func(r *evidence.Report) {
		change(&r.Before.Devices[i])
		change(&r.After.Devices[i])
	})
}

// onNode applies a change to one node only.
func onNode(i int, change func(*Input)) func(*Input) {
	return func(in *Input) { change(&Input{Reports: in.Reports[i : i+1]}) }
}

func lasting(d time.Duration) func(*Input) {
	return each(func(r *evidence.Report) { r.Before.Time, r.After.Time = epoch, epoch.Add(d) })
}

// during gives a launch a start and an end, in seconds.
func during(i, start, end int) func(*Input) {
	return eachLaunch(i, func(l *evidence.Launch) {
		l.Start, l.End = epoch.Add(time.Duration(start)*time.Second), epoch.Add(time.Duration(end)*time.Second)
	})
}

// around gives a launch snapshots of its own.
func around(i int, m moved) func(*Input) {
	return eachLaunch(i, func(l *evidence.Launch) { r := measured("", m); l.Before, l.After = r.Before, r.After })
}

func seen(p evidence.Process) func(*Input) {
	return eachLaunch(0, func(l *evidence.Launch) { l.Ranks[0].Process = new(p) })
}

func sockets(bytes uint64) func(*Input) {
	return seen(evidence.Process{TCP: &evidence.Bytes{Tx: bytes, Rx: bytes}})
}

func state(name string) func(*Input) {
	return func(in *Input) { in.Job, in.Final = &record.Job{State: &name}, name != "RUNNING" }
}

func stored(path record.Path, tx, rx uint64) func(*Input) {
	return each(func(r *evidence.Report) {
		r.Before.Storage = []record.Storage{{Name: "lustre"}}
		r.After.Storage = []record.Storage{{Name: "lustre", Path: record.Known(path), TxBytes: tx * mib, RxBytes: rx * mib}}
	})
}

func interfaceRate(bits uint64) func(*Input) {
	return eachDevice(1, func(d *evidence.Device) { d.RateBits = bits })
}

func uncounted(i int) func(*Input) {
	return eachDevice(i, func(d *evidence.Device) { d.Counters = nil })
}

// addDevice gives each node a further device, which moved these bytes.
func addDevice(d evidence.Device, tx, rx uint64) func(*Input) {
	return each(func(r *evidence.Report) {
		before, after := d, d
		if d.Counters != nil {
			before.Counters, after.Counters = map[string]uint64{"tx_bytes": 0, "rx_bytes": 0}, map[string]uint64{"tx_bytes": tx * mib, "rx_bytes": rx * mib}
		}
		r.Before.Devices, r.After.Devices = append(r.Before.Devices, before), append(r.After.Devices, after)
	})
}

// ethernetOverTime gives each node the MiB that it had sent and received after each minute.
func ethernetOverTime(tx, rx []uint64) func(*Input) {
	return each(func(r *evidence.Report) {
		t := &evidence.Timeline{}
		for i := range tx {
			t.Seconds, t.Ethernet.Tx, t.Ethernet.Rx = append(t.Seconds, float64(60*i)), append(t.Ethernet.Tx, tx[i]*mib), append(t.Ethernet.Rx, rx[i]*mib)
		}
		r.Watch = &evidence.Watch{Start: epoch, End: epoch.Add(time.Duration(len(tx)-1) * time.Minute), Occupied: 60, Timeline: t}
	})
}

var (
	sharing = each(func(r *evidence.Report) { r.SharedJobs = new(1) })
	plain   = each(func(r *evidence.Report) {
		r.Before.Devices, r.After.Devices = r.Before.Devices[1:], r.After.Devices[1:]
	})
	pasted = func(in *Input) { in.Mode, in.Allocated = record.ModeExplain, nil }
	// firstOnly leaves the report of the first node, and alone makes that the job's only node.
	firstOnly = func(in *Input) { in.Reports = in.Reports[:1] }
	alone     = func(in *Input) { in.Reports, in.Allocated = in.Reports[:1], in.Allocated[:1] }
	loadsNCCL = eachLaunch(0, func(l *evidence.Launch) { l.Libraries = []record.Library{{Name: "nccl"}} })

	spare = evidence.Device{Name: "eth1", Class: record.ClassEthernet, State: record.Active, Counters: map[string]uint64{}}

	onRDMA, onTCP = over("openib"), over("tcp")
	atHome        = and(onTCP[:2], "mca: bml: Using self btl for send to [[5,1],RANK] on node here")
	onBoth        = and(onRDMA, "mca: bml: Using tcp btl for send to [[5,1],8] on node farther")
	noLanes       = []string{"selected ucx best priority 51"}
	psm2          = []string{"select: component psm2 selected", "selected cm best priority 40"}
	withSpare     = and(noLanes, "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1 tcp/eth0)")
)

// firstHost keeps the launch of the first node, with a second rank, as a log of one host would show it.
func firstHost(lines []string) func(*Input) {
	return func(in *Input) {
		pasted(in)
		for i := range in.Reports[1:] {
			in.Reports[i+1].Launches = nil
		}
		l := &in.Reports[0].Launches[0]
		l.Ranks = append(l.Ranks, ran("", 1, lines...).Ranks...)
	}
}

type clauseCase struct {
	name string
	in   Input
	want string
}

func TestClauses(t *testing.T) {
	for _, c := range slices.Concat(launchClauses(), libraryClauses(), jobClauses(), negligibleClauses(), allClearClauses(), counterClauses()) {
		if got := judged(c.in); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func launchClauses() []clauseCase {
	return []clauseCase{
		{"both are logged and only TCP moved", pair(exchanged(0, 64), onBoth), "tcp agree certain [tcp]"},
		{"both are logged and nothing moved", pair(moved{}, onBoth), "mixed log_only certain [mixed]"},
		{"both are logged and TCP went one way out", cluster(moved{ethTx: 900 * mib, ethRx: 300 * mib}, moved{ethTx: 900 * mib, ethRx: 300 * mib}).with(launched(onBoth)), "mixed agree certain [mixed]"},
		{"a spare beside quiet RDMA", pair(exchanged(0, 64), withSpare), "tcp disagree likely [tcp]"},
		{"a spare beside a logged TCP lane", pair(exchanged(64, 64), and(withSpare, "inter-node cfg#2 tag(tcp/eth1)")), "mixed agree certain [mixed]"},
		{"a spare with a twentieth of the bytes", pair(exchanged(640, 32), withSpare), "rdma agree certain [rdma] !"},
		{"a spare beside housekeeping", pair(exchanged(8, 8), withSpare), "rdma agree certain [rdma] clear"},
		{"another launch's bytes do not contradict", pair(exchanged(0, 64), onRDMA, onTCP).with(state("RUNNING")), "mixed agree certain [rdma tcp]"},
		{"but a launch's own do", pair(exchanged(0, 128), onRDMA, onTCP).with(during(0, 0, 9), during(1, 10, 19), around(0, exchanged(0, 64)), around(1, exchanged(0, 64))), "tcp disagree likely [tcp tcp]"},
		{"another launch's bytes give no path", pair(exchanged(0, 64), onTCP, noLanes), "tcp agree certain [tcp unknown]"},
		{"two launches without a path share the bytes", pair(exchanged(64, 0), noLanes, noLanes), "rdma counters_only likely [unknown unknown]"},
		{"unless each was measured", pair(exchanged(128, 0), noLanes, noLanes).with(during(0, 0, 9), during(1, 10, 19), around(0, exchanged(64, 0)), around(1, exchanged(64, 0))), "rdma counters_only likely [rdma rdma]"},
		{"a local launch leaves the bytes to the other", pair(exchanged(64, 0), atHome, noLanes), "rdma counters_only likely [local rdma]"},
		{"and so does a logged one", pair(exchanged(64, 0), onTCP, noLanes).with(state("RUNNING")), "rdma disagree likely [rdma rdma]"},
		{"an inferred launch after a certain one", pair(moved{}, onTCP, onTCP[2:]), "tcp log_only likely [tcp tcp]"},
		{"and before it", pair(moved{}, onTCP[2:], onTCP), "tcp log_only likely [tcp tcp]"},
		{"a file of 2 GiB a node is no longer taken for a copy", pair(moved{ethTx: 4096 * mib}, onRDMA), "tcp disagree likely [tcp]"},
		{"a pasted rank alone", paste(psm2...), "unknown none likely [unknown]"},
		{"a pasted rank that reaches itself", paste(noLanes[0], "ep_cfg[0]: tag(rc_mlx5/mlx5_0:1)"), "unknown none likely [unknown]"},
		{"a pasted rank that is not the first", pair(moved{}, psm2).with(pasted, func(in *Input) { in.Reports = in.Reports[1:] }), "rdma log_only certain [rdma] clear"},
		{"a pasted rank beside busy counters", pair(exchanged(64, 0), psm2).with(pasted, firstOnly), "rdma agree certain [rdma] clear"},
		{"a pasted rank that failed", paste(and(psm2, aborted)...), "rdma log_only certain [rdma]"},
		{"a captured rank whose peer is missing", pair(moved{}, psm2).with(firstOnly), "rdma log_only certain [rdma]"},
		{"a lane of no known library", pair(exchanged(64, 0), nil).with(eachLaunch(0, func(l *evidence.Launch) {
			l.Ranks[0].Facts.Lanes = []evidence.Lane{{Transport: "verbs", Use: evidence.Tag}}
		})), "rdma agree certain [rdma] clear"},
		{"a port without a counter is not quiet", pair(exchanged(0, 64), onRDMA).with(uncounted(0)), "rdma log_only certain [rdma] !"},
		{"one port without a counter may have been the peer", pair(exchanged(64, 0), onRDMA).with(onNode(1, uncounted(0))), "rdma agree certain [rdma] clear"},
		{"a pasted rank with a peer", paste(withSpare[0], "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)"), "rdma log_only certain [rdma] clear"},
		{"a pasted rank with a route", paste(onRDMA...), "rdma log_only certain [rdma] clear"},
		{"a launch that failed before it reached its peers", pair(moved{}, atHome).with(state("FAILED")), "unknown none likely [unknown]"},
		{"an earlier one did not fail", pair(moved{}, atHome, atHome).with(state("FAILED")), "unknown none likely [local unknown]"},
		{"one rank of two left its node", pair(moved{}, onTCP).with(func(in *Input) { in.Reports[1].Launches[0] = ran("launch0", 1, atHome...) }), "tcp log_only certain [tcp]"},
		{"a component of a heterogeneous job", pair(exchanged(64, 0), onRDMA).with(alone, func(in *Input) { in.Job = &record.Job{ID: "42+1"} }), "rdma agree certain [rdma]"},
	}
}

// launched gives a cluster a launch with a rank on each node.
func launched(lines []string) func(*Input) {
	return func(in *Input) {
		for i := range in.Reports {
			l := ran("main", i, lines...)
			l.Size = len(in.Reports)
			in.Reports[i].Launches = append(in.Reports[i].Launches, l)
		}
	}
}

func libraryClauses() []clauseCase {
	launcher, reverse := and(onTCP, "NCCL "+viaGDR), and(onRDMA, "NCCL "+viaSocket)
	nvlink := eachLaunch(0, func(l *evidence.Launch) {
		l.Libraries = []record.Library{{Name: "nccl"}}
		l.Ranks[0].Facts.Lanes = []evidence.Lane{{Library: "nccl", Transport: "mnnvl", Use: evidence.Tag}}
	})
	running := state("RUNNING")
	return []clauseCase{
		{"MPI on TCP only starts NCCL", pair(exchanged(2<<20, 6), launcher), "rdma agree certain [rdma] clear"},
		{"MPI on RDMA only starts NCCL", pair(exchanged(6, 200<<10), reverse), "tcp agree certain [tcp]"},
		{"both carry bytes", pair(exchanged(640, 64), launcher), "mixed agree certain [mixed]"},
		{"both carry bytes, the other way round", pair(exchanged(64, 640), reverse).with(interfaceRate(100e9), lasting(time.Hour)), "mixed agree certain [mixed]"},
		{"MPI's RDMA has a tenth beside NCCL's sockets, which were quick", pair(exchanged(640, 64), reverse).with(interfaceRate(100e9), lasting(time.Minute)), "rdma agree certain [rdma]"},
		{"the launcher moved a little, and NCCL less", pair(exchanged(0, 2), launcher), "rdma log_only likely [rdma]"},
		{"neither moved much", pair(moved{}, launcher), "rdma log_only likely [rdma]"},
		{"NCCL was set up and not used", pair(exchanged(0, 64), launcher), "tcp agree certain [tcp]"},
		{"or its port has no counter", pair(exchanged(0, 64), launcher).with(uncounted(0)), "mixed agree certain [mixed]"},
		{"a checkpoint is not the launcher's", pair(exchanged(6400, 640), launcher).with(interfaceRate(100e9), lasting(time.Hour)), "rdma agree certain [rdma] clear"},
		{"both use RDMA", pair(moved{}, and(onRDMA, "NCCL "+viaGDR)), "rdma log_only certain [rdma] clear"},
		{"NVLink", pair(moved{}, nil).with(nvlink), "nvlink log_only certain [nvlink] clear"},
		{"NVLink beside a checkpoint", pair(exchanged(0, 6400), nil).with(nvlink, interfaceRate(100e9), lasting(time.Hour)), "nvlink log_only certain [nvlink] ?"},
		{"NVLink beside TCP for all of the time", pair(exchanged(0, 6400), nil).with(nvlink, interfaceRate(1e9), lasting(time.Minute)), "nvlink log_only certain [nvlink] !"},
		{"NCCL has yet to choose", pair(exchanged(0, 64), onTCP).with(loadsNCCL, running), "tcp agree likely [tcp]"},
		{"also where little moved", pair(moved{}, onTCP).with(loadsNCCL, running), "tcp log_only likely [tcp]"},
		{"or RDMA stayed quiet", pair(exchanged(0, 64), onBoth).with(loadsNCCL, running), "tcp agree likely [tcp]"},
		{"it was loaded and never chose", pair(exchanged(0, 64), onTCP).with(loadsNCCL), "tcp agree certain [tcp]"},
		{"a running job without it", pair(exchanged(0, 64), onTCP).with(running), "tcp agree certain [tcp]"},
	}
}

func jobClauses() []clauseCase {
	broadcast := []moved{{ethTx: 8192 * mib}, {ethRx: 4096 * mib}, {ethRx: 4096 * mib}}
	reads := moved{ethTx: 100 * mib, ethRx: 900 * mib}
	return []clauseCase{
		{"evidence was left out", pair(exchanged(64, 0), onRDMA).with(func(in *Input) { in.Omitted = []record.Omission{record.OmittedEvidence} }), "unknown none likely [rdma]"},
		{"one node among other traffic", pair(exchanged(0, 640), atHome).with(alone, eachLaunch(0, func(l *evidence.Launch) { l.Size = 1 })), "local log_only certain [local] clear"},
		{"one node and a failed launch", pair(moved{}, onTCP).with(alone, state("FAILED")), "local log_only certain [local]"},
		{"local launches that read files", cluster(reads, reads).with(launched(atHome)), "local log_only likely [local] ?"},
		{"the same on shared nodes", cluster(reads, reads).with(launched(atHome), sharing), "local log_only likely [local] ?"},
		{"local launches beside balanced bytes on shared nodes", pair(exchanged(0, 64), atHome).with(sharing), "unknown none likely [local]"},
		{"local launches beside messages on one link and storage on another", pair(exchanged(0, 640), atHome).with(addDevice(spare, 0, 900)), "tcp counters_only likely [local] !"},
		{"local launches beside a broadcast", cluster(broadcast...).with(launched(atHome)), "unknown none likely [local]"},
		{"a launch without a path explains any bytes", pair(exchanged(64, 64), noLanes), "unknown none likely [unknown]"},
		{"but not beside one with a path", pair(exchanged(64, 64), onRDMA, noLanes), "rdma agree certain [rdma unknown] !"},
		{"a pasted launch that stayed on its host", pair(exchanged(0, 64), atHome).with(firstHost(atHome), firstOnly), "unknown none likely [unknown]"},
		{"beside the counters of both hosts", pair(exchanged(0, 64), atHome).with(firstHost(atHome)), "tcp counters_only likely [unknown] !"},
		{"one rank does not show that it stayed", pair(exchanged(0, 64), atHome).with(pasted, firstOnly), "tcp counters_only likely [tcp]"},
		{"nor do ranks of unknown path", pair(exchanged(0, 64), noLanes).with(firstHost(atHome), firstOnly), "tcp counters_only likely [tcp]"},
		{"nor ranks with a route", pair(exchanged(64, 64), onRDMA).with(firstHost(onRDMA), firstOnly), "rdma agree certain [rdma] !"},
		{"nor ranks on two hosts", pair(exchanged(0, 64), atHome).with(pasted), "tcp counters_only likely [tcp]"},
		{"a launch's own sockets tell on shared nodes", pair(exchanged(64, 64), onRDMA).with(sharing, sockets(60*mib)), "rdma agree certain [rdma] !"},
		{"own bytes that the wire contradicts are not used", pair(exchanged(0, 1), onRDMA).with(sockets(60 * mib)), "rdma log_only certain [rdma] clear"},
		{"a launch that opened no device did not move the ports' bytes", pair(exchanged(64, 0), onTCP).with(seen(evidence.Process{OpenedRDMA: new(false)})), "tcp log_only certain [tcp] !"},
	}
}

func negligibleClauses() []clauseCase {
	busy := func(m moved) Input { return pair(m, onRDMA, nil) }
	return []clauseCase{
		{"a brief step", busy(exchanged(64, 0)).with(during(1, 0, 4)), "rdma agree certain [rdma -unknown] clear"},
		{"a longer one", busy(exchanged(64, 0)).with(during(1, 0, 5)), "rdma agree certain [rdma unknown] clear"},
		{"one without a start", busy(exchanged(64, 0)).with(eachLaunch(1, func(l *evidence.Launch) { l.End = epoch })), "rdma agree certain [rdma unknown] clear"},
		{"one without an end", busy(exchanged(64, 0)).with(eachLaunch(1, func(l *evidence.Launch) { l.Start = epoch })), "rdma agree certain [rdma unknown] clear"},
		{"a brief step beside unexplained bytes", busy(exchanged(64, 64)).with(during(1, 0, 4)), "rdma agree certain [rdma unknown] !"},
		{"a brief step that was seen to move bytes", busy(exchanged(64, 8)).with(during(0, 0, 9), during(1, 10, 14), around(1, exchanged(0, 8))), "mixed agree likely [rdma tcp]"},
		{"a brief step takes no bytes from a launch without a path", pair(exchanged(8, 0), noLanes, nil).with(during(1, 0, 4)), "rdma counters_only likely [rdma -unknown]"},
		{"an idle step that still runs", pair(moved{}, nil).with(state("RUNNING")), "unknown none likely [unknown]"},
		{"an idle step that failed", pair(moved{}, []string{"*** An error occurred in MPI_Init", "*** MPI_ERRORS_ARE_FATAL (your MPI job will now abort)"}), "unknown none likely [unknown]"},
		{"a barrier that failed", pair(exchanged(64, 0), onRDMA, onTCP).with(state("FAILED")), "mixed agree certain [rdma tcp]"},
		{"a step without MPI at the end of a failed job", busy(exchanged(64, 0)).with(during(1, 0, 4), state("FAILED")), "rdma agree certain [rdma -unknown]"},
		{"a local launch is never passed over", pair(exchanged(64, 0), onRDMA, atHome).with(during(0, 0, 9), during(1, 10, 19), around(1, moved{})), "rdma agree certain [rdma local] clear"},
		{"nor one whose bytes went elsewhere", pair(exchanged(64, 128), onTCP, onTCP).with(during(0, 0, 9), during(1, 10, 19), around(0, exchanged(0, 128)), around(1, exchanged(64, 0))), "mixed disagree likely [tcp rdma]"},
	}
}

func allClearClauses() []clauseCase {
	healthy := func(changes ...func(*Input)) Input { return pair(exchanged(64, 0), onRDMA).with(changes...) }
	oneUnknown := func(in *Input) { in.Reports[0].Launches[0] = ran("launch0", 0, noLanes...) }
	overUCX := and(noLanes, "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)")
	management := addDevice(evidence.Device{Name: "irdma0:1", Class: record.ClassRDMA, Driver: "irdma", LinkLayer: evidence.Ethernet, State: record.Active, IWARP: true}, 0, 0)
	const cleared, unclear = "rdma agree certain [rdma] clear", "rdma agree certain [rdma]"
	return []clauseCase{
		{"healthy", healthy(state("COMPLETED")), cleared},
		{"only likely", pair(moved{}, onRDMA[2:]), "rdma log_only likely [rdma]"},
		{"TCP without a fabric", pair(exchanged(0, 64), onTCP).with(plain), "tcp agree certain [tcp] clear"},
		{"TCP beside a port whose role is guessed", pair(exchanged(0, 64), onTCP).with(plain, management), "tcp agree certain [tcp]"},
		{"TCP on unknown hardware", paste(onTCP...), "tcp log_only certain [tcp]"},
		{"no library", pair(moved{}, nil).with(alone), "local none certain [-local]"},
		{"a rank of unknown path, and no room for TCP", pair(exchanged(64, 0), overUCX).with(oneUnknown), cleared},
		{"and some room", pair(exchanged(64000, 20), overUCX).with(oneUnknown), unclear},
		{"and TCP was not counted", pair(exchanged(64, 0), overUCX).with(oneUnknown, uncounted(1)), unclear},
		{"and a node was not counted", pair(exchanged(64, 0), overUCX).with(oneUnknown, pasted, onNode(1, each(func(r *evidence.Report) { r.Before = nil }))), unclear},
		{"and RDMA was quiet", pair(moved{}, overUCX).with(oneUnknown), "rdma log_only certain [rdma]"},
		{"and the path is TCP", pair(exchanged(0, 8), and(noLanes, "inter-node cfg#1 tag(tcp/eth0)")).with(oneUnknown, plain), "tcp agree certain [tcp]"},
		{"a rank that was not captured", pair(moved{}, onRDMA).with(onNode(1, each(func(r *evidence.Report) { r.Launches = nil })), state("RUNNING")), "rdma log_only certain [rdma]"},
		{"a pasted process that is no rank", pair(moved{}, onRDMA).with(pasted, func(in *Input) { in.Reports[1].Launches[0] = ran("launch0", 1) }), "rdma log_only certain [rdma] clear"},
		{"a step without a library", pair(moved{}, onRDMA, nil).with(state("RUNNING")), "rdma log_only certain [rdma unknown] clear"},
		{"a spare lane that no counter shows", pair(exchanged(64, 0), withSpare).with(uncounted(1)), unclear},
		{"a spare lane on one node", pair(exchanged(64, 0), overUCX).with(uncounted(1), func(in *Input) { in.Reports[0].Launches[0] = ran("launch0", 0, withSpare...) }), unclear},
		{"a spare lane in a job of one node", pair(moved{}, withSpare).with(alone, uncounted(1), eachLaunch(0, func(l *evidence.Launch) { l.Size = 1 })), "local log_only certain [local] clear"},
		{"no spare lane", healthy(uncounted(1)), cleared},
		{"a spare lane that stayed idle", pair(moved{}, withSpare), "rdma log_only certain [rdma] clear"},
		{"another node connected to a local launch", pair(exchanged(0, 1), atHome).with(seen(evidence.Process{Accepted: evidence.Bytes{Rx: 9}})), "local log_only certain [local]"},
		{"none did", pair(moved{}, atHome).with(seen(evidence.Process{})), "local log_only certain [local] clear"},
		{"a peer connected to a launch on TCP", pair(exchanged(0, 64), onTCP).with(plain, seen(evidence.Process{Accepted: evidence.Bytes{Rx: 9}})), "tcp agree certain [tcp] clear"},
		{"a neighbour could hide a launch", pair(exchanged(6400, 64), onRDMA).with(sharing), unclear + " ?"},
		{"launches were left out", healthy(func(in *Input) { in.Omitted = []record.Omission{record.OmittedLaunches} }), unclear},
		{"launches were only counted", healthy(eachLaunch(0, func(l *evidence.Launch) { l.Repeats = 9 })), unclear},
		{"out of time", healthy(state("TIMEOUT")), unclear},
		{"an exit code", healthy(func(in *Input) { in.Job = &record.Job{ExitCode: new("0:9")} }), unclear},
		{"a status", healthy(func(in *Input) { in.Status = 1 }), unclear},
		{"a rank's last words", pair(exchanged(64, 0), and(onRDMA, aborted)), unclear},
		{"sends without GPUDirect", pair(exchanged(64, 0), []string{"NCCL " + strings.Replace(viaIB, "receive", "send", 1)}), unclear},
		{"a warning", healthy(onNode(0, eachDevice(0, func(d *evidence.Device) { d.RateBits = 1e9 })), onNode(1, eachDevice(0, func(d *evidence.Device) { d.RateBits = 2e9 }))), unclear},
	}
}

func counterClauses() []clauseCase {
	const unknown, overRDMA, overTCP = "unknown none likely []", "rdma counters_only likely []", "tcp counters_only likely []"
	two := func(m moved) Input { return cluster(m, m) }
	day, fast := lasting(24*time.Hour), interfaceRate(25e9)
	down := onNode(2, eachDevice(0, func(d *evidence.Device) { d.State = record.Down }))
	checkpoint := ethernetOverTime([]uint64{0, 0, 0, 0, 900}, []uint64{0, 900, 900, 900, 900})
	steady := []uint64{0, 225, 450, 675, 900}
	counter := func(name string, before, after uint64) func(*Input) {
		return onNode(0, each(func(r *evidence.Report) {
			r.Before.Devices[0].Counters[name], r.After.Devices[0].Counters[name] = before, after
		}))
	}
	idling := moved{mib / 2, mib / 2, 8 * mib, 8 * mib}
	card := evidence.Device{Name: "bnxt_re0:1", Class: record.ClassRDMA, Driver: "bnxt_re", LinkLayer: evidence.Ethernet, State: record.Active}
	countingCard := card
	countingCard.Counters = spare.Counters
	slingshot := evidence.Device{Name: "cxi0", Class: record.ClassRDMA, Driver: "cxi", State: record.Active, Netdevs: []string{"eth0"}, Counters: spare.Counters}
	secondPort := addDevice(evidence.Device{Name: "efa_0:1", Class: record.ClassRDMA, Driver: "efa", State: record.Active, Counters: map[string]uint64{}}, 1, 0)
	return []clauseCase{
		{"a day of chatter", two(exchanged(24, 7000)).with(day), overTCP},
		{"the same bytes in a minute", two(exchanged(24, 7000)).with(lasting(time.Minute)), unknown},
		{"a trace", two(exchanged(24, 7<<20)), overTCP},
		{"a week's light messages beside as much TCP", two(exchanged(500, 9000)).with(lasting(7 * 24 * time.Hour)), unknown},
		{"a checkpoint beside RDMA", two(exchanged(20000, 2500)).with(day, fast), overRDMA},
		{"TCP that took its time", two(exchanged(20000, 2500)).with(lasting(10*time.Second), fast), unknown},
		{"a third of the bytes", two(exchanged(20000, 10000)).with(day, fast), unknown},
		{"a hundredth of the bytes", two(exchanged(20000, 100)), overRDMA},
		{"a twentieth, in bulk", two(exchanged(2000, 100)), unknown},
		{"a small share, but huge", pair(exchanged(1<<20, 5000), onRDMA), "rdma agree certain [rdma] !"},
		{"RDMA beside a job on TCP is no sideline", pair(exchanged(6400, 640), onTCP).with(day, fast), "tcp agree certain [tcp] !"},
		{"a little TCP beside storage on RDMA", two(moved{9000 * mib, 3000 * mib, 64 * mib, 64 * mib}), unknown},
		{"a logged job on RDMA beside it", two(moved{9000 * mib, 3000 * mib, 20 * mib, 20 * mib}).with(launched(onRDMA)), "rdma agree certain [rdma] ?"},
		{"and beside a little storage", two(moved{9000 * mib, 3000 * mib, 90 * mib, 30 * mib}).with(launched(onRDMA)), "rdma agree certain [rdma] clear"},
		{"read at the start and written at the end", two(exchanged(0, 900)).with(checkpoint), unknown},
		{"sent as it was received", two(exchanged(0, 900)).with(ethernetOverTime(steady, steady)), overTCP},
		{"Lustre owns up to the checkpoint", two(exchanged(0, 1500)).with(stored(record.PathTCP, 900, 900), ethernetOverTime([]uint64{0, 150, 300, 450, 1500}, []uint64{0, 1050, 1200, 1350, 1500})), overTCP},
		{"a node without a working port", cluster(exchanged(6400, 0), exchanged(6400, 0), exchanged(0, 0)).with(down), unknown},
		{"and RDMA is quiet", cluster(exchanged(0, 64), exchanged(0, 64), exchanged(0, 64)).with(down), overTCP},
		{"a second slurmd on a host", cluster(moved{ethTx: 64 * mib}, moved{ethTx: 64 * mib}, moved{}).with(onNode(2, each(func(r *evidence.Report) { r.Gaps = []evidence.Gap{evidence.GapSameHost} })), launched(onTCP)), "tcp log_only certain [tcp]"},
		{"a missing node may have received it", cluster(moved{ethTx: 64 * mib}, moved{}).with(launched(onTCP), firstOnly), "tcp agree certain [tcp]"},
		{"and has a little", cluster(idling, idling, idling).with(down), overTCP},
		{"RDMA beside more storage", two(moved{150 * mib, 150 * mib, 600 * mib, 200 * mib}), overRDMA},
		{"an idle interface of unknown speed", two(exchanged(20000, 2500)).with(day, fast, addDevice(spare, 0, 0), each(func(r *evidence.Report) { r.After.Devices[2].Counters["tx_bytes"] = 99 })), overRDMA},
		{"a neighbour's link is in balance", cluster(moved{ethTx: 900 * mib, ethRx: 100 * mib}, moved{ethTx: 100 * mib, ethRx: 900 * mib}).with(onNode(1, sharing)), unknown},
		{"TCP beside a management card without counters", two(exchanged(0, 64)).with(addDevice(card, 0, 0)), overTCP},
		{"RDMA beside it", two(exchanged(64, 0)).with(addDevice(card, 0, 0)), overRDMA},
		{"RDMA on such a card", two(moved{}).with(addDevice(countingCard, 64, 64)), overRDMA},
		{"TCP where ports were not looked for", two(exchanged(0, 64)).with(plain, each(func(r *evidence.Report) { r.After.Unseen = []record.Class{record.ClassRDMA} })), unknown},
		{"Slingshot keeps the headers of TCP", two(exchanged(0, 6400)).with(plain, addDevice(slingshot, 6600, 6600), each(func(r *evidence.Report) {
			for _, d := range []evidence.Device{r.Before.Devices[1], r.After.Devices[1]} {
				d.Counters["hni_sts_tx_ok_octets"], d.Counters["hni_sts_rx_ok_octets"] = d.Counters["tx_bytes"], d.Counters["rx_bytes"]
			}
		})), overTCP},
		{"an interface keeps the headers of RDMA", pair(exchanged(6400, 6600), onRDMA).with(eachDevice(0, func(d *evidence.Device) { d.InNetdev = true })), "rdma agree certain [rdma] clear"},
		{"one node also sent, so it is no copied file", cluster(moved{ethTx: 64 * mib, ethRx: 32 * mib}, moved{ethRx: 64 * mib}, moved{ethTx: 32 * mib}).with(launched(onRDMA)), "tcp disagree likely [tcp]"},
		{"one node sent, and the others received unequal amounts", cluster(moved{ethTx: 5000 * mib}, moved{ethRx: 4000 * mib}, moved{ethRx: 1000 * mib}), overTCP},
		{"a broadcast with a node missing", cluster(moved{ethTx: 800 * mib}, moved{ethRx: 400 * mib}, moved{ethRx: 400 * mib}, moved{}).with(func(in *Input) { in.Reports = in.Reports[:3] }), overTCP},
		{"a full counter", two(exchanged(0, 64)).with(counter("port_xmit_data", 1<<32-9, 1<<32-1)), unknown},
		{"a port that was reset beside one that moved", two(exchanged(0, 64)).with(secondPort, counter("port_xmit_data", 9, 1)), unknown},
		{"storage of unknown path, which only TCP can hold", two(moved{64 * mib, 64 * mib, 900 * mib, 900 * mib}).with(stored("", 900, 900)), overRDMA},
		{"RDMA sent too little to hold it", two(moved{64 * mib, 64 * mib, 900 * mib, 60 * mib}).with(stored("", 900, 60)), overRDMA},
		{"RDMA received too little to hold it", two(moved{64 * mib, 64 * mib, 60 * mib, 900 * mib}).with(stored("", 60, 900)), overRDMA},
	}
}

func TestNoFactsGiveNoVerdict(t *testing.T) {
	if launch, job := decide(launchTable, launchFacts{ownsBytes: true}), decide(jobTable, jobFacts{}); launch != undecided || job != undecided {
		t.Errorf("got %+v and %+v", launch, job)
	}
}

func TestFailed(t *testing.T) {
	run := func(final bool) func(*Input) { return func(in *Input) { in.Mode, in.Final = record.ModeRun, final } }
	for _, c := range []struct {
		change func(*Input)
		want   string
	}{
		{state("COMPLETED"), "false"}, {state("OUT_OF_MEMORY"), "true"}, {state("RUNNING"), "null"},
		{run(true), "false"}, {run(false), "null"}, {pasted, "null"},
	} {
		got := "null"
		if failed := Record(pair(moved{}, onTCP).with(c.change)).Verdict.Failed; failed != nil {
			got = fmt.Sprint(*failed)
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestARunningJobIsNotClearedOnOldEvidence(t *testing.T) {
	for age, cleared := range map[time.Duration]bool{time.Minute: true, 20 * time.Minute: false} {
		in := pair(exchanged(64, 0), onRDMA).with(state("RUNNING"))
		in.Final, in.Generated = false, epoch.Add(age)
		in.Reports[0].Watch, in.Reports[1].Watch = &evidence.Watch{End: epoch}, &evidence.Watch{End: in.Generated}
		if r := Record(in); r.Verdict.AllClear != cleared || record.Or(r.AgeSeconds, 0) != age.Seconds() {
			t.Errorf("after %v: %+v, with the age %v", age, r.Verdict, record.Or(r.AgeSeconds, -1))
		}
	}
}

func TestRanksThatAFailureCutShortAreNoFlawOfTheCapture(t *testing.T) {
	unread := eachLaunch(0, func(l *evidence.Launch) {
		l.Ranks[0].Facts, l.Ranks[0].Gaps = evidence.Facts{OpenMPI: true}, []evidence.Gap{evidence.GapUnread}
	})
	for end, told := range map[string]bool{"COMPLETED": true, "OUT_OF_MEMORY": false} {
		if r := Record(pair(exchanged(0, 64), onTCP).with(unread, state(end))); (find(r, "capture-incomplete") != nil) != told {
			t.Errorf("%s: %+v", end, r.Findings)
		}
	}
}
