package fleet

import (
	"cmp"
	"slices"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
)

// ranked is a row of a ranking, with the job that shows it best.
type ranked struct {
	*tally
	Job   *example
	Width float64  // of its bar, in percent
	Own   *float64 // the hours of its fallbacks that are a user's to fix
}

// example is a job that stands for others.
type example struct {
	ID string
	index.Cause
	fallback, own bool
	hours         float64
}

// ranking is groups that each remember one job.
type ranking struct {
	*groups
	examples     map[string]*example
	own, savable map[string]*float64 // The second is the part of the first that RDMA could save.
}

func newRanking(q *Query, by string) *ranking {
	return &ranking{newGroups(q, by), map[string]*example{}, map[string]*float64{}, map[string]*float64{}}
}

func (r *ranking) add(e *index.Entry) {
	r.groups.add(e)
	values := r.by.values(e)
	if values == nil {
		values = []string{""}
	}
	c := record.Or(e.Cause, index.Cause{})
	own := e.Fallback && c.ID != "port-down" && c.Nodes == nil && c.Admin == nil
	if c.ID == "link-errors" { // one stray error is enough to be named, so naming nodes is left to the suspects
		c = index.Cause{ID: c.ID, Remedy: new("jobwire nodes")}
	}
	job := example{e.ID, c, e.Fallback, own && r.by.name == "user", record.Or(r.query.nodeHours(e), 0)}
	for _, value := range values {
		*lookup(r.own, value) += truth(job.own) * job.hours
		*lookup(r.savable, value) += truth(job.own) * savable(e, job.hours)
		if kept := lookup(r.examples, value); kept.ID == "" || job.compare(kept) > 0 {
			*kept = job
		}
	}
}

// compare prefers a fallback, a user's own, a job whose line holds the record's words, and then the costlier.
func (x *example) compare(y *example) int {
	return cmp.Or(cmp.Compare(truth(x.fallback), truth(y.fallback)), cmp.Compare(truth(x.own), truth(y.own)),
		cmp.Compare(truth(x.Summary != nil), truth(y.Summary != nil)), cmp.Compare(x.hours, y.hours))
}

func (r *ranking) top(n int) (rows []ranked) {
	tallies, longest := r.rows(), 0.0
	for _, t := range tallies {
		longest = max(longest, record.Or(t.FallbackHours, 0))
	}
	for _, t := range tallies {
		value := record.Or(t.Value, "")
		width := 100 * record.Or(t.FallbackHours, 0) / cmp.Or(longest, 1)
		rows = append(rows, ranked{t, r.examples[value], width, r.own[value]})
	}
	slices.SortStableFunc(rows, func(a, b ranked) int {
		return cmp.Compare(*r.savable[record.Or(b.Value, "")], *r.savable[record.Or(a.Value, "")])
	})
	return first(rows, n)
}
