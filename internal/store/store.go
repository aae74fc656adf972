// Package store is the shared folder that takes node reports and holds records. docs/reference/store.md describes its layout.
//
// Nodes only add files to a cluster's incoming folder. Everything else has one writer, the cluster's annotator. No reader
// takes a lock, so a file is either renamed into place or grows by whole lines.
//
// A record goes whole into its owner's private folder. Other users get only what the package public leaves of it.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/goccy/go-json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"jobwire/internal/config"
)

// version is the format of the layout, and of the files in it that carry no version of their own.
const version = 1

const markerName = "jobwire-store.json"

type marker struct {
	Version int `json:"version"`
}

// Store is an open store.
type Store struct {
	cfg        config.Config
	adminGroup func() (uint32, error)
	modesHold  atomic.Bool // new files get the mode that is asked for

	caller        sync.Once
	administrator bool // the caller may see every job

	keysMu    sync.Mutex
	keys      map[string]string // by file; empty for one that is closed to the caller
	keysReady atomic.Bool
	offered   sync.Map // the users whom offerKey has seen

	// Now reads the clocks for retention.
	Now func() Reading
}

// Open checks that the store is there, so that the mount point of an absent file system is never filled.
func Open(cfg config.Config) (*Store, error) {
	path := filepath.Join(cfg.StoreDir, markerName)
	s := &Store{cfg: cfg, keys: map[string]string{}, Now: ReadClocks}
	s.adminGroup = sync.OnceValues(func() (uint32, error) { return lookupGroup(cfg.AdminGroup) })
	data, err := readMarker(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no store at %s: it is not mounted on this host, store_dir in %s is wrong, "+
			"or `jobwire init` was never run", cfg.StoreDir, config.Path())
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the store: %w", s.hint(err))
	}
	var m marker
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("the store's marker %s is damaged; remove it and run `jobwire init`: %w", path, err)
	}
	if m.Version != version {
		return nil, fmt.Errorf("the store at %s has format %d, and this jobwire knows only %d", cfg.StoreDir, m.Version, version)
	}
	return s, nil
}

func readMarker(path string) ([]byte, error) {
	f, err := openFile(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, 4096)
	n, err := f.Read(data)
	if FromSystem(err) {
		return nil, err
	}
	return data[:n], nil
}

// Init makes the existing folder store_dir a store. It leaves one that is a store already as it is.
func Init(cfg config.Config) (*Store, error) {
	path := filepath.Join(cfg.StoreDir, markerName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		data := fmt.Appendf(nil, "{\"version\": %d}\n", version)
		if err := renameio.WriteFile(path, data, 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(cfg.StoreDir)); err != nil {
			return nil, fmt.Errorf("cannot create the store: %w", err)
		}
	}
	return Open(cfg)
}

// Clusters returns the clusters whose jobs are in the store.
func (s *Store) Clusters() ([]string, error) {
	entries, err := os.ReadDir(s.path("clusters"))
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, s.unreadable(unlessAbsent(err))
}

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.cfg.StoreDir, filepath.Join(parts...))
}

func (s *Store) clusterPath(cluster string, parts ...string) string {
	return s.path("clusters", cluster, filepath.Join(parts...))
}

// CheckName refuses a cluster or node name that cannot be a file name.
func CheckName(kind, name string) error {
	unfit := func(r rune) bool { return r == '/' || r <= ' ' }
	if name == "" || len(name) > 128 || name[0] == '.' || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%s name %q: %w", kind, name, fs.ErrInvalid)
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// CheckWritable tries a scratch file.
func (s *Store) CheckWritable() error {
	f, err := os.CreateTemp(s.cfg.StoreDir, ".probe")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}
