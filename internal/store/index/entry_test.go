package index

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"jobwire/internal/record"
)

func TestCauseIsTheRootOfTheFallback(t *testing.T) {
	warning := func(id string, causes ...string) record.Finding {
		return record.Finding{ID: id, Severity: record.Warning, CausedBy: causes}
	}
	for want, c := range map[string]struct {
		path     record.Path
		findings []record.Finding
		fallback bool
	}{
		"memlock-low": {record.PathTCP, []record.Finding{
			warning("cma-denied"), warning("memlock-low"), warning("ucx-declined", "memlock-low"), warning("tcp-fallback", "ucx-declined"),
		}, true},
		"tcp-fallback": {record.PathTCP, []record.Finding{warning("link-errors"), warning("tcp-fallback")}, true},
		"port-down":    {record.PathTCP, []record.Finding{warning("port-down")}, true},
		"link-slow":    {record.PathRDMA, []record.Finding{warning("node-missing"), warning("link-slow")}, false},
		"":             {record.PathTCP, []record.Finding{warning("shared-node")}, false},
	} {
		e := NewEntry(&record.Record{Verdict: record.Verdict{Path: c.path}, Findings: c.findings})
		if got := record.Or(e.Cause, Cause{}).ID; got != want || e.Fallback != c.fallback {
			t.Errorf("got %q and fallback %v, want %q", got, e.Fallback, want)
		}
	}
}

func TestLinksGroupNodesAndPorts(t *testing.T) {
	node := func(name string, states ...string) record.Node {
		n := record.Node{Name: &name, Status: record.Complete, Devices: []record.Device{{Name: "eth0", Class: record.ClassEthernet}}}
		for i, state := range states {
			n.Devices = append(n.Devices, record.Device{Name: "ab"[i : i+1], Class: record.ClassRDMA, State: &state, RateBits: new(uint64(9))})
		}
		return n
	}
	nodes := []record.Node{node("n1", "active", "active"), node("n2", "active", "down"), node("n3", "active", "active"), node("unread")}
	both := []Rail{{Names: "a b", State: "active", RateBits: 9}}
	want := []Link{{new("n[1,3]"), both}, {new("n2"), []Rail{{Names: "a", State: "active", RateBits: 9}, {Names: "b", State: "down"}}}}
	if diff := cmp.Diff(want, links(nodes)) + cmp.Diff([]Link{{Ports: both}}, links(nodes[:1])); diff != "" {
		t.Error(diff)
	}
}

func TestOtherLibraries(t *testing.T) {
	e := NewEntry(&record.Record{Launches: []record.Launch{
		{MPI: &record.MPI{Name: record.MPICH, Version: new("4.2")}, Libraries: []record.Library{{Name: record.MPICH}}},
		{Libraries: []record.Library{{Name: record.NCCL, Prefix: new("/opt/nccl")}}},
		{Libraries: []record.Library{{Name: record.NCCL, Prefix: new("/opt/nccl")}}},
	}})
	if !e.Captured || !cmp.Equal(e.MPI, []string{"mpich 4.2"}) || len(e.Libraries) != 2 || Build(e.Libraries[1]) != "nccl /opt/nccl" {
		t.Errorf("%+v", e)
	}
}
