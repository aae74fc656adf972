package process

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"time"

	"jobwire/internal/fabric"
)

// Rank is a launched process and those of its descendants that were added. Behind a wrapper script, one of those uses MPI.
type Rank struct {
	// Ended is when its last process was found gone.
	Ended time.Time
	// Version counts the changes in what is known of it, numbers aside.
	Version int

	node    *Node
	members map[int]*member
	main    *member // the one whose libraries are reported

	started  time.Time
	changed  time.Time // when something last happened that more is likely to follow
	changes  int
	due      time.Time
	lastCost time.Duration

	tcp         ownSockets
	listed      bool // some process has shown its descriptors
	partial     bool // and some has not
	deviceFiles []string
	ports       []string // on which it has connected a reliable queue pair, such as "mlx5_0:1"
	// Of those ports, these have a queue pair that a proxy thread made, and these one that an MPI could have made.
	proxyPorts, mpiPorts []string
	portsMoved           bool
}

const (
	maxMembers = 64 // how many processes of a rank are looked at
	maxChanges = 16 // a script may run one short program after another
)

// NewRank starts to sample a process. Sockets that its parent holds too are not counted: Hydra leaves its own open in a rank.
func (n *Node) NewRank(pid, parent int) *Rank {
	r := &Rank{node: n, members: map[int]*member{}, started: time.Now(), tcp: newOwnSockets()}
	if dir, err := openProc(parent); err == nil {
		dir.descriptors(n.buffer, func(_ string, target []byte) { r.tcp.inherited[socketInode(target)] = true })
		dir.close()
	}
	r.Add(pid)
	n.ranks = append(n.ranks, r)
	return r
}

// Add makes a process one of the rank's.
func (r *Rank) Add(pid int) {
	if r.members[pid] != nil || !r.Ended.IsZero() {
		return
	}
	r.partial = r.partial || len(r.members) == maxMembers
	if len(r.members) < maxMembers {
		if dir, err := openProc(pid); err == nil {
			r.members[pid] = &member{node: r.node, pid: pid, proc: dir}
		}
	}
	r.noteChange()
}

// Remove undoes Add, for a process that has turned out to be a launcher or a rank of its own.
func (r *Rank) Remove(pid int) {
	if m := r.members[pid]; m != nil {
		m.close()
		delete(r.members, pid)
		r.SampleSoon()
	}
}

// SampleSoon asks for a sample in the next step.
func (r *Rank) SampleSoon() { r.due = time.Time{} }

func (r *Rank) noteChange() {
	if r.changes < maxChanges {
		r.changed = time.Now()
		r.changes++
		r.SampleSoon()
	}
}

// polled reports whether the rank has an MPI whose phase can still change.
func (r *Rank) polled() bool {
	return r.main != nil && r.main.mpi != nil && r.main.mpi.reader != nil && r.main.mpi.phase < finalized
}

// pollPhase reports whether the rank's MPI has got further or has gone. It then reads the rest of the memory at once.
func (r *Rank) pollPhase() bool {
	mpi := r.main.mpi
	if mpi.reader == nil || !mpi.stateChanged() {
		return false
	}
	mpi.read()
	r.SampleSoon()
	return true
}

func (r *Rank) sample() {
	defer func() {
		if recover() != nil { // whatever a process holds, it costs only the evidence about itself
			r.partial = true
		}
	}()
	before := r.signature()
	held := map[uint32]bool{}
	for _, pid := range slices.Sorted(maps.Keys(r.members)) {
		if m := r.members[pid]; !r.sampleMember(m, held) {
			m.close()
			delete(r.members, pid)
		}
	}
	r.node.sockets.release(&r.tcp, held)
	r.portsMoved = r.portsMoved || len(r.deviceFiles) > 0 && r.node.PortsMoved != nil && r.node.PortsMoved(r.started)
	if len(r.members) == 0 {
		r.Ended, r.node.sockets.wanted = time.Now(), r.node.sockets.wanted || r.tcp.listened // its ports are free for others
	}
	if r.signature() != before || !r.Ended.IsZero() {
		r.Version++
	}
}

// signature changes whenever a rank's facts do.
type signature struct {
	main                    *member
	libraries, devices, mpi int
	portsMoved              bool
}

func (r *Rank) signature() signature {
	s := signature{main: r.main, devices: len(r.deviceFiles), portsMoved: r.portsMoved}
	if r.main != nil {
		s.libraries = len(r.main.libraries) + len(r.main.inUse)
	}
	if r.main != nil && r.main.mpi != nil {
		s.mpi = 1 + r.main.mpi.version
	}
	return s
}

// sampleMember reports whether the process still runs.
func (r *Rank) sampleMember(m *member, held map[uint32]bool) bool {
	if m.mpi != nil {
		m.mpi.read() // first, since a rank that is finalizing has little time left
	}
	status := m.proc.read("status", r.node.buffer)
	code, err := strconv.Atoi(string(bytes.TrimSuffix(statusField(status, "VmLib:"), []byte(" kB"))))
	if err != nil { // its first thread has ended, which it also does while another thread execs
		r.noteChange()
		return len(status) > 0 && string(statusField(status, "Threads:")) != "1"
	}
	if string(statusField(status, "Name:")) == "slurmstepd" { // a task is a copy of that until it execs
		return true
	}
	if m.mpi == nil || m.mpi.phase < finalized {
		m.threads, _ = strconv.Atoi(string(statusField(status, "Threads:")))
		m.cpus = string(statusField(status, "Cpus_allowed_list:"))
	}
	if m.sample(r, code) {
		r.noteChange()
	}
	if m.weight() > r.main.weight() {
		r.main = m
	}
	listed := m.proc.descriptors(r.node.buffer, func(name string, target []byte) {
		if inode := socketInode(target); inode != 0 {
			held[inode] = true
			r.node.sockets.hold(r, inode, m, name)
		} else if bytes.HasPrefix(target, []byte("/dev/")) && fabric.IsDeviceFile(string(target)) {
			r.opened(string(target))
		}
	})
	if listed {
		r.listed, m.refusals = true, 0
	} else {
		m.refusals++
	}
	r.partial = r.partial || m.hidden()
	return true
}

func (r *Rank) opened(deviceFile string) {
	const most = 64
	if !slices.Contains(r.deviceFiles, deviceFile) && len(r.deviceFiles) < most {
		r.deviceFiles = append(r.deviceFiles, deviceFile)
	}
}

// readTiming takes the samples of the rank's time if they are due, and returns the time until they next are.
func (r *Rank) readTiming() time.Duration {
	if r.main == nil || r.main.mpi == nil || r.main.mpi.timing == nil {
		return time.Hour
	}
	return r.main.mpi.timing.readIfDue()
}

// complete reports whether the descriptors were seen of every process that matters.
func (r *Rank) complete() bool {
	if r.main == nil {
		return r.listed && !r.partial
	}
	// An MPI may have come and gone between two samples.
	mpi := r.main.mpi
	missed := mpi != nil && mpi.readable && !mpi.ran && !r.tcp.listened && len(r.main.collectives()) == 0
	return r.listed && !r.main.hidden() && !missed
}
