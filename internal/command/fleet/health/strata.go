package health

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// outcome is what a job says about one of its nodes.
type outcome uint8

const (
	silent outcome = iota // nothing: it used no network, its path is unknown, or the fault is known to lie elsewhere
	worked
	failed // it fell back, or ended because only some of its ranks could use the fabric
)

// outcomeOf also returns the nodes that the job's cause names, if it names only some.
func outcomeOf(e *index.Entry) (result outcome, named map[string]bool) {
	dead := func(l index.Link) bool { return len(l.Ports) > 0 && !hasFabric(l.Ports) }
	switch {
	case e.NodeCount < 2:
		return silent, nil
	case e.Path == record.PathRDMA:
		return worked, nil
	case !e.Fallback && !e.HasWarning("ranks-disagree"):
		return silent, nil
	case e.HasWarning("port-down") || slices.ContainsFunc(e.Links, dead):
		return silent, nil
	}
	var names []string
	if e.Cause != nil {
		names = hostlist.Names(record.Or(e.Cause.Nodes, ""))
	}
	if len(names) > 0 {
		named = map[string]bool{}
	}
	for _, name := range names {
		named[name] = true
	}
	return failed, named
}

// stratum is the jobs that share something which can make them fall back on any node.
type stratum struct{ jobs, failed int32 }

func (s *stratum) add(result outcome, n int32) {
	s.jobs += n
	if result == failed {
		s.failed += n
	}
}

const strataPerJob = 5

func (h *History) stratify(e *index.Entry, j *job, result outcome) {
	software := strings.Join(append(e.Builds(), e.Programs...), "\x00")
	number := func(n uint32) string { return strconv.FormatUint(uint64(n), 10) }
	user, partition, date := record.Or(e.User, ""), record.Or(e.Partition, ""), number(j.start/day)
	habit := h.id("habit", e.Cluster, partition, user, software, strings.Join(e.Settings, "\x00"))
	j.strata = [strataPerJob]int32{
		habit,
		h.id("habit that day", number(uint32(habit)), date),
		h.id("software that day", e.Cluster, software, date),
		h.id("partition that hour", e.Cluster, partition, number(j.start/3600)),
		h.id("size", e.Cluster, strconv.Itoa(bits.Len(uint(e.NodeCount)))),
	}
	for _, id := range j.strata {
		h.strata[id].add(result, 1)
	}
}

// trial is a job that worked or failed on a node, and the probability that it would have failed on other nodes.
type trial struct {
	visit
	expected float64
}

// trials gives each job the worst rate of any of its strata, counted over the jobs that the node was not in.
// A habit is taken to fail until it is seen to work elsewhere, so a user's settings never count against a node.
func (h *History) trials(visits []visit, reuse []trial) []trial {
	trials := reuse[:0]
	for _, v := range visits {
		if v.outcome != silent {
			trials = append(trials, trial{visit: v})
		}
	}
	count := func(n int32) {
		for _, t := range trials {
			for _, id := range t.strata {
				h.strata[id].add(t.outcome, n)
			}
		}
	}
	count(-1)
	defer count(1)
	for i := range trials {
		t := &trials[i]
		habit := h.strata[t.strata[0]]
		t.expected = (float64(habit.failed) + 0.5) / (float64(habit.jobs) + 0.5)
		for _, id := range t.strata[1:] {
			t.expected = max(t.expected, float64(h.strata[id].failed)/(float64(h.strata[id].jobs)+0.5))
		}
	}
	return trials
}
