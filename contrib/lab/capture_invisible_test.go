//go:build lab

package lab

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

// captureCase is a script in which $RUN is either nothing or `jobwire run`.
type captureCase struct {
	name, script string
	srun         bool   // also under srun
	dies         bool   // the launcher kills ranks
	ranks        int    // whose PML the record must have
	gap          string // that the record must mention
	shows        string // in the output of both runs, as proof that the case did what it is named for
}

// captureWrapper makes ./wrapper, which runs some lines and then its arguments.
func captureWrapper(lines string) string {
	return "cat >wrapper <<'END'\n#!/bin/bash\n" + lines + "\nexec \"$@\"\nEND\nchmod +x wrapper\n"
}

const captureAgent = `export OMPI_MCA_orte_fork_agent=$PWD/wrapper PRTE_MCA_odls_base_exec_agent=$PWD/wrapper` + "\n"

var captureCases = []captureCase{
	{name: "success", script: `$RUN $LAUNCH probe all`, srun: true, ranks: 2, shows: "err rank"},
	{name: "exit 3", dies: true, script: `$RUN $LAUNCH probe all exit3`, srun: true, ranks: 2, shows: "err rank"},
	{name: "abort", dies: true, script: `$RUN $LAUNCH probe all crash=abort`, srun: true, ranks: 2, shows: "err rank"},
	{name: "segfault", dies: true, script: `$RUN $LAUNCH probe all crash=segv`, srun: true, ranks: 2, shows: "Segmentation"},
	{name: "SIGKILL", dies: true, script: `$RUN $LAUNCH probe all crash=kill`, srun: true, ranks: 2, shows: "Killed"},
	{name: "unreachable peer", dies: true, ranks: 2, shows: "xfer rank",
		script: `OMPI_MCA_btl=self,vader $RUN $LAUNCH -n 1 xfer send 1 : -n 1 xfer send 0 single 60`},
	{name: "Ctrl-C", dies: true, ranks: 2, shows: "xfer rank", script: `
		: >out; set -m; $RUN $LAUNCH xfer send 1 single 60 >out & set +m
		until [ "$(grep -c xfer out)" = 2 ]; do sleep 0.05; done
		kill -INT -- -$!; wait $! || status=$?; cat out; exit $status`},
	{name: "stdin", srun: true, shows: "read: hello", script: `echo hello | $RUN $LAUNCH sh -c 'read line; echo "read: $line"'`},
	{name: "noisy", script: `OMPI_MCA_osc=$OSC $RUN $LAUNCH noisy 2>&1 | tr -d '\n' | grep -o '[a-z.]*' | sort | uniq -c | tr 0-9 a-j`,
		srun: true, ranks: 2, shows: "step"},
	{name: "libfabric on unbound ranks", srun: true, ranks: 2, shows: "err rank",
		script: `[[ $SERIES < 4.1 ]] || export ` + captureOFI + `; $RUN $LAUNCH probe all`},
	{name: "own verbosity", script: `HOLD=1 OMPI_MCA_pml_base_verbose=10 $RUN $LAUNCH probe all`,
		srun: true, ranks: 2, shows: "selected ob1"},
	{name: "own verbosity in a file", ranks: 2, shows: "Using tcp", script: `
		mkdir .openmpi; echo 'btl_base_verbose = 5' >.openmpi/mca-params.conf; HOLD=1 HOME=$PWD $RUN $LAUNCH -x HOME probe ring`},
	{name: "own agent", ranks: 2, shows: "agent ran", script: captureWrapper("echo agent ran") + captureAgent + `HOLD=1 $RUN $LAUNCH probe all`},
	{name: "own agent on the command line", ranks: 2, shows: "agent ran",
		script: captureWrapper("echo agent ran") + `HOLD=1 $RUN $LAUNCH $AGENT_OPTION $PWD/wrapper probe all`},
	{name: "own agent in a file", ranks: 2, shows: "agent ran", script: captureWrapper("echo agent ran") + `
		mkdir .openmpi .prte; echo "orte_fork_agent = $PWD/wrapper" >.openmpi/mca-params.conf
		echo "odls_base_exec_agent = $PWD/wrapper" >.prte/mca-params.conf; HOLD=1 HOME=$PWD $RUN $LAUNCH probe all`},
	{name: "abbreviated option", gap: "left alone", shows: "n2", script: `$RUN sh -c 'srun --kill hostname'`},
	{name: "full folder", srun: true, shows: "err rank", script: `${RUN:+jobwire run -q --out r.json --dir /var/full --} $LAUNCH probe all`},
	{name: "unwritable folder", shows: "err rank",
		script: `$RUN bash -c 'chmod -f 500 .jobwire-* || true; $0 probe all; chmod -f 700 .jobwire-* || true' "$LAUNCH"`},
	{name: "killed watcher", srun: true, shows: "xfer rank", script: `export ` + captureUCX + `
		: >out; $RUN $LAUNCH xfer send 1 single 2 >out & until [ "$(grep -c xfer out)" = 2 ]; do sleep 0.05; done
		ours=$(grep -lsa TRUTH_DIR=$TRUTH_DIR /proc/[0-9]*/environ | cut -d/ -f3 | paste -sd'|')
		for watcher in $(pgrep -f '^/usr/bin/jobwire watch'); do
			if grep -qsE "^Pid:.($ours)$" /proc/$watcher/fdinfo/*; then kill -KILL $watcher; killed=1; fi
		done
		wait $!; cat out; [[ -z $RUN || $killed ]]`},
	{name: "shim missing on n2", srun: true, ranks: 1, gap: "1 of 2 ranks", shows: "err rank",
		script: `cp "$(command -v probe)" ./local; ${RUN:+/var/tmp/$RUN} $LAUNCH local all`},
	{name: "odd variable where the shim is missing", shows: "a.b=2", script: `${RUN:+/var/tmp/$RUN} $LAUNCH -x a.b=2 env | grep ^a.b=`},
}

// TestCaptureIsInvisible runs each case with and without capture, and compares what the user gets.
func TestCaptureIsInvisible(t *testing.T) {
	c := Start(t, Options{Nodes: 2, Setup: "mkdir /var/full"})
	c.Run(t, "n1", "cp /usr/bin/jobwire /usr/bin/jobwire-rank /var/tmp/")
	c.Run(t, "n1", "mount -t tmpfs -o size=4k,mode=1777 full /var/full; head -c 4096 /dev/zero >/var/full/ballast")
	compareUnderRun(t, c)
	for layer, series := range captureSeries() {
		setup := captureMPI(t, c, series) + captureLean + "SERIES=" + series + ` OSC=pt2pt AGENT_OPTION="--mca orte_fork_agent"` + "\n"
		if series >= "5" {
			setup += `OSC=rdma AGENT_OPTION="--prtemca odls_base_exec_agent"` + "\n"
		}
		setup += "export OMPI_MCA_odls_base_sigkill_timeout=0\n" // by default mpirun gives its ranks a second to die
		for row, test := range captureCases {
			for column, l := range []captureLauncher{captureMpirun, captureSrun} {
				if l == captureSrun && (!test.srun || series < "4.1") || (series < "4.1" || series >= "6") && test.name == "killed watcher" ||
					!sampled(layer, row, column) {
					continue
				}
				t.Run(series+"/"+l.name+"/"+test.name, func(t *testing.T) {
					t.Parallel()
					test.compare(t, c, l, setup)
				})
			}
		}
	}
}

func (test captureCase) compare(t *testing.T, c *Cluster, l captureLauncher, setup string) record.Record {
	dir, diff := test.runBoth(t, c, l, setup)
	if diff != "" {
		t.Errorf("(-plain +captured):\n%s", diff)
	}
	r := c.Record(t, dir+"/r.json")
	if test.ranks > 0 && len(captureRanks(r)) != test.ranks {
		t.Errorf("the record has the PML of %d ranks, want %d", len(captureRanks(r)), test.ranks)
	}
	if text, _ := os.ReadFile(dir + "/r.json"); !strings.Contains(string(text), test.gap) {
		t.Errorf("the record does not say %q; its findings are %v", test.gap, Findings(r))
	}
	if left := c.Run(t, "n1", "ls -A "+dir); strings.Contains(left, ".jobwire-") {
		t.Errorf("the capture folder is still there:\n%s", left)
	}
	return r
}

// runBoth makes both runs at once, and returns the folder of the captured one and their difference.
func (test captureCase) runBoth(t *testing.T, c *Cluster, l captureLauncher, setup string) (dir, diff string) {
	skipUnlessPossible(t, l.command+test.script) // before there is a second goroutine
	var plain Result
	var plainDir string
	var running sync.WaitGroup
	running.Go(func() { plain, plainDir = l.try(t, c, 1, setup+"RUN=\n"+test.script) })
	captured, dir := l.try(t, c, 1, setup+"RUN='"+captureRun+"'\n"+test.script)
	running.Wait()
	if plain.Status == 124 || captured.Status == 124 { // of timeout(1)
		return dir, fmt.Sprintf("a run hung\nplain: %+v\ncaptured: %+v", plain, captured)
	}
	if !strings.Contains(plain.Stdout+plain.Stderr, test.shows) {
		return dir, fmt.Sprintf("the plain run does not show %q: %+v", test.shows, plain)
	}
	if test.dies && l == captureMpirun {
		plain.Stderr, captured.Stderr = captureHelp.ReplaceAllString(plain.Stderr, ""), captureHelp.ReplaceAllString(captured.Stderr, "")
	}
	without, with := captureSeen(t, plain, plainDir), captureSeen(t, captured, dir)
	if test.dies && l == captureSrun { // Slurm can drop the last line of a task that it kills, with or without capture
		for _, lines := range []*[]string{&without.Stdout, &without.Stderr, &with.Stdout, &with.Stderr} {
			*lines = slices.Compact(*lines)
		}
	}
	return dir, cmp.Diff(without, with)
}

// captureRanks returns the ranks whose PML is known.
func captureRanks(r record.Record) (ranks []record.Rank) {
	for _, launch := range r.Launches {
		ranks = append(ranks, launch.Ranks...)
	}
	return slices.DeleteFunc(ranks, func(rank record.Rank) bool { return rank.PML == nil })
}

// captureView is what a user can tell of a run.
type captureView struct {
	Status         int
	Stdout, Stderr []string
	Chosen         []Truth
}

var (
	captureVaries = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+ *|\x00`) // UCX pads its pids
	// Slurm's account of which task died first differs from run to run. So does PRRTE's complaint about a rank that has ended before
	// its input came, also without jobwire.
	captureRacy = regexp.MustCompile(`(?m)^(srun|slurmstepd[^:]*): .*$|^.*PRTE ERROR: .* iof_hnp.c .*$`)
	// A rank sends its help texts to mpirun past the capture. Those of one that dies now and then come garbled, or not at all.
	captureHelp = regexp.MustCompile(`(?ms)^-{70,}$.*?^-{70,}$|^\[[^\n]*(ORTE_ERROR_LOG|PMIX ERROR|more process|aggregate|\] \*\*\* )[^\n]*$`)
)

// captureSeen leaves out what differs between any two runs: numbers, and the order of the ranks' lines.
func captureSeen(t *testing.T, r Result, dir string) captureView {
	t.Helper()
	lines := func(text string) []string {
		text = captureVaries.ReplaceAllString(captureRacy.ReplaceAllString(strings.ReplaceAll(text, dir, ""), ""), "")
		return slices.Sorted(strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }))
	}
	view := captureView{Status: r.Status, Stdout: lines(r.Stdout), Stderr: lines(r.Stderr)}
	if probes, _ := os.ReadDir(dir + "/truth"); len(probes) > 0 {
		for _, truth := range ReadTruth(t, dir+"/truth") {
			truth.PID = 0
			view.Chosen = append(view.Chosen, truth)
		}
	}
	return view
}
