package fleet

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
)

func indexOf(lines ...string) Index {
	return func(yield func([]byte, error) bool) {
		for _, line := range lines {
			if !yield([]byte(line), nil) {
				return
			}
		}
	}
}

func TestVersion1IsStillRead(t *testing.T) {
	line, err := os.ReadFile("../../../testdata/formats/v1/index-entry.json")
	if err != nil {
		t.Fatal(err)
	}
	var rows, notes strings.Builder
	if err := List(Output{"json", &rows, &notes}, indexOf(`{"version":1,"id":`, string(line)), &Query{}); err != nil {
		t.Fatal(err)
	}
	var was, is map[string]json.RawMessage
	if json.Unmarshal(line, &was) != nil || json.Unmarshal([]byte(rows.String()), &is) != nil {
		t.Fatalf("not JSON: %s", rows.String())
	}
	for key, value := range was {
		if string(is[key]) != string(value) {
			t.Errorf("%s was %s, is %s", key, value, is[key])
		}
	}
	if !strings.Contains(notes.String(), "1 damaged line") {
		t.Errorf("notes: %s", notes.String())
	}
}

func TestOddNodesAndPorts(t *testing.T) {
	port := func(kind record.ErrorKind, n uint64) []record.Device {
		return []record.Device{{Name: "p", Errors: []record.PortError{{Kind: kind, Count: n}}}}
	}
	e := index.NewEntry(&record.Record{
		Nodes: []record.Node{
			{Name: new("n1"), Devices: port(record.Congestion, 900)},
			{Name: new("n2"), Devices: port(record.Loss, 50)},
			{Name: new("n3"), Devices: port(record.LinkError, 2)},
			{Name: new("n4")},
		},
		Findings: []record.Finding{
			{ID: "port-down", Severity: record.Warning, Hosts: new("n4")},
			{ID: "component-excluded", Severity: record.Warning, Hosts: new("n[1-4]")},
			{ID: "tcp-fallback", Severity: record.Warning, Hosts: new("n[3-4]"), CausedBy: []string{"port-down"}},
			{ID: "program-failed", Severity: record.Error, Hosts: new("n1")},
			{ID: "shared-node", Severity: record.Warning, Hosts: new("n1")},
			{ID: "cma-denied", Severity: record.Info, Hosts: new("n2")},
		},
	})
	if e.OddNodes != "n4" || !slices.Equal(e.Notes, []string{"cma-denied"}) {
		t.Errorf("odd nodes %q, notes %q", e.OddNodes, e.Notes)
	}
	if diff := cmp.Diff([]index.Port{{Node: "n3", Name: "p", Link: 2}, {Node: "n2", Name: "p", Loss: 50}}, e.Ports); diff != "" {
		t.Error(diff)
	}
}
