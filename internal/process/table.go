package process

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Table follows which processes of the node are one user's.
type Table struct {
	uid     uint32
	buffer  []byte
	entries map[int]*entry
	round   int
	lastPID string
	listed  time.Time
	unsure  bool // some process may yet become the user's
}

type entry struct {
	round int
	born  time.Time // zero for one that was old at the start
	owned bool
	again bool
}

// youth is how long after its birth a process is still expected to change its user, as a task of Slurm's does.
const youth = 2 * time.Second

// recentPIDs is how many of the latest pids at the start may be the job's already.
const recentPIDs = 1024

// NewTable returns a table that knows of no process yet.
func NewTable(uid int) *Table {
	return &Table{uid: uint32(uid), buffer: make([]byte, bufferSize), entries: map[int]*entry{}}
}

// Update returns the user's processes that are new, in the order of their ids, and tells gone of those that have ended.
// It lists /proc only if the node has made a process since the last time, or a second has passed.
func (t *Table) Update(gone func(pid int)) (born []int) {
	now, load := time.Now(), proc(unix.AT_FDCWD).read("/proc/loadavg", t.buffer)
	// The file ends in the number of threads and the last pid. Where a process shows only once it is the user's, as under
	// hidepid, it does so without changing either.
	if lastPID := string(load[bytes.IndexByte(load, '/')+1:]); lastPID != t.lastPID {
		t.lastPID, t.listed = lastPID, now
	} else if !t.unsure && now.Sub(t.listed) > youth {
		return nil
	}
	dir, err := proc(unix.AT_FDCWD).open("/proc")
	if err != nil {
		return nil
	}
	defer unix.Close(dir)
	newest, _ := strconv.Atoi(strings.TrimSpace(t.lastPID[strings.LastIndexByte(t.lastPID, ' ')+1:]))
	t.round++
	t.unsure = false
	for _, name := range numbers(dir, t.buffer) {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		e := t.entries[pid]
		if e == nil {
			e = &entry{again: true}
			if t.entries[pid] = e; t.round > 1 || pid > newest-recentPIDs && pid <= newest {
				e.born = now
			}
		}
		e.round = t.round
		if e.again && t.check(dir, name, e) {
			born = append(born, pid)
		}
	}
	for pid, e := range t.entries {
		if e.round != t.round {
			delete(t.entries, pid)
			gone(pid)
		}
	}
	return born
}

// check reports whether a process is the user's.
func (t *Table) check(dir int, name string, e *entry) bool {
	var stat unix.Stat_t
	e.owned = unix.Fstatat(dir, name, &stat, 0) == nil && stat.Uid == t.uid
	e.again = !e.owned && !e.born.IsZero() && (time.Since(e.born) < youth || isTaskToBe(name))
	t.unsure = t.unsure || e.again
	return e.owned
}

// isTaskToBe reports whether a process is one that slurmstepd has forked. It waits as root for the plugins and the other tasks.
func isTaskToBe(pid string) bool {
	number, _ := strconv.Atoi(pid)
	stat, _ := ReadStat(number)
	if stat.Name != "slurmstepd" {
		return false
	}
	parent, _ := ReadStat(stat.Parent)
	return parent.Name == stat.Name
}

// Has reports whether a process is known to be the user's.
func (t *Table) Has(pid int) bool { return t.entries[pid] != nil && t.entries[pid].owned }

// Add enters a process of the user's, so that its end is told.
func (t *Table) Add(pid int) {
	t.entries[pid], t.unsure = &entry{round: t.round, born: time.Now(), owned: true}, true
}

// Again has the next Update return a process once more.
func (t *Table) Again(pid int) { t.entries[pid].again, t.unsure = true, true }

// Young reports whether a process has only just been made.
func (t *Table) Young(pid int) bool { return time.Since(t.entries[pid].born) < youth }

// BornSinceStart reports whether a process is younger than the table, or not much older.
func (t *Table) BornSinceStart(pid int) bool { return !t.entries[pid].born.IsZero() }

// Stat is what matters of /proc/PID/stat.
type Stat struct {
	PID, Parent int
	Name        string
	Execed      bool // it is no longer a copy of its parent
}

// ReadStat reports false for a process that has ended. One that still has threads may be in an exec.
func ReadStat(pid int) (_ Stat, alive bool) {
	const state, parent, flags, threads, forkedWithoutExec = 0, 1, 6, 17, 0x40 // after the name; PF_FORKNOEXEC
	text := proc(unix.AT_FDCWD).read("/proc/"+strconv.Itoa(pid)+"/stat", make([]byte, 512))
	from, to := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	fields := bytes.Fields(text[to+1:])
	if from < 0 || to < from || len(fields) <= threads {
		return Stat{}, false
	}
	s := Stat{PID: pid, Name: string(text[from+1 : to])}
	s.Parent, _ = strconv.Atoi(string(fields[parent]))
	bits, _ := strconv.ParseUint(string(fields[flags]), 10, 64)
	s.Execed = bits&forkedWithoutExec == 0
	return s, fields[state][0] != 'Z' || string(fields[threads]) != "1"
}
