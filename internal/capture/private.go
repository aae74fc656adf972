// Package capture is what gets in front of a rank for the sake of its verbose log. See docs/reference/capture.md.
package capture

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Private is a folder of this node whose name may go into a job's environment. The name leads through a descriptor of this
// process, so it means nothing once that has gone or on another node, and nobody else can make a folder that answers to it.
type Private struct {
	Path string
	home string
	open *os.File
}

const privatePrefix = "jobwire-private-"

// NewPrivate makes a private folder in another.
func NewPrivate(parent string) (*Private, error) {
	home, err := os.MkdirTemp(parent, privatePrefix)
	if err != nil {
		return nil, err
	}
	p := &Private{home: home}
	if p.open, err = os.Open(home); err == nil {
		_ = syscall.Flock(int(p.open.Fd()), syscall.LOCK_EX) // where there are no locks, nothing is taken for abandoned
		p.Path = fmt.Sprintf("/proc/%d/fd/%d/%s%x", os.Getpid(), p.open.Fd(), privatePrefix, rand.Uint64())
		err = os.Mkdir(p.Path, 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(home))
	}
	return p, nil
}

// Remove removes the folder, and those that the user's killed processes have left. p may be nil.
func (p *Private) Remove() {
	if p == nil {
		return
	}
	_ = os.RemoveAll(p.home) // or the next does
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(p.home), privatePrefix+"*"))
	for _, home := range others {
		if abandoned(home) {
			_ = os.RemoveAll(home)
		}
	}
}

// abandoned reports whether a private folder of the user's has lost its process. A pid would not tell: it may be one of
// another namespace.
func abandoned(home string) bool {
	const young = time.Minute // its lock may be yet to come
	var stat syscall.Stat_t
	if syscall.Lstat(home, &stat) != nil || int(stat.Uid) != os.Getuid() || time.Since(time.Unix(stat.Mtim.Unix())) < young {
		return false
	}
	fd, err := syscall.Open(home, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
