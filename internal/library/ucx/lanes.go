package ucx

import (
	"bytes"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

type state struct {
	table    table
	failed   evidence.Lane // on which a completion failed
	untagged scan.Process  // the lanes of tables for other operations than tagged messages
}

// table is the heading of one of UCX_PROTO_INFO's tables.
type table struct {
	scope string
	use   string // empty for a table that says nothing new
}

func stateOf(p *scan.Process) *state { return scan.State[state](p) }

// Finish infers the lanes of messages where the log shows none: from other operations, unless those are Open MPI's windows,
// or from a failure.
func (s *state) Finish(_ *scan.Process, f *evidence.Facts) {
	switch other := &s.untagged.Facts; {
	case f.Lanes != nil:
	case other.Lanes != nil && !f.OpenMPI:
		f.Lanes, f.Clues = other.Lanes, slices.Concat(f.Clues, other.Clues)
	case s.failed.Transport != "":
		f.Lanes = []evidence.Lane{s.failed}
	}
}

// endpoint reads the lanes of one endpoint configuration: "tag(rc_mlx5/mlx5_0:1 tcp/ib0); rma(…)".
func endpoint(p *scan.Process, scope string, m scan.Message) {
	var lanes []evidence.Lane
	for range scan.MaxNames {
		f, n := scan.Match(m.Text[m.N:], " %(*)")
		if n == 0 || !bytes.Contains(f[1], []byte("/")) && len(f[1]) > 0 {
			break
		}
		m.N = len(m.Text) - len(bytes.TrimPrefix(m.Text[m.N+n:], []byte(";")))
		for word := range strings.FieldsSeq(f.Word(1)) {
			lanes = append(lanes, laneOf(word, f.Word(0)))
		}
	}
	stateOf(p).table = table{scope: scope} // the same words head a table
	addLanes(p, scope, lanes, m)
}

// protocol reads a row of a table: "17298..inf | rendezvous zero-copy read from remote | 50% on rc_mlx5/mlx5_0:1/path0 and …".
func protocol(p *scan.Process, m scan.Message) {
	t := stateOf(p).table
	if t.use == "" {
		return
	}
	var lanes []evidence.Lane
	for word, end := range m.Following {
		if lane := laneOf(word, evidence.Tag); lane.Device != "" && fabric.PathOf(lane.Transport) != record.PathUnknown {
			lane.Inferred = t.use != evidence.Tag
			lanes, m.N = append(lanes, lane), end
		} else if lanes != nil && word != "and" && word != "on" && !strings.HasSuffix(word, "%") {
			break
		}
	}
	if t.use != evidence.Tag {
		p = &stateOf(p).untagged
	}
	addLanes(p, t.scope, lanes, m)
}

func laneOf(word, use string) evidence.Lane {
	transport, device, _ := strings.Cut(word, "/")
	device, _, _ = strings.Cut(device, "/path")
	return evidence.Lane{Library: evidence.UCX, Transport: transport, Device: device, Use: use}
}

func addLanes(p *scan.Process, scope string, lanes []evidence.Lane, m scan.Message) {
	for _, lane := range lanes { // older UCX names no scope, but these transports give it away
		if scope == "" && lane.Transport == "self" {
			scope = evidence.Self
		} else if scope == "" && fabric.StaysOnNode(lane.Transport) {
			scope = evidence.IntraNode
		}
	}
	// Only osc ucx asks for a context without tag matching, and up to 4.1 nothing else shows it.
	oneSided := !slices.ContainsFunc(
		lanes,
		func(l evidence.Lane) bool { return l.Use == evidence.Tag || l.Use == "am" || l.Use == "stream" },
	)
	for _, lane := range lanes {
		if lane.Use != evidence.Tag && !oneSided || lane.Use == "ka" { // keep-alives carry no data
			continue
		}
		lane.Scope = scope
		lane.Sole = fabric.LanePath(lane) == record.PathTCP && !slices.ContainsFunc(lanes, func(l evidence.Lane) bool {
			return l.Use == lane.Use && fabric.LanePath(l) == record.PathRDMA
		})
		p.Lane(lane)
		if scope == evidence.Self || scope == evidence.IntraNode {
			continue
		}
		p.Note(evidence.Clue{Kind: evidence.NetworkLane, Component: lane.Transport}, m)
		if lane.Transport == "tcp" && strings.HasPrefix(lane.Device, "ib") { // ib0, or udev's ibp65s0 and ibs1
			p.Note(evidence.Clue{Kind: evidence.IPoIBLane, Device: lane.Device}, m)
		}
	}
}
