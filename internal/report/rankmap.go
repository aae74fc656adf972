package report

import (
	"cmp"
	"maps"
	"slices"

	"jobwire/internal/hostlist"
	"jobwire/internal/record"
)

// rankMap is a tile for each node, in which the ranks of each path have their share.
type rankMap struct {
	Tiles  []tile
	Legend []tilePart
	Size   string // the style sheet's word for how large a tile is
}

type tile struct {
	Host  string
	Parts []tilePart
	Odd   bool // its ranks mostly took another path than the launch's did
}

type tilePart struct {
	Path  record.Path
	Count int
	Ranks string
}

func newRankMap(ranks []record.Rank) rankMap {
	byHost := map[string][]*record.Rank{}
	var all []*record.Rank
	for i := range ranks {
		host := record.Or(ranks[i].Host, unknown)
		byHost[host], all = append(byHost[host], &ranks[i]), append(all, &ranks[i])
	}
	m := rankMap{Legend: byPath(all), Size: "large"}
	switch {
	case len(byHost) > 256:
		m.Size = "small"
	case len(byHost) > 16:
		m.Size = "medium"
	}
	for _, host := range slices.SortedFunc(maps.Keys(byHost), hostlist.Compare) {
		parts := byPath(byHost[host])
		m.Tiles = append(m.Tiles, tile{host, parts, parts[0].Path != m.Legend[0].Path && parts[0].Path != record.PathLocal})
	}
	return m
}

// byPath divides ranks by path, the largest part first.
func byPath(ranks []*record.Rank) []tilePart {
	members := map[record.Path][]*record.Rank{}
	for _, rank := range ranks {
		members[rank.Path] = append(members[rank.Path], rank)
	}
	var parts []tilePart
	for path, those := range members {
		parts = append(parts, tilePart{path, len(those), newGroup(path, those).rankList(24)})
	}
	slices.SortFunc(parts, func(a, b tilePart) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Path, b.Path)) })
	return parts
}
