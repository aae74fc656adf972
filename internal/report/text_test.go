package report

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

func TestFallback(t *testing.T) {
	want := `Job 42 (alice, n[1-2], COMPLETED)

  TCP: all ranks used TCP. [tcp-fallback]
  Open MPI's log and the counters agree.

  RDMA      ░░░░░░░░░░░░░░░░░░░░       0 B
  Ethernet  ████████████████████  1.76 GiB

  xhpl, Open MPI 4.1.4
  Ranks  Nodes   PML  BTL             OSC
  0-3    n[1-2]  ob1  self,vader,tcp  ?
  ? not shown by the log

  Why   openib lost mlx4_0:1. rdmacm refuses any thread level above
        MPI_THREAD_SINGLE (likely). [rdmacm-threads]
        | n1: rdmacm CPC unavailable; skipped
  Fix
        # Let UCX carry the messages.
        export OMPI_MCA_pml=ucx

  Note  Harmless (--findings says why): cma-denied.
`
	if diff := cmp.Diff(want, render(t, loseRDMA(healthy(2, 2), "n[1-2]", "n1", "n2"), Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestOneOddNodeOf4000RanksFitsAScreen(t *testing.T) {
	text := render(t, loseRDMA(healthy(125, 32), "n77", "n77"), Options{})
	expect(t, text, "2432-2463 n77 tcp ob1 self,vader,tcp", "n[1-76,78-125] rdma ob1 self,vader,openib", "Seen on n77.", "!local")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > 24 {
		t.Errorf("%d lines:\n%s", len(lines), text)
	}
	for _, line := range lines {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestAllClear(t *testing.T) {
	r := healthy(2, 2)
	r.Findings = []record.Finding{{ID: "openib-no-cpc", Severity: record.Info}}
	expect(t, render(t, r, Options{}), "The transport is not your problem.")
	r.Verdict.Confidence = record.Likely
	expect(t, render(t, r, Options{}), "RDMA (likely): all", "Most likely the transport is not")
	r.Findings[0].Severity = record.Warning
	expect(t, render(t, r, Options{}), "!not your problem")
	r.Findings, r.Verdict.Path = nil, record.PathUnknown
	expect(t, render(t, r, Options{}), "!not your problem")
}

func TestDoubtIsVisible(t *testing.T) {
	r := healthy(2, 2)
	r.Final = false
	r.Traffic.RDMA = record.NewFlow(8<<20, 1<<30, record.Estimated).With(record.SharedNode, "from_a_later_release")
	r.Traffic.Ethernet = record.UnknownFlow()
	r.Storage = []record.Storage{{Name: "lustre", TxBytes: 1 << 10, RxBytes: 1000 << 20}}
	for i := range r.Launches[0].Ranks {
		r.Launches[0].Ranks[i].Inferred = []string{"pml"}
	}
	expect(t, render(t, r, Options{}), "Provisional", "8.00 MiB sent, 1.00 GiB received (estimated)", "Ethernet unknown",
		"Other jobs ran on these nodes", "from_a_later_release", "lustre sent 1.00 KiB and received 1000 MiB", "ob1*", "* inferred")
}

func TestEmptyRecord(t *testing.T) {
	expect(t, render(t, &record.Record{}, Options{Ranks: true, Settings: true}), "No rank was captured", "no settings", "!RDMA")
}

func TestStep(t *testing.T) {
	r := loseRDMA(healthy(2, 2), "n[1-2]", "n1", "n2")
	for i := range r.Findings {
		r.Findings[i].Launch = new("7")
	}
	second := healthy(2, 2).Launches[0]
	second.ID, second.Step = "8", new("1")
	r.Launches = append(r.Launches, second)
	expect(t, render(t, new(Step(*r, "1")), Options{Step: "1"}), "Step 1 alone: rdma.", "openib", "!vader,tcp", "!Why")
	expect(t, render(t, new(Step(*r, "9")), Options{Step: "9"}), "Nothing was captured in step 9", "step 0", "step 1", "Why")
}
