package check

import (
	"cmp"
	"math"
	"slices"
)

// A node is slow beyond these shares of what is usual among the others. The limit on latency is that of NVIDIA's ClusterKit.
// The others are ours: a link or a PCIe slot that trains one step down halves the bandwidth.
const (
	leastBandwidth = 0.7
	mostLatency    = 2.1
	mostStalls     = 2
)

// excess is above 1 for a speed that is beyond a limit.
func (s Speed) excess(usual Speed) float64 {
	if !s.measured() {
		return math.Inf(1)
	}
	latency := *s.Latency / (*usual.Latency * mostLatency)
	bandwidth := *usual.Bandwidth * leastBandwidth / *s.Bandwidth
	stalls := float64(*s.Stalls) / (float64(*usual.Stalls)*mostStalls + 0.5) // where none is usual, one is too many
	return max(latency, bandwidth, stalls)
}

// bestOf returns the best that each node did with any partner. A slow node slows every pair that it is in, while its partners
// do well in others.
func bestOf(pairs []Pair) map[string]Speed {
	bests := map[string]Speed{}
	for _, p := range pairs {
		for _, node := range []string{p.From, p.To} {
			bests[node] = quantile([]Speed{bests[node], p.Speed}, best)
		}
	}
	return bests
}

// standouts returns the nodes to measure again, the slowest first. It leaves enough others to measure them against.
func standouts(nodes []string, pairs []Pair) []string {
	bests := bestOf(pairs)
	all := make([]Speed, len(nodes))
	for i, node := range nodes {
		all[i] = bests[node]
	}
	usual := quantile(all, middle)
	if !usual.measured() {
		return nil
	}
	slow := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return bests[node].excess(usual) <= 1 })
	slices.SortStableFunc(slow, func(a, b string) int { return cmp.Compare(bests[b].excess(usual), bests[a].excess(usual)) })
	return slow[:min(len(slow), len(nodes)/2)]
}

// controls returns the speeds of the pairs without a suspect.
func controls(suspects []string, pairs []Pair) []Speed {
	return speeds(slices.DeleteFunc(slices.Clone(pairs), func(p Pair) bool { return slices.ContainsFunc(suspects, p.has) }))
}

// confirmed returns the suspects that were slow again with every partner, or nil if there is nothing to compare them with.
// They are held against the slowest of the other pairs, so that a machine on which all figures scatter gets no node blamed.
func confirmed(suspects []string, again []Pair) []string {
	others, place := controls(suspects, again), float64(worst)
	if len(others) > 10 { // among many, one may have met other traffic
		place = 0.9
	}
	usual, bests := quantile(others, place), bestOf(again)
	if !usual.measured() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(node string) bool { return bests[node].excess(usual) <= 1 })
}

// split returns the ranks of the slow nodes, and those of the others.
func split(nodes, slow []string) (suspects, others []int) {
	for rank, node := range nodes {
		if slices.Contains(slow, node) {
			suspects = append(suspects, rank)
		} else {
			others = append(others, rank)
		}
	}
	return suspects, others
}
