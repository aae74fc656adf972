package process

import (
	"os"
	"slices"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// phase is how far an MPI is known to have come.
type phase int

const (
	loaded   phase = iota // or unreadable
	starting              // it has chosen its network
	running
	finalized
)

// mpi is a process's MPI, and what its memory has shown.
type mpi struct {
	member  *member
	library record.Library
	file    mapping

	attempts int // that are left to open the memory
	retryAt  time.Time
	mem      *os.File
	reader   func() // of this library's variables
	mapped   int    // how many of its images there were when the reader was made
	// stateAt is the address of the variable that tells the phase, and state its last value.
	stateAt uint64
	state   int
	timing  *timing
	version int // counts the changes of what follows

	phase       phase
	finalizedAt time.Time
	readable    bool // the phase could be read
	idle        bool // MPI_Init is known not to have begun
	ran         bool // a sample fell between MPI_Init and MPI_Finalize
	threadLevel record.ThreadLevel
	worldSize   int
	nodeSize    int // ranks on this node
	nodes       int
	windows     []evidence.Window
	components  components
	netmod      string // the library underneath
	provider    string // libfabric's
	domain      string
}

// memoryAttempts is how often a rank's memory is asked for. Yama writes each refusal to the kernel's log.
const memoryAttempts = 3

// wantedVariables are those that any reader needs.
var wantedVariables = slices.Concat(ompiVariables, mpichVariables)

func (m *mpi) close() {
	if m.mem != nil {
		m.mem.Close()
	}
	m.timing.stop()
	m.mem, m.reader, m.attempts = nil, nil, 0
}

func (m *mpi) read() {
	if m.mem == nil {
		m.open()
	}
	if m.reader != nil {
		m.state = memory{m.mem}.integer(m.stateAt)
		m.reader()
	}
	m.timeMPI()
}

func (m *mpi) stateChanged() bool { return memory{m.mem}.integer(m.stateAt) != m.state }

// timeMPI runs the timing from MPI_Init to MPI_Finalize or, where the memory does not tell those, all the time.
func (m *mpi) timeMPI() {
	switch {
	case m.phase == finalized:
		m.timing.stop()
	case m.timing == nil && (m.phase == running || !m.readable && time.Since(m.member.since) > startUp):
		m.timing = startTiming(m.member)
	}
}

// open asks for the process's memory. Permission is checked only here, so a later PR_SET_PTRACER cannot take it away. It
// can grant it, though: Open MPI and UCX allow everybody during MPI_Init. Hence the further attempts.
func (m *mpi) open() {
	if m.attempts == 0 || time.Now().Before(m.retryAt) {
		return
	}
	m.attempts--
	fd, err := m.member.node.open(m.member.pid, Memory)
	if err != nil {
		m.retryAt = time.Now().Add(time.Second + 10*time.Since(m.member.since))
		return
	}
	m.mem = os.NewFile(uintptr(fd), "mem")
	m.findVariables()
}

// findVariables makes the reader, and makes it again if the loader has mapped a further file of the MPI since.
func (m *mpi) findVariables() {
	if m.mem == nil {
		return
	}
	mem := memory{m.mem}
	images := m.images(mem)
	if len(images) <= m.mapped {
		return
	}
	m.mapped = len(images)
	switch _, same := m.member.load(mem, m.file); {
	case !same:
	case m.library.Name == record.OpenMPI:
		m.reader = newOpenMPI(m, mem, images).read
	default:
		m.reader = newMPICH(m, mem, images).read
	}
}

// images returns the program and the files of the MPI, in the order in which the loader looks for a variable. Those that the
// program names are copied into it.
func (m *mpi) images(mem memory) (images []loadedImage) {
	for i, file := range append([]mapping{m.member.mappings.program}, m.member.mappings.files...) {
		if i > 0 && file != m.file && !hasPrefix([]byte(file.name()), ompiFiles) {
			continue
		}
		if l, same := m.member.load(mem, file); same {
			images = append(images, l)
		}
	}
	return images
}

// locate returns the address of a variable, or 0.
func locate(images []loadedImage, variable string) uint64 {
	for _, l := range images {
		if address := l.variables[variable]; address != 0 {
			return l.bias + address
		}
	}
	return 0
}

// advance never goes back, since the memory of a process that has ended reads as that of one that has not begun.
func (m *mpi) advance(to phase) {
	if to > m.phase {
		m.phase = to
		m.version++
	}
	if to == finalized && m.finalizedAt.IsZero() {
		m.finalizedAt = time.Now()
	}
	m.ran = m.ran || to == running
}

func (m *mpi) setThreadLevel(level int) {
	if level >= 0 && level < len(record.ThreadLevels) {
		m.threadLevel = record.ThreadLevels[level]
	}
}
