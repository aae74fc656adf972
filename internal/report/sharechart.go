package report

import (
	"cmp"
	"slices"

	"jobwire/internal/record"
)

// maxShareColumns is how many ranks get a column each in the page.
const maxShareColumns = 128

// shareChart is each rank's time in MPI. Where a column stands for several ranks it shows the one that waits least, since that
// one holds up the others.
type shareChart struct {
	Columns     []total
	First, Last string
	Grouped     bool
}

// newShareChart draws the launch that ran longest of those that were sampled.
func newShareChart(launches []*record.Launch) *shareChart {
	var ranks []record.Rank
	longest := -1.0
	for _, l := range launches {
		sampled := slices.DeleteFunc(slices.Clone(l.Ranks), func(r record.Rank) bool { return r.MPIShare == nil })
		if seconds := record.Or(between(l.Start, l.End), 0); len(sampled) > 1 && seconds > longest {
			ranks, longest = sampled, seconds
		}
	}
	if ranks == nil {
		return nil
	}
	name := func(r record.Rank) string { return "rank " + number(r.Rank) + " on " + record.Or(r.Host, unknown) }
	chart := &shareChart{First: name(ranks[0]), Last: name(ranks[len(ranks)-1]), Grouped: len(ranks) > maxShareColumns}
	for group := range slices.Chunk(ranks, (len(ranks)+maxShareColumns-1)/maxShareColumns) {
		r := slices.MinFunc(group, func(a, b record.Rank) int { return cmp.Compare(*a.MPIShare, *b.MPIShare) })
		chart.Columns = append(chart.Columns, total{
			Name: name(r), Size: boundWords[record.Or(r.MPIBasis, "")] + percent(*r.MPIShare), Percent: 100 * *r.MPIShare,
		})
	}
	return chart
}
