package annotate

import (
	"cmp"
	"fmt"
	"slices"

	"jobwire/annotate/finding"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// summary is the verdict in one sentence.
func summary(r *record.Record, c *counted, job *finding.Job) string {
	v, end := r.Verdict, "."
	if v.Witnesses == record.Disagree {
		end = ", against what the log says."
	}
	switch v.Path {
	case record.PathLocal:
		if len(r.Nodes) == 1 {
			return "Local: the job ran on one node, so no message crossed the network."
		}
		return "Local: no rank talked to a rank on another node."
	case record.PathUnknown:
		if record.Or(v.Failed, false) && c.all.busy() == 0 {
			return "Failed before it showed a transport between nodes."
		}
		return "Unknown: " + whyUnknown(r, c) + "."
	case record.PathMixed:
		return "Mixed: some messages went over RDMA and some over TCP."
	case record.PathNVLink:
		return "NVLink: " + who(r, "NVLink") + " between the nodes."
	case record.PathRDMA:
		return "RDMA: " + who(r, fabricTitle(r)) + end
	default:
		return "TCP: " + who(r, "TCP") + despite(r, job.Hardware()) + end
	}
}

// fabricTitle names the fabric where all RDMA lanes are of a library of collectives and agree on it. Nodes for GPUs often have
// two.
func fabricTitle(r *record.Record) (title string) {
	for _, l := range r.Launches {
		for i := range l.Ranks {
			for _, lane := range l.Ranks[i].Lanes {
				if lane.Path != record.PathRDMA || !isCollectives(record.Library{Name: lane.Library}) {
					continue
				}
				own := fabric.Title(lane.Transport)
				if own == "" || title != "" && own != title {
					return "RDMA"
				}
				title = own
			}
		}
	}
	return cmp.Or(title, "RDMA")
}

func who(r *record.Record, name string) string {
	if w := r.Verdict.Witnesses; w == record.CountersOnly || w == record.Disagree {
		return "the bytes went over " + carrier(r)
	}
	mattering := slices.DeleteFunc(slices.Clone(r.Launches), func(l record.Launch) bool { return l.Negligible })
	if len(mattering) == 1 {
		l := &mattering[0]
		other := func(rank record.Rank) bool { return rank.Path != r.Verdict.Path }
		if n := len(l.Ranks); n > 1 && record.Or(l.Size, 0) == n && !slices.ContainsFunc(l.Ranks, other) {
			return all(n, "ranks") + " used " + name
		}
	}
	return "the ranks used " + name
}

func carrier(r *record.Record) string {
	switch {
	case r.Verdict.Path == record.PathRDMA:
		return "RDMA"
	case record.Or(r.Traffic.IPoIB.TxBytes, 0) > record.Or(r.Traffic.Ethernet.TxBytes, 0):
		return "IPoIB"
	}
	return "Ethernet"
}

func all(n int, things string) string {
	if n == 2 {
		return "both " + things
	}
	return fmt.Sprintf("all %d %s", n, things)
}

func despite(r *record.Record, hardware finding.Hardware) string {
	switch {
	case hardware.Active > 1 && hardware.Active == len(r.Nodes):
		return " although " + all(hardware.Active, "nodes") + " have RDMA"
	case hardware.Present():
		return " although RDMA is there"
	case hardware.Absent:
		return ", as these nodes have no RDMA fabric"
	case hardware.Down:
		return ", as the fabric is down"
	}
	return ""
}

func whyUnknown(r *record.Record, c *counted) string {
	busy := c.all.busy()
	if slices.Contains(r.Omitted, record.OmittedEvidence) {
		return "the job is too large to be judged whole"
	}
	log := "no rank's output was captured"
	switch {
	case slices.ContainsFunc(r.Launches, func(l record.Launch) bool { return l.MPI != nil }):
		log = "the output shows no transport"
	case r.Producer.Mode == record.ModeExplain:
		log = "no line says which transport was chosen"
	case len(r.Launches) > 0, r.Timeline != nil:
		log = "no rank was seen to use MPI"
	}
	switch known := busy | c.all.quiet(); {
	case known == 0:
		return log + ", and there are no counters"
	case known&rdma == 0:
		return log + ", and RDMA was not counted"
	case busy&rdma == 0 && !c.all[tcp].large():
		return log + ", and little traffic passed between the nodes"
	case c.inBulk() == both:
		return log + ", and both networks were busy"
	}
	return log + ", and the bytes may be other jobs', storage or a copied file"
}
