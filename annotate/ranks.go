package annotate

import (
	"cmp"
	"math"
	"slices"

	"github.com/sourcegraph/conc"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// describeRanks fills in the ranks in the order of their numbers, and what they show of the launch's path.
func (l *launch) describeRanks(context rankContext) {
	type source struct {
		rank *evidence.Rank
		node *rankNode
	}
	var sources []source
	for _, part := range l.parts {
		node := &rankNode{name: record.Known(part.Node.Name), measured: context.nodes[part.Node.Name]}
		if snapshot := cmp.Or(part.Node.After, part.Node.Before, part.After, part.Before); snapshot != nil {
			node.devices = snapshot.Devices
		}
		for i := range part.Ranks {
			sources, l.order = append(sources, source{&part.Ranks[i], node}), append(l.order, len(sources))
		}
	}
	number := func(i int) int { return record.Or(sources[i].rank.Rank, math.MaxInt) }
	slices.SortFunc(l.order, func(a, b int) int { return cmp.Or(cmp.Compare(number(a), number(b)), a-b) })
	if l.MPI != nil {
		context.otherMPI = l.MPI.Name != record.OpenMPI
		context.namesWindows = !context.otherMPI && advice.Setup{Version: record.Or(l.MPI.Version, "")}.Major() >= 5
	}

	l.Ranks = make([]record.Rank, len(sources))
	ways := make([]offNode, len(sources))
	inBatches(len(sources), func(start, end int) {
		for i := start; i < end; i++ {
			from := sources[l.order[i]]
			l.Ranks[i], ways[i] = context.describe(from.rank, from.node)
			if i > start {
				shareEqual(&l.Ranks[i], &l.Ranks[i-1])
			}
		}
	})

	allLocal := l.whole
	l.partial, l.stayed = !l.whole && !context.pasted, context.oneHost && len(ways) > 1
	for i, way := range ways {
		path := l.Ranks[i].Path
		l.logged |= classesOf(path)
		if !way.inferred {
			l.stated |= classesOf(path)
		}
		allLocal, l.fastSpare = allLocal && path == record.PathLocal, l.fastSpare || way.fastSpare
		l.partial = l.partial || way.unknown && way.communicates
		l.stayed = l.stayed && way.classes == 0 && !way.unknown
	}
	l.local = context.oneNode || allLocal
	acceptedPeer := func(s source) bool { return s.rank.Process != nil && s.rank.Process.Accepted != evidence.Bytes{} }
	l.partial = l.partial || l.local && slices.ContainsFunc(sources, acceptedPeer)
}

// inBatches works on a large job with every core. A panic is passed to the caller, so that it costs only this job.
func inBatches(n int, work func(start, end int)) {
	const batch = 8192
	if n <= batch {
		work(0, n)
		return
	}
	var batches conc.WaitGroup
	for start := 0; start < n; start += batch {
		batches.Go(func() { work(start, min(start+batch, n)) })
	}
	batches.Wait()
}

// shareEqual lets a rank share what it has in common with its neighbour, which is most of a large record's memory.
func shareEqual(r, last *record.Rank) {
	if samePointee(r.PML, last.PML) {
		r.PML = last.PML
	}
	if r.Lanes != nil && last.Lanes != nil && slices.EqualFunc(r.Lanes, last.Lanes, func(a, b record.Lane) bool {
		same := samePointee(a.Device, b.Device) && samePointee(a.Scope, b.Scope)
		a.Device, a.Scope = b.Device, b.Scope
		return same && a == b
	}) {
		r.Lanes = last.Lanes
	}
}

func samePointee(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
