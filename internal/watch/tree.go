package watch

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/process"
)

// tree is the job's processes on the node.
type tree struct {
	w       *Watcher
	table   *process.Table
	members map[int]*member
	// others holds the user's processes that are not the job's, and whether each is another job's.
	others  map[int]bool
	changed time.Time // when the job last had a new process, or an exec
	due     time.Time
	looked  time.Time

	occupied     time.Duration
	output       []string
	outputBefore []int64
}

// member is a process of the job.
type member struct {
	process.Stat
	parent   *member // nil for one whose parent is not the job's
	found    time.Time
	due      time.Time // of the next look at it
	started  bool      // it has exec'd, and is no mere copy of its parent
	launcher bool
	isRun    bool // it is `jobwire run`
	batch    bool // it is the batch script, or is below that and no launcher
	rank     *rank
	// dir and baseline are those of the announcement of itself or of an ancestor.
	dir      string
	baseline *evidence.Snapshot
}

// isAnnounced reports whether a process, which may be nil, belongs to a rank that told of itself.
func (m *member) isAnnounced() bool { return m != nil && m.rank != nil && m.rank.announced }

// maxMembers is far above the processes that a job has on a node at one time.
const maxMembers = 8192

func newTree(w *Watcher) *tree {
	now := time.Now()
	return &tree{
		w: w, table: process.NewTable(os.Geteuid()), members: map[int]*member{}, others: map[int]bool{}, changed: now, looked: now,
	}
}

// update finds new processes and follows the others through their execs. It returns the time until it should again.
func (t *tree) update() time.Duration {
	now := time.Now()
	if now.Before(t.due) && !t.w.done {
		return t.due.Sub(now)
	}
	before := process.CPUTime()
	born := t.table.Update(func(pid int) {
		delete(t.members, pid)
		delete(t.others, pid)
	})
	for _, pid := range born {
		t.admit(pid, 0)
	}
	for _, pid := range slices.Sorted(maps.Keys(t.members)) {
		if m := t.members[pid]; !now.Before(m.due) {
			t.follow(m)
		}
	}
	if len(t.members) > 0 {
		t.occupied += now.Sub(t.looked)
	}
	// Processes come in bursts. A node's other jobs can make each list dear, and so rarer.
	const shortest, longest, cpuShare = 4 * time.Millisecond, 500 * time.Millisecond, 1000
	quiet := now.Sub(t.changed)
	t.looked, t.due = now, now.Add(min(shortest+quiet/16, max(longest, min(cpuShare*(process.CPUTime()-before), time.Second))))
	return time.Until(t.due)
}

// admit returns a process as a member if it is the job's.
func (t *tree) admit(pid, depth int) *member {
	const maxDepth = 64
	if _, other := t.others[pid]; other || t.members[pid] != nil || !t.table.Has(pid) || pid == os.Getpid() {
		return t.members[pid]
	}
	stat, alive := process.ReadStat(pid)
	if !alive || len(t.members) >= maxMembers || depth > maxDepth {
		return nil
	}
	parent := t.admit(stat.Parent, depth+1)
	if parent == nil {
		switch t.owner(stat) {
		case anotherJob:
			t.others[pid] = true
			return nil
		case nobody:
			t.others[pid] = false
			return nil
		case undecided:
			t.table.Again(pid)
			return nil
		}
	}
	m := t.add(stat, parent)
	t.follow(m)
	return m
}

func (t *tree) add(stat process.Stat, parent *member) *member {
	m := &member{Stat: stat, parent: parent, found: time.Now()}
	if parent != nil {
		m.dir, m.baseline, m.batch = parent.dir, parent.baseline, parent.batch
	}
	t.members[stat.PID], t.changed = m, m.found
	delete(t.others, stat.PID)
	return m
}

type owner int

const (
	thisJob owner = iota
	anotherJob
	nobody
	undecided
)

// owner tells whose a process is whose parent is not the job's: by its cgroup, by its slurmstepd, or by its variables.
func (t *tree) owner(stat process.Stat) owner {
	job := t.w.Job
	if job == nil || job.OnRequest {
		return nobody
	}
	id := strconv.FormatUint(uint64(job.Report.Job.RawID), 10)
	named := func(isOurs bool) owner { return map[bool]owner{true: thisJob, false: anotherJob}[isOurs] }
	if name := launcher.CgroupJob(stat.PID); name != "" {
		return named(name == id || name == job.SLUID)
	}
	if stepsJob, _ := launcher.StepOfDaemon(stat.Parent); stepsJob != "" {
		return named(stepsJob == id || stepsJob == job.SLUID)
	}
	if t.others[stat.Parent] {
		return anotherJob
	}
	if !stat.Execed && stat.Name == "slurmstepd" {
		return undecided
	}
	if env := environ.Of(stat.PID); env.Get("SLURM_JOB_ID") != "" {
		return named(slices.Contains(launcher.Jobs(env), id))
	}
	// A daemon that came by ssh says nothing of its job. It is taken for this one's if the user has no other here.
	if slices.Contains(slices.Collect(maps.Values(t.others)), true) {
		return nobody
	}
	if launcher.IsLauncher(environ.Command(stat.PID)) && t.table.BornSinceStart(stat.PID) {
		return thisJob
	}
	if t.table.Young(stat.PID) { // it may be the shell that is about to become one
		return undecided
	}
	return nobody
}

// follow notices that a process has exec'd, ever more rarely as it ages.
func (t *tree) follow(m *member) {
	m.due = time.Now().Add(min(time.Since(m.found)/4, 10*time.Second))
	stat, alive := process.ReadStat(m.PID)
	if !alive || !stat.Execed || m.started && stat.Name == m.Name {
		return
	}
	command := environ.Command(m.PID)
	if command == nil { // the exec is under way
		return
	}
	first := !m.started
	m.Name, m.started, m.launcher, t.changed = stat.Name, true, launcher.IsLauncher(command), time.Now()
	if first && m.parent == nil && launcher.IsBatchScript(command) {
		m.batch = true
		t.noteOutput(m.PID)
	}
	if stat.Name == "srun" && t.w.Job == nil && (m.isAnnounced() || m.parent.isAnnounced()) {
		t.w.noteOfRun(m.dir, evidence.GapLaunchUnseen) // a step inside a rank has neither the shim nor a watcher
	}
	switch {
	case m.launcher && m.rank != nil:
		m.rank.Remove(m.PID)
		m.rank.relaunched, m.rank = m.rank.relaunched || m.rank.pid == m.PID, nil
	case m.launcher:
	case m.rank == nil && !m.isRun:
		t.place(m, command)
	case m.rank != nil && m.rank.pid == m.PID && !m.rank.announced:
		m.rank.program = launcher.Program(command)
		m.rank.SampleSoon()
	}
}

// place makes a process a rank, or one of the processes of its parent's.
func (t *tree) place(m *member, command []string) {
	parent := m.parent
	for ; parent != nil; parent = parent.parent { // past subshells; one that was a mere copy at the last look may have exec'd
		if t.follow(parent); parent.started || parent.parent == nil {
			break
		}
	}
	env := environ.Of(m.PID)
	m.batch = m.batch && (parent == nil || !parent.launcher)
	var via launcher.Via
	switch {
	case parent != nil && !parent.launcher && launcher.IsWorker(env, parent.PID):
		via, m.batch = launcher.Worker, false
		if parent.rank != nil && !parent.rank.Communicates() { // what was taken for a rank is its launcher
			parent.rank.superseded = true
			parent.rank.Remove(parent.PID)
		}
	case m.batch:
	case parent == nil:
		via = launcher.StartedBySlurm(m.PID, m.Parent, env)
	case parent.launcher || parent.rank == nil || !parent.rank.Communicates():
		via = launcher.StartedBy(parent.launcher, env)
	}
	if via == "" && parent != nil && parent.rank != nil && (parent.rank.placed || parent.rank.Communicates()) {
		m.rank = parent.rank
		m.rank.Add(m.PID)
		return
	}
	m.rank = &rank{pid: m.PID, program: launcher.Program(command), dir: m.dir, placed: via != ""}
	if m.batch { // its variables may name a step of the job that submitted this one
		via = launcher.Direct
	}
	m.rank.place = launcher.Locate(via, env, m.PID)
	if m.rank.placed && m.dir != "" {
		m.rank.baseline = m.baseline
	}
	m.rank.required = launcher.Required(env)
	t.w.start(m.rank, m.Parent)
}

// announce takes a process that has told of itself. That stands in the place of what was found out about it.
func (t *tree) announce(a announcement) {
	m := t.members[a.pid]
	if m == nil {
		m = t.add(process.Stat{PID: a.pid, Parent: a.parent}, t.members[a.parent])
	}
	if m.rank != nil {
		m.rank.Remove(a.pid)
		m.rank.superseded = m.rank.superseded || m.rank.pid == a.pid
	}
	m.dir, m.baseline, m.rank = cmp.Or(a.dir, m.dir), a.baseline, nil
	m.found, m.due, t.due, t.changed = time.Now(), time.Time{}, time.Time{}, time.Now()
	t.table.Add(a.pid)
	for pid, isAnothers := range t.others { // a child may have been listed before its parent's word was taken
		if !isAnothers && t.table.BornSinceStart(pid) {
			delete(t.others, pid)
			t.table.Again(pid)
		}
	}
	if a.dir != "" {
		t.w.openRun(a.dir, a.baseline)
	}
	if a.place == nil {
		if m.isRun = !launcher.IsLauncher(a.command); m.isRun { // its baseline is no launch's
			m.baseline = nil
		}
		return
	}
	m.rank = &rank{
		pid: a.pid, program: launcher.Program(a.command), dir: m.dir, place: *a.place, placed: true, announced: true,
		baseline: a.baseline, plan: a.plan, description: a.description, log: a.log, required: a.description.required,
	}
	t.w.start(m.rank, a.parent)
}

// noteOutput remembers the files that the batch script writes to.
func (t *tree) noteOutput(pid int) {
	for _, fd := range []string{"1", "2"} {
		link := "/proc/" + strconv.Itoa(pid) + "/fd/" + fd
		path, _ := os.Readlink(link) // the script may be over
		if strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "/dev/") && !slices.Contains(t.output, path) && len(t.output) < 2 {
			t.output, t.outputBefore = append(t.output, path), append(t.outputBefore, writtenBefore(link, t.w.started))
		}
	}
}

// serves reports whether a process is left that belongs to a `jobwire run`, or with "" to any.
func (t *tree) serves(dir string) bool {
	for _, m := range t.members {
		if m.dir != "" && (dir == "" || m.dir == dir) {
			return true
		}
	}
	return false
}
