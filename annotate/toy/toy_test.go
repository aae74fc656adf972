// Package toy shows that a library is one value. It is a package of its own, since it adds to the list of libraries.
package toy

import (
	"strings"
	"testing"

	"jobwire/annotate"
	"jobwire/internal/advice"
	"jobwire/internal/command/explain"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
	"jobwire/internal/report"
)

var slowWire = advice.Restriction{Variable: "TOY_WIRE", Restricts: advice.OnlySockets}

var toy = profile.Profile{
	Name: "toy", Title: "Toy MPI", Role: profile.MPI,
	Settings: profile.Settings{Prefixes: []string{"TOY_"}, Harmless: []profile.Names{{Prefix: "TOY_", Rests: "WIRE"}}},
	Lines: [][]scan.Entry{{
		{Pattern: "toy % rank % takes %", Fold: func(p *scan.Process, m scan.Message) {
			p.Uses("toy", m.Word(0))
			p.Rank = new(m.Int(1))
			p.Lane(evidence.Lane{Library: "toy", Transport: m.Word(2), Use: evidence.Tag})
		}},
		{Pattern: "toy cannot call %", Kind: evidence.ConnectFailed, Takes: scan.Peer},
		{Pattern: "toy may not peek", Kind: evidence.CMADenied},
	}},
	Advice: &advice.Guide{
		Option: "--pass", Restrictions: []advice.Restriction{slowWire},
		ToRDMA:  advice.Steps(advice.Export("TOY_WIRE=verbs"), advice.Overruling("TOY_WIRE")),
		Wording: []advice.Message{advice.Says("tcp-connect-failed", "", "Toy MPI dials the first interface.", advice.Export("TOY_DIAL=all"))},
	},
}

func init() { library.Profiles = append(library.Profiles, &toy) }

func reportOf(t *testing.T, paste string) string {
	reports, _, err := explain.Files{Logs: []string{"-"}, Stdin: strings.NewReader(paste)}.Reports()
	if err != nil {
		t.Fatal(err)
	}
	r := annotate.Record(annotate.Input{Mode: record.ModeExplain, Final: true, Reports: reports})
	var text strings.Builder
	if err := report.Text(&text, &r, report.Options{Findings: true}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestALibraryIsToldInItsOwnWords(t *testing.T) {
	for paste, wanted := range map[string][]string{
		"hca_id: mlx5_0\nport: 1\nstate: PORT_ACTIVE (4)\n$ export TOY_WIRE=tcp\n$ mpirun -np 2 ./app\n" +
			"[n1:7] toy 2.5 rank 0 takes tcp\n[n2:8] toy 2.5 rank 1 takes tcp\n": {
			"TCP: both ranks used TCP", "TOY_WIRE keeps the job off RDMA", "export TOY_WIRE=verbs", "remove any --pass TOY_WIRE",
			"Toy MPI 2.5", "0-1 n[1-2]",
		},
		"[n1:7] toy cannot call 10.0.0.2\n": {"connection to 10.0.0.2 failed", "Toy MPI dials", "export TOY_DIAL=all"},
		"[n1:7] toy may not peek\n":         {"cma-denied", "SYS_PTRACE"}, // which it has no words for
	} {
		got := reportOf(t, paste)
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in: %s", want, got)
			}
		}
		for _, foreign := range []string{"OMPI_", "Open MPI", "MPICH", "MPIR_", "UCX_", "FI_", "NCCL"} {
			if strings.Contains(got, foreign) {
				t.Errorf("%q is in: %s", foreign, got)
			}
		}
	}
}

func TestItsSettingsAreKeptWithoutSecrets(t *testing.T) {
	got := library.Settings(environ.Env{"TOY_WIRE=tcp", "TOY_KEY=secret", "HOME=/"}, profile.ReadFile, nil)
	if len(got) != 2 || !got[0].Withheld || got[0].Value != "" || got[1].Value != "tcp" {
		t.Errorf("got %+v", got)
	}
}
