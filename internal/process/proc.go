package process

import (
	"bytes"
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

// numbers returns the entries of an open folder, such as fd or task.
func numbers(dir int, buffer []byte) (names []string) {
	for {
		n, _ := unix.Getdents(dir, buffer)
		if n <= 0 {
			return names
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// threads returns the ids of the process's threads.
func (p proc) threads(buffer []byte) (ids []int) {
	dir, err := p.open("task")
	if err != nil {
		return nil
	}
	defer unix.Close(dir)
	for _, name := range numbers(dir, buffer) {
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
	for _, name := range numbers(dir, buffer) {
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
