package shim

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/attach"
)

// pipeSize holds the whole start of a rank with some hundred peers. The kernel charges only what is unread.
const pipeSize = 256 << 10

// hasRoom reports whether the rank will be allowed the descriptors, and has none there.
func hasRoom() bool {
	_ = syscall.Exec("", nil, nil) // Go raises the limit before main, and only an exec undoes that, whether or not it succeeds
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only for a bad argument
	taken := func(fd uintptr) bool {
		_, err := unix.FcntlInt(fd, unix.F_GETFD, 0)
		return err == nil
	}
	return limit.Cur >= attach.Descriptor+2 && !taken(attach.Descriptor) && !taken(attach.Descriptor+1)
}

// handOver gives the watcher the descriptors that it needs. The pipe stays open across an exec from this thread.
func handOver(c attach.Conn, need attach.Need) (err error) {
	fds := []int{unix.Stdout, unix.Stderr}
	var pipe [2]int
	if need == attach.Pipe {
		// Neither end blocks: a watcher that is stuck loses lines, not the rank's time.
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
			return err
		}
		_, _ = unix.FcntlInt(uintptr(pipe[0]), unix.F_SETPIPE_SZ, pipeSize) // the default size works too
		fds = append(fds, pipe[0])
	}
	if err := c.Send(fds...); err != nil {
		return err
	}
	if _, err := c.Receive(0); err != nil || need != attach.Pipe {
		return err
	}
	// Growing a table that threads share waits for an RCU grace period, tens of milliseconds. A private one grows at once.
	_ = unix.Unshare(unix.CLONE_FILES)
	return errors.Join(unix.Dup3(pipe[1], attach.Descriptor, 0), unix.Dup3(pipe[0], attach.Descriptor+1, 0))
}
