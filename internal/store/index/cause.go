package index

import (
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Cause is the one finding that a job's hours are charged to: the root of its fallback, or else its first error or warning.
// The keys after ID are the record's own words.
type Cause struct {
	ID       string  `json:"id"`
	Nodes    *string `json:"nodes"` // those that it names, if they are not all of the job's
	Summary  *string `json:"summary"`
	Evidence *string `json:"evidence"` // the first line
	Remedy   *string `json:"remedy"`
	Admin    *string `json:"admin"`
}

// fallbackFindings are only made where the nodes have a fabric. The effects come before the causes.
var fallbackFindings = []string{"tcp-fallback", "nccl-over-sockets", "osc-over-tcp", "port-down"}

func (e *Entry) fellBack() bool {
	return e.Path == record.PathMixed || e.Path == record.PathTCP && slices.ContainsFunc(fallbackFindings, e.HasWarning)
}

func canCause(id string, fallback bool) bool {
	return !advice.Is(id, advice.AboutEvidence) && (!fallback || !advice.Is(id, advice.Slows|advice.JobsOwn))
}

func causeOf(r *record.Record, fallback bool) *Cause {
	first := func(ids ...string) *record.Finding {
		for i := range r.Findings {
			f := &r.Findings[i]
			if f.Severity != record.Info && canCause(f.ID, fallback) && (ids == nil || slices.Contains(ids, f.ID)) {
				return f
			}
		}
		return nil
	}
	f := first()
	if effect := first(fallbackFindings...); fallback && effect != nil {
		f = effect
	}
	if f == nil {
		return nil
	}
	remedy := f.Remedy
	for range r.Findings { // no chain is longer, unless it is a circle
		cause := first(f.CausedBy...)
		if len(f.CausedBy) == 0 || cause == nil {
			break
		}
		f = cause
	}
	if f.Remedy != nil || f.Admin != nil {
		remedy = f.Remedy
	}
	c := &Cause{ID: f.ID, Summary: clipped(record.Known(f.Summary), maxText), Remedy: whole(remedy), Admin: whole(f.Admin)}
	if len(f.Evidence) > 0 {
		c.Evidence = clipped(&f.Evidence[0].Text, maxValue)
	}
	if names := hostlist.Names(record.Or(f.Hosts, "")); len(names) > 0 && len(names) < len(r.Nodes) {
		c.Nodes = f.Hosts
	}
	return c
}

// whole drops a remedy that is too long, since a part of one is not safe to paste.
func whole(remedy *string) *string {
	if remedy == nil || len(*remedy) > maxText {
		return nil
	}
	return record.Known(strings.TrimSpace(*remedy))
}

// oddNodes lists the nodes that stood out from the rest of the job: a root cause names them and at most half of the others.
func oddNodes(r *record.Record) string {
	var odd []string
	for _, f := range r.Findings {
		if f.Severity == record.Info || len(f.CausedBy) > 0 || advice.Is(f.ID, advice.AboutEvidence|advice.JobsOwn) {
			continue
		}
		if names := hostlist.Names(record.Or(f.Hosts, "")); 2*len(names) <= len(r.Nodes) {
			odd = append(odd, names...)
		}
	}
	slices.Sort(odd)
	return hostlist.Fold(slices.Compact(odd))
}
