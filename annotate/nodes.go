package annotate

import (
	"slices"
	"strings"
	"time"

	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

func inNodeOrder(reports []evidence.Report) []*evidence.Report {
	sorted := make([]*evidence.Report, len(reports))
	for i := range reports {
		sorted[i] = &reports[i]
	}
	slices.SortStableFunc(sorted, func(a, b *evidence.Report) int { return hostlist.Compare(a.Name, b.Name) })
	return sorted
}

// nodes lists every node that reported or was allocated.
func nodes(reports []*evidence.Report, allocated []string, ports fabric.Ports) []record.Node {
	all := make([]record.Node, 0, max(len(reports), len(allocated)))
	listed := make(map[string]bool, len(reports))
	for _, report := range reports {
		if report.Name != "" || report.Before != nil || report.After != nil { // not just output that names no host
			all, listed[report.Name] = append(all, measure(report, ports)), true
		}
	}
	for _, name := range allocated {
		if !listed[name] {
			all, listed[name] = append(all, measure(&evidence.Report{Name: name}, nil)), true
		}
	}
	slices.SortStableFunc(all, func(a, b record.Node) int { return hostlist.Compare(record.Or(a.Name, ""), record.Or(b.Name, "")) })
	return all
}

func measure(report *evidence.Report, ports fabric.Ports) record.Node {
	n := record.Node{Name: record.Known(report.Name), Status: record.Complete, SharedJobs: report.SharedJobs}
	switch {
	case slices.Contains(report.Gaps, evidence.GapSameHost):
		n.Status = record.SameHost
	case report.After == nil:
		n.Status = record.Missing
	case report.Before == nil:
		n.Status = record.NoBaseline
	}
	n.Traffic = record.UnknownTraffic()
	if report.Before != nil || report.After != nil {
		usage := counters.Diff(report.Before, report.After)
		n.Traffic, n.Devices, n.Storage = usage.Traffic, usage.Devices, usage.Storage
		for i := range n.Devices {
			d := &n.Devices[i]
			if port := ports.Described(d); port != nil {
				d.Role = &port.Role
			}
		}
	}
	addPeaks(&n, report.Watch)
	addTCPLoss(&n, report)
	if shared(&n) {
		n.Traffic = n.Traffic.With(record.SharedNode)
	}
	return n
}

// survey finds the job's ports and their roles.
func survey(reports []*evidence.Report, patterns []string) fabric.Ports {
	var snapshots []*evidence.Snapshot
	for _, report := range reports {
		snapshots = append(snapshots, report.Before, report.After)
	}
	return fabric.Survey(slices.DeleteFunc(snapshots, func(s *evidence.Snapshot) bool { return s == nil }), patterns)
}

// watched returns for how long the counters were watched, in seconds: the median over the nodes.
func watched(reports []*evidence.Report) *float64 {
	var all []float64
	for _, report := range reports {
		from, to := report.Opened, report.Closed
		if report.Before != nil && report.After != nil && !report.Before.Time.IsZero() {
			from, to = report.Before.Time, report.After.Time
		}
		if !from.IsZero() && to.After(from) {
			all = append(all, to.Sub(from).Round(time.Millisecond).Seconds())
		}
	}
	if all == nil {
		return nil
	}
	slices.Sort(all)
	return &all[len(all)/2]
}

func shared(n *record.Node) bool { return record.Or(n.SharedJobs, 0) > 0 }

// totals sums the nodes that were measured.
func totals(nodes []record.Node) (sum record.Traffic, storage []record.Storage) {
	sum, measured, missing := record.UnknownTraffic(), false, false
	for _, n := range nodes {
		switch {
		case n.Status != record.Complete:
			missing = missing || n.Status != record.SameHost
			continue
		case measured:
			sum = sum.Plus(n.Traffic)
		default:
			sum, measured = n.Traffic, true
		}
		if storage == nil && n.Storage != nil {
			storage = []record.Storage{}
		}
		for _, s := range n.Storage {
			i, found := slices.BinarySearchFunc(storage, s, func(a, b record.Storage) int { return strings.Compare(a.Name, b.Name) })
			if !found {
				storage = slices.Insert(storage, i, record.Storage{Name: s.Name, Path: s.Path})
			}
			storage[i].TxBytes += s.TxBytes
			storage[i].RxBytes += s.RxBytes
		}
	}
	if measured && missing {
		sum = sum.With(record.NodesMissing)
	}
	return sum, storage
}
