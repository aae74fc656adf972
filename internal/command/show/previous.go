package show

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"jobwire/internal/record"
	"jobwire/internal/store"
	"jobwire/internal/store/index"
)

// Previous finds the last run before r of the same user, program and size, preferring one that completed.
func Previous(r *record.Record) (*Target, error) {
	if r.Job == nil || r.Job.UID == nil {
		return nil, errors.New("the record is of no Slurm job, so name the run to compare it with")
	} else if slices.Contains(r.Omitted, record.OmittedPrivate) {
		return nil, fmt.Errorf("the program of job %s is private to its owner, so name the run to compare it with", r.Job.ID)
	}
	s, err := OpenStore()
	if err != nil {
		return nil, err
	}
	this, best := index.NewEntry(r), (*index.Entry)(nil)
	for line, err := range s.UserIndex(r.Job.Cluster, *r.Job.UID) {
		if err != nil && !errors.Is(err, store.ErrPrivate) && !errors.Is(err, store.ErrDamagedLine) {
			return nil, err
		}
		e := new(index.Entry)
		if err == nil && index.Decode(line, e) == nil && isRerun(&this, e) && inOrder(e, &this) < 0 &&
			(best == nil || cmp.Or(completed(e)-completed(best), inOrder(e, best)) > 0) {
			best = e
		}
	}
	if best == nil {
		return nil, fmt.Errorf("job %s's user has no earlier run of its program and size; name one to compare it with", r.Job.ID)
	}
	ref, err := s.RefOf(&best.Job)
	name := best.ID
	if best.RawID == this.RawID {
		name += fmt.Sprint(", attempt ", best.Attempt)
	}
	return &Target{Name: name, store: s, refs: []store.Ref{ref}}, err
}

// isRerun goes by the job's name and its nodes where the program or the number of ranks is not known of both.
func isRerun(a, b *index.Entry) bool {
	sameProgram, sameSize := record.Or(a.Name, "") == record.Or(b.Name, ""), a.NodeCount == b.NodeCount
	if len(a.Programs) > 0 && len(b.Programs) > 0 {
		sameProgram = slices.Equal(a.Programs, b.Programs)
	}
	if a.Ranks != nil && b.Ranks != nil {
		sameSize = *a.Ranks == *b.Ranks
	}
	return sameProgram && sameSize
}

func inOrder(a, b *index.Entry) int {
	return cmp.Or(a.Ended().Compare(b.Ended()), cmp.Compare(a.RawID, b.RawID), a.Attempt-b.Attempt)
}

func completed(e *index.Entry) int {
	if record.Or(e.State, "COMPLETED") == "COMPLETED" && !record.Or(e.Failed, false) {
		return 1
	}
	return 0
}
