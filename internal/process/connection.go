package process

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"jobwire/internal/evidence"
)

// connection is a TCP connection of a rank to another node.
type connection struct {
	owner    *Rank
	remote   netip.Addr
	accepted bool   // by an MPI
	toRank   bool   // its other end looks like a rank
	via      string // the interface
	closed   bool
	samples  int
	seen     time.Time

	bytes        evidence.Bytes
	segments     evidence.Segments
	backlogged   int
	inNode       int
	stalledSince time.Time
}

func (c *connection) update(d diagMessage) {
	if !d.counted { // as a socket is that waits for its peer's FIN
		return
	}
	c.seen = time.Now()
	c.samples++
	// The kernel clears the figures of a connection that timed out, so a stall ends only with progress.
	switch stalled := !c.stalledSince.IsZero(); {
	case stalled && d.bytes.Tx > c.bytes.Tx:
		c.stalledSince = time.Time{}
		c.owner.Version++
	case !stalled && d.unanswered > 0:
		c.stalledSince = c.seen.Add(-d.unanswered).UTC().Truncate(time.Second)
		c.owner.Version++
	}
	more := evidence.Bytes{Tx: d.bytes.Tx - min(c.bytes.Tx, d.bytes.Tx), Rx: d.bytes.Rx - min(c.bytes.Rx, d.bytes.Rx)}
	c.bytes, c.owner.node.sockets.moved = c.bytes.Plus(more), c.owner.node.sockets.moved.Plus(more)
	if c.toRank {
		c.owner.tcp.amongRanks[c.via] += more.Tx + more.Rx
	}
	if d.backlogged {
		c.backlogged++
	}
	if d.inNode {
		c.inNode++
	}
	if d.segments.Sent >= c.segments.Sent {
		c.segments = d.segments
	}
}

// ownSockets is what a rank has of the node's sockets.
type ownSockets struct {
	inherited        map[uint32]bool // by inode
	held             map[uint32]bool
	listened         bool
	listensOnAddress bool // and not on all of the node's, nor on loopback
	amongRanks       amongRanks
	looks            int // lists of the sockets while it had a connection
	lookedAt         time.Time
	interfaces       []string // that its connections left by; "" where unknown
	connections      map[uint64]*connection
	retired          totals
}

func newOwnSockets() ownSockets {
	return ownSockets{
		amongRanks: amongRanks{}, inherited: map[uint32]bool{}, held: map[uint32]bool{}, connections: map[uint64]*connection{},
	}
}

// retire keeps only the sums of a connection.
func (o *ownSockets) retire(cookie uint64) {
	o.retired.add(o.connections[cookie])
	delete(o.connections, cookie)
}

func (o *ownSockets) totals() totals {
	t := o.retired
	t.peers = maps.Clone(t.peers)
	for _, c := range o.connections {
		t.add(c)
	}
	return t
}

// totals are the parts of evidence.Process.
type totals struct {
	all, accepted, brief evidence.Bytes
	segments             evidence.Segments
	peers                map[netip.Addr]evidence.Peer
}

func (t *totals) add(c *connection) {
	const briefSamples, maxPeers = 8, 8192
	t.all, t.segments = t.all.Plus(c.bytes), t.segments.Plus(c.segments)
	if c.accepted {
		t.accepted = t.accepted.Plus(c.bytes)
	}
	if c.accepted && c.closed && c.samples < briefSamples {
		t.brief = t.brief.Plus(c.bytes)
	}
	if t.peers == nil {
		t.peers = map[netip.Addr]evidence.Peer{}
	}
	if peer, known := t.peers[c.remote]; known || len(t.peers) < maxPeers {
		peer.Segments, peer.StalledSince = peer.Segments.Plus(c.segments), cmp.Or(peer.StalledSince, c.stalledSince)
		peer.Backlogged, peer.InNode = max(peer.Backlogged, c.backlogged), max(peer.InNode, c.inNode)
		t.peers[c.remote] = peer
	}
}

// worstPeers returns the few that have stalled, to which most was sent again, or for which data waited most often.
func (t *totals) worstPeers() (peers []evidence.Peer) {
	const most = 4
	for address, peer := range t.peers {
		if peer.Segments.Retransmitted > 0 || peer.Backlogged > 0 || !peer.StalledSince.IsZero() {
			peer.Address = address.String()
			peers = append(peers, peer)
		}
	}
	slices.SortFunc(peers, func(a, b evidence.Peer) int {
		return cmp.Or(b.StalledSince.Compare(a.StalledSince), cmp.Compare(b.Segments.Retransmitted, a.Segments.Retransmitted),
			b.Backlogged-a.Backlogged, cmp.Compare(a.Address, b.Address))
	})
	return slices.Clone(peers[:min(len(peers), most)])
}
