package openmpi

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/slurm/hostlist"
)

// btlLines are the messages of the BML and the BTLs.
var btlLines = []scan.Entry{
	{Pattern: "mca: bml: Using % btl for send to [[%],%] on node %", Fold: route},
	{Pattern: "mca: bml: Using % btl to [[%],%] on node %", Fold: route}, // 1.8 and 1.10

	{Pattern: "btl: tcp: attempting to connect() to *address % on port %", Fold: tcpTraffic},
	{Pattern: "btl:tcp: now connected to %, process %", Fold: tcpTraffic},
	{Pattern: "btl:tcp: host %, process % UNREACHABLE", Kind: evidence.Unreachable},
	{Pattern: "Unable to find reachable pairing between local and remote interfaces", Kind: evidence.Unreachable, Reason: noPairing},
	{Pattern: "mca_btl_tcp_frag_%: % failed", Fold: func(p *scan.Process, m scan.Message) {
		tcpTraffic(p, m)
		lost(p, m)
	}},
	{Pattern: "connect() to % failed:", Fold: func(p *scan.Process, m scan.Message) {
		m.N-- // leaves the colon to the reason
		p.Add(evidence.Clue{Kind: evidence.ConnectFailed, Peer: m.Word(0), Text: m.Quote()})
	}},
	{Pattern: "received unexpected process identifier", Fold: func(p *scan.Process, m scan.Message) {
		tcpTraffic(p, m)
		p.Add(evidence.Clue{Kind: evidence.ConnectFailed, Reason: evidence.WrongPeer, Text: m.Quote()})
	}},

	{Pattern: "Checking distance from this process to device=%", Fold: func(p *scan.Process, m scan.Message) {
		stateOf(p).cpcReason = noReasonYet
		p.Note(evidence.Clue{Kind: evidence.OpenibProbed, Device: m.Word(0)}, m)
	}},
	{Pattern: "[rank=%] openib: using port %", Fold: func(p *scan.Process, m scan.Message) {
		p.Rank = new(m.Int(0))
		p.Note(evidence.Clue{Kind: evidence.OpenibProbed, Device: m.Word(1)}, m)
	}},
	{Pattern: "openib BTL: rdmacm CPC unavailable for use on %; skipped", Fold: cpcSkipped},
	{
		Pattern: "openib BTL: rdmacm IP address not found on port",
		Fold:    func(p *scan.Process, m scan.Message) { cpcRefused(p, evidence.NoIP, m) },
	},
	{
		Pattern: "openib BTL: rdmacm CPC unable to find any valid IP address",
		Fold:    func(p *scan.Process, m scan.Message) { cpcRefused(p, evidence.NoIP, m) },
	}, // up to 1.10
	{
		Pattern: "rdmacm CPC only supported when the first QP is a PP QP; skipped",
		Fold:    func(p *scan.Process, m scan.Message) { cpcRefused(p, evidence.FirstQP, m) },
	},
	{
		Pattern: "rdmacm CPC is not supported with MPI_THREAD_MULTIPLE",
		Fold:    func(p *scan.Process, m scan.Message) { cpcRefused(p, evidence.OpenibThreads, m) },
	}, // debug builds
	{Pattern: "rdmacm CPC not supported with XRC", Fold: func(p *scan.Process, _ scan.Message) { stateOf(p).cpcReason = unseen }},
	{Pattern: "btl:openib: MPI_THREAD_MULTIPLE not %; skipping this component", Kind: evidence.OpenibThreads},

	// vader's and sm's cross-memory attach, with EPERM and with ENOSYS.
	{Pattern: "Read -1, expected %, errno = %", Fold: crossMemory},
	{Pattern: "CMA % -1, expected %, errno = %", Fold: func(p *scan.Process, m scan.Message) { // 5.0
		m.Fields[1] = m.Fields[2]
		crossMemory(p, m)
	}},
	{Pattern: "Wrote -1, expected %, errno = %", Fold: crossMemory},
}

func btlInitialised(p *scan.Process, m scan.Message) {
	isOpenMPI(p)
	switch name := m.Word(0); string(m.Fields[1]) {
	case "success":
		p.Include(&p.Facts.BTLAvailable, name)
	case "failure":
		p.Include(&p.Facts.BTLFailed, name)
		if name == "openib" {
			p.Note(evidence.Clue{Kind: evidence.OpenibFailed}, m)
		}
	}
}

// peerNodes tells whether a route leaves the node. The rank's own node is named only by its self route, which may come last.
type peerNodes struct {
	first   string
	several bool
}

func route(p *scan.Process, m scan.Message) {
	btl, world, peer, node := m.Fields[0], m.Fields[1], m.Int(2), m.Fields[3]
	if string(btl) == "self" {
		identify(p, world, peer)
		p.Set(&stateOf(p).ownNode, node)
	}
	if r := routeTo(p, btl, world, node, m); r != nil {
		p.Changed = r.Peers.Add(peer) || p.Changed
	}
}

// routeTo notes that a BTL reaches a node, and returns its route, or nil if there are too many.
func routeTo(p *scan.Process, btl, world, node []byte, m scan.Message) *evidence.Route {
	s := stateOf(p)
	isOpenMPI(p)
	i := slices.IndexFunc(p.Facts.Routes, func(r evidence.Route) bool { return r.BTL == string(btl) && r.World == string(world) })
	if i < 0 {
		i = len(p.Facts.Routes)
		if i == scan.MaxEntries {
			return nil
		}
		if i == 0 { // self, shared memory and a network
			p.Facts.Routes, s.nodes = make([]evidence.Route, 0, 3), make([]peerNodes, 0, 3)
		}
		names := scan.Fields{btl, world}
		p.Facts.Routes = append(p.Facts.Routes, evidence.Route{BTL: names.Word(0), World: names.Word(1)})
		s.nodes = append(s.nodes, peerNodes{first: string(node)})
	}
	nodes := &s.nodes[i]
	nodes.several = nodes.several || nodes.first != string(node)
	r := &p.Facts.Routes[i]
	if !r.Remote && !isOwn(p, string(node)) && !fabric.StaysOnNode(r.BTL) {
		r.Remote = true // for now
		p.Note(evidence.Clue{Kind: evidence.RemoteRoute, Component: r.BTL}, m)
	}
	return r
}

func isOwn(p *scan.Process, node string) bool {
	return node == stateOf(p).ownNode || hostlist.ShortName(node) == hostlist.ShortName(p.Host)
}

func routes(p *scan.Process) []evidence.Route {
	routes := slices.Clone(p.Facts.Routes)
	for i := range routes {
		r := &routes[i]
		r.Remote = !fabric.StaysOnNode(r.BTL) && (stateOf(p).nodes[i].several || !isOwn(p, stateOf(p).nodes[i].first))
		if r.World == p.Facts.World {
			r.World = ""
		}
	}
	return routes
}

func tcpTraffic(p *scan.Process, m scan.Message) { p.Note(evidence.Clue{Kind: evidence.TCPTraffic}, m) }

// cpcReason follows whether rdmacm gave a reason. It gives none for the thread level, so silence is evidence, if it was seen.
type cpcReason int

const (
	unseen cpcReason = iota
	noReasonYet
)

func cpcRefused(p *scan.Process, kind evidence.Kind, m scan.Message) {
	stateOf(p).cpcReason = unseen
	p.Note(evidence.Clue{Kind: kind}, m)
}

func cpcSkipped(p *scan.Process, m scan.Message) {
	c := evidence.Clue{Kind: evidence.CPCSkipped, Device: m.Word(0), Text: m.Quote()}
	if stateOf(p).cpcReason == noReasonYet {
		c.Reason = evidence.Silently
	}
	p.Add(c)
}

func crossMemory(p *scan.Process, m scan.Message) {
	const eperm, esrch, efault, enosys = 1, 3, 14, 38
	switch m.Int(1) {
	case eperm, enosys:
		p.Note(evidence.Clue{Kind: evidence.CMADenied}, m)
	case esrch:
		p.Note(evidence.Clue{Kind: evidence.Echo}, m)
	case efault:
		p.Add(evidence.Clue{Kind: evidence.Unrecognised, Reason: evidence.BadBuffer, Text: m.Quote()})
	default:
		p.Note(evidence.Clue{Kind: evidence.Aftermath}, m)
	}
}
