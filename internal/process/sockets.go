package process

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
	"jobwire/internal/object"
)

// sockets follows the TCP connections of a job's ranks to other nodes, through sock_diag. It holds none of them.
//
// A connection is known to be a rank's when a sample finds it among the descriptors, or when it arrived at one of the rank's
// listeners. The kernel announces its last figures when it is destroyed, so nothing that it moves after a sample is lost.
// Each is entered under its cookie, so it counts once, however many processes hold it and however often it is met.
type sockets struct {
	buffer   []byte
	queries  int // netlink sockets, or -1
	closings int
	failed   bool // the kernel does not answer

	held        map[uint32]*held // by inode
	connections map[uint64]*connection
	listeners   map[binding]*listener
	foreign     map[uint64]bool // the connections of the last list that only looked like a rank's
	families    map[byte]bool   // of any socket that was held
	addresses   map[netip.Addr]string
	isLocal     func(diagMessage) bool
	moved       evidence.Bytes // by all connections so far

	wanted      bool      // a socket has been found that the last list did not have
	first, due  time.Time // of the lists
	listedAt    time.Time
	listingCost time.Duration
}

// held is a socket among a rank's descriptors.
type held struct {
	owner    *Rank
	unlisted bool // it is a TCP socket that the kernel has not listed yet
	samples  int
	byMPI    bool
}

type listener struct {
	held
	address netip.Addr
	cookie  uint64
	gone    time.Time
}

// How long a listener and a connection are remembered after they have gone. Another job may take a listener's port, but the
// rank's last connections outlive it a little. A connection's announcement can come well after a list has lacked it.
const (
	listenerLinger   = 250 * time.Millisecond
	connectionLinger = time.Minute
	maxConnections   = 1 << 17
)

func newSockets(buffer []byte) *sockets {
	s := &sockets{
		buffer: buffer, closings: -1, families: map[byte]bool{},
		held: map[uint32]*held{}, connections: map[uint64]*connection{}, listeners: map[binding]*listener{},
	}
	s.isLocal = s.staysOnNode
	var err error
	s.queries, err = openNetlink(unix.NETLINK_SOCK_DIAG)
	s.failed = err != nil
	return s
}

// hold notes that a process has a socket open.
func (s *sockets) hold(r *Rank, inode uint32, m *member, descriptor string) {
	h := s.held[inode]
	if r.tcp.inherited[inode] || h == nil && len(s.held) >= maxConnections {
		return
	}
	if h == nil {
		h = &held{owner: r, byMPI: m.mpi != nil}
		s.held[inode], r.tcp.held[inode] = h, true
		var protocol [16]byte
		_, _ = unix.Getxattr("/proc/"+strconv.Itoa(m.pid)+"/fd/"+descriptor, "system.sockprotoname", protocol[:]) // it may have closed
		if family := map[string]byte{"TCP": unix.AF_INET, "TCPv6": unix.AF_INET6}[string(object.CString(protocol[:]))]; family != 0 {
			h.unlisted, s.families[family] = true, true
		}
	}
	// A socket that is not connected is not listed, and is asked for ever more rarely.
	h.samples++
	s.wanted = s.wanted || h.unlisted && h.samples&(h.samples-1) == 0
}

// release forgets the sockets that a rank no longer holds.
func (s *sockets) release(own *ownSockets, still map[uint32]bool) {
	maps.DeleteFunc(own.held, func(inode uint32, _ bool) bool {
		if !still[inode] {
			delete(s.held, inode)
		}
		return !still[inode]
	})
}

// update lists the sockets if that is due, and returns the time until it next is. A list walks a table of the whole node.
func (s *sockets) update() time.Duration {
	if s.failed || !s.wanted && len(s.connections)+len(s.listeners) == 0 {
		return time.Hour
	}
	if s.wanted {
		s.due = s.listedAt.Add(4 * s.listingCost)
	}
	if !time.Now().Before(s.due) {
		s.list()
	}
	return time.Until(s.due)
}

func (s *sockets) list() {
	if s.failed || len(s.families) == 0 {
		return
	}
	if s.closings < 0 {
		s.closings = subscribe()
	}
	before, now := CPUTime(), time.Now()
	if s.wanted {
		s.first = now
	}
	var unheld []diagMessage // closed, not accepted yet, or opened since their rank's last sample
	listening := map[uint64]bool{}
	s.foreign = map[uint64]bool{}
	for family := range s.families {
		err := listSockets(s.queries, family, s.buffer, func(d diagMessage) {
			if d.listening {
				listening[d.cookie] = true
			}
			if l := s.listeners[d.binding()]; d.listening && l != nil && l.cookie != d.cookie && l.address == d.local {
				delete(s.listeners, d.binding()) // another process has the port now
			}
			if !s.take(d) && d.counted && !d.listening && s.listenerOf(d) != nil {
				unheld = append(unheld, d)
			}
		})
		s.failed = s.failed || err != nil
	}
	for _, d := range unheld {
		// Once the listener has gone, an open connection to its port is that of whoever came next.
		if l := s.listenerOf(d); l != nil && (listening[l.cookie] || d.inode == 0) {
			s.claim(l.owner, d)
		} else {
			s.foreign[d.cookie] = true
		}
	}
	s.readClosings()
	s.forget(now, listening)
	s.wanted, s.listedAt, s.listingCost = false, now, CPUTime()-before
	s.due = now.Add(samplePause(max(now.Sub(s.first), startUp), s.listingCost))
}

// take reports whether a listed socket is known to be a rank's.
func (s *sockets) take(d diagMessage) bool {
	if c := s.connections[d.cookie]; c != nil {
		c.update(d)
		return true
	}
	h := s.held[d.inode]
	if h == nil || !h.unlisted {
		return h != nil
	}
	h.unlisted = false
	if d.listening {
		h.owner.tcp.listened = true
		if !d.local.IsUnspecified() && !d.local.IsLoopback() && !h.owner.tcp.listensOnAddress {
			h.owner.tcp.listensOnAddress = true
			h.owner.noteChange()
		}
		s.listeners[d.binding()] = &listener{held: *h, address: d.local, cookie: d.cookie}
	} else {
		s.claim(h.owner, d)
		s.failed = s.failed || !d.counted
	}
	return true
}

// forget drops what the list at a time did not have, once it has lingered.
func (s *sockets) forget(listed time.Time, listening map[uint64]bool) {
	for _, l := range s.listeners {
		if !listening[l.cookie] {
			l.gone = cmp.Or(l.gone, listed)
		}
	}
	maps.DeleteFunc(s.listeners, func(_ binding, l *listener) bool {
		return !l.gone.IsZero() && listed.Sub(l.gone) > listenerLinger
	})
	maps.DeleteFunc(s.connections, func(cookie uint64, c *connection) bool {
		c.closed = c.closed || c.seen.Before(listed)
		if own := &c.owner.tcp; !c.closed && own.lookedAt != listed {
			own.looks, own.lookedAt = own.looks+1, listed
		}
		old := c.closed && listed.Sub(c.seen) > connectionLinger
		if old {
			c.owner.tcp.retire(cookie)
		}
		return old
	})
	if len(s.connections)+len(s.listeners) == 0 { // the kernel frees closed sockets later while anybody listens
		unix.Close(s.closings)
		s.closings = -1
	}
}

// readClosings takes the kernel's announcements, and reports whether any was of a rank's socket.
func (s *sockets) readClosings() (own bool) {
	const most = 1 << 16 // a node can close sockets faster than this reads
	for i := 0; s.closings >= 0 && i < most; i++ {
		_, err := receive(s.closings, s.buffer, func(body []byte) { own = s.takeClosing(parseDiag(body)) || own })
		if err != nil && !errors.Is(err, unix.ENOBUFS) { // which says that some were dropped
			break
		}
	}
	return own
}

func (s *sockets) takeClosing(d diagMessage) (own bool) {
	if l := s.listeners[d.binding()]; l != nil && l.cookie == d.cookie {
		l.gone = cmp.Or(l.gone, time.Now())
		return true
	}
	c := s.connections[d.cookie]
	if l := s.listenerOf(d); c == nil && l != nil && !s.foreign[d.cookie] {
		c = s.claim(l.owner, d)
	}
	if c != nil {
		c.update(d)
		c.closed = true
	}
	return c != nil
}

// listenerOf returns the listener of a rank's through which a connection came in, or nil.
func (s *sockets) listenerOf(d diagMessage) *listener {
	l := s.listeners[d.binding()]
	if l == nil || !l.gone.IsZero() && time.Since(l.gone) > listenerLinger || !l.address.IsUnspecified() && l.address != d.local {
		return nil
	}
	return l
}

// claim takes a connection as a rank's. It returns nil for one that stays on the node.
func (s *sockets) claim(r *Rank, d diagMessage) *connection {
	if s.addresses == nil {
		s.addresses = LocalAddresses()
	}
	if s.isLocal(d) || len(s.connections) >= maxConnections {
		return nil
	}
	l := s.listenerOf(d)
	c := &connection{owner: r, remote: d.remote, accepted: l != nil && l.byMPI, toRank: isAmongRanks(d), via: s.addresses[d.local]}
	c.update(d)
	s.connections[d.cookie], r.tcp.connections[d.cookie] = c, c
	if name := s.addresses[d.local]; !slices.Contains(r.tcp.interfaces, name) {
		r.tcp.interfaces = append(r.tcp.interfaces, name)
		r.Version++
	}
	return c
}

func (s *sockets) staysOnNode(d diagMessage) bool {
	_, own := s.addresses[d.remote]
	return own || d.remote.IsLoopback() || d.remote.IsUnspecified() || d.remote == d.local
}
