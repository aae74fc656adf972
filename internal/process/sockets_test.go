package process

import (
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// node is this process as a rank that holds only some of its sockets, and to which loopback is another node.
type node struct {
	*sockets
	rank *Rank
	t    *testing.T
}

func newNode(t *testing.T) *node {
	shared := NewNode(Open)
	n := &node{sockets: shared.sockets, rank: &Rank{node: shared, tcp: newOwnSockets()}, t: t}
	n.isLocal = func(diagMessage) bool { return false }
	n.addresses = map[netip.Addr]string{}
	return n
}

func (n *node) socket() int {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(n.t, err)
	must(n.t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return fd
}

func (n *node) sample(own ...int) {
	for _, fd := range own {
		var stat unix.Stat_t
		must(n.t, unix.Fstat(fd, &stat))
		n.hold(n.rank, uint32(stat.Ino), &member{pid: os.Getpid(), mpi: &mpi{}}, strconv.Itoa(fd))
	}
	n.list()
}

// ended waits until the rank has a connection, and all that it has are closed.
func (n *node) ended() totals {
	for end := time.Now().Add(time.Minute); len(n.connections) == 0 || n.rank.Connected(); time.Sleep(time.Millisecond) {
		n.readClosings()
		if time.Now().After(end) {
			n.t.Fatalf("%d connections, and not all have ended", len(n.connections))
		}
	}
	return n.rank.tcp.totals()
}

// sink accepts one connection, and reads it to its end.
func sink(t *testing.T) (address *net.TCPAddr, done chan int64) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	done = make(chan int64, 1)
	go func() {
		defer l.Close()
		if c, err := l.Accept(); err == nil {
			size, _ := io.Copy(io.Discard, c)
			c.Close()
			done <- size
		}
	}()
	return l.Addr().(*net.TCPAddr), done
}

func send(t *testing.T, address string, size int) {
	c, err := net.Dial("tcp4", address)
	must(t, err)
	_, err = c.Write(make([]byte, size))
	must(t, err)
	must(t, c.Close())
}

// near allows for SYN and FIN, which count as a byte each.
func near(got uint64, want int) bool { return got >= uint64(want) && got <= uint64(want)+2 }

func TestBytesAfterTheLastSample(t *testing.T) {
	const size = 1 << 20
	n := newNode(t)
	address, done := sink(t)
	fd := n.socket()
	n.sample(fd) // bound, and not connected yet
	must(t, unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: address.Port}))
	n.sample(fd)

	other, otherDone := sink(t)
	send(t, other.String(), 3*size) // a neighbour's
	<-otherDone
	file := os.NewFile(uintptr(fd), "")
	_, err := file.Write(make([]byte, size))
	must(t, err)
	must(t, file.Close())
	// The peer sees the end although no sample follows, so nothing holds the socket.
	if received, got := <-done, n.ended(); received != size || !near(got.all.Tx, size) || !near(got.all.Rx, 0) || got.accepted.Tx != 0 {
		t.Errorf("the peer received %d bytes, and the totals are %+v", received, got)
	}
}

func TestConnectionBetweenTwoSamples(t *testing.T) {
	const size = 10_000
	n := newNode(t)
	listener := n.socket()
	must(t, unix.Listen(listener, 1))
	n.sample(listener)
	_, file := acceptAndDrain(t, listener, size)
	must(t, unix.Close(listener))
	must(t, file.Close())
	if got := n.ended(); !near(got.all.Rx, size) || got.brief != got.all {
		t.Errorf("the totals are %+v, want %d received on a brief connection", got, size)
	}
}

// The kernel's list can lack a socket well before its announcement is read, and several processes can hold one.
func TestSocketCountsOnce(t *testing.T) {
	const size = 10_000
	n := newNode(t)
	other := &Rank{node: n.rank.node, tcp: newOwnSockets()}
	listener := n.socket()
	must(t, unix.Listen(listener, 1))
	fd, file := acceptAndDrain(t, listener, size)
	n.sample(listener, fd)
	for inode := range n.held {
		n.hold(other, inode, &member{pid: os.Getpid()}, strconv.Itoa(fd))
	}
	var last diagMessage
	must(t, listSockets(n.queries, unix.AF_INET, n.buffer, func(d diagMessage) {
		if n.connections[d.cookie] != nil {
			last = d
		}
	}))
	must(t, file.Close())
	n.ended()
	n.list()
	n.takeClosing(last)
	if got := n.rank.tcp.totals(); !near(got.all.Rx, size) || len(other.tcp.connections) > 0 || !near(n.moved.Rx, size) {
		t.Errorf("the totals are %+v, the node's %+v, and the other rank has %d connections", got, n.moved, len(other.tcp.connections))
	}
}

func TestAPortOfAnotherFamilyIsAnotherListener(t *testing.T) {
	s := newSockets(make([]byte, bufferSize))
	ours := diagMessage{family: unix.AF_INET6, port: 1024, local: netip.IPv6Unspecified()}
	s.listeners[ours.binding()] = &listener{address: ours.local}
	arrived := diagMessage{family: unix.AF_INET, port: 1024, local: netip.MustParseAddr("10.0.0.1")}
	if s.listenerOf(arrived) != nil {
		t.Error("a neighbour's connection over IPv4 is taken for the rank's")
	}
	if arrived.family = unix.AF_INET6; s.listenerOf(arrived) == nil {
		t.Error("a connection to the rank's own listener is not")
	}
}

// acceptAndDrain has so many bytes sent to a listener, reads them, and returns the open connection.
func acceptAndDrain(t *testing.T, listener, size int) (int, *os.File) {
	t.Helper()
	address, err := unix.Getsockname(listener)
	must(t, err)
	send(t, "127.0.0.1:"+strconv.Itoa(address.(*unix.SockaddrInet4).Port), size)
	fd, _, err := unix.Accept(listener)
	must(t, err)
	file := os.NewFile(uintptr(fd), "")
	_, err = io.Copy(io.Discard, file)
	must(t, err)
	return fd, file
}
