package annotate

import (
	"fmt"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
)

// wrote gives a job its output file and its end.
func wrote(t *testing.T, state, exitCode string, lines ...string) func(*Input) {
	output, err := library.ReadOutput(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return func(in *Input) {
		in.Reports[0].Output, in.Job = output, &record.Job{ID: "7", State: &state, ExitCode: &exitCode}
		for i := range in.Reports {
			for j := range in.Reports[i].Launches {
				part := &in.Reports[i].Launches[j]
				part.Libraries, part.Step, part.Ranks[0].PID = []record.Library{{Name: record.OpenMPI}}, "0", 40+i
			}
		}
	}
}

func TestTheRecordKnowsWhatTheOutputKnows(t *testing.T) {
	healthy := func() Input {
		return pair(moved{rdmaTx: 64 * mib}, []string{"selected ucx best priority 51", "inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)"})
	}
	unwatched := each(func(r *evidence.Report) { r.Launches = nil })
	steps := func(state string) func(*Input) {
		return func(in *Input) {
			in.Steps = []slurm.Step{{ID: "0", State: state, ExitCode: "0:125", Nodes: "n[1-2]"}}
		}
	}
	for name, c := range map[string]struct {
		in       Input
		first    string
		blame    record.Blame
		launches int
	}{
		"a watched rank's error": {healthy().with(wrote(t, "FAILED", "1:0", "[n2:41 :0:41] "+retries)), "peer-timeout", record.BlameNetwork, 1},
		"a launch too brief to be watched": {
			healthy().with(unwatched, wrote(t, "FAILED", "1:0", fatal, "MPIDI_OFI_mpi_init_hook(9): OFI addrinfo() failed (ofi_init.c:9:f:No data available)")),
			"fabric-unavailable", record.BlameSetup, 1,
		},
		"such a launch after a good one": {healthy().with(wrote(t, "FAILED", "1:0", "[n1:99 :0] "+noMemory)), "registration-failed", "", 2},
		"only accounting knows of memory": {
			healthy().with(wrote(t, "FAILED", "1:0", "[n1][[5,1],0]"+reset, killed), steps("OUT_OF_MEMORY")), "out-of-memory", record.BlameLimit, 1,
		},
		"a time limit":               {healthy().with(wrote(t, "TIMEOUT", "0:15")), "time-limit", record.BlameLimit, 1},
		"a script without a launch":  {healthy().with(unwatched, wrote(t, "FAILED", "1:0", "Traceback (most recent call last):")), "program-failed", record.BlameProgram, 0},
		"a launch in a script of ok": {healthy().with(wrote(t, "COMPLETED", "0:0", killed)), "rank-killed", record.BlameLimit, 1},
	} {
		before := fmt.Sprint(c.in.Reports)
		r := Record(c.in)
		if v := r.Verdict; !record.Or(v.Failed, false) || v.AllClear || record.Or(v.Blame, "") != c.blame || len(r.Findings) == 0 ||
			r.Findings[0].ID != c.first || len(r.Launches) != c.launches {
			t.Errorf("%s: %+v, %d launches, %+v", name, v, len(r.Launches), r.Findings)
		}
		if fmt.Sprint(c.in.Reports) != before {
			t.Errorf("%s: the reports were changed", name)
		}
	}

	r := Record(healthy().with(wrote(t, "COMPLETED", "0:0", "Traceback (most recent call last):", "retrying")))
	if !r.Verdict.AllClear || record.Or(r.Verdict.Failed, true) {
		t.Errorf("an error that the program caught: %+v", r.Verdict)
	}
}

func TestTheOutputIsNotThatOfTheNodeThatReadIt(t *testing.T) {
	const exited = "mpirun detected that one or more processes exited with non-zero status, thus causing the job to be terminated. " +
		"The first process to do so was: Process name: [[6240,1],%d] Exit code: 3"
	for rank, want := range []string{"Rank 0 on n1 exited", "Rank 1 on n2 exited", "Rank 2 exited"} {
		in := pair(moved{rdmaTx: 64 * mib}, []string{"selected ucx best priority 51"})
		r := Record(in.with(wrote(t, "FAILED", "3:0", fmt.Sprintf(exited, rank))))
		if got := r.Findings[0].Summary; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
