package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The modes of files. One that is readable is still out of other users' reach if it is in a private folder.
const (
	readable = 0o644
	closed   = 0o600
)

// staged is a file that appears at its path when it is published. Until then it lies in the cluster's incoming folder,
// where no user can open it and where Expire finds it should its writer die.
type staged struct {
	store           *Store
	path, temporary string
	mode            uint32
	file            *os.File // nil until there is something to write
	buffer          []byte
}

// stage writes a file through to the disk. One that stays empty is never made, and publishing it does nothing.
func (s *Store) stage(cluster, path string, mode uint32, fill func(io.Writer) error) (*staged, error) {
	f := &staged{store: s, path: path, temporary: filepath.Join(s.incoming(cluster), "."+rand.Text()), mode: mode}
	err := fill(f)
	if err == nil && f.file != nil {
		err = cmp.Or(f.flush(0), f.file.Sync())
	} else if err == nil && len(f.buffer) > 0 {
		err = f.flush(unix.O_SYNC) // most files take one write, and then need no call to sync them
	}
	f.buffer = nil
	if f.file != nil {
		err = cmp.Or(err, f.file.Close())
	}
	if err != nil {
		f.discard()
		return nil, err
	}
	return f, nil
}

func (f *staged) Write(p []byte) (int, error) {
	const most = 1 << 20
	f.buffer = append(f.buffer, p...)
	if len(f.buffer) < most {
		return len(p), nil
	}
	return len(p), f.flush(0)
}

func (f *staged) flush(flags int) error {
	if f.file == nil {
		err := f.store.inFolder(filepath.Dir(f.temporary), func() (err error) {
			f.file, err = openFile(f.temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|flags, f.mode)
			return err
		})
		if err == nil {
			err = f.undoUmask()
		}
		if err != nil {
			return err
		}
	}
	_, err := f.file.Write(f.buffer)
	f.buffer = f.buffer[:0]
	return err
}

// undoUmask gives a new file its mode. Once one has come out readable, no umask is in the way.
func (f *staged) undoUmask() error {
	if f.mode == closed || f.store.modesHold.Load() {
		return nil
	}
	info, err := f.file.Stat()
	f.store.modesHold.Store(err == nil && info.Mode() == fs.FileMode(f.mode))
	return f.file.Chmod(fs.FileMode(f.mode))
}

func (f *staged) publish() error {
	if f.file == nil {
		return nil
	}
	err := f.store.rename(f.temporary, f.path)
	if err == nil {
		f.file = nil
	}
	return err
}

func (s *Store) rename(from, to string) error {
	return s.inFolder(filepath.Dir(to), func() error { return call("rename", to, func() error { return unix.Rename(from, to) }) })
}

// discard removes a file unless it was published. Expire removes what this cannot.
func (f *staged) discard() {
	if f != nil && f.file != nil {
		_ = os.Remove(f.temporary)
		f.file = nil
	}
}

// write replaces path with what fill writes.
func (s *Store) write(cluster, path string, mode uint32, fill func(io.Writer) error) error {
	f, err := s.stage(cluster, path, mode, fill)
	if err != nil {
		return err
	}
	defer f.discard()
	return f.publish()
}

func (s *Store) replace(cluster, path string, data []byte, mode uint32) error {
	return s.write(cluster, path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// inFolder runs create and, if that lacked its folder, makes it and runs create again.
func (s *Store) inFolder(dir string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeDir(dir); err != nil {
		return err
	}
	return create()
}

// makeDir is os.MkdirAll, except that the umask does not apply and that it never creates the store itself.
func (s *Store) makeDir(dir string) error {
	mode := s.folderMode(dir)
	err := os.Mkdir(dir, mode)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != s.path() {
		if err = s.makeDir(parent); err == nil {
			err = os.Mkdir(dir, mode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, mode)
}

// folderMode returns the mode of a new folder.
func (s *Store) folderMode(dir string) fs.FileMode {
	relative, _ := filepath.Rel(s.path(), dir) // dir is in the store
	switch parts := strings.Split(relative, "/"); {
	case len(parts) == 2 && parts[0] == "clusters" && s.cfg.Privacy != "open": // until Slurm has been asked
		return 0o700
	case len(parts) == 3 && parts[2] == "incoming":
		return 0o700
	case len(parts) == 3 && parts[0] == "private": // the names in it are secrets
		return 0o711
	}
	return 0o755
}
