// Package spool is a node's own folder. Each job attempt is one file in it, which changes state by being renamed, so a hook may
// be killed at any point, and a full disk does not stop a job from being closed:
//
//	windows/RAWID.BOOTID   the job is running; .NODE follows for its further nodes on this host
//	capture/RAWID          the job's folder: its watcher's socket, and the last report that this has saved
//	closing/KEY            the job has ended; the hook that builds its node report holds a lock
//	closing/KEY.capture    the job's folder, once it has ended
//	outbox/KEY             the report waits for the store
//	trash/                 capture folders being removed
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	windows = "windows"
	capture = "capture"
	closing = "closing"
	outbox  = "outbox"
	trash   = "trash"
)

// Spool is the folder that spool_dir names.
type Spool struct {
	dir, proc, bootID string
}

// New returns the spool in dir. proc is where procfs is mounted.
func New(dir, proc string) *Spool {
	id, _ := os.ReadFile(filepath.Join(proc, "sys/kernel/random/boot_id")) // without it, a reboot shows as a counter reset
	return &Spool{dir: dir, proc: proc, bootID: string(bytes.TrimSpace(id))}
}

// Disabled reports whether the administrator has switched jobwire off on this host.
func Disabled(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "disabled"))
	return err == nil
}

// Prepare makes the folders, and refuses any that someone else could have planted.
func (s *Spool) Prepare() error {
	for name, mode := range map[string]fs.FileMode{windows: 0o700, capture: 0o711, closing: 0o700, outbox: 0o700, trash: 0o700} {
		path := s.path(name)
		var stat syscall.Stat_t
		err := syscall.Lstat(path, &stat)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = errors.Join(os.MkdirAll(s.dir, 0o755), os.MkdirAll(path, mode))
		case err == nil && (int(stat.Uid) != os.Geteuid() || stat.Mode&(syscall.S_IFMT|0o022) != syscall.S_IFDIR):
			err = fmt.Errorf("must be a folder that only user %d can write", os.Geteuid())
		}
		if err != nil {
			return fmt.Errorf("spool %s: %w", path, err)
		}
	}
	return nil
}

func (s *Spool) path(elem ...string) string { return filepath.Join(s.dir, filepath.Join(elem...)) }

// list returns a folder's entries by name. One that cannot be read has none.
func (s *Spool) list(folder string) []fs.DirEntry {
	entries, _ := os.ReadDir(s.path(folder))
	return entries
}

// claim opens and locks a job's file. It returns nil if another hook has it, or has just finished with it.
func claim(path string) *os.File {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && exists(path) {
		return f
	}
	_ = f.Close()
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
