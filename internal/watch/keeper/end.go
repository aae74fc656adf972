package keeper

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/process"
	"jobwire/internal/slurm"
)

// epilogWait is how long an epilog gets to come after a sign that the job is over.
const epilogWait = 3 * time.Second

// awaitEnd returns when the job is over although no epilog has said so: its window has gone, or its batch or extern step has
// ended, or Slurm says so. A node knows nothing else of a job that has no step on it, so only then is the controller asked.
func (k *keeper) awaitEnd() {
	id, daemons := fmt.Sprint(k.spec.Job.RawID), process.NewTable(0)
	steps := map[int]string{} // by the pid of their slurmstepd
	began, over := time.Now(), false
	idleSince, asked := began, began
	for {
		for _, pid := range daemons.Update(func(pid int) {
			over = over || spansJob(steps[pid])
			delete(steps, pid)
		}) {
			k.noteStep(daemons, pid, id, steps)
		}
		if len(steps) > 0 {
			idleSince, asked = time.Now(), time.Now()
		}
		if time.Since(asked) > askPause(time.Since(idleSince), k.nodes) {
			over, asked = over || !k.stillRuns(id), time.Now()
		}
		if over {
			time.Sleep(epilogWait)
		}
		if _, open := k.Spool.Opened(k.spec.Job.RawID); over || !open || !k.Spool.Holds(k.Folder, k.spec.Job.RawID) {
			return
		}
		pause := min(50*time.Millisecond+time.Since(began)/8, 2*time.Second)
		if slices.ContainsFunc(slices.Collect(maps.Values(steps)), spansJob) {
			pause = 2 * time.Second
		}
		time.Sleep(pause)
	}
}

func spansJob(step string) bool { return step == "batch" || step == "extern" }

func (k *keeper) noteStep(daemons *process.Table, pid int, id string, steps map[int]string) {
	if !daemons.BornSinceStart(pid) {
		return
	}
	stat, _ := process.ReadStat(pid)
	if parent, _ := process.ReadStat(stat.Parent); stat.Name != "slurmstepd" || parent.Name == stat.Name {
		return
	}
	switch job, step := launcher.StepOfDaemon(pid); {
	case job == "" && daemons.Young(pid): // it has yet to name itself
		daemons.Again(pid)
	case job != "" && (job == id || job == k.spec.SLUID):
		steps[pid] = step
	}
}

// askPause returns the time between two questions to the controller. A whole job asks at most four times a second, and ever less.
func askPause(idle time.Duration, nodes int) time.Duration {
	pause := max(5*time.Second, min(idle/8, 5*time.Minute), time.Duration(nodes)*time.Second/4)
	return pause + time.Duration(rand.Int64N(int64(pause/4)))
}

// stillRuns is true unless the controller says that the job has ended, or that it knows of no such job.
func (k *keeper) stillRuns(id string) bool {
	commands := slurm.Commands(k.Config.SlurmBinDir)
	rows, err := commands.Squeue(context.Background(), []string{"JobID", "StateCompact"}, "--states=all", "--jobs="+id)
	ended := strings.Fields("PD CD CA F TO NF PR OOM BF DL RQ RH SE")
	lives := func(row []string) bool { return row[0] == id && !slices.Contains(ended, row[1]) }
	return err != nil || slices.ContainsFunc(rows, lives)
}
