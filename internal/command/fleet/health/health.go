// Package health names the nodes that differ from their peers. docs/reference/nodes.md gives the rules in words.
package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"jobwire/internal/slurm/hostlist"
)

// Reason is a way in which a node can differ.
type Reason string

// The reasons.
const (
	Down      Reason = "down"
	Slow      Reason = "slow"
	Errors    Reason = "errors"
	Lossy     Reason = "lossy"
	Congested Reason = "congested"
	Fallbacks Reason = "fallbacks"
)

// Reasons lists them, the gravest first.
var Reasons = []Reason{Down, Slow, Errors, Lossy, Congested, Fallbacks}

// Node is the judgement on one node.
type Node struct {
	Cluster   string  `json:"cluster"`
	Name      string  `json:"node"`
	Suspect   bool    `json:"suspect"`
	Current   bool    `json:"current"` // it is a suspect, and has not been seen to recover
	Jobs      int     `json:"jobs"`
	Fallbacks int     `json:"fallbacks"` // whoever was at fault
	Faults    []Fault `json:"faults"`
}

// Fault is the evidence against a node. What does not belong to its reason is null.
type Fault struct {
	Reason  Reason     `json:"reason"`
	Port    *string    `json:"port"`
	Since   time.Time  `json:"since"`
	Until   *time.Time `json:"until"` // the last sight of a fault that is over
	Jobs    int        `json:"jobs"`  // that showed it
	LastJob uint32     `json:"last_job"`

	State        *string  `json:"state"`
	RateBits     *uint64  `json:"rate_bits"`
	UsualBits    *uint64  `json:"usual_rate_bits"`
	LinkErrors   *uint64  `json:"link_errors"`
	Losses       *uint64  `json:"losses"`
	UsualErrors  *uint64  `json:"usual_errors"` // nine peers in ten have no more
	LostShare    *float64 `json:"lost_share"`   // the mean over the jobs that showed it
	PausedShare  *float64 `json:"paused_share"`
	Of           *int     `json:"of"` // the jobs between nodes from the first fallback to the last
	Users        *int     `json:"users"`
	ExpectedJobs *float64 `json:"expected_jobs"` // the fallbacks that such jobs have on other nodes
}

// Report is the judgement on every node seen, in the order of their names.
type Report struct {
	Nodes []*Node
	// Unclear holds nodes with too many fallbacks that ran together too often for the fault to be placed.
	Unclear []*Node
}

// Judge compares the nodes. It is called once, after the last Add.
func (h *History) Judge() Report {
	var report Report
	for _, name := range slices.Sorted(maps.Keys(h.clusters)) {
		nodes := slices.SortedFunc(maps.Values(h.clusters[name]), func(a, b *node) int { return hostlist.Compare(a.Name, b.Name) })
		chance := newChance(h)
		var visits []visit
		for _, n := range nodes {
			visits = h.visits(n, visits)
			chance.consider(n, visits)
			n.errors = h.tallyErrors(n, visits)
			n.ports = h.timelines(visits)
			n.partitions = partitionsOf(visits)
		}
		for _, peers := range peerGroups(nodes) {
			judgePorts(peers)
			judgeErrors(peers)
		}
		report.Unclear = append(report.Unclear, chance.judge()...)
		for _, n := range nodes {
			n.judgeAlone()
			slices.SortFunc(n.Faults, compareFaults)
			n.Suspect = len(n.Faults) > 0
			n.Current = slices.ContainsFunc(n.Faults, func(f Fault) bool { return f.Until == nil })
			report.Nodes = append(report.Nodes, &n.Node)
		}
	}
	return report
}

func compareFaults(a, b Fault) int {
	port := func(f Fault) string { return *cmp.Or(f.Port, new("")) }
	return cmp.Or(slices.Index(Reasons, a.Reason)-slices.Index(Reasons, b.Reason), strings.Compare(port(a), port(b)),
		a.Since.Compare(b.Since))
}

func at(seconds uint32) time.Time { return time.Unix(int64(seconds), 0).UTC() }
