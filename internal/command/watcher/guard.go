package watcher

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"jobwire/annotate"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/command/live"
	"jobwire/internal/evidence"
	"jobwire/internal/process"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/watch"
	"jobwire/internal/watch/keeper"
)

// guard stops the launches that have JOBWIRE_REQUIRE set and are on TCP. Every node's watcher judges its own ranks, so a single
// node that is on TCP is enough.
type guard struct {
	spec    keeper.Spec
	latest  atomic.Pointer[watch.Saved]
	started sync.Once
	stopped sync.Map // by launch
}

const (
	// yield is how long other nodes leave it to that of rank 0 to stop a launch, so that the user is told once.
	yield = 5 * time.Second
	grace = 10 * time.Second
)

func (g *guard) judge(spec keeper.Spec, s watch.Saved) {
	if len(s.Guarded) == 0 && g.latest.Load() == nil {
		return
	}
	g.latest.Store(&s)
	for _, l := range s.Guarded {
		if _, told := g.stopped.Load(l.Launch); l.Required != live.RDMA && !told {
			g.stopped.Store(l.Launch, true)
			go g.complain(l)
		}
	}
	g.started.Do(func() {
		g.spec = spec
		go g.follow()
	})
}

func (g *guard) complain(l watch.Guarded) {
	if l.Rank == 0 {
		tell(l, fmt.Appendf(nil, "jobwire: %s has no effect: it can only be %s, not %q\n", launcher.Require, live.RDMA, l.Required))
	}
}

func (g *guard) find(id string) (_ watch.Guarded, running bool) {
	all := g.latest.Load().Guarded
	if at := slices.IndexFunc(all, func(l watch.Guarded) bool { return l.Launch == id }); at >= 0 {
		return all[at], true
	}
	return watch.Guarded{}, false
}

// read returns the node's report with the launches that span nodes and are still to be judged.
func (g *guard) read() []evidence.Report {
	if len(g.latest.Load().Guarded) == 0 {
		return nil
	}
	report, _ := evidence.Decode(g.latest.Load().Report) // it was just encoded
	report.Launches = slices.DeleteFunc(report.Launches, func(l evidence.Launch) bool {
		guarded, running := g.find(l.ID)
		_, stopped := g.stopped.Load(l.ID)
		return !running || stopped || guarded.LocalSize >= guarded.Size
	})
	for i := range report.Launches {
		report.Launches[i].Before, report.Launches[i].After = report.Before, report.After
	}
	return []evidence.Report{report}
}

func (g *guard) follow() {
	defer func() { _ = recover() }() // a bug here must not end the watcher
	nodes := hostlist.Names(g.spec.Job.Nodes)
	w := &live.Watch{
		Read: g.read, Input: annotate.Input{Mode: record.ModeHooks, Allocated: nodes, FabricDevices: g.spec.Config.FabricDevices},
		Require: true,
	}
	for {
		r := w.Until(nil)
		g.stopped.Store(r.Launches[0].ID, true)
		go g.stop(r)
	}
}

// stop ends a launch. mpirun and Hydra end all ranks when one has died. srun does not, so Slurm is asked to.
func (g *guard) stop(r *record.Record) {
	if l, _ := g.find(r.Launches[0].ID); l.Rank != 0 {
		time.Sleep(yield)
	}
	l, running := g.find(r.Launches[0].ID)
	if !running {
		return
	}
	var message bytes.Buffer
	live.Refuse(&message, launcher.Require+"="+live.RDMA, r)
	tell(l, message.Bytes())
	var ranks []*os.Process
	for _, pid := range l.PIDs {
		rank, _ := os.FindProcess(pid) // never fails on Linux, and holds a pidfd
		ranks = append(ranks, rank)
	}
	time.Sleep(200 * time.Millisecond) // for the launcher to pass the message on
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		step := fmt.Sprint(g.spec.Job.RawID, ".", l.Step)
		if l.Launcher != evidence.Srun || live.SignalStep(g.spec.Config.SlurmBinDir, step, signal) != nil {
			for _, rank := range ranks {
				_ = rank.Signal(signal) // it may have ended
			}
		}
		time.Sleep(grace)
		if _, running := g.find(l.Launch); !running {
			return
		}
	}
}

// tell writes to the stderr of a launch's first rank here.
func tell(l watch.Guarded, message []byte) {
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", l.PIDs[0]), os.O_WRONLY|os.O_APPEND|syscall.O_NOCTTY, 0)
	if fd, lendErr := keeper.Open(l.PIDs[0], process.Stderr); lendErr == nil { // this shares the rank's place in a file
		_ = stderr.Close()
		stderr, err = os.NewFile(uintptr(fd), "stderr"), nil
	}
	if err == nil {
		_, _ = stderr.Write(message) // there is nowhere else to say so
		_ = stderr.Close()
	}
}
