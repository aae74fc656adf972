// Package thin reads a job's node reports into bounded memory.
//
// A job past the limit is counted, and then read with less: with one rank for those that are alike on a node or, if that is not
// enough, also with a few launches for those that are alike. Both keep every kind of rank, launch and clue, and so the verdict.
// If that is still too much, it keeps the launches that fit, and the job gets no verdict.
package thin

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/sourcegraph/conc/pool"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/store"
)

// Source is a job's node reports. Its functions are called for several nodes at once, and may be called again for each.
type Source struct {
	Nodes []string
	Open  func(node int, read func(io.Reader) error) error
	Clean func(node int, item any) // It is given every *Launch and *Report.
}

// Limit is the most that a record is built from.
type Limit struct {
	Ranks  int64
	Memory int64 // It is in bytes, for the evidence and the record together.
}

func (l Limit) plus(more Limit) Limit { return Limit{l.Ranks + more.Ranks, l.Memory + more.Memory} }

func (l Limit) exceeds(limit Limit) bool { return l.Ranks > limit.Ranks || l.Memory > limit.Memory }

// Job is what was read.
type Job struct {
	Reports []evidence.Report // They are in the order of the nodes.
	Damage  []error           // It says for each node why its report has nothing but its name, or is nil.
	Omitted []record.Omission
}

// ErrFull says that a job is past a limit.
var ErrFull = errors.New("the job is past the limit")

// Whole reads a job without leaving anything out, or returns ErrFull.
func Whole(source Source, limit Limit) (Job, error) {
	var ranks, memory atomic.Int64
	charge := func(size Limit) error {
		if (Limit{ranks.Add(size.Ranks), memory.Add(size.Memory)}).exceeds(limit) {
			return ErrFull
		}
		return nil
	}
	return source.read(func(l *evidence.Launch) (bool, error) { return true, charge(condense(l, false).size) }, charge)
}

// Read reads a job of any size. The same reports always give the same result.
func Read(source Source, limit Limit) (Job, error) {
	job, err := Whole(source, limit)
	if !errors.Is(err, ErrFull) {
		return job, err
	}
	counted := &census{limit: limit, launches: map[string]*tally{}}
	if _, err := source.read(counted.addLaunch, counted.addNode); err != nil {
		return Job{}, err
	}
	wanted, omitted := counted.choose()
	job, err = source.read(func(l *evidence.Launch) (bool, error) {
		if wanted[l.ID] {
			condense(l, true)
		}
		return wanted[l.ID], nil
	}, func(Limit) error { return nil })
	job.Omitted = omitted
	return job, err
}

// inFlight is how many nodes are read at once, which uses the cores and hides a file server's latency.
const inFlight = 8

// read reads every report once. keep is given each launch, and charge the size of the rest of each report.
func (s Source) read(keep func(*evidence.Launch) (bool, error), charge func(Limit) error) (Job, error) {
	job := Job{Reports: make([]evidence.Report, len(s.Nodes)), Damage: make([]error, len(s.Nodes))}
	var failed atomic.Bool
	nodes := pool.New().WithErrors().WithFirstError().WithMaxGoroutines(inFlight) // It passes a panic on to the caller.
	for i := 0; i < len(s.Nodes) && !failed.Load(); i++ {
		nodes.Go(func() error {
			err := s.Open(i, func(text io.Reader) error {
				r, err := decode(text, func(l *evidence.Launch) (bool, error) {
					s.Clean(i, l)
					return keep(l)
				})
				if errors.Is(err, ErrFull) || store.FromSystem(err) {
					return err
				} else if err != nil {
					r = evidence.Report{Name: s.Nodes[i]}
				}
				s.Clean(i, &r)
				job.Reports[i], job.Damage[i] = r, err
				r.Launches = nil
				return charge(Limit{Memory: perNode + decodedSize(encode(&r))})
			})
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	if err := nodes.Wait(); err != nil {
		return Job{}, err
	}
	return job, nil
}

// Head reads a report without its launches.
func Head(text io.Reader) (evidence.Report, error) {
	return decode(text, func(*evidence.Launch) (bool, error) { return false, nil })
}
