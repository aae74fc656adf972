package report

import (
	"testing"

	"jobwire/internal/record"
)

func TestSacctLine(t *testing.T) {
	slow := loseRDMA(healthy(2, 2), "n[1-2]", "n1", "n2")
	counted := healthy(2, 2)
	counted.Launches, counted.Verdict.Confidence = nil, record.Likely
	counted.Traffic = record.Traffic{
		RDMA: record.NewFlow(9, 9, record.Estimated).With(record.SharedNode), IPoIB: record.NewFlow(5, 5, record.Measured),
	}
	odd := healthy(1, 1)
	odd.Launches[0].Ranks[0] = record.Rank{PML: new("A|b \"c\"\n,x=1"), BTL: []record.BTL{}}
	for r, want := range map[*record.Record]string{
		slow:    "jw1:path=tcp,pml=ob1,btl=self+tcp+vader,osc=?,rdma=0,eth=1887436800,warn=rdmacm-threads+tcp-fallback",
		counted: "jw1:path=rdma,pml=?,btl=?,osc=?,rdma=9,eth=?,ipoib=5,doubt=likely+estimated+shared_node",
		odd:     "jw1:path=rdma,pml=a_b__c___x_1,btl=none,osc=?,rdma=1073741824,eth=65536",
	} {
		if got := SacctLine(r); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
