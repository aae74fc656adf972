package process

import (
	"encoding/binary"
	"iter"
	"syscall"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

func openNetlink(protocol int) (int, error) {
	return unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
}

// receive reads one batch of messages, and calls visit with the body of each. done says that no more belong to the request.
func receive(fd int, buffer []byte, visit func(body []byte)) (done bool, err error) {
	n, err := unix.Read(fd, buffer)
	if err != nil {
		return true, err
	}
	for rest := buffer[:n]; len(rest) >= unix.NLMSG_HDRLEN; {
		length, kind, flags := int(native.Uint32(rest)), native.Uint16(rest[4:]), native.Uint16(rest[6:])
		if length < unix.NLMSG_HDRLEN || length > len(rest) {
			return true, unix.EMSGSIZE
		}
		body := rest[unix.NLMSG_HDRLEN:length]
		if kind == unix.NLMSG_ERROR || kind == unix.NLMSG_DONE {
			if len(body) >= 4 && native.Uint32(body) != 0 {
				return true, syscall.Errno(-int32(native.Uint32(body)))
			}
			return true, nil
		}
		visit(body)
		done, rest = flags&unix.NLM_F_MULTI == 0, rest[min(align(length), len(rest)):]
	}
	return done, nil
}

// ask sends a request and reads its answer, which the kernel has ready as soon as it is asked.
func ask(fd int, kind uint16, body, buffer []byte, visit func(body []byte)) error {
	request := append(append(buffer[:0], make([]byte, unix.NLMSG_HDRLEN)...), body...)
	native.PutUint32(request, uint32(len(request)))
	native.PutUint16(request[4:], kind)
	native.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	_, err := unix.Write(fd, request)
	for done := false; !done && err == nil; {
		done, err = receive(fd, buffer, visit)
	}
	return err
}

func align(n int) int { return (n + 3) &^ 3 }

// attributes yields the type and value of each.
func attributes(data []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(data) >= unix.NLA_HDRLEN {
			length := int(native.Uint16(data))
			if length < unix.NLA_HDRLEN || length > len(data) {
				return
			}
			if !yield(native.Uint16(data[2:])&^unix.NLA_F_NESTED, data[unix.NLA_HDRLEN:length]) {
				return
			}
			data = data[min(align(length), len(data)):]
		}
	}
}

// attribute returns the value of the first of a type, or nil.
func attribute(data []byte, kind uint16) []byte {
	for k, value := range attributes(data) {
		if k == kind {
			return value
		}
	}
	return nil
}
