package store

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// On a file server the number of calls is the whole cost of a small job. So the store opens and renames by system calls, to
// which os.OpenFile would add five and os.Rename one.

// call repeats a system call that a signal interrupted, as network file systems allow, and names its error.
func call(op, path string, f func() error) error {
	err := f()
	for errors.Is(err, unix.EINTR) {
		err = f()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

func openFile(path string, flags int, mode uint32) (f *os.File, err error) {
	err = call("open", path, func() error {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, mode)
		f = os.NewFile(uintptr(fd), path) // which is nil for -1
		return err
	})
	return f, err
}
