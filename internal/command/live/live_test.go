package live

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"jobwire/annotate"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/report"
	"jobwire/internal/slurm"
)

var began = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// node is a running launch of two ranks on one node, whose rank reaches the other by a BTL.
func node(rank int, btl string, fabric bool) evidence.Report {
	var output library.Rank
	output.Line([]byte("[n:7] selected ob1 best priority 20"))
	if btl != "" {
		output.Line(fmt.Appendf(nil, "[n:7] mca: bml: Using %s btl for send to [[5,1],%d] on node far", btl, 1-rank))
	}
	counters := &evidence.Snapshot{Version: evidence.Version, Time: began, Devices: []evidence.Device{
		{Name: "eth0", Class: record.ClassEthernet, State: record.Active, Counters: map[string]uint64{"tx_bytes": 1, "rx_bytes": 1}},
	}}
	if fabric {
		counters.Devices = append(counters.Devices, evidence.Device{
			Name: "mlx5_0:1", Class: record.ClassRDMA, Driver: "mlx5_core", State: record.Active, LinkLayer: evidence.InfiniBand,
			Counters: map[string]uint64{"port_xmit_data": 1, "port_rcv_data": 1},
		})
	}
	return evidence.Report{Name: fmt.Sprint("n", rank+1), Launches: []evidence.Launch{{
		ID: "7", Size: 2, Program: "lmp", MPI: "4.1.4", Start: began, Before: counters,
		Settings: []record.Setting{{Name: "pml", Value: "^ucx", Source: record.FromEnvironment}},
		Ranks:    []evidence.Rank{{Rank: &rank, Facts: output.Facts()}},
	}}}
}

func pair(btl string, fabric bool) []evidence.Report {
	return []evidence.Report{node(0, btl, fabric), node(1, btl, fabric)}
}

func watching(reports *[]evidence.Report, require bool) *Watch {
	return &Watch{Read: func() []evidence.Report { return *reports }, Input: annotate.Input{Mode: record.ModeRun}, Require: require}
}

func TestWatchIsSureOnlyOfTCPBetweenNodes(t *testing.T) {
	counted := pair("", true)
	for i := range counted {
		after := *counted[i].Launches[0].Before
		after.Devices = slices.Clone(after.Devices)
		after.Devices[0].Counters = map[string]uint64{"tx_bytes": 1 << 30, "rx_bytes": 1 << 30}
		counted[i].Launches[0].After = &after
	}
	for name, c := range map[string]struct {
		reports        []evidence.Report
		stops, notices bool
	}{
		"a fallback":             {pair("tcp", true), true, true},
		"TCP without a fabric":   {pair("tcp", false), true, false},
		"one node of two on TCP": {[]evidence.Report{node(0, "openib", true), node(1, "tcp", true)}, true, true},
		"RDMA":                   {pair("openib", true), false, false},
		"no peer yet":            {pair("", true), false, false},
		"only the counters":      {counted, false, false},
		"one node":               {pair("tcp", true)[:1], false, false},
	} {
		for require, want := range map[bool]bool{true: c.stops, false: c.notices} {
			w := watching(&c.reports, require)
			if early, late := w.look(began), w.look(began.Add(confirm)); early != nil || (late != nil) != want {
				t.Errorf("%s, required %v: sure at once %v, and after a second %v", name, require, early != nil, late != nil)
			}
		}
	}
}

func TestADoubtStartsTheWaitAgain(t *testing.T) {
	var reports []evidence.Report
	w := watching(&reports, true)
	for second, btl := range []string{"tcp", "openib", "tcp"} {
		reports = pair(btl, true)
		if w.look(began.Add(time.Duration(second)*confirm)) != nil {
			t.Fatalf("sure in second %d", second)
		}
	}
}

func TestALaunchOfUnknownSizeIsFollowed(t *testing.T) {
	var reports []evidence.Report
	w := watching(&reports, true)
	for second, btl := range []string{"", "tcp", "tcp"} {
		reports = pair(btl, true)
		reports[0].Launches[0].Size, reports[1].Launches[0].Size = 0, 0
		if sure := w.look(began.Add(time.Duration(second)*confirm)) != nil; sure != (second == 2) {
			t.Errorf("in second %d, sure is %v", second, sure)
		}
	}
}

func TestRefusalHasCauseAndFix(t *testing.T) {
	reports := pair("tcp", true)
	w := watching(&reports, true)
	run := w.last()
	reports, w = reports[:1], watching(&reports, true)
	w.Input = annotate.Input{Mode: record.ModeHooks, Allocated: []string{"n1", "n2"}}
	for _, r := range []*record.Record{run, w.last()} {
		if r == nil {
			t.Fatal("not sure")
		}
		var out strings.Builder
		Refuse(&out, "--require rdma", r)
		for _, want := range []string{"is not met by lmp", "[component-excluded]", "Fix   export OMPI_MCA_pml=ucx"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("want %q in:\n%s", want, &out)
			}
		}
		if line := report.Line(r); strings.Contains(line, "\n") || !strings.Contains(line, "[component-excluded]") {
			t.Error(line)
		}
	}
}

// fakeSlurm stands for Slurm's commands by shell scripts.
func fakeSlurm(t *testing.T, scripts map[string]string) slurm.Commands {
	dir := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return slurm.Commands(dir)
}

func TestFindJob(t *testing.T) {
	const row = `for arg; do d=${arg##*:}; done; row() { printf "%s$d" "$1" "$2" "$3" 1000 alice 1700000000 1 'n[1-2]' lab main '(null)' ` +
		`/home 'a|b` + "\n" + `43'; echo; }; `
	for script, want := range map[string]string{
		"row 43 42_1 RUNNING; row 42 '42_[2-9]' PENDING":       "42_1 43 1 [n1 n2] a|b\n43 <nil>",
		"row 43 42_1 RUNNING; row 42 42_2 RUNNING":             "2 running members",
		"row 42 42 PENDING":                                    "it is PENDING",
		"row 42 42 COMPLETING":                                 ErrEnded.Error(),
		"echo Invalid job id specified >&2; exit 1":            ErrEnded.Error(),
		"echo Unable to contact slurm controller >&2; exit 1 ": "Unable to contact",
	} {
		job, err := findJob(t.Context(), fakeSlurm(t, map[string]string{"squeue": row + script}), slurm.JobID{Number: 42})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintln(job.ID, job.RawID, job.Attempt, job.nodes, *job.Name, job.Account)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestRefusalWithoutAFabricIsNoAllClear(t *testing.T) {
	reports := pair("tcp", false)
	var out strings.Builder
	Refuse(&out, "--require rdma", watching(&reports, true).last())
	if strings.Contains(out.String(), "not your problem") || !strings.Contains(out.String(), "Fix   # run on nodes with an RDMA fabric") {
		t.Error(&out)
	}
}
