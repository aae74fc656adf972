package verbose

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// maxLine is the longest line that is judged whole. A longer one is judged by its start.
const maxLine = 32 << 10

// stream copies lines from a descriptor to where each belongs, less those that capture caused. A nil stream has none.
type stream struct {
	from     int
	route    func(line []byte) (text []byte, to int) // sees every line, and returns nil for one to drop
	overflow func()                                  // is told when the pipe was found full; may be nil
	capacity int
	closed   bool
	rest     []byte // the start of an unfinished line
	out      []byte
	to       int  // where out goes
	midLine  bool // rest continues an overlong line
	passing  bool // the verdict on the last line
}

func (s *stream) pollFd() unix.PollFd {
	if s == nil || s.closed {
		return unix.PollFd{Fd: -1}
	}
	return unix.PollFd{Fd: int32(s.from), Events: unix.POLLIN}
}

// read reports whether there was anything. buffer has maxLine bytes.
func (s *stream) read(buffer []byte) bool {
	kept := copy(buffer, s.rest)
	n, err := unix.Read(s.from, buffer[kept:])
	if n <= 0 {
		s.closed = err != unix.EAGAIN && err != unix.EINTR
		return false
	}
	// A pipe is full when all its pages are in use, and a line that does not fit a page's rest starts the next one.
	if kept+n == len(buffer) && s.overflow != nil {
		if waiting, err := unix.IoctlGetInt(s.from, unix.TIOCINQ); err == nil && n+waiting > s.capacity*7/8 {
			s.overflow()
		}
	}
	text := buffer[:kept+n]
	whole := bytes.LastIndexByte(text, '\n') + 1
	if whole == 0 && len(text) == maxLine {
		whole = maxLine
	}
	s.forward(text[:whole])
	s.rest = bytes.Clone(text[whole:])
	return true
}

// forward deals with whole lines. A message of several stays together, in one write.
func (s *stream) forward(lines []byte) {
	for line := range bytes.Lines(lines) {
		text := line
		if !s.midLine {
			if pidIn(line) != 0 {
				s.flush() // it may be another rank's
			}
			routed, to := s.route(line)
			s.passing = routed != nil
			if s.passing {
				text, s.to = routed, to
			}
		}
		s.midLine = line[len(line)-1] != '\n'
		if s.passing {
			s.out = append(s.out, text...)
		}
	}
	s.flush()
}

func (s *stream) flush() {
	out := s.out
	s.out = nil
	for len(out) > 0 {
		written, err := unix.Write(s.to, out)
		switch err {
		case nil:
			out = out[written:]
		case unix.EAGAIN, unix.EINTR: // the launcher may have made the descriptor non-blocking
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.to), Events: unix.POLLOUT}}, -1)
		default:
			return // the rank's own write would have failed too
		}
	}
}

// drain forwards what has been written, but does not follow a process that goes on writing.
func (s *stream) drain(buffer []byte) {
	for range 256 {
		if s == nil || !s.read(buffer) {
			return
		}
	}
}

// finish forwards a last line that has no end.
func (s *stream) finish() {
	s.forward(s.rest)
	s.rest = nil
}
