package annotate

import (
	"slices"

	"jobwire/annotate/finding"
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/process"
	"jobwire/internal/record"
)

// portShare is what can be said of a job's RDMA bytes without its processes.
func portShare(flow record.Flow, alone bool) record.Share {
	switch {
	case flow.Basis == record.Unknown:
		return record.ShareUnknown
	case alone:
		return record.ShareAll
	}
	return record.ShareAtMost
}

// ownTraffic sums what the processes of a launch showed, if all of them did.
func (l *launch) ownTraffic(alone bool, wire volume) record.OwnTraffic {
	own := record.OwnTraffic{TCP: record.UnknownFlow(), RDMA: portShare(l.Traffic.RDMA, alone)}
	if !l.whole {
		return own
	}
	var processes []*evidence.Process
	neverOpened := true
	for _, part := range l.parts {
		for i := range part.Ranks {
			rank := &part.Ranks[i]
			if rank.Process == nil {
				return own
			}
			processes = append(processes, rank.Process, rank.Alike.Process())
			neverOpened = neverOpened && !record.Or(rank.Process.OpenedRDMA, true)
		}
	}
	// Ranks that were on TCP and show no byte had ended before their sockets were seen.
	total := process.TotalTCP(processes)
	if total != nil && !wire.contradicts(*total) && (total.Tx+total.Rx > 0 || !l.logged.has(tcp)) {
		own.TCP = record.NewFlow(total.Tx, total.Rx, record.Measured).With(record.Sampled)
	}
	if neverOpened && l.logged&rdma == 0 {
		own.RDMA = record.ShareNone
	}
	return own
}

// contradicts reports whether some payload is more than all of the job's nodes put on the wire.
func (v volume) contradicts(own evidence.Bytes) bool {
	return v.whole && v.complete && (float64(own.Tx) > v.tx || float64(own.Rx) > v.rx)
}

// addTCPLoss gives the share of its segments that a node's ranks sent again to the interface that carried most.
func addTCPLoss(n *record.Node, report *evidence.Report) {
	var busiest *record.Device
	for i := range n.Devices {
		if d := &n.Devices[i]; d.Class != record.ClassRDMA && (busiest == nil || d.Traffic.Fuller() > busiest.Traffic.Fuller()) {
			busiest = d
		}
	}
	if segments := finding.Segments(report); segments.Sent > 0 && busiest != nil {
		busiest.LostShare = new(segments.ResentShare())
	}
}

// cgroupTCP sums the bytes that the hooks counted on the job's cgroup, if every node has them.
func cgroupTCP(reports []*evidence.Report, nodes int) record.Flow {
	sum, counted := record.NewFlow(0, 0, record.Measured), 0
	for _, report := range reports {
		if report.OwnTCP != nil {
			sum, counted = sum.Plus(record.NewFlow(report.OwnTCP.Tx, report.OwnTCP.Rx, record.Measured)), counted+1
		}
	}
	if counted < max(nodes, 1) {
		return record.UnknownFlow()
	}
	return sum
}

// ownTraffic returns the job's: by its cgroup, or else by the launches that matter. A step too short to be sampled is passed
// over.
func ownTraffic(r *record.Record, launches []*launch, cgroup record.Flow) record.OwnTraffic {
	alone := !slices.ContainsFunc(r.Nodes, func(n record.Node) bool { return record.Or(n.SharedJobs, 1) > 0 })
	own := record.OwnTraffic{TCP: cgroup, RDMA: portShare(r.Traffic.RDMA, alone)}
	sum, sampled, neverOpened := record.NewFlow(0, 0, record.Measured), false, true
	for _, l := range launches {
		if l.OwnTraffic.TCP.Basis != record.Unknown || !l.Negligible {
			sum, sampled, neverOpened = sum.Plus(l.OwnTraffic.TCP), true, neverOpened && l.OwnTraffic.RDMA == record.ShareNone
		}
	}
	if !sampled || slices.Contains(r.Omitted, record.OmittedLaunches) {
		return own
	}
	if cgroup.Basis == record.Unknown {
		own.TCP = sum
	}
	if neverOpened && (!alone || record.Or(r.Traffic.RDMA.TxBytes, 0) < advice.QuietBytes) { // else a launch went unseen
		own.RDMA = record.ShareNone
	}
	return own
}
