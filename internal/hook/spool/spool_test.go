package spool

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// boot returns the spool in dir as a node sees it after booting, with no process running.
func boot(t *testing.T, dir, bootID string) *Spool {
	t.Helper()
	proc := t.TempDir()
	write(t, filepath.Join(proc, "sys/kernel/random/boot_id"), bootID+"\n")
	s := New(dir, proc)
	must(t, s.Prepare())
	return s
}

func window(rawID uint32, attempt int) Window {
	return Window{Job: evidence.Job{Cluster: "c", RawID: rawID, Attempt: attempt}, Node: "n1", Scope: config.Tracked}
}

func open(t *testing.T, s *Spool, w Window) {
	t.Helper()
	before := w.Before
	w.Before = nil
	o, err := s.Open(w)
	must(t, err)
	must(t, o.Save(before))
}

// start does what a prolog does, and puts a file named after the attempt into the capture folder.
func start(t *testing.T, s *Spool, rawID uint32, attempt int) {
	t.Helper()
	w := window(rawID, attempt)
	w.Opened, w.Before = time.Now(), []byte("{}")
	open(t, s, w)
	must(t, os.MkdirAll(s.CaptureFolder(rawID), 0o711))
	write(t, s.path(capture, name(rawID), name(uint32(attempt))), "")
}

func finish(t *testing.T, c *Closing) {
	t.Helper()
	must(t, c.Finish([]byte(`{"version":1}`), nil))
	c.Release()
}

func TestPrepareRefusesPlantedFolders(t *testing.T) {
	for name, plant := range map[string]func(path string) error{
		"link":     func(path string) error { return os.Symlink(t.TempDir(), path) },
		"file":     func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"writable": func(path string) error { _ = os.Mkdir(path, 0o700); return os.Chmod(path, 0o777) },
	} {
		s := New(t.TempDir(), "/proc")
		must(t, plant(s.path(trash)))
		if s.Prepare() == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
