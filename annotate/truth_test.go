package annotate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// truth is a job as it really was. Its evidence is built from it, and the verdict must lead back to it.
type truth struct {
	Nodes      int
	Fabric     string // the driver of its ports, or none
	Management string // the driver of an Ethernet card that speaks verbs, or none
	Rail       string // the state of a second one
	Storage    string
	Path       record.Path
	Bytes      uint64 // that each node sent to the others
	Logged     bool
	SpareLane  bool
	Barrier    bool // a further launch, on the other network, moved nothing
	Unseen     bool // a further launch used TCP, and was not captured
	Neighbours bool
	Seconds    float64
	Chatter    bool    // the fabric's manager polled each port
	Loss       float64 // the share of its packets that the second node lost
	Straggler  bool    // the others waited for the second node
	FullRail   bool    // the job filled its first rail
}

func drawTruth(random *rand.Rand) truth {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	j := truth{
		Nodes: 3 + random.IntN(4), Fabric: pick("", "mlx5_core", "mlx5_core", "hfi1", "bnxt_re"), Management: pick("", "bnxt_re", "irdma"),
		Storage: pick("", "", "lustre over tcp", "lustre over rdma", "uncounted over tcp", "uncounted over rdma", "balanced over tcp"),
		Path:    record.PathTCP, Bytes: 1 << (27 + random.IntN(13)), Logged: !oneIn(3), SpareLane: oneIn(2), Neighbours: oneIn(4),
	}
	if j.Fabric != "" {
		j.Rail, j.Path = pick("", "", "idle", "uncabled", "dead", "slow"), record.Path(pick("rdma", "rdma", "rdma", "tcp", "mixed"))
		j.Unseen, j.Barrier = j.Logged && j.Path == record.PathRDMA && oneIn(5), j.Logged && j.Path == record.PathRDMA && oneIn(5)
	} else if j.Storage == "lustre over rdma" || j.Storage == "uncounted over rdma" {
		j.Storage = ""
	}
	j.Seconds, j.Chatter, j.Straggler = float64(10+random.IntN(3590)), oneIn(2), oneIn(8)
	j.Loss = []float64{0, 0, 0, 0, 1e-6, 1e-4, 0.01, 0.03}[random.IntN(8)]
	if j.FullRail = j.Rail == "idle" && j.Path == record.PathRDMA && oneIn(2); j.FullRail {
		j.Bytes, j.Seconds, j.Storage, j.Neighbours = 1<<39, 55, "", false // 80% of 100 Gb/s
	}
	return j
}

// healthy reports whether the transport was indeed not the job's problem.
func (j truth) healthy() bool {
	return (j.Path == record.PathRDMA || j.Fabric == "") && j.Rail != "dead" && j.Rail != "slow" && !j.Unseen &&
		j.Loss < 0.01 && !j.Straggler && !j.FullRail
}

func portAt(name, driver, link string, gigabits, history, tx, rx uint64) (before, after evidence.Device) {
	at := func(tx, rx uint64) evidence.Device {
		d := evidence.Device{Name: name, Class: record.ClassRDMA, Driver: driver, LinkLayer: link, State: record.Active, RateBits: gigabits * 1e9}
		d.Counters = map[string]map[string]uint64{
			"mlx5_core": {"port_xmit_data": tx / 4, "port_rcv_data": rx / 4}, "hfi1": {"port_xmit_data": tx / 8, "port_rcv_data": rx / 8},
			"bnxt_re": {"tx_bytes": tx, "rx_bytes": rx}, "irdma": {"ip4OutOctets": tx, "ip4InOctets": rx},
		}[driver]
		if gigabits == 0 {
			d.State = record.Down
		}
		return d
	}
	return at(history, history), at(history+tx, history+rx)
}

func (j truth) input(random *rand.Rand) Input {
	in := Input{Mode: record.ModeHooks, Final: true}
	written := uint64(1) << (25 + random.IntN(15))
	theirs := [2]uint64{random.Uint64N(2) << (25 + random.IntN(15)), random.Uint64N(2) << (25 + random.IntN(15))}
	for i := range j.Nodes {
		report := evidence.Report{Name: fmt.Sprint("n", i+1), Before: &evidence.Snapshot{}, After: &evidence.Snapshot{}, SharedJobs: new(0)}
		cutOff := j.Path == record.PathMixed && i == 0
		m := moved{ethTx: random.Uint64N(4 * mib), ethRx: random.Uint64N(12 * mib)} // housekeeping
		add := func(overRDMA bool, tx, rx uint64) {
			if !overRDMA {
				m.ethTx, m.ethRx = m.ethTx+tx, m.ethRx+rx
			} else if !cutOff {
				m.rdmaTx, m.rdmaRx = m.rdmaTx+tx, m.rdmaRx+rx
			}
		}
		add(j.Path != record.PathTCP, j.Bytes, j.Bytes)
		if j.Path == record.PathMixed || j.Unseen {
			add(false, j.Bytes/2, j.Bytes/2)
		}
		switch j.Storage {
		case "lustre over tcp", "lustre over rdma":
			path := record.Path(j.Storage[len("lustre over "):])
			add(path == record.PathRDMA, written+written/50, written+written/50)
			if !cutOff || path == record.PathTCP {
				report.Before.Storage = []record.Storage{{Name: "lustre"}}
				report.After.Storage = []record.Storage{{Name: "lustre", Path: &path, TxBytes: written, RxBytes: written}}
			}
		case "uncounted over tcp", "uncounted over rdma":
			add(j.Storage == "uncounted over rdma", written, 4*written)
		case "balanced over tcp":
			add(false, written, written)
		}
		if j.Neighbours {
			report.SharedJobs = new(1)
			add(false, theirs[0], theirs[0])
			add(j.Fabric != "", theirs[1], theirs[1])
		}
		if j.Chatter && j.Fabric != "" {
			add(true, uint64(300*j.Seconds), uint64(300*j.Seconds))
		}
		j.addDevices(&report, i, m)
		report.Launches = j.launches(i)
		report.Before.Time, report.After.Time = epoch, epoch.Add(time.Duration(j.Seconds)*time.Second)
		j.addTrouble(&report, i, m, random)
		in.Allocated, in.Reports = append(in.Allocated, report.Name), append(in.Reports, report)
	}
	return in
}

// addTrouble adds what the ranks and ports show of loss and waiting.
func (j truth) addTrouble(report *evidence.Report, node int, m moved, random *rand.Rand) {
	loss, inMPI := 0.0, 0.45+0.15*random.Float64()
	if node == 1 {
		loss = j.Loss
	}
	if node == 1 && j.Straggler {
		inMPI = 0.15 * random.Float64()
	}
	if i := slices.IndexFunc(report.After.Devices, func(d evidence.Device) bool { return d.Name == "fabric0:1" }); i >= 0 {
		counter := map[string]string{"mlx5_core": "packet_seq_err", "hfi1": "RcResend", "bnxt_re": "seq_err_naks_rcvd"}[j.Fabric]
		report.Before.Devices[i].Checked, report.After.Devices[i].Checked = 1, 1
		report.After.Devices[i].Errors = map[string]uint64{counter: uint64(loss * float64(max(m.rdmaTx, m.rdmaRx)) / 4096)}
	}
	if report.Launches == nil {
		return
	}
	p := &evidence.Process{Time: &evidence.Time{Wall: j.Seconds, Running: j.Seconds, InMPI: inMPI * j.Seconds, Samples: 500}}
	if j.Path == record.PathTCP {
		p.Segments = evidence.Segments{Sent: j.Bytes / 1448, Retransmitted: uint64(loss * float64(j.Bytes) / 1448)}
	}
	report.Launches[0].Ranks[0].Process = p
}

// named reports whether a finding names the second node, and no other, if and only if it should.
func named(r record.Record, id string, should bool) bool {
	f := find(r, id)
	return f == nil && !should || f != nil && should && record.Or(f.Hosts, "") == "n2"
}

func (j truth) addDevices(report *evidence.Report, node int, m moved) {
	add := func(before, after evidence.Device) {
		report.Before.Devices, report.After.Devices = append(report.Before.Devices, before), append(report.After.Devices, after)
	}
	eth := func(tx, rx uint64) evidence.Device {
		return evidence.Device{Name: "eth0", Class: record.ClassEthernet, State: record.Active, RateBits: 10e9, Counters: map[string]uint64{"tx_bytes": tx, "rx_bytes": rx}}
	}
	add(eth(0, 0), eth(m.ethTx, m.ethRx))
	if j.Management != "" {
		add(portAt("mgmt0:1", j.Management, evidence.Ethernet, 10, 0, 0, 0))
	}
	if j.Fabric == "" {
		return
	}
	link, first, second, history := evidence.InfiniBand, uint64(100), uint64(100), uint64(1<<44)
	if j.Fabric == "bnxt_re" {
		link = evidence.Ethernet
	}
	switch {
	case j.Rail == "uncabled":
		second, history = 0, 0
	case node == 1 && j.Rail == "dead":
		second = 0
	case node == 1 && j.Rail == "slow":
		second = 25
	}
	if j.Path == record.PathMixed && node == 0 {
		first, second = 0, 0
	}
	add(portAt("fabric0:1", j.Fabric, link, first, 1<<44, m.rdmaTx, m.rdmaRx))
	if j.Rail != "" {
		add(portAt("fabric1:1", j.Fabric, link, second, history, 0, 0))
	}
}

func (j truth) launches(node int) (launches []evidence.Launch) {
	const ucx, lane = "selected ucx best priority 51", "inter-node cfg#1 tag(rc_verbs/fabric0:1"
	lines := []string{ucx, lane + ")"}
	switch {
	case !j.Logged:
		return nil
	case j.Path == record.PathTCP:
		lines = over("tcp")
	case j.Path == record.PathMixed && node == 0:
		lines = []string{ucx, "inter-node cfg#1 tag(tcp/eth0)"}
	case j.Path == record.PathMixed:
		lines = append(lines, "inter-node cfg#2 tag(tcp/eth0)")
	case j.Fabric == "hfi1":
		lines = []string{"select: component psm2 selected", "selected cm best priority 40"}
	case j.SpareLane:
		lines = []string{ucx, lane + " tcp/eth0)"}
	}
	launches = append(launches, ran("main", node, lines...))
	if j.Barrier {
		barrier := ran("barrier", node, over("tcp")...)
		barrier.Ranks[0].Process = &evidence.Process{TCP: &evidence.Bytes{Tx: 96, Rx: 96}}
		launches = append(launches, barrier)
	}
	for i := range launches {
		launches[i].Size = j.Nodes
	}
	return launches
}

func TestVerdictLeadsBackToTheTruth(t *testing.T) {
	random := rand.New(rand.NewPCG(10, 1))
	known, cleared := 0, 0
	for range 3000 {
		j := drawTruth(random)
		r := Record(j.input(random))
		v := r.Verdict
		warned := slices.ContainsFunc(r.Findings, func(f record.Finding) bool { return f.Severity != record.Info })
		plain := !j.Neighbours && (j.Storage == "" || j.Storage[:6] == "lustre")
		fault := ""
		switch {
		case v.Path != j.Path && v.Path != record.PathUnknown:
			fault = "the verdict is wrong"
		case v.Path == record.PathUnknown && (j.Logged || plain && j.Storage == "" && j.Path != record.PathMixed):
			fault = "the evidence is enough for a verdict"
		case v.AllClear && !j.healthy():
			fault = "the all-clear is false"
		case !v.AllClear && j.healthy() && j.Logged && plain && (j.Storage != "lustre over tcp" || j.Fabric == "") && (j.Fabric != "" || j.Management == ""):
			fault = "the all-clear was earned"
		case j.Logged && (!named(r, "straggler", j.Straggler) || !named(r, "packets-lost", j.Loss >= 0.01)):
			fault = "the slow node is not named"
		case (find(r, "rails-unused") != nil) != j.FullRail && j.Storage == "" && (j.FullRail || j.Seconds > 200):
			fault = "the idle rail is misjudged"
		case warned && j.Fabric == "" && j.Logged && j.healthy():
			fault = "plain TCP raises a warning"
		}
		if fault != "" {
			t.Errorf("%s: %s %s for %+v", fault, v.Path, v.Witnesses, j)
		}
		if v.Path != record.PathUnknown && !j.Logged {
			known++
		}
		if v.AllClear {
			cleared++
		}
	}
	t.Logf("%d verdicts from counters alone, and %d all-clears", known, cleared)
}
