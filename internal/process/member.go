package process

import (
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// member is one process of a rank.
type member struct {
	node *Node
	pid  int
	proc proc
	// refusals counts the samples in a row at which its descriptors could not be listed.
	refusals int
	threads  int
	cpus     string

	// code and phase are its kB of libraries and the phase of its MPI when its maps were last read.
	code     int
	phase    phase
	mapsAt   time.Time
	since    time.Time // of its first sample or, once it has an MPI, of that
	mappings mappings
	// mappedWhileRunning says that its maps were last read between MPI_Init and MPI_Finalize.
	mappedWhileRunning bool

	mpi       *mpi
	libraries map[string]loadedLibrary // those besides the MPI that it has loaded, and perhaps does not use
	inUse     []string                 // the libraries that have mapped shared memory of their own
}

type loadedLibrary struct {
	record.Library
	path string
}

func (m *member) close() {
	m.proc.close()
	m.proc = -1
	if m.mpi != nil {
		m.mpi.close()
	}
}

// hidden reports whether the process is not the user's to look at. One that is just ending refuses too, but only once.
func (m *member) hidden() bool { return m.refusals > 2 }

// The weights order the members by their claim to be the rank.
const (
	noLibrary = iota
	idleMPI
	beginning // its MPI has begun, or does not tell
	collectivesInUse
	runningMPI
)

func (m *member) weight() int {
	switch {
	case m == nil:
		return noLibrary
	case m.mpi != nil && m.mpi.phase >= running:
		return runningMPI
	case len(m.collectives()) > 0:
		return collectivesInUse
	case m.mpi != nil && !m.mpi.idle:
		return beginning
	case m.mpi != nil:
		return idleMPI
	}
	return noLibrary
}

// collectives returns the libraries in use that carry a program's data beside an MPI, or without one.
func (m *member) collectives() []string {
	isOther := func(name string) bool { return library.Named(name).Role != profile.Collectives }
	names := slices.DeleteFunc(slices.Clone(m.inUse), isOther)
	slices.SortFunc(names, func(a, b string) int { return library.Order(a) - library.Order(b) })
	return names
}

// awaitsSegment reports whether it has loaded such a library, which has yet to map its shared memory. That loads no further file.
func (m *member) awaitsSegment() bool { return m.idle(false) != "" }

// idle returns a library of collectives, with only sockets or with more, that it has loaded and not been seen to use, or "".
func (m *member) idle(socketsOnly bool) string {
	for name := range m.libraries {
		p := library.Named(name)
		if p.Role == profile.Collectives && p.Objects.SocketsOnly == socketsOnly && !slices.Contains(m.inUse, name) {
			return name
		}
	}
	return ""
}

// root is the folder under which the process's paths hold, in a container too.
func (m *member) root() string { return "/proc/" + strconv.Itoa(m.pid) + "/root" }

func (m *member) exists(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(m.root()+path, &stat) == nil
}

// sample reads the process's libraries, and reports whether its MPI has appeared or got further.
func (m *member) sample(r *Rank, code int) (changed bool) {
	now := time.Now()
	if m.since.IsZero() {
		m.since = now
	}
	if m.mpi != nil {
		changed = m.mpi.phase != m.phase
		m.phase = m.mpi.phase
	}
	// Maps are long, and Python and Open MPI load hundreds of files.
	age, rested := now.Sub(m.since), now.Sub(m.mapsAt)
	loading := code != m.code && (m.mpi == nil && rested > age/64 || rested > age/2)
	onSockets := func() bool { return m.idle(true) != "" && m.usesSocketsOnly(r) }
	startingUp := r.tcp.listensOnAddress && len(m.inUse) == 0 && rested > age/32
	mayHaveStarted := m.awaitsSegment() && (rested > age/4 || startingUp) || onSockets()
	advanced := changed && m.phase != finalized
	if !loading && !mayHaveStarted && !advanced {
		return changed
	}
	m.code, m.mapsAt = code, now
	if found := readMappings(m.proc, m.node.buffer); found.program.start != 0 {
		m.mappings, m.mappedWhileRunning = found, m.phase == running
		changed = m.findMPI() || changed
		if m.mpi != nil {
			m.mpi.findVariables()
		}
		m.findLibraries()
		if onSockets() { // only now is it known that no other library has started
			m.inUse = append(m.inUse, m.idle(true))
		}
	}
	return changed
}

// findMPI reports whether the process has an MPI that it did not have before. A static program is its own.
func (m *member) findMPI() bool {
	for _, file := range append(m.mappings.files, m.mappings.program) {
		if m.mpi != nil && (m.mpi.file == file || m.mpi.phase >= running) {
			return false
		}
		if file != m.mappings.program && !isLibrary(file.name()) {
			continue
		}
		found := m.image(file).library
		if found == nil || library.Named(found.Name).Role != profile.MPI {
			continue
		}
		if m.mpi != nil { // the process has exec'd
			m.mpi.close()
		}
		m.mpi, m.since = &mpi{member: m, library: *found, file: file, attempts: memoryAttempts}, time.Now()
		m.mpi.read()
		return true
	}
	return false
}

func (m *member) findLibraries() {
	for _, name := range m.mappings.inUse {
		if !slices.Contains(m.inUse, name) {
			m.inUse = append(m.inUse, name)
		}
	}
	for _, file := range m.mappings.files {
		if !isLibrary(file.name()) {
			continue
		}
		if found := m.image(file).library; found != nil && library.Named(found.Name).Role != profile.MPI {
			if m.libraries == nil {
				m.libraries = map[string]loadedLibrary{}
			}
			m.libraries[found.Name] = loadedLibrary{*found, file.path}
		}
	}
}
