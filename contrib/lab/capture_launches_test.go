//go:build lab

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

// TestCaptureLaunches covers the ways of starting ranks other than one mpirun or srun of one program.
func TestCaptureLaunches(t *testing.T) {
	c := Start(t, Options{Nodes: 2})
	for _, test := range []struct {
		name, series, script string
		launches             []string // the size and program of each
	}{
		{"several launches", "4.1 5.0", `bash -ec 'mpirun --bind-to none probe all; srun -K --mpi=pmix -N 2 -n2 probe ring'`,
			[]string{"4 probe", "2 probe"}},
		{"MPMD", "3.1 4.0 4.1 5.0", `$LAUNCH -n 1 probe all : -n 3 env HOLD=1 probe all`, []string{"4 probe"}},
		// With or without capture, 4.0.5 cannot reach ranks spawned on another node, and the prted of 5.0.11 corrupts its heap.
		{"spawn", "3.1 4.1", `$LAUNCH -n 2 probe all spawn`, []string{"2 probe", "2 probe spawned"}},
		{"singleton", "3.1 4.0 4.1 5.0", `probe all`, []string{"1 probe"}},
		{"wrapper script", "4.1 5.0", `$LAUNCH bash -c 'HOLD=1 probe all; true'`, []string{"4 probe"}},
		{"shim met twice", "4.1", `$LAUNCH sh -c 'exec jobwire-rank --dir=$(echo $PWD/.jobwire-*) -- probe all'`, []string{"4 probe"}},
		{"mpirun inside a step", "4.1", `srun -N1 -n1 sh -c 'exec mpirun --bind-to none -H n1 -n 1 probe all'`, []string{"1 sh", "1 probe"}},
	} {
		for _, series := range captureSeries() {
			if !strings.Contains(test.series, series) {
				continue
			}
			setup := captureMPI(t, c, series) + captureLean
			t.Run(series+"/"+test.name, func(t *testing.T) {
				t.Parallel()
				r, _, dir := captureMpirun.captured(t, c, 2, setup+captureRun+test.script)
				var got []string
				for _, l := range r.Launches {
					got = append(got, fmt.Sprint(*l.Size, " ", *l.Program))
					if l.Parent != nil && *l.Parent == r.Launches[0].ID {
						got[len(got)-1] += " spawned"
					}
				}
				if diff := cmp.Diff(test.launches, got); diff != "" {
					t.Errorf("launches (-want +got):\n%s", diff)
				}
				CheckRanks(t, r, ReadTruth(t, dir+"/truth"))
			})
		}
	}
}

// TestCaptureRun covers what `jobwire run` adds to the ranks' own words, on a cluster that also has the hooks.
func TestCaptureRun(t *testing.T) {
	c := Start(t, Options{Nodes: 2, Hooks: true})
	t.Run("bytes per launch", func(t *testing.T) { captureTestBytes(t, c) }) // before the others, which would add theirs
	// The others launch outside Slurm too, and a job takes its user's launches on its nodes for its own.
	t.Run("unshared folder", func(t *testing.T) { captureTestUnshared(t, c) })
	for name, test := range map[string]func(*testing.T, *Cluster){
		"settings":             captureTestSettings,
		"mpi4py":               captureTestMpi4py,
		"subprocess":           captureTestSubprocess,
		"no MPI":               captureTestNoMPI,
		"hung folder":          captureTestHung,
		"many windows":         captureTestWindows,
		"UCX's warnings":       captureTestUCXWarnings,
		"srun's step and task": captureTestSrunTask,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func captureTestBytes(t *testing.T, c *Cluster) {
	r, _, _ := captureMpirun.captured(t, c, 1, captureRun+`sh -c 'mpirun xfer send 16 && srun -K --mpi=pmix xfer send 48'`)
	if len(r.Launches) != 2 {
		t.Fatalf("%d launches, want 2", len(r.Launches))
	}
	for mib, traffic := range map[float64]record.Traffic{16: r.Launches[0].Traffic, 48: r.Launches[1].Traffic, 64: r.Traffic} {
		if got := float64(record.Or(traffic.Ethernet.TxBytes, 0)) / (1 << 20); got < mib || got > 1.01*mib {
			t.Errorf("%.3f MiB for a payload of %.0f", got, mib)
		}
	}
}

func captureTestSettings(t *testing.T, c *Cluster) {
	needsOpenMPI4(t)
	r, _, dir := captureShell.captured(t, c, 1, `mkdir .openmpi; printf '# mine\nbtl = self,tcp\n' >.openmpi/mca-params.conf
		export HOME=$PWD UCX_TLS=tcp FI_OPX_UUID=00112233
		`+captureRun+`$LAUNCH -x HOME -x UCX_TLS --mca osc sm probe none`)
	var got []string
	for _, s := range r.Launches[0].Settings {
		got = append(got, fmt.Sprint(s.Name, "=", s.Value, " ", s.Source, " ", record.Or(s.File, "-"), " ", record.Or(s.Line, 0)))
	}
	const debian = "/etc/openmpi/openmpi-mca-params.conf"
	line := func(name string) string { return c.Run(t, "n1", "grep -n '^"+name+" *=' "+debian+" | cut -d: -f1") }
	want := []string{
		"FI_OPX_UUID= environment - 0",
		"UCX_TLS=tcp environment - 0",
		"btl=self,tcp file " + dir + "/.openmpi/mca-params.conf 2",
		"btl_base_warn_component_unused=0 file " + debian + " " + line("btl_base_warn_component_unused"),
		"hwloc_base_binding_policy=none environment - 0", // --bind-to none
		"mpi_yield_when_idle=1 environment - 0",
		"mtl=^ofi file " + debian + " " + line("mtl"),
		"osc=sm environment - 0",
		"pml=^ucx file " + debian + " " + line("pml"),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("settings (-want +got):\n%s", diff)
	}
}

func captureTestMpi4py(t *testing.T, c *Cluster) {
	r, _, _ := captureMpirun.captured(t, c, 1, "export "+captureUCX+"\n"+captureRun+
		`$LAUNCH /usr/bin/python3 -c 'import time; time.sleep(0.2); from mpi4py import MPI; MPI.COMM_WORLD.bcast(1); time.sleep(1)'`)
	ranks := captureRanks(r)
	if len(ranks) != 2 || *ranks[0].PML != "ucx" || ranks[0].Path != record.PathTCP || *r.Launches[0].MPI.Version != SystemVersion {
		t.Errorf("launches are %+v, want two ranks of %s with pml ucx over TCP", r.Launches, SystemVersion)
	}
}

// captureTestSubprocess has Python close the rank's descriptors and keep its variables, and then fills the low numbers.
func captureTestSubprocess(t *testing.T, c *Cluster) {
	for _, l := range []captureLauncher{captureMpirun, captureSrun} {
		r, result, dir := l.captured(t, c, 1, `cat >rank.py <<'END'
import os, time
files = [open(f"mine.{os.uname().nodename}.{i}", "w") for i in range(200)]
from mpi4py import MPI
print("sum", MPI.COMM_WORLD.allreduce(1))
time.sleep(1)
END
ulimit -Sn 256
`+captureRun+`$LAUNCH /usr/bin/python3 -c 'import subprocess, sys; subprocess.run([sys.executable, "rank.py"], check=True)'`)
		files, _ := filepath.Glob(dir + "/mine.*")
		if len(files) != 400 || strings.Count(result.Stdout, "sum 2") != 2 || result.Stderr != "" {
			t.Errorf("%s: %d files, output %+v", l.name, len(files), result)
		}
		for _, file := range files {
			if text, err := os.ReadFile(file); err != nil || len(text) > 0 {
				t.Errorf("%s: %s holds %q (%v)", l.name, file, text, err)
			}
		}
		if len(captureRanks(r)) != 2 || slices.Contains(Findings(r), "capture-incomplete") {
			t.Errorf("%s: the launches are %+v, and the findings %v", l.name, r.Launches, Findings(r))
		}
	}
}

func captureTestNoMPI(t *testing.T, c *Cluster) {
	r, result, _ := captureSrun.captured(t, c, 1, captureRun+"$LAUNCH hostname")
	if slices.Sorted(strings.FieldsSeq(result.Stdout))[1] != "n2" || r.Launches[0].MPI != nil || len(r.Findings) > 0 {
		t.Errorf("output %q, launches %+v, findings %v", result.Stdout, r.Launches, Findings(r))
	}
	for _, n := range r.Nodes {
		if n.Traffic.Ethernet.TxBytes == nil {
			t.Errorf("%s has no counters", *n.Name)
		}
	}
}

func captureTestUnshared(t *testing.T, c *Cluster) {
	dir := c.TempDir(t)
	id := c.Batch(t, "-N2 -n2", "export TRUTH_DIR="+dir+"; jobwire run --dir /var/tmp --out "+dir+"/run.out -- mpirun probe all")
	CheckRanks(t, c.Record(t, id), ReadTruth(t, dir))
	own := c.Record(t, dir+"/run.out")
	if len(own.Nodes) != 2 || own.Nodes[1].Status != record.Missing || own.Verdict.Path == record.PathLocal {
		t.Errorf("run's own record has nodes %+v and path %s, want n2 missing", own.Nodes, own.Verdict.Path)
	}
	if left := c.Run(t, "n2", "ls -A /var/tmp"); strings.Contains(left, "jobwire") {
		t.Errorf("n2 was left with %s", left)
	}
}

// captureTestHung has --dir hang for good: before the command starts, on another node only, and while the command runs.
func captureTestHung(t *testing.T, c *Cluster) {
	for name, test := range map[string]struct {
		host, says string
		late       bool
		ranks      int
	}{
		"from the start":  {"n1", "does not answer", false, 2}, // the lab's nodes share the /tmp that it falls back on
		"on another node": {"n2", "", false, 1},
		"half-way":        {"n1", "left behind", true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := c.TempDir(t)
			if !test.late {
				hang(t, c, test.host, dir)
			}
			var result Result
			var work string
			var running sync.WaitGroup
			running.Go(func() {
				result, work = captureShell.try(t, c, 1, captureLean+"TMPDIR=/tmp timeout 30 jobwire run -q --out r.json --dir "+dir+
					` -- sh -c 'touch "$0.started"; until [ -e "$0.go" ]; do sleep 0.05; done; '"$LAUNCH"' probe all; exit 3' `+dir)
			})
			Eventually(t, "the command to start", func() bool { _, err := os.Stat(dir + ".started"); return err == nil })
			if test.late {
				hang(t, c, test.host, dir)
			}
			must(t, os.WriteFile(dir+".go", nil, 0o644))
			running.Wait()
			if result.Status != 3 || strings.Count(result.Stdout+result.Stderr, "err rank") != 2 || !strings.Contains(result.Stderr, test.says) {
				t.Fatalf("got %+v", result)
			}
			if r := c.Record(t, work+"/r.json"); len(captureRanks(r)) != test.ranks || r.Verdict.AllClear && test.ranks < 2 {
				t.Errorf("%d ranks, want %d; verdict %+v", len(captureRanks(r)), test.ranks, r.Verdict)
			}
		})
	}
}

func captureTestWindows(t *testing.T, c *Cluster) {
	needsOpenMPI4(t)
	r, result, dir := captureShell.captured(t, c, 1, captureLean+"OMPI_MCA_osc=pt2pt "+captureRun+"mpirun -n 1 windows 100000")
	if osc := r.Launches[0].Ranks[0].OSC; len(osc) != 1 || record.Or(osc[0].Windows, 0) != 100000 || result.Stderr != "" {
		t.Errorf("OSC is %+v, stderr %q; want 100000 windows", osc, result.Stderr)
	}
	if size := c.Run(t, "n1", "zcat "+dir+"/r.logs.gz | wc -c"); len(size) > 5 {
		t.Errorf("the log has %s bytes", size)
	}
}

func captureTestUCXWarnings(t *testing.T, c *Cluster) {
	needsOpenMPI4(t)
	r, result, _ := captureShell.captured(t, c, 1, "export UCX_NO_SUCH_SETTING=1 "+captureUCX+"\n"+captureRun+"mpirun -n 1 probe none")
	if !strings.Contains(result.Stdout, "UCX  WARN") || strings.Contains(result.Stdout, "INFO") || r.Launches[0].Ranks[0].Lanes == nil {
		t.Errorf("want UCX's warning alone on stdout, and lanes in the record; got %q and %+v", result.Stdout, r.Launches[0].Ranks)
	}
}

// captureTestSrunTask compares what a task finds, and what sacct calls its step.
func captureTestSrunTask(t *testing.T, c *Cluster) {
	_, result, _ := captureSrun.captured(t, c, 1, `greet() { echo hello; }; export -f greet; ulimit -Sn 1000
		task='greet; echo "$0 $SLURM_JOB_NAME $PATH"; ulimit -n; grep Sig[BI] /proc/self/status; echo children $(</proc/$$/task/$$/children)
			squeue -hs $SLURM_JOB_ID.$SLURM_STEP_ID -o %j'
		srun -N1 -n1 bash -c "$task"; echo ==
		`+captureRun+`bash -c 'srun -N1 -n1 bash -c "$0"' "$task"`)
	if plain, captured, _ := strings.Cut(result.Stdout, "==\n"); plain != captured || !strings.HasPrefix(plain, "hello") {
		t.Errorf("plain:\n%s\ncaptured:\n%s", plain, captured)
	}
}
