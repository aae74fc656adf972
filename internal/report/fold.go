package report

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

// choice is what a rank selected, as printed. Ranks with equal choices share a row.
type choice struct {
	Path record.Path
	PML  string
	Via  string // the BTLs, or the transports of UCX, libfabric or NCCL
	OSC  string
}

// group is the ranks of a launch that made one choice.
type group struct {
	choice
	size  int
	ranks ranges.Set // those whose number is known
	hosts []string

	bypassesBTL bool
	abridged    bool // the record leaves out ranks that are like these
	first       *int // the number of the first rank
}

// fold groups ranks by their choices, the largest group first.
func fold(ranks []record.Rank) []group {
	type key struct {
		choice
		available string
	}
	var keys []key
	showsOSC := slices.ContainsFunc(ranks, func(r record.Rank) bool { return len(r.OSC) > 0 })
	members := map[key][]*record.Rank{}
	for i := 0; i < len(ranks); {
		first := &ranks[i]
		k := key{choose(first.Path, []*record.Rank{first}, false), strings.Join(first.BTLAvailable, ",")}
		if !showsOSC { // The column is left out, and so must not part rows.
			k.OSC = ""
		}
		group := members[k]
		if group == nil {
			keys = append(keys, k)
		}
		for ; i < len(ranks) && alike(first, &ranks[i]); i++ {
			group = append(group, &ranks[i])
		}
		members[k] = group
	}
	slices.SortStableFunc(keys, func(a, b key) int { return len(members[b]) - len(members[a]) })

	// A rank that never talked to another node goes with the largest group that had the same components.
	type components struct{ pml, osc, available string }
	largest := map[components]key{}
	for _, k := range slices.Backward(keys) {
		if k.Via != "" {
			largest[components{k.PML, k.OSC, k.available}] = k
		}
	}
	rows := map[choice][]*record.Rank{}
	for _, k := range keys {
		row := k.choice
		if like, ok := largest[components{k.PML, k.OSC, k.available}]; ok && k.Via == "" && k.Path != record.PathTCP {
			row = like.choice
		}
		rows[row] = append(rows[row], members[k]...)
	}
	var groups []group
	for _, k := range keys {
		if row, ok := rows[k.choice]; ok {
			groups = append(groups, newGroup(k.Path, row))
			delete(rows, k.choice)
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return b.size - a.size })
	return groups
}

// alike is a quick test that two ranks made the same choice, which neighbours nearly always did.
func alike(a, b *record.Rank) bool {
	return a.Path == b.Path && record.Or(a.PML, "") == record.Or(b.PML, "") && record.Or(a.MTL, "") == record.Or(b.MTL, "") &&
		slices.Equal(a.Inferred, b.Inferred) && slices.Equal(a.BTLAvailable, b.BTLAvailable) && (a.OSC == nil) == (b.OSC == nil) &&
		slices.EqualFunc(a.BTL, b.BTL, func(x, y record.BTL) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(a.Lanes, b.Lanes, func(x, y record.Lane) bool { return x.Transport == y.Transport && x.Path == y.Path }) &&
		slices.EqualFunc(a.OSC, b.OSC, func(x, y record.OSC) bool { return x.Name == y.Name && x.Path == y.Path })
}

func newGroup(path record.Path, members []*record.Rank) group {
	g := group{choice: choose(path, members, true), size: len(members), first: members[0].Rank}
	var numbers []int
	for _, rank := range members {
		g.bypassesBTL = g.bypassesBTL || len(rank.Lanes) > 0 || rank.BTL != nil && len(rank.BTL) == 0
		if rank.Rank != nil {
			numbers = append(numbers, *rank.Rank)
		}
		if rank.Host != nil && (g.hosts == nil || g.hosts[len(g.hosts)-1] != *rank.Host) {
			g.hosts = append(g.hosts, *rank.Host)
		}
	}
	g.ranks, g.hosts = ranges.Of(numbers...), distinct(g.hosts)
	return g
}

// choose describes ranks that selected the same components. Without local, only what leaves the node counts as Via: Open MPI
// connects lazily, so the transports inside a node say more about a rank's peers than about its choices.
func choose(path record.Path, members []*record.Rank, local bool) choice {
	var inside, outside, localLanes []string
	for i, rank := range members {
		if i > 0 && alike(rank, members[i-1]) {
			continue
		}
		for _, btl := range rank.BTL {
			if fabric.StaysOnNode(btl.Name) {
				inside = append(inside, btl.Name)
			} else {
				outside = append(outside, btl.Name)
			}
		}
		for _, lane := range rank.Lanes {
			switch {
			case lane.Path == record.PathLocal:
				localLanes = append(localLanes, laneName(rank, lane))
			case lane.Path == record.PathTCP && rank.Path == record.PathRDMA: // a spare, which --ranks shows
			default:
				outside = append(outside, laneName(rank, lane))
			}
		}
	}
	first := members[0]
	via := strings.Join(distinct(outside), ",")
	if local {
		via = join(",", strings.Join(distinct(inside), ","), via)
		via = mark(first, cmp.Or(via, strings.Join(distinct(localLanes), ","), unknownVia(first)), "btl", "lanes")
	}
	return choice{Path: path, PML: pmlName(first), Via: via, OSC: oscNames(first)}
}

// laneName is a lane's transport, after its library unless the PML tells that.
func laneName(rank *record.Rank, lane record.Lane) string {
	if rank.PML != nil && library.Named(lane.Library).Role != profile.Collectives {
		return lane.Transport
	}
	return join("/", lane.Library, lane.Transport)
}

// unknownVia is for a rank that shows no transport. Under cm the MTL beside the PML is the answer.
func unknownVia(rank *record.Rank) string {
	if rank.MTL != nil {
		return ""
	}
	return unknown
}

func pmlName(rank *record.Rank) string {
	return mark(rank, join("/", record.Or(rank.PML, unknown), record.Or(rank.MTL, "")), "pml")
}

func oscNames(rank *record.Rank) string {
	if rank.OSC == nil {
		return unknown
	}
	var names []string
	for _, osc := range rank.OSC {
		name := osc.Name
		if osc.Path == record.PathTCP && rank.Path != record.PathTCP {
			name += "/tcp"
		}
		names = append(names, name)
	}
	return mark(rank, cmp.Or(strings.Join(distinct(names), ","), noWindows), "osc")
}

const (
	inferredMark = "*"
	noWindows    = "none"
)

// mark stars a value that rests on an inferred key of the rank.
func mark(rank *record.Rank, value string, keys ...string) string {
	inferred := slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(rank.Inferred, key) })
	if value != unknown && value != "" && inferred {
		return value + inferredMark
	}
	return value
}
