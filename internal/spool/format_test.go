package spool

import (
	"math"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/node"
	"jobwire/internal/record"
)

func TestFormat1IsStillRead(t *testing.T) {
	data, err := os.ReadFile("../../testdata/formats/v1/spool-job.jsonl")
	must(t, err)
	got, err := decodeParcel(data)
	must(t, err)
	want := Parcel{
		Window{
			Version: 1, Node: "n1", Scope: config.Tracked, BootID: "a", Opened: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Tally: 7,
			Job: node.Job{Cluster: "lab", RawID: 42, Attempt: 1, UID: 1000, User: "alice", Partition: "main", Nodes: "n[1-2]"},
			Before: &counters.Snapshot{Version: 1, Devices: []counters.Device{
				{Name: "eth0", Class: record.ClassEthernet, Counters: map[string]uint64{"rx_bytes": math.MaxUint64, "tx_bytes": 5}},
			}},
		},
		Contents{Report: []byte(`{"version":1,"name":"n1"}`), Logs: []byte{0x1f, 0x8b}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
