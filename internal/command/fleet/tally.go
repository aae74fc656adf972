package fleet

import (
	"cmp"
	"slices"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/store/index"
)

// tally is the jobs that share a value. Its hours are null until a job with a known start and end is among them.
type tally struct {
	By       string  `json:"by"`
	Value    *string `json:"value"`
	Jobs     int     `json:"jobs"`
	Captured int     `json:"captured"`
	RDMA     int     `json:"rdma"`
	TCP      int     `json:"tcp"`
	Mixed    int     `json:"mixed"`
	Local    int     `json:"local"`
	NVLink   int     `json:"nvlink"`
	Unknown  int     `json:"unknown"`
	Warned   int     `json:"warned"` // the jobs with a warning; by node, one that singles it out; by finding, this one

	Fallbacks     int      `json:"fallbacks"`
	NodeHours     *float64 `json:"node_hours"`
	FallbackHours *float64 `json:"fallback_node_hours"`
	RDMAHours     *float64 `json:"rdma_node_hours"`
	TCPHours      *float64 `json:"tcp_node_hours"`
	MixedHours    *float64 `json:"mixed_node_hours"`

	// SavableHours is the most of FallbackHours that RDMA could save. It is null unless the time in MPI of a fallback is known.
	SavableHours *float64 `json:"savable_node_hours"`
	savable      float64
}

// savable returns the most that a faster network could save of some of a job's time: all of it, if its time in MPI is unknown.
func savable(e *index.Entry, time float64) float64 {
	if e.SavableHours == nil || record.Or(e.NodeHours, 0) == 0 {
		return time
	}
	return time * *e.SavableHours / *e.NodeHours
}

func (t *tally) add(e *index.Entry, hours *float64, warned bool) {
	t.Jobs++
	if e.Captured {
		t.Captured++
	}
	if warned {
		t.Warned++
	}
	if e.Fallback {
		t.Fallbacks++
	}
	switch e.Path {
	case record.PathRDMA:
		t.RDMA++
	case record.PathTCP:
		t.TCP++
	case record.PathMixed:
		t.Mixed++
	case record.PathLocal:
		t.Local++
	case record.PathNVLink:
		t.NVLink++
	default:
		t.Unknown++
	}
	if hours != nil {
		t.charge(e, *hours)
	}
}

func (t *tally) charge(e *index.Entry, hours float64) {
	if t.NodeHours == nil {
		sums := new([5]float64)
		t.NodeHours, t.FallbackHours, t.RDMAHours, t.TCPHours, t.MixedHours = &sums[0], &sums[1], &sums[2], &sums[3], &sums[4]
	}
	*t.NodeHours += hours
	if e.Fallback {
		*t.FallbackHours += hours
		t.savable += savable(e, hours)
	}
	if e.Fallback && e.SavableHours != nil {
		t.SavableHours = &t.savable
	}
	switch e.Path {
	case record.PathRDMA:
		*t.RDMAHours += hours
	case record.PathTCP:
		*t.TCPHours += hours
	case record.PathMixed:
		*t.MixedHours += hours
	default:
	}
}

func (t *tally) round() {
	for _, sum := range []*float64{t.NodeHours, t.FallbackHours, t.RDMAHours, t.TCPHours, t.MixedHours, &t.savable} {
		if sum != nil {
			*sum = index.RoundHours(*sum)
		}
	}
}

const tallyKeys = `by value jobs captured rdma tcp mixed local unknown warned fallbacks node_hours fallback_node_hours
	rdma_node_hours tcp_node_hours mixed_node_hours nvlink savable_node_hours`

// tallyColumns has one for NVLink and one for savable hours only if a row has some.
func tallyColumns(by trait, rows []*tally) []column[tally] {
	table := []column[tally]{
		text(by.heading, func(t *tally) string { return screen.Clip(record.Or(t.Value, unknown), 40) }),
		number("Jobs", func(t *tally) int { return t.Jobs }),
		number("Captured", func(t *tally) int { return t.Captured }),
		number("RDMA", func(t *tally) int { return t.RDMA }),
		number("TCP", func(t *tally) int { return t.TCP }),
		number("Mixed", func(t *tally) int { return t.Mixed }),
		number("Local", func(t *tally) int { return t.Local }),
		number("Unknown", func(t *tally) int { return t.Unknown }),
		number("Warned", func(t *tally) int { return t.Warned }),
		{"Node-h", true, func(t *tally) string { return hours(t.NodeHours) }},
		{"Fallback-h", true, func(t *tally) string { return hours(t.FallbackHours) }},
	}
	if slices.ContainsFunc(rows, func(t *tally) bool { return t.NVLink > 0 }) {
		table = slices.Insert(table, 4, number("NVLink", func(t *tally) int { return t.NVLink }))
	}
	if slices.ContainsFunc(rows, func(t *tally) bool { return t.SavableHours != nil }) {
		most := func(t *tally) string { return hours(cmp.Or(t.SavableHours, t.FallbackHours)) }
		table = append(table, column[tally]{"Savable-h", true, most})
	}
	return table
}
