package process

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

// Result is what is known of a rank. Nothing in it changes once it is returned.
type Result struct {
	PID       int              // of the process that has loaded an MPI or uses another library; 0 without one
	Finalized time.Time        // when its MPI_Finalize was seen
	Libraries []record.Library // in use, the MPI first
	Facts     evidence.Facts   // Open MPI's components, and the lanes of any library, which are all inferred
	Process   evidence.Process
	// RoutesOpen says that the rank may have reached peers after the last look at its BTLs, and that nothing else would show it.
	RoutesOpen bool

	unused []record.Library // loaded, with no sign of use here
}

// Communicates reports whether the rank has begun to use a library. Of an MPI whose memory tells nothing, that is assumed.
func (r *Rank) Communicates() bool { return r.main.weight() >= beginning }

// HasMPI reports whether the rank has loaded an MPI.
func (r *Rank) HasMPI() bool { return r.main != nil && r.main.mpi != nil }

// Finalized reports whether the rank's MPI_Finalize was seen.
func (r *Rank) Finalized() bool { return r.HasMPI() && r.main.mpi.phase == finalized }

// Connected reports whether the rank has a connection that has not been seen to close.
func (r *Rank) Connected() bool {
	for _, c := range r.tcp.connections {
		if !c.closed {
			return true
		}
	}
	return r.tcp.listened && len(r.tcp.connections) == 0
}

// Objects returns the process that has the rank's libraries, or 0, and their files by name.
func (r *Rank) Objects() (pid int, files map[string]string) {
	if r.main == nil {
		return 0, nil
	}
	files = map[string]string{}
	for name, l := range r.main.libraries {
		files[name] = l.path
	}
	if r.main.mpi != nil {
		files[r.main.mpi.library.Name] = r.main.mpi.file.path
	}
	return r.main.pid, files
}

// AddTo completes a launch and its rank, whose Facts are fresh from the log. What the log has stands.
func (r Result) AddTo(launch *evidence.Launch, rank *evidence.Rank) {
	facts, seen := &rank.Facts, r.Facts
	if facts.PML == "" || facts.PMLInferred && seen.PML != "" {
		facts.PML, facts.PMLInferred = seen.PML, false
	}
	facts.OpenMPI, facts.MTL = facts.OpenMPI || seen.OpenMPI, cmp.Or(facts.MTL, seen.MTL)
	if facts.Routes == nil {
		facts.Routes = seen.Routes
	}
	if facts.BTLAvailable == nil {
		facts.BTLAvailable = seen.BTLAvailable
	}
	logged := func(library string) bool {
		return slices.ContainsFunc(facts.Lanes, func(l evidence.Lane) bool { return l.Library == library && !l.Inferred })
	}
	launch.Libraries = slices.Clone(r.Libraries)
	used := map[string]bool{
		record.Libfabric: facts.PML == "cm" && facts.MTL == fabric.OFI, record.UCX: facts.PML == evidence.UCX || logged(record.UCX),
	}
	for _, library := range r.unused {
		if used[library.Name] {
			launch.Libraries = append(launch.Libraries, library)
		}
	}
	// A lane that was inferred from a setting gives way to one that was seen.
	lanes := slices.DeleteFunc(slices.Clone(facts.Lanes), func(old evidence.Lane) bool {
		return old.Inferred && slices.ContainsFunc(seen.Lanes, func(l evidence.Lane) bool { return l.Library == old.Library })
	})
	for _, lane := range seen.Lanes {
		// A stripped MPICH does not say that it uses UCX, but then the log does.
		aboveUCX := library.Named(lane.Library).Role == profile.MPI && lane.Scope != evidence.IntraNode && logged(record.UCX)
		if !logged(lane.Library) && !aboveUCX {
			lanes = append(lanes, lane)
		}
	}
	if r.PID == 0 && (facts.OpenMPI || len(lanes) > 0) { // the log is of a process that no sample met
		r.Process = evidence.Process{}
	}
	facts.Lanes, rank.Process = lanes, &r.Process
}

// Result returns what is known so far.
func (r *Rank) Result() Result {
	m, complete, totals := cmp.Or(r.main, &member{}), r.complete(), r.tcp.totals()
	result := Result{PID: m.pid, Process: evidence.Process{Threads: m.threads, CPUs: m.cpus}}
	p := &result.Process
	if complete && !r.node.sockets.failed {
		p.TCP, p.Accepted, p.Brief, p.Segments = &totals.all, totals.accepted, totals.brief, totals.segments
		p.Peers, p.Looks = totals.worstPeers(), r.tcp.looks
	}
	if opened := len(r.deviceFiles) > 0; complete || opened {
		p.OpenedRDMA = new(opened)
	}
	mpi, used := m.mpi, slices.Clone(m.inUse)
	if mpi != nil && mpi.idle && len(m.collectives()) > 0 { // as in a PyTorch that was built with MPI
		mpi = nil
	}
	if mpi != nil {
		result.addMPI(mpi)
		used = append(used, mpi.netmod)
		// A peer that is reached over TCP shows in the sockets, but one over RDMA would not.
		age := cmp.Or(r.Ended, time.Now()).Sub(r.started)
		lately := cmp.Or(r.Ended, time.Now()).Sub(mpi.components.routesAt) < age/4
		hasLeft := slices.ContainsFunc(result.Facts.Routes, func(route evidence.Route) bool { return route.Remote })
		mayHaveLeft := !hasLeft && (!complete || len(r.deviceFiles) > 0 || len(r.tcp.interfaces) > 0)
		result.RoutesOpen = result.Facts.Routes != nil && !mpi.components.routesFinal && (!lately || mayHaveLeft)
	}
	for _, name := range slices.Sorted(maps.Keys(m.libraries)) {
		if slices.Contains(used, name) {
			result.Libraries = append(result.Libraries, m.libraries[name].Library)
		} else {
			result.unused = append(result.unused, m.libraries[name].Library)
		}
	}
	for _, name := range m.collectives() {
		if _, loaded := m.libraries[name]; !loaded { // it is linked into another object
			result.Libraries = append(result.Libraries, record.Library{Name: name})
		}
	}
	k := kernel{
		onlyTCP: complete && len(r.deviceFiles) == 0, interfaces: r.tcp.interfaces, ports: r.ports, tcp: totals,
		hidesQueuePairs: complete && r.portsMoved && slices.ContainsFunc(r.deviceFiles, hidesQueuePairs),
		proxyPorts:      r.proxyPorts, mpiPorts: r.mpiPorts, portsMoved: r.portsMoved,
		among: r.tcp.amongRanks, payload: r.tcp.amongRanks.isPayload(cmp.Or(r.Ended, time.Now()).Sub(r.started)),
	}
	if r.portsMoved {
		k.provider = providerOf(r.deviceFiles)
	}
	result.Facts.Lanes = k.lanes(mpi, mpi != nil && slices.Contains(m.inUse, mpi.library.Name), m.collectives())
	return result
}

func (r *Result) addMPI(m *mpi) {
	r.Libraries, r.Finalized = []record.Library{m.library}, m.finalizedAt
	p, c := &r.Process, m.components
	p.ThreadLevel, p.WorldSize, p.Windows = m.threadLevel, m.worldSize, m.windows
	p.Time, p.Recent = m.timing.times()
	r.Facts = evidence.Facts{OpenMPI: c.pml != "", PML: c.pml, MTL: c.mtl, BTLAvailable: c.btls, Routes: slices.Clone(c.routes)}
	for i := range r.Facts.Routes {
		r.Facts.Routes[i].Peers = ranges.Clone(r.Facts.Routes[i].Peers)
	}
}

// hidesQueuePairs reports whether the kernel may not list the queue pairs that are made through a device file.
func hidesQueuePairs(deviceFile string) bool { return fabric.HidesQueuePairs(driverOf(deviceFile)) }

// TCP returns the payload that the ranks' connections to other nodes have moved so far.
func (n *Node) TCP() evidence.Bytes {
	if time.Since(n.sockets.listedAt) > 100*n.sockets.listingCost && len(n.sockets.connections) > 0 {
		n.sockets.list()
	}
	return n.sockets.moved
}
