// Package check is `jobwire check`: it builds a ping-pong with the user's MPI, and runs it between nodes under `jobwire run`.
//
// Each MPI gets up to three launches: a survey of all nodes, a second look at those that stand out, and a trial of the fix.
package check

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/environ"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
)

// Options says what to check, and where.
type Options struct {
	Env     environ.Env
	Jobwire string   // this program
	Modules []string // if nil, the MPI of Env is checked
	Srun    bool     // launch with srun, although there is an mpirun
	Dir     string   // a folder that all nodes share

	Partition, Account string
	Nodes              int
	NodeList           []string

	Wait     time.Duration // for Slurm to grant the nodes
	Timeout  time.Duration // of one launch; if 0, it follows from the number of nodes
	Progress io.Writer
}

// launches is the most that one MPI gets.
const launches = 3

type session struct {
	*Options
	*allocation
	dir string
}

func (o *Options) say(format string, args ...any) {
	fmt.Fprintln(o.Progress, screen.Line(fmt.Sprintf(format, args...)))
}

// Check returns a result for each module, or one for the environment's MPI. What is wrong with an MPI is in its result.
func Check(ctx context.Context, o *Options) ([]Result, error) {
	a, err := o.current()
	if err != nil {
		return nil, err
	}
	parent, _ := filepath.Abs(o.Dir) // making the folder fails too
	dir, err := os.MkdirTemp(parent, ".jobwire-check-")
	if err != nil {
		return nil, fmt.Errorf("%w; choose a folder that all nodes share with --dir", err)
	}
	defer os.RemoveAll(dir)
	s := &session{Options: o, allocation: a, dir: dir}

	// Everything is built first, so that nobody waits in the queue to learn that a compiler is missing.
	results, built, err := s.buildAll(ctx)
	if err != nil || len(built) == 0 {
		return results, err
	}
	if s.allocation == nil {
		limit := time.Duration(len(built)*launches) * (o.launchLimit(o.count()) + grace)
		if s.allocation, err = o.allocate(ctx, limit); err != nil {
			return nil, err
		}
	}
	defer s.release()
	for i := range results {
		if m := built[i]; m != nil && ctx.Err() == nil {
			s.measure(ctx, m, &results[i])
		}
	}
	return results, ctx.Err()
}

// buildAll returns a result for each MPI, and by the same index those that can be run.
func (s *session) buildAll(ctx context.Context) (results []Result, built map[int]*mpi, err error) {
	modules, program := []string{""}, ""
	if s.Modules != nil {
		modules = s.Modules
		if program, err = moduleCommand(s.Env); err != nil {
			return nil, nil, err
		}
	}
	built = map[int]*mpi{}
	for i, module := range modules {
		r := Result{Schema: 1, Module: record.Known(module), Again: []Pair{}, Fix: record.Fix{Admin: []string{}}, Notes: []string{}}
		env, m, err := s.Env, &mpi{}, error(nil)
		if module != "" {
			s.say("Building the ping-pong for %s.", module)
			env, err = load(ctx, env, program, module)
		}
		if err == nil {
			m, err = build(ctx, env, filepath.Join(s.dir, strconv.Itoa(i)))
		}
		r.MPI, r.Notes = m.library, append(r.Notes, m.notes...)
		if err == nil {
			built[i] = m
		} else {
			r.Run = failedRun(err)
			r.Summary = r.summary()
		}
		results = append(results, r)
	}
	return results, built, ctx.Err()
}

func (s *session) measure(ctx context.Context, m *mpi, r *Result) {
	r.Nodes = new(hostlist.Fold(s.nodes))
	p := survey(len(s.nodes))
	s.say("Measuring %s in %s, for at most %v.", r.title(), english.Plural(len(p), "round", ""), s.launchLimit(len(s.nodes)))
	r.Run = s.launch(ctx, m, m.env, p)
	r.Fix.Admin = append(r.Fix.Admin, r.fix.Admin...)
	if r.Error == nil && len(r.nodes) > 2 {
		s.findSuspects(ctx, m, r)
	}
	if r.WithFix = s.tryFix(ctx, m, &r.Run); r.WithFix != nil && r.WithFix.Outcome == Better {
		r.Fix.User = &r.WithFix.Lines
	} else if r.WithFix != nil {
		r.Fix.Admin = []string{} // it would give all users what has just not helped
	}
	r.Summary = r.summary()
}

// findSuspects measures the nodes that stand out in a launch of their own, so that a passing load blames nobody.
func (s *session) findSuspects(ctx context.Context, m *mpi, r *Result) {
	slow := standouts(r.nodes, r.Pairs)
	if len(slow) == 0 {
		r.Suspects = []string{}
		return
	}
	s.say("Measuring %s again, against other nodes.", hostlist.Fold(slow))
	again := s.launch(ctx, m, m.env, retest(split(r.nodes, slow)))
	if r.Again = again.Pairs; again.Error == nil {
		r.Suspects = confirmed(slow, again.Pairs)
		slices.SortFunc(r.Suspects, hostlist.Compare)
	}
	if r.Suspects == nil {
		r.Notes = append(r.Notes, hostlist.Fold(slow)+" stood out, but the launch that was to confirm it failed.")
	}
}
