package index

import (
	"cmp"
	"slices"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// The findings that judge a port by a share of its packets or its time.
const (
	PacketsLost   = "packets-lost"
	LinkCongested = "link-congested"
)

// Impaired is the worst port of a node that one of those findings names as a warning.
type Impaired struct {
	Node    string  `json:"node"`
	Name    string  `json:"name"`
	Finding string  `json:"finding"`
	Share   float64 `json:"share"` // It is the port's lost_share or paused_share.
	Alone   bool    `json:"alone"` // The finding names at most half of the job's nodes.
}

func impaired(r *record.Record) []Impaired {
	all := []Impaired{}
	for _, f := range r.Findings {
		share := func(d record.Device) float64 { return record.Or(d.LostShare, 0) }
		if f.ID == LinkCongested {
			share = func(d record.Device) float64 { return record.Or(d.PausedShare, 0) }
		}
		if f.Severity == record.Info || f.ID != PacketsLost && f.ID != LinkCongested {
			continue
		}
		names := hostlist.Names(record.Or(f.Hosts, ""))
		slices.Sort(names)
		for _, node := range r.Nodes {
			_, named := slices.BinarySearch(names, record.Or(node.Name, ""))
			if !named && names != nil || len(node.Devices) == 0 {
				continue
			}
			worst := slices.MaxFunc(node.Devices, func(a, b record.Device) int { return cmp.Compare(share(a), share(b)) })
			if share(worst) > 0 {
				all = append(all, Impaired{record.Or(node.Name, ""), worst.Name, f.ID, share(worst), named && 2*len(names) <= len(r.Nodes)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Impaired) int { return cmp.Compare(b.Share, a.Share) })
	return all[:min(len(all), maxValues)]
}
