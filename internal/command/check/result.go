package check

import (
	"cmp"
	"slices"

	"jobwire/internal/record"
)

// Result is what was learned of one MPI. As in a record, null means unknown.
type Result struct {
	Schema  int         `json:"schema"`
	Module  *string     `json:"module"`
	MPI     *record.MPI `json:"mpi"`
	Nodes   *string     `json:"nodes"` // a Slurm host list
	Summary string      `json:"summary"`
	Run
	Suspects []string   `json:"suspects"` // null where nodes could not be compared
	Again    []Pair     `json:"pairs_again"`
	WithFix  *Trial     `json:"with_fix"`
	Fix      record.Fix `json:"fix"` // the user's part only if it was tried and did better
	Notes    []string   `json:"notes"`
}

// Run is one launch of the ping-pong.
type Run struct {
	Path     record.Path      `json:"path"`
	Error    *string          `json:"error"`
	Output   []string         `json:"output"` // the first lines of what failed
	Speed                     // the medians over the pairs
	Link     *Link            `json:"link"`
	Pairs    []Pair           `json:"pairs"`
	Findings []record.Finding `json:"findings"`

	nodes []string // by rank
	fix   record.Fix
}

// Speed is that of messages one way: the time of a small one, and the rate of large ones.
type Speed struct {
	Latency   *float64 `json:"latency_seconds"`
	Bandwidth *float64 `json:"bytes_per_second"`
	Stalls    *int     `json:"stalls"` // the small ones that took over 0.15 s to come back
}

// Pair is one measurement between two nodes. Its speed is null if it did not finish.
type Pair struct {
	From string      `json:"from"`
	To   string      `json:"to"`
	Path record.Path `json:"path"`
	Speed
}

// Link is the devices that carried a node's bytes.
type Link struct {
	Devices  []string `json:"devices"`
	RateBits *uint64  `json:"rate_bits"` // their sum
}

// fails is the path of an MPI that was started and did not work, as in doctor's prediction.
const fails record.Path = "none"

func emptyRun() Run {
	return Run{Path: record.PathUnknown, Output: []string{}, Pairs: []Pair{}, Findings: []record.Finding{}}
}

// RDMA is the answer to --expect rdma, or nil.
func (r *Result) RDMA() *bool {
	if r.Path == record.PathUnknown {
		return nil
	}
	return new(r.Path == record.PathRDMA)
}

func (s Speed) measured() bool { return s.Latency != nil }

func (p Pair) has(node string) bool { return p.From == node || p.To == node }

func speeds(pairs []Pair) []Speed {
	all := make([]Speed, len(pairs))
	for i, p := range pairs {
		all[i] = p.Speed
	}
	return all
}

// The places among speeds in order.
const (
	best   = 0
	middle = 0.5
	worst  = 1
)

// quantile returns each figure at a place among those that were measured. Between two it takes the better.
func quantile(all []Speed, place float64) Speed {
	var latencies, bandwidths []float64
	var stalls []int
	for _, s := range all {
		if s.measured() {
			latencies, bandwidths = append(latencies, *s.Latency), append(bandwidths, *s.Bandwidth)
			stalls = append(stalls, *s.Stalls)
		}
	}
	if latencies == nil {
		return Speed{}
	}
	slices.Sort(latencies)
	slices.Sort(stalls)
	slices.SortFunc(bandwidths, func(a, b float64) int { return cmp.Compare(b, a) })
	i := int(place * float64(len(latencies)-1))
	return Speed{&latencies[i], &bandwidths[i], &stalls[i]}
}
