package store

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// makeDir is os.MkdirAll, except that the umask does not apply and that it never creates the store itself.
func (s *Store) makeDir(dir string, mode fs.FileMode) error {
	err := os.Mkdir(dir, mode)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != s.path() {
		if err = s.makeDir(parent, 0o755); err == nil {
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

// create starts a file that appears at path when it is published. Until then it lies in the cluster's incoming folder,
// where no user can open it and where Expire finds it should its writer die.
func (s *Store) create(cluster, path string) (*renameio.PendingFile, error) {
	incoming := s.incoming(cluster)
	if err := s.makeDir(incoming, 0o700); err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(incoming), renameio.WithStaticPermissions(0o600))
}

// write replaces path with what fill writes, readable as allow decides.
func (s *Store) write(cluster, path string, fill func(io.Writer) error, allow func(*os.File) error) error {
	f, err := s.create(cluster, path)
	if err != nil {
		return err
	}
	defer discard(f)
	w := bufio.NewWriterSize(f, 64<<10)
	if err := cmp.Or(fill(w), w.Flush()); err != nil {
		return err
	}
	return s.publish(f, path, allow)
}

func (s *Store) replace(cluster, path string, data []byte, allow func(*os.File) error) error {
	return s.write(cluster, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}, allow)
}

func (s *Store) publish(f *renameio.PendingFile, path string, allow func(*os.File) error) error {
	if err := errors.Join(allow(f.File), s.makeDir(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// discard removes a file unless it was published. Expire removes what this cannot.
func discard(f *renameio.PendingFile) { _ = f.Cleanup() }

func everyone(f *os.File) error { return f.Chmod(0o644) }

// appendLine adds a line to a file, in place of the torn one that a full disk or a power cut may have left at its end.
func (s *Store) appendLine(cluster, path string, line []byte, allow func(*os.File) error) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return s.replace(cluster, path, line, allow)
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	last := make([]byte, 1)
	if _, err := f.ReadAt(last, info.Size()-1); err != nil || last[0] != '\n' {
		old, err := readLines(path)
		if err != nil {
			return err
		}
		return s.replace(cluster, path, append(old, line...), allow)
	}
	if err := allow(f); err != nil { // privacy may have changed since the file was made
		return err
	}
	if _, err := f.Write(line); err != nil {
		return err
	}
	return f.Sync()
}

// readLines returns the whole lines of a file that may be growing or absent.
func readLines(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return data[:bytes.LastIndexByte(data, '\n')+1], unlessAbsent(err)
}
