package attach

import (
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Conn is a connected socket whose calls block, each up to a time. Package net would slow the start of every rank.
type Conn int

// Listen returns a socket that listens under a name.
func Listen(name string) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: name}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Dial connects to the first of some sockets that is root's or this user's. Anybody can take such a name.
func Dial(wait time.Duration, names ...string) (Conn, error) {
	for _, name := range names {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return -1, err
		}
		c := Conn(fd)
		c.SetWait(wait)
		if retry(func() error { return unix.Connect(fd, &unix.SockaddrUnix{Name: name}) }) == nil {
			if uid := c.Peer().Uid; uid == 0 || int(uid) == os.Geteuid() {
				return c, nil
			}
		}
		c.Close()
	}
	return -1, unix.ECONNREFUSED
}

func retry(call func() error) error {
	for {
		if err := call(); err != unix.EINTR { //nolint:errorlint // it comes straight from the kernel
			return err
		}
	}
}

// SetWait bounds each later call.
func (c Conn) SetWait(wait time.Duration) {
	limit := unix.NsecToTimeval(int64(wait))
	_ = unix.SetsockoptTimeval(int(c), unix.SOL_SOCKET, unix.SO_RCVTIMEO, &limit) // every socket has these
	_ = unix.SetsockoptTimeval(int(c), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit)
}

// Peer returns the process at the other end, or one that is nobody's.
func (c Conn) Peer() unix.Ucred {
	if peer, err := unix.GetsockoptUcred(int(c), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
		return *peer
	}
	return unix.Ucred{Uid: ^uint32(0)}
}

// Close closes the socket.
func (c Conn) Close() { unix.Close(int(c)) }

func (c Conn) Read(to []byte) (n int, err error) {
	err = retry(func() (err error) { n, err = unix.Read(int(c), to); return err })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (c Conn) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n, err := unix.SendmsgN(int(c), rest, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return len(data) - len(rest), err
		}
		rest = rest[max(n, 0):]
	}
	return len(data), nil
}

// Send sends one byte, with some descriptors.
func (c Conn) Send(fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return retry(func() error { return unix.Sendmsg(int(c), []byte{0}, rights, nil, unix.MSG_NOSIGNAL) })
}

// Receive takes what Send sent. It fails unless that has so many descriptors.
func (c Conn) Receive(count int) (fds []int, err error) {
	control := make([]byte, unix.CmsgSpace(4*count))
	var n, length int
	err = retry(func() (err error) {
		n, length, _, _, err = unix.Recvmsg(int(c), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if messages, _ := unix.ParseSocketControlMessage(control[:max(length, 0)]); len(messages) > 0 {
		fds, _ = unix.ParseUnixRights(&messages[0]) // anything else has no descriptors
	}
	if n == 1 && len(fds) == count {
		return fds, nil
	}
	for _, fd := range fds {
		unix.Close(fd)
	}
	return nil, errors.Join(err, io.ErrUnexpectedEOF)
}

// Ask is the task's first step. It fills in what the request says about this process.
func (c Conn) Ask(r Request) (Reply, error) {
	r.PID, r.Root = os.Getpid(), RootID()
	r.Cwd, _ = unix.Getwd() // a program is then not found there
	if err := write(c, r.texts()); err != nil {
		return Reply{}, err
	}
	texts, err := read(c)
	if err != nil || len(texts) < 2 {
		return Reply{}, errors.Join(err, io.ErrUnexpectedEOF)
	}
	tracer, _ := strconv.Atoi(texts[1]) // 0 allows nobody
	return Reply{Need(texts[0]), tracer, texts[2:]}, nil
}
