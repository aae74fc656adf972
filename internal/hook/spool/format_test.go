package spool

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
)

func TestFormat1IsStillRead(t *testing.T) {
	data, err := os.ReadFile("../../../testdata/formats/v1/spool-job.jsonl")
	must(t, err)
	want := Window{
		Version: 1, Node: "n1", Scope: config.Tracked, BootID: "a", Opened: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Tally: 7,
		Job:    evidence.Job{Cluster: "lab", RawID: 42, Attempt: 1, UID: 1000, User: "alice", Partition: "main", Nodes: "n[1-2]"},
		Before: []byte(`{"snapshot":1,"devices":[{"name":"eth0","class":"ethernet","counters":{"rx_bytes":7,"tx_bytes":5}}]}`),
	}
	length := 0
	for _, stage := range []func(){
		func() {},
		func() {
			want.Closed, want.SharedJobs, want.After = want.Opened.Add(time.Hour), new(2), []byte(`{"snapshot":1}`)
		},
		func() {
			want.Before, want.After, want.Report, want.Logs = nil, nil, []byte(`{"version":1}`), []byte{0x1f, 0x8b}
		},
	} {
		stage()
		length += bytes.IndexByte(data[length:], '\n') + 1
		got, _, err := decode(data[:length])
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
}

func TestFilesOfTheSecondReleaseAreStillRead(t *testing.T) {
	const spool = "../../../testdata/formats/v1-0.2.0/spool/"
	for path, finished := range map[string]bool{
		"windows/6.2b118f27-444c-4436-b593-d1c8ba029a0a": false, "outbox/1798744682794679432-6": true,
	} {
		data, err := os.ReadFile(spool + path)
		must(t, err)
		w, _, err := decode(data)
		must(t, err)
		again, err := w.encode()
		if err != nil || !bytes.HasSuffix(data, again) || (w.Report != nil) != finished {
			t.Errorf("%s is read as %s (%v)", path, again, err)
		}
	}
}
