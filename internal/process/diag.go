package process

import (
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
	"jobwire/internal/object"
)

// From linux/inet_diag.h and linux/sock_diag.h.
const (
	diagMemory      = 1 // INET_DIAG_MEMINFO: four numbers, of which the last is what has yet to leave the node
	diagInfo        = 2 // INET_DIAG_INFO: a struct tcp_info
	diagMessageSize = 72
	closingGroups   = 0b101 // SKNLGRP_INET_TCP_DESTROY and SKNLGRP_INET6_TCP_DESTROY
	stateListen     = 10
	listedStates    = (1<<12 - 1) &^ (1<<3 | 1<<6 | 1<<7) // all but SYN_RECV, TIME_WAIT and CLOSE
)

// diagMessage is what sock_diag says of a TCP socket.
type diagMessage struct {
	cookie           uint64 // names the socket for good
	family           byte
	port, remotePort uint16
	local, remote    netip.Addr
	listening        bool
	inode            uint32 // 0 once it is closed
	counted          bool   // it has the figures below, which takes Linux 4.1
	bytes            evidence.Bytes
	segments         evidence.Segments
	backlogged       bool          // data waits for the network, and not for the peer to read
	inNode           bool          // some of that has not yet left the node
	unanswered       time.Duration // for how long it has been sending the same again
}

// binding is what only one listener of a node can have. Two jobs can have the same port, one for IPv4 and one for IPv6.
type binding struct {
	family byte
	port   uint16
}

func (d diagMessage) binding() binding { return binding{d.family, d.port} }

func parseDiag(body []byte) (d diagMessage) {
	if len(body) < diagMessageSize {
		return d
	}
	address := func(offset int) netip.Addr {
		if body[0] == unix.AF_INET {
			return netip.AddrFrom4([4]byte(body[offset:]))
		}
		return netip.AddrFrom16([16]byte(body[offset:])).Unmap()
	}
	d = diagMessage{
		listening: body[1] == stateListen, port: binary.BigEndian.Uint16(body[4:]), local: address(8), remote: address(24),
		remotePort: binary.BigEndian.Uint16(body[6:]), cookie: native.Uint64(body[44:]), inode: native.Uint32(body[68:]),
		family: body[0],
	}
	var info unix.TCPInfo // an older kernel fills only its start
	size := copy(unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info)), attribute(body[diagMessageSize:], diagInfo))
	d.counted = size >= int(unsafe.Offsetof(info.Bytes_received))+8
	d.bytes = evidence.Bytes{Tx: info.Bytes_acked, Rx: info.Bytes_received}
	// A segment that the peer reports as a duplicate was late and not lost.
	d.segments = evidence.Segments{
		Sent: uint64(info.Data_segs_out), Retransmitted: uint64(info.Total_retrans - min(info.Dsack_dups, info.Total_retrans)),
	}
	const inFlight = 4
	windowOpen := uint64(info.Snd_wnd) > uint64(info.Unacked+1)*uint64(info.Snd_mss) // Linux 5.4
	d.backlogged = windowOpen && (info.Notsent_bytes > 0 || info.Unacked >= inFlight)
	memory := attribute(body[diagMessageSize:], diagMemory)
	d.inNode = d.backlogged && len(memory) >= 16 && native.Uint32(memory[12:]) > 0
	// Four time-outs in a row take 3 s. The time-out doubles each time, which dates the first on a connection that had been idle.
	// A peer that only does not read answers every probe.
	const inARow, longestTimeout = 4, 120 * time.Second
	if timeout := time.Duration(info.Rto) * time.Microsecond; max(info.Retransmits, info.Probes) >= inARow {
		d.unanswered = time.Duration(info.Last_ack_recv) * time.Millisecond
		if info.Retransmits >= inARow && timeout < longestTimeout {
			d.unanswered = min(d.unanswered, 2*timeout)
		}
	}
	return d
}

// listSockets asks about all TCP sockets of a family.
func listSockets(fd int, family byte, buffer []byte, visit func(diagMessage)) error {
	request := [56]byte{family, unix.IPPROTO_TCP, 1<<(diagMemory-1) | 1<<(diagInfo-1)} // struct inet_diag_req_v2
	native.PutUint32(request[4:], listedStates)
	return ask(fd, unix.SOCK_DIAG_BY_FAMILY, request[:], buffer, func(body []byte) { visit(parseDiag(body)) })
}

// subscribe returns a socket on which the kernel gives the last figures of every TCP socket that it destroys, or -1.
func subscribe() int {
	fd, err := openNetlink(unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return -1
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20) // the kernel grants up to net.core.rmem_max
	if unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: closingGroups}) != nil {
		unix.Close(fd)
		return -1
	}
	return fd
}

// LocalAddresses returns this node's addresses, each with the name of its interface where the kernel gives one.
func LocalAddresses() map[netip.Addr]string {
	addresses := map[netip.Addr]string{}
	fd, err := openNetlink(unix.NETLINK_ROUTE)
	if err != nil {
		return addresses
	}
	defer unix.Close(fd)
	// Without them, a socket is still known to be local when its two addresses are equal.
	_ = ask(fd, unix.RTM_GETADDR, make([]byte, unix.SizeofIfAddrmsg), make([]byte, bufferSize), func(body []byte) {
		list := body[unix.SizeofIfAddrmsg:]
		own := attribute(list, unix.IFA_LOCAL) // on a point-to-point link, IFA_ADDRESS is the peer's
		if own == nil {
			own = attribute(list, unix.IFA_ADDRESS)
		}
		if address, ok := netip.AddrFromSlice(own); ok {
			addresses[address] = string(object.CString(attribute(list, unix.IFA_LABEL)))
		}
	})
	return addresses
}
