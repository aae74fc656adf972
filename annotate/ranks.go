package annotate

import (
	"cmp"
	"math"
	"slices"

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
	context.failed, context.collectives = l.failed, l.collectives
	onlyFirst := len(sources) == 1 && record.Or(sources[0].rank.Rank, 0) == 0
	context.solitary = context.pasted && onlyFirst && context.busy == 0 && !l.failed
	context.useMPI(l.MPI)

	l.Ranks = make([]record.Rank, len(sources))
	ways := make([]offNode, len(sources))
	inBatches(len(sources), func(start, end int) {
		for i := start; i < end; i++ {
			from := sources[l.order[i]]
			l.Ranks[i], ways[i] = context.describe(from.rank, from.node)
			if i > start {
				l.Ranks[i].Share(&l.Ranks[i-1])
			}
		}
	})

	allLocal := l.whole
	l.partial, l.stayed = !l.whole && !context.pasted, context.oneHost && len(ways) > 1
	for i, way := range ways {
		path := l.Ranks[i].Path
		if path != record.PathLocal {
			l.logged, l.collective = l.logged|way.classes, l.collective|way.collective
		}
		if !way.inferred {
			l.stated |= way.classes
		}
		allLocal, l.fastSpare = allLocal && path == record.PathLocal, l.fastSpare || way.fastSpare
		l.partial = l.partial || way.unknown && way.communicates
		l.stayed = l.stayed && way.classes == 0 && !way.unknown
	}
	l.local = context.oneNode || allLocal
	acceptedPeer := func(s source) bool { return s.rank.Process != nil && s.rank.Process.Accepted != evidence.Bytes{} }
	l.partial = l.partial || l.local && slices.ContainsFunc(sources, acceptedPeer)
}
