package explain

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
)

func TestWhatARankPrintedWithoutItsPidIsItsOwn(t *testing.T) {
	more := evidence.Facts{
		World: "1,1", PML: "ob1", PMLInferred: true, Absent: []string{"pml ucx"}, BTLAvailable: []string{"tcp"}, BTLFailed: []string{"openib"},
		Windows: []evidence.Window{{OSC: "sm", Count: 1}},
	}
	spawned := library.Process{Writer: evidence.Writer{Host: "n1", PID: 11, Rank: new(1), Facts: evidence.Facts{World: "1,2"}}}
	got := reunite([]library.Process{
		{Writer: evidence.Writer{Rank: new(0)}},
		{Writer: evidence.Writer{Host: "n1", PID: 10, Rank: new(0), Facts: evidence.Facts{World: "1,1"}}},
		spawned,
		{Writer: evidence.Writer{Host: "n1", Rank: new(0), Facts: more}},
	})
	if diff := cmp.Diff([]library.Process{{Writer: evidence.Writer{Host: "n1", PID: 10, Rank: new(0), Facts: more}}, spawned}, got); diff != "" {
		t.Errorf("processes (-want +got):\n%s", diff)
	}
}
