package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"jobwire/internal/advice"
	"jobwire/internal/environ"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// slot is the seconds that a pair may take. A healthy one needs less than one.
const slot = 7

// launch runs a plan under `jobwire run`, whose record tells the path.
func (s *session) launch(ctx context.Context, m *mpi, env environ.Env, p plan) Run {
	dir, err := os.MkdirTemp(s.dir, "")
	planFile, recordFile := filepath.Join(dir, "plan"), filepath.Join(dir, "record.json")
	if err == nil {
		err = os.WriteFile(planFile, []byte(p.String()), 0o600)
	}
	if err != nil {
		return failedRun(err)
	}
	limit := s.launchLimit(len(s.nodes))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	args := slices.Concat([]string{"run", "--quiet", "--dir", dir, "--out", recordFile, "--"},
		m.launchWords(s.allocation, s.Srun), []string{planFile, strconv.Itoa(slot), strconv.Itoa(int((limit + grace).Seconds()))})
	env = env.With(s.variables...).Without(func(name, _ string) bool { return name == "JOBWIRE_REQUIRE" })
	out := newOutput(len(s.nodes), len(p.pairs()), s.say)
	cmd := command(ctx, env, s.Jobwire, args...)
	cmd.Stdout, cmd.Stderr = out.stream(), out.stream()
	if err := cmd.Start(); err != nil {
		return failedRun(err)
	}
	_ = wait(cmd) // what counts is whether the pairs were measured
	rec, err := record.Open(recordFile)
	if errors.Is(err, fs.ErrNotExist) { // `jobwire run` saves none where jobwire is switched off.
		rec.Verdict.Path = record.PathUnknown
	} else if err != nil {
		return failedRun(err)
	}

	run := newRun(&rec, out)
	if err := out.failure(errors.Is(ctx.Err(), context.DeadlineExceeded), limit); err != nil {
		run.Path, run.Error, run.Output = fails, new(sentence(err)), firstLines(out.other.String())
	}
	for _, f := range rec.Findings {
		if run.concerns(f) {
			run.Findings = append(run.Findings, f)
		}
	}
	return run
}

// launchLimit allows for the start of many ranks, and for every round to wait for a node that does not answer.
func (o *Options) launchLimit(nodes int) time.Duration {
	return cmp.Or(o.Timeout, 90*time.Second+time.Duration(nodes/10)*time.Second)
}

func failedRun(err error) Run {
	run := emptyRun()
	cause, _ := errors.AsType[failure](err)
	run.Error, run.Output = new(sentence(err)), firstLines(cause.output)
	return run
}

// ofTheProgram are the findings that say more of a ping-pong than of the network: it has one rank a node, and they take turns.
var ofTheProgram = []string{"straggler", "nodes-idle", "rails-unused"}

// concerns reports whether a finding of the record bears on what was measured.
func (r *Run) concerns(f record.Finding) bool {
	switch {
	case f.Severity == record.Info, slices.Contains(ofTheProgram, f.ID):
		return false
	case advice.Is(f.ID, advice.AboutEvidence):
		return r.Path == record.PathUnknown
	case f.Severity == record.Error: // where every pair finished, it is about MPI_Finalize, in which a rank may be stopped
		return r.Error != nil || r.unanswered() > 0
	}
	return true
}

// newRun joins what the program printed and what jobwire saw.
func newRun(rec *record.Record, out *output) Run {
	run := emptyRun()
	run.Path, run.Link, run.fix = rec.Verdict.Path, usualLink(rec), rec.Fix
	ranks := map[int]record.Rank{}
	for _, launch := range rec.Launches {
		for _, rank := range launch.Ranks {
			ranks[record.Or(rank.Rank, -1)] = rank
		}
	}
	for i, host := range out.hosts { // the record has Slurm's name for a node, which need not be its host name
		run.nodes = append(run.nodes, cmp.Or(record.Or(ranks[i].Host, ""), hostlist.ShortName(host), fmt.Sprint("rank ", i)))
	}
	for _, m := range out.pairs {
		path := pairPath(run.Path, ranks[m.from].Path, ranks[m.to].Path)
		run.Pairs = append(run.Pairs, Pair{run.nodes[m.from], run.nodes[m.to], path, m.Speed})
	}
	slices.SortStableFunc(run.Pairs, func(a, b Pair) int {
		return cmp.Or(hostlist.Compare(a.From, b.From), hostlist.Compare(a.To, b.To))
	})
	run.Speed = quantile(speeds(run.Pairs), middle)
	return run
}

// pairPath is the launch's, unless its ranks differ. A rank that has only TCP makes its partner use TCP too.
func pairPath(launch, a, b record.Path) record.Path {
	switch {
	case launch != record.PathMixed:
		return launch
	case a == record.PathTCP || b == record.PathTCP:
		return record.PathTCP
	case a == record.PathRDMA && b == record.PathRDMA:
		return record.PathRDMA
	}
	return record.PathUnknown
}

// usualLink returns the link of the middle node by rate, and of two nodes the slower.
func usualLink(rec *record.Record) *Link {
	var links []*Link
	for _, node := range rec.Nodes {
		if link := busyLink(node.Devices); link != nil {
			links = append(links, link)
		}
	}
	if links == nil {
		return nil
	}
	slices.SortStableFunc(links, func(a, b *Link) int { return cmp.Compare(record.Or(a.RateBits, 0), record.Or(b.RateBits, 0)) })
	return links[(len(links)-1)/2]
}

// busyLink returns the devices that sent at least a quarter of what the busiest did, since a library may use several rails.
func busyLink(devices []record.Device) *Link {
	var most uint64
	for _, d := range devices {
		most = max(most, record.Or(d.Traffic.TxBytes, 0))
	}
	if most == 0 {
		return nil
	}
	link := &Link{RateBits: new(uint64)}
	for _, d := range devices {
		if record.Or(d.Traffic.TxBytes, 0) <= most/4 {
			continue
		}
		link.Devices = append(link.Devices, d.Name)
		if d.RateBits == nil || link.RateBits == nil {
			link.RateBits = nil
		} else {
			*link.RateBits += *d.RateBits
		}
	}
	return link
}
