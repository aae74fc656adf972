package annotate

import (
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// A user can write any facts into the capture folder. They must not stop the annotator, nor reach a line that is pasted.
func TestForgedFactsAreHarmless(t *testing.T) {
	source, err := os.ReadFile("../internal/evidence/kind.go")
	if err != nil {
		t.Fatal(err)
	}
	kinds := regexp.MustCompile(`Kind = "([a-z0-9-]+)"`).FindAllStringSubmatch(string(source), -1)
	const forged = "$(forged)"
	words := []string{"", forged, "ob1", "ucx", "cm", "tcp", "openib", "rdma", "pt2pt", "ofi", "tag", "pml", "no-osc", "nccl", "socket", "devices"}
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	for range 3000 {
		in := pair(moved{rdmaTx: random.Uint64N(2) << 26, ethTx: random.Uint64N(2) << 26}, nil)
		for _, report := range in.Reports {
			l := &report.Launches[0]
			l.MPI, l.Settings = word(), []record.Setting{{Name: word(), Value: word()}, {Name: "UCX_TLS", Value: word()}}
			f := &l.Ranks[0].Facts
			*f = evidence.Facts{
				OpenMPI: true, PML: word(), MTL: word(), BTLAvailable: []string{word()},
				Routes:  []evidence.Route{{BTL: word(), World: word(), Remote: true}},
				Lanes:   []evidence.Lane{{Library: word(), Transport: word(), Use: word()}},
				Windows: []evidence.Window{{OSC: word(), Via: []string{word()}[:random.IntN(2)]}},
			}
			for range random.IntN(6) {
				f.Clues = append(f.Clues, evidence.Clue{Kind: evidence.Kind(kinds[random.IntN(len(kinds))][1]), Reason: evidence.Reason(word()), Library: word(), Device: word(), Component: word(), Framework: word(), Others: word(), Peer: word()})
			}
		}
		for _, f := range Record(in).Findings {
			if strings.Contains(record.Or(f.Remedy, ""), forged) {
				t.Fatalf("%s: %s", f.ID, *f.Remedy)
			}
		}
	}
}

func TestForgedNumbersStillGiveARecord(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	number := func() float64 { return []float64{0, 1e-320, 1, 30, 60, 1e8, 1e308, -1, -1e308}[random.IntN(9)] }
	count := func() uint64 { return []uint64{0, 50, 1 << 40, 1<<64 - 1}[random.IntN(4)] }
	for range 600 {
		r := Record(quartet(onTCP, state("TIMEOUT"), eachProcess(func(p *evidence.Process) {
			p.Time = &evidence.Time{Wall: number(), Running: number(), Queued: number() / 2, InMPI: number(), Samples: 99}
			p.Recent, p.Segments = p.Time, evidence.Segments{Sent: count(), Retransmitted: count()}
			p.Peers = []evidence.Peer{{Address: "address of n1", Segments: p.Segments, Backlogged: int(count())}}
		}), each(func(r *evidence.Report) {
			series := evidence.Series{Tx: []uint64{count(), count()}, Rx: []uint64{count(), count()}[:random.IntN(3)], Peak: number()}
			r.Watch.Timeline = &evidence.Timeline{Seconds: []float64{number(), number()}, RDMA: series, Ethernet: series, OwnTCP: series}
		})))
		if text := printed(t, r); record.Encode(io.Discard, &r) != nil || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Fatalf("%v: %s", record.Encode(io.Discard, &r), text)
		}
	}
}
