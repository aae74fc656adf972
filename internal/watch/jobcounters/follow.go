package jobcounters

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
	"jobwire/internal/privilege"
)

// Counter follows a job's cgroup. Slurm makes that only after the prolog, and may remove it between steps, so the programs are
// attached whenever it appears.
type Counter struct {
	scope   string   // the cgroup in which Slurm makes those of jobs
	names   []string // that the job's may have
	counter *counter
	events  *os.File
	inode   uint64 // of the cgroup that was attached last
	ended   chan error
}

// Start returns once the job may start. names are those that its cgroup may have.
func Start(sysfs, node string, names ...string) (*Counter, error) {
	scope, err := findScope(sysfs, node)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	c := &Counter{scope: scope, names: names, ended: make(chan error, 1)}
	if c.counter, err = newCounter(); err != nil {
		return nil, err
	}
	if err := checkAncestors(scope); err != nil {
		return nil, err
	}
	events, err := newInotify()
	if err == nil {
		_, err = unix.InotifyAddWatch(events, scope, unix.IN_CREATE)
	}
	if err != nil {
		return nil, fmt.Errorf("inotify: %w", err)
	}
	c.events = os.NewFile(uintptr(events), "inotify")
	for _, name := range c.names {
		if err := c.attach(name); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	go func() { c.ended <- c.follow() }()
	return c, nil
}

// Stop returns the count, if the counter has seen all of the job.
func (c *Counter) Stop() (*evidence.Bytes, error) {
	_ = c.events.SetReadDeadline(time.Now().Add(time.Millisecond)) // inotify has deadlines
	if err := <-c.ended; !errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	if c.inode == 0 {
		return nil, fmt.Errorf("the job never had a cgroup in %s", c.scope)
	}
	count, err := c.counter.read()
	if err != nil {
		return nil, err
	}
	return &count, nil
}

func (c *Counter) follow() error {
	for buffer := make([]byte, 4096); ; {
		n, err := c.events.Read(buffer)
		if err != nil {
			return err
		}
		for unread := bytes.NewBuffer(buffer[:n]); unread.Len() > 0; {
			var event unix.InotifyEvent
			_ = binary.Read(unread, binary.NativeEndian, &event) // the kernel returns whole events
			name := unix.ByteSliceToString(unread.Next(int(event.Len)))
			if event.Mask&unix.IN_CREATE == 0 {
				return fmt.Errorf("lost track of %s", c.scope)
			}
			if slices.Contains(c.names, name) {
				if err := c.attach(name); err != nil {
					return err
				}
			}
		}
	}
}

// errLate gives up a count that might be too small.
var errLate = errors.New("the job ran before its counter was attached")

func (c *Counter) attach(name string) error {
	path := filepath.Join(c.scope, name)
	cgroup, err := os.Open(path)
	if err != nil {
		return err
	}
	defer cgroup.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(cgroup.Fd()), &stat); err != nil {
		return err
	}
	if stat.Ino == c.inode { // two were made, and the first was gone before it was opened
		return errLate
	}
	c.inode = stat.Ino
	if err := c.counter.attach(cgroup); err != nil {
		return err
	}
	if tasksHaveRun(path) {
		return errLate
	}
	return nil
}

// newInotify charges the instance to the user nobody. A user has 128 of them, and a node's daemons need root's.
func newInotify() (fd int, err error) {
	err = privilege.As(privilege.Nobody, privilege.Nobody, func() (err error) {
		fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		return err
	})
	return fd, err
}
