package process

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strconv"

	"golang.org/x/sys/unix"
)

// proc is a process's open folder in /proc, which stays that process's when the pid is used again.
type proc int

// bufferSize holds a line of /proc/PID/maps, and a batch of netlink messages.
const bufferSize = 8 << 10

func openProc(pid int) (proc, error) {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return proc(fd), err
}

func (p proc) close() { unix.Close(int(p)) }

func (p proc) open(name string) (int, error) {
	return unix.Openat(int(p), name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// read returns as much of a file as fits the buffer, or nothing.
func (p proc) read(name string, buffer []byte) []byte {
	fd, err := p.open(name)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// lines yields those of a file of any length. Each is good until the next.
func (p proc) lines(name string, buffer []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		fd, err := p.open(name)
		if err != nil {
			return
		}
		defer unix.Close(fd)
		for kept := 0; ; {
			n, _ := unix.Read(fd, buffer[kept:])
			if n <= 0 {
				return
			}
			whole := bytes.LastIndexByte(buffer[:kept+n], '\n') + 1
			for line := range bytes.Lines(buffer[:whole]) {
				if !yield(line[:len(line)-1]) {
					return
				}
			}
			kept = copy(buffer, buffer[whole:kept+n])
		}
	}
}

// numbers yields the numbered entries of an open folder, such as fd or task.
func numbers(dir int, buffer []byte) iter.Seq[string] {
	const length, name = 16, 19 // in struct linux_dirent64
	return func(yield func(string) bool) {
		for {
			n, _ := unix.Getdents(dir, buffer)
			if n <= 0 {
				return
			}
			for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[length:]):] {
				if rest[name] != '.' && !yield(unix.ByteSliceToString(rest[name:])) {
					return
				}
			}
		}
	}
}

// threads returns the ids of the process's threads.
func (p proc) threads(buffer []byte) (ids []int) {
	dir, err := p.open("task")
	if err != nil {
		return nil
	}
	defer unix.Close(dir)
	for name := range numbers(dir, buffer) {
		id, _ := strconv.Atoi(name)
		ids = append(ids, id)
	}
	return ids
}

// descriptors calls visit with the name and target of each, and reports whether it could list them.
func (p proc) descriptors(buffer []byte, visit func(name string, target []byte)) bool {
	dir, err := p.open("fd")
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	const targetSize = 64 // enough to tell a socket or a device
	for name := range numbers(dir, buffer[targetSize:]) {
		n, err := unix.Readlinkat(dir, name, buffer[:targetSize])
		if err == unix.EACCES {
			return false
		}
		if err == nil {
			visit(name, buffer[:n])
		}
	}
	return true
}

// socketInode returns the number in a target such as "socket:[1234]", or 0.
func socketInode(target []byte) uint32 {
	digits, found := bytes.CutPrefix(target, []byte("socket:["))
	if !found {
		return 0
	}
	inode, _ := strconv.ParseUint(string(bytes.TrimSuffix(digits, []byte("]"))), 10, 32)
	return uint32(inode)
}

// statusField returns a value of /proc/PID/status.
func statusField(status []byte, name string) []byte {
	_, rest, _ := bytes.Cut(status, []byte(name))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.TrimSpace(value)
}
