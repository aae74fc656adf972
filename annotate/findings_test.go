package annotate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/command/explain"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// paste returns what explain makes of some lines, which one process printed unless they start with a space.
func paste(lines ...string) Input {
	var text strings.Builder
	for _, line := range lines {
		if !strings.HasPrefix(line, " ") {
			text.WriteString("[n1:7] ")
		}
		text.WriteString(line + "\n")
	}
	reports, _, _ := explain.Files{Logs: []string{"-"}, Stdin: strings.NewReader(text.String())}.Reports()
	return Input{Mode: record.ModeExplain, Reports: reports}
}

func each(change func(*evidence.Report)) func(*Input) {
	return func(in *Input) {
		for i := range in.Reports {
			change(&in.Reports[i])
		}
	}
}

func set(name, value string) func(*Input) {
	return each(func(r *evidence.Report) {
		r.Launches[0].Settings = []record.Setting{{Name: name, Value: value, Source: record.FromFile, File: new("site.conf"), Line: new(68)}}
	})
}

func port(change func(before, after *evidence.Device)) func(*Input) {
	return func(in *Input) { change(&in.Reports[1].Before.Devices[0], &in.Reports[1].After.Devices[0]) }
}

func and(lines []string, more ...string) []string { return slices.Concat(lines, more) }

// ruleCase is a job that a rule fires on, and one that nearly is the same and that it leaves alone.
type ruleCase struct {
	id       string
	severity record.Severity
	says     string // in the summary, cause, remedy or evidence
	fires    Input
	spares   Input
}

func ruleCases() []ruleCase {
	const (
		probed   = "Checking distance from this process to device=mlx5_0"
		skipped  = "openib BTL: rdmacm CPC unavailable for use on mlx5_0:1; skipped"
		failed   = "select: init of component openib returned failure"
		firstQP  = "rdmacm CPC only supported when the first QP is a PP QP; skipped"
		ucx      = "selected ucx best priority 51"
		noCPC    = " No OpenFabrics connection schemes reported that they were able to be"
		badInit  = " WARNING: There was an error initializing an OpenFabrics device."
		freed    = "pt2pt component destroying window with id 3"
		rcLane   = "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)"
		winError = "*** MPI_ERR_WIN: invalid window"
	)
	rdma, eth := moved{rdmaTx: 64 * mib}, moved{ethTx: 64 * mib}
	tcp, openib := over("tcp"), over("openib")
	noRDMA := each(func(r *evidence.Report) {
		r.Before.Devices, r.After.Devices = r.Before.Devices[1:], r.After.Devices[1:]
	})
	roce := each(func(r *evidence.Report) {
		r.Before.Devices[0].LinkLayer, r.After.Devices[0].LinkLayer = "ethernet", "ethernet"
	})
	memlock := func(limit uint64) func(*Input) {
		return each(func(r *evidence.Report) { r.Launches[0].Memlock = &limit })
	}
	second := func(lines ...string) func(*Input) {
		return func(in *Input) { in.Reports[1].Launches[0] = ran("launch0", 1, lines...) }
	}
	rises := func(name string) func(*Input) {
		return port(func(before, after *evidence.Device) {
			before.Checked, after.Checked, after.Errors = 1, 1, map[string]uint64{name: 3}
		})
	}
	loads := func(framework string, names ...string) (lines []string) {
		lines = []string{"mca: base: components_register: registering framework " + framework + " components"}
		for _, name := range names {
			lines = append(lines, "mca: base: components_register: found loaded component "+name)
		}
		return append(lines, "mca: base: components_open: opening "+framework+" components")
	}
	noPT2PT := and(loads("osc", "sm", "rdma"), tcp...)
	cm := func(provider string) []string {
		return []string{"mtl:ofi:prov: " + provider, "select: component ofi selected", "selected cm best priority 25"}
	}
	neighbour := func(btl string) []string {
		return and(tcp, "mca: bml: Using self btl for send to [[5,1],0] on node here", "mca: bml: Using "+btl+" btl for send to [[5,1],1] on node here")
	}
	twoRanks := each(func(r *evidence.Report) {
		l := &r.Launches[0]
		l.Ranks = append(l.Ranks, evidence.Rank{Rank: new(1 - *l.Ranks[0].Rank), Facts: l.Ranks[0].Facts})
	})
	rates := func(bits ...uint64) func(*Input) {
		return func(in *Input) {
			in.Reports[0].After.Devices[0].RateBits, in.Reports[1].After.Devices[0].RateBits = bits[0], bits[1]
		}
	}
	omniPath := each(func(r *evidence.Report) { r.Before.Devices[0].Driver, r.After.Devices[0].Driver = "hfi1", "hfi1" })
	level := func(l record.ThreadLevel) func(*Input) {
		return each(func(r *evidence.Report) { r.Launches[0].Ranks[0].Process = &evidence.Process{ThreadLevel: l} })
	}
	const e, w, i = record.Error, record.Warning, record.Info
	return []ruleCase{
		{"tcp-fallback", w, "export OMPI_MCA_pml=ucx", pair(eth, tcp), pair(eth, tcp).with(noRDMA)},
		{"tcp-fallback", w, "jobwire doctor", pair(eth), pair(rdma)},
		{"btl-bypassed", i, "do not apply", pair(rdma, []string{ucx, rcLane}).with(exported("btl", "^tcp")), pair(rdma, []string{ucx, rcLane}).with(set("btl", "^uct,openib"))},
		{"btl-bypassed", i, "needs no BTL", pair(rdma, []string{failed}), pair(eth, []string{failed})},
		{"ranks-disagree", e, "ob1 and ucx", pair(eth, tcp).with(second(ucx)), pair(eth, tcp)},
		{"ranks-disagree", w, "Ranks on n2", pair(moved{rdmaTx: 64 * mib, ethTx: 64 * mib}, openib).with(second(tcp...)), pair(rdma, openib)},
		{"witnesses-disagree", w, "64.0 MiB", pair(rdma, tcp), pair(moved{}, tcp)},
		{"peer-unreachable", e, "must include self", paste(" At least one pair of MPI processes are unable to reach each other", " BTLs attempted: tcp", " Your MPI job"), paste(tcp...)},
		{"peer-unreachable", e, "No BTL reaches", pair(moved{}, over("vader")[:2]), pair(moved{}, tcp[:2])},

		{"openib-no-cpc", w, "mlx5_0", pair(eth, and(tcp, probed, failed)).with(roce), pair(eth, and(tcp, probed, failed))},
		{"openib-no-cpc", i, "does not need openib", pair(rdma, []string{skipped, failed, ucx, rcLane}), pair(rdma, and(openib, skipped))},
		{"openib-no-cpc", w, "rdmacm,udcm", paste(noCPC, " CPCs attempted: rdmacm"), paste(" CPCs attempted: rdmacm")},
		{"rdmacm-first-qp", w, "receive_queues=P,", pair(eth, and(tcp, firstQP, skipped, failed)), pair(eth, and(tcp, skipped, failed))},
		{"rdmacm-threads", w, "MPI_Init_thread", paste(probed, skipped, failed), paste(probed, firstQP, skipped, failed)},
		{"rdmacm-threads", w, "no reason", pair(eth, and(tcp, probed, skipped, failed)), paste(skipped, failed)},
		{"rdmacm-no-ip", w, "address", paste("openib BTL: rdmacm IP address not found on port", skipped, failed), paste(skipped, failed)},
		{"openib-ib-not-allowed", w, "allow_ib is set", pair(eth, and(tcp, probed, failed)), pair(eth, and(tcp, probed, failed)).with(set("btl_openib_allow_ib", "1"))},
		{"openib-device-failed", i, "does not need openib", paste(badInit, " Local device: hfi1_0"), paste(" WARNING: There was an error.")},

		{"ucx-declined", w, "pml_ucx_devices=any", pair(eth, and(tcp, "support level is transports only")), pair(rdma, []string{"support level is transports only", ucx})},
		{"ucx-declined", i, "no working fabric", pair(eth, and(tcp, "support level is none")).with(noRDMA), pair(eth, tcp)},
		{"ucx-over-tcp", w, "export UCX_TLS=all", pair(eth, []string{ucx, "ep_cfg[1]: tag(tcp/eth0)"}).with(set("UCX_TLS", "tcp,self")), pair(rdma, []string{ucx, "ep_cfg[0]: tag(self/memory tcp/eth0)", rcLane})},
		{"ucx-device-missing", w, "mlx5_9:1", paste("UCX  WARN  network device 'mlx5_9:1' is not available"), paste("UCX  WARN  unused env variable")},
		{"ofi-over-tcp", w, "provider net", pair(eth, cm("net")), pair(rdma, cm("verbs;ofi_rxm"))},
		{"fabric-unavailable", w, "Invalid argument", paste("UCX ERROR ibv_alloc_pd() failed: Invalid argument"), paste("UCX ERROR open(x) failed: Invalid argument")},

		{"osc-pt2pt", w, "OMPI_MCA_osc=ucx,sm", pair(rdma, and(openib, freed)), pair(rdma, and(openib, "rdma component destroying window with id 3"))},
		{"osc-over-tcp", w, "osc pt2pt", pair(eth, and(tcp, freed)), pair(eth, and(tcp, freed)).with(noRDMA)},
		{"osc-none-available", e, "OMPI_MCA_osc=^ucx", paste("*** An error occurred in MPI_Win_create", winError), paste("*** An error occurred in MPI_Win_fence", winError)},
		{"osc-none-available", e, "exit status 53", pair(moved{}, noPT2PT).with(func(in *Input) { in.Job = &record.Job{ExitCode: new("53:0")} }), pair(moved{}, noPT2PT).with(func(in *Input) { in.Status = 1 })},
		{"osc-not-shown", i, "osc_base_verbose", paste("mca: base: components_open: opening osc components"), paste("mca: base: components_open: opening osc components", freed)},

		{"component-excluded", w, "pml=^ucx (site.conf:68)", pair(eth, tcp).with(set("pml", "^ucx")), pair(eth, tcp).with(set("pml", "^cm"))},
		{"component-excluded", e, "btl tcp", pair(moved{}, over("vader")[:2]).with(set("btl", "self,vader")).with(noRDMA), pair(eth, tcp).with(set("btl", "self,tcp")).with(noRDMA)},
		{"component-excluded", e, "pml=^ucx", pair(eth, []string{ucx}).with(second(and(loads("pml", "ob1"), tcp...)...)).with(func(in *Input) {
			in.Reports[1].Launches[0].Settings = []record.Setting{{Name: "pml", Value: "^ucx"}}
		}), pair(eth, []string{ucx})},
		{"component-missing", w, "--with-ucx", pair(eth, and(loads("pml", "ob1"), tcp...)), pair(eth, and(loads("pml", "ob1", "ucx"), tcp...))},
		{"component-missing", e, "pml ucx", paste("PML ucx cannot be selected"), paste("this cannot be selected")},
		{"memlock-low", w, "64 KiB", pair(eth, tcp).with(memlock(64 << 10)), pair(eth, tcp).with(memlock(8 << 30))},
		{"port-down", w, "on n2", pair(eth, tcp).with(port(func(a, b *evidence.Device) { a.State, b.State = "down", "down" })), pair(eth, tcp)},
		{"tcp-connect-failed", e, "No route to host", paste("connect() to 172.17.0.1 failed: No route to host"), paste("btl:tcp: connect() to 10.0.0.1:1024 completed")},
		{"cma-denied", w, "single_copy_mechanism=none", paste("Read -1, expected 4096, errno = 1"), paste("Read -1, expected 4096, errno = 14")},
		{"harmless-message", i, "defaults", paste(" WARNING: No preset parameters were found for the device"), paste(badInit)},

		{"shared-memory-unused", w, "OMPI_MCA_btl=self,vader,tcp", pair(eth, neighbour("tcp")).with(twoRanks), pair(eth, neighbour("vader")).with(twoRanks)},
		{"shared-memory-unused", w, "unset UCX_TLS", pair(rdma, []string{ucx, "intra-node cfg#1 tag(rc_mlx5/mlx5_0:1)"}).with(twoRanks), pair(rdma, []string{ucx, "intra-node cfg#1 tag(sysv/memory rc_mlx5/mlx5_0:1)"}).with(twoRanks)},
		{"shared-memory-unused", w, "sockets", pair(eth, cm("tcp")).with(twoRanks), pair(eth, cm("tcp"))},
		{"link-slow", w, "25 Gb/s instead of 100 Gb/s", pair(rdma).with(rates(100e9, 25e9)), pair(rdma).with(rates(25e9, 25e9))},
		{"traffic-unexplained", w, "over TCP", pair(moved{64 * mib, 0, 64 * mib, 64 * mib}, openib), pair(moved{64 * mib, 0, 3 * mib, 3 * mib}, openib)},
		{"component-missing", w, "--with-psm2", pair(eth, and(loads("mtl", "ofi"), tcp...)).with(omniPath), pair(eth, and(loads("mtl", "psm2"), tcp...)).with(omniPath)},
		{"tcp-connect-failed", e, "ip -br address", pair(eth, and(tcp, "connect() to 172.17.0.1 failed: No route to host")).with(set("btl_tcp_if_include", "docker0")), pair(eth, tcp)},
		{"rdmacm-threads", w, "refuses this program's thread level", pair(eth, and(tcp, probed, skipped, failed)).with(level(record.Funneled)), pair(eth, and(tcp, probed, skipped, failed)).with(level(record.Single))},
		{"link-errors", w, "link_downed rose by 3", pair(rdma).with(rises("link_downed")), pair(rdma).with(rises("port_xmit_wait"))},
		{"shared-node", w, "n[1-2]", pair(eth).with(each(func(r *evidence.Report) { r.SharedJobs = new(1) })), pair(eth)},
		{"node-missing", w, "of n2", pair(eth).with(func(in *Input) { in.Reports = in.Reports[:1] }), pair(eth)},
		{"counter-unreliable", w, "reset", pair(rdma).with(port(func(before, _ *evidence.Device) { before.Counters["port_xmit_data"] = 9 })), pair(rdma)},
		{"capture-incomplete", w, "1 of 2 ranks", pair(eth, tcp).with(func(in *Input) { in.Reports[1].Launches = nil }), pair(eth, tcp)},
		{"no-evidence", i, "jobwire run", paste(" Hello, world"), paste(tcp...)},
	}
}

func find(r record.Record, id string) *record.Finding {
	if i := slices.IndexFunc(r.Findings, func(f record.Finding) bool { return f.ID == id }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

func TestRules(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range slices.Concat(ruleCases(), failureCases(), libraryCases(), speedCases()) {
		tested[c.id] = true
		t.Run(c.id, func(t *testing.T) {
			f := find(Record(c.fires), c.id)
			if f == nil {
				t.Fatal("it does not fire")
			}
			text := fmt.Sprint(f.Summary, record.Or(f.Cause, ""), record.Or(f.Remedy, ""), f.Evidence)
			if f.Severity != c.severity || !strings.Contains(text, c.says) {
				t.Errorf("want %s with %q, got %s: %s", c.severity, c.says, f.Severity, text)
			}
			if f := find(Record(c.spares), c.id); f != nil {
				t.Errorf("it fires on the near miss: %s", f.Summary)
			}
		})
	}
	for _, id := range advice.IDs() {
		if !tested[id] {
			t.Errorf("%s has no test", id)
		}
	}
}

func TestRootCauseLeads(t *testing.T) {
	r := Record(pair(moved{ethTx: 64 * mib}, and(over("tcp"), "Checking distance from this process to device=mlx5_0",
		"openib BTL: rdmacm CPC unavailable for use on mlx5_0:1; skipped", "select: init of component openib returned failure",
	)).with(set("btl_openib_allow_ib", "1")))
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprint(f.ID, f.CausedBy))
	}
	if want := "rdmacm-threads[] openib-no-cpc[rdmacm-threads] tcp-fallback[rdmacm-threads openib-no-cpc]"; strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestLaunchesShareAFinding(t *testing.T) {
	r := Record(pair(moved{ethTx: 64 * mib}, over("tcp"), over("tcp"), over("tcp")))
	if len(r.Findings) != 1 || r.Findings[0].Launch != nil || *r.Findings[0].Hosts != "n[1-2]" {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestWithoutALogAPMLThatLostHasSteppedAside(t *testing.T) {
	watched := func(driver string, absent []string, settings ...record.Setting) record.Record {
		return Record(pair(exchanged(0, 64), onTCP).with(
			eachDevice(0, func(d *evidence.Device) { d.Driver = driver }),
			eachLaunch(0, func(l *evidence.Launch) {
				l.MPI, l.Settings = "4.1.4", settings
				l.Ranks[0].Facts.Clues, l.Ranks[0].Facts.Absent = nil, absent
			})))
	}
	for driver, namesDevices := range map[string]bool{"irdma": true, "mlx5_core": false} {
		f := find(watched(driver, nil), "ucx-declined")
		if f == nil || f.Confidence != record.Likely || strings.Contains(f.Summary, "pml_ucx_devices") != namesDevices {
			t.Errorf("%s: %+v", driver, f)
		}
	}
	for name, r := range map[string]record.Record{
		"not built": watched("irdma", []string{"pml ucx"}), "excluded": watched("irdma", nil, record.Setting{Name: "pml", Value: "^ucx"}),
	} {
		if f := find(r, "ucx-declined"); f != nil {
			t.Errorf("%s: %+v", name, f)
		}
	}
}
