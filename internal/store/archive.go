package store

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"jobwire/internal/record"
	"jobwire/internal/slurm"
)

const manifestEntry = "job.json"

func reportEntry(node string) string { return node + ".report.json" }
func logsEntry(node string) string   { return node + ".logs.gz" }

func reportNode(entry string) (string, bool) { return strings.CutSuffix(entry, reportEntry("")) }

// Manifest is all that a record is built from besides its node reports. It is archived with them, so that a rebuild
// gives the same bytes.
type Manifest struct {
	Version   int                `json:"version"`
	Job       record.Job         `json:"job"`
	Nodes     string             `json:"nodes"`           // the allocation, as a host list; empty if unknown
	Queued    time.Time          `json:"queued,omitzero"` // when the controller's hook ran, if it did
	Restarts  int                `json:"restarts"`        // as that hook saw them: one more than Job.Attempt if the job was requeued
	Final     bool               `json:"final"`
	Generated time.Time          `json:"generated"`
	Steps     []slurm.Step       `json:"steps,omitempty"` // as accounting gave them
	Reports   map[string]Receipt `json:"reports"`         // by node
}

// Receipt identifies an archived node report, so that a second copy is not taken for another job's.
type Receipt struct {
	Opened   time.Time `json:"opened,omitzero"`
	Checksum uint32    `json:"checksum"`
}

// Manifest reads an attempt's manifest. The error is fs.ErrNotExist if the attempt was never committed.
func (s *Store) Manifest(k Key) (Manifest, error) {
	f, z, err := openArchive(s.reportsPath(k))
	if err != nil {
		return Manifest{}, err
	}
	defer f.Close()
	const most = 64 << 20 // ten times that of the largest job
	var m Manifest
	entry := &entryReader{entry: entryNamed(z, manifestEntry)}
	defer entry.close()
	data, err := io.ReadAll(io.LimitReader(entry, most))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	switch {
	case m.Version > version:
		return Manifest{}, fmt.Errorf("the archive %s has format %d, and needs a newer jobwire", f.Name(), m.Version)
	case err == nil && (m.Version != version || m.Job.UID == nil):
		err = fmt.Errorf("%s is not a manifest of format %d", manifestEntry, version)
	}
	if err != nil {
		return Manifest{}, damaged(f.Name(), err)
	}
	return m, nil
}

func openArchive(path string) (*os.File, *zip.Reader, error) {
	f, err := openFile(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, nil, err
	}
	var z *zip.Reader
	info, err := f.Stat()
	if err == nil {
		z, err = zip.NewReader(f, info.Size())
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, damaged(path, err)
	}
	return f, z, nil
}

// FromSystem reports whether an error is the file system's, and so says nothing of what a file holds.
func FromSystem(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}

func damaged(path string, cause error) error {
	if FromSystem(cause) {
		return cause
	}
	return fmt.Errorf("the archive %s is damaged; restore or remove it: %w", path, cause)
}

func createEntry(z *zip.Writer, name string, method uint16) (io.Writer, error) {
	const january1980 = 1<<5 | 1 // zip's first day: equal content makes equal archives
	return z.CreateHeader(&zip.FileHeader{Name: name, Method: method, ModifiedDate: january1980})
}

func addEntry(z *zip.Writer, name string, method uint16, data []byte) error {
	w, err := createEntry(z, name, method)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func entryNamed(z *zip.Reader, name string) *zip.File {
	for _, f := range z.File {
		if f.Name == name {
			return f
		}
	}
	return nil
}

var errNoEntry = errors.New("an entry is missing from its archive")

// entryReader unpacks an entry, which it opens on the first read.
type entryReader struct {
	entry *zip.File
	open  io.ReadCloser
}

func (r *entryReader) Read(p []byte) (n int, err error) {
	if r.entry == nil {
		return 0, errNoEntry
	}
	if r.open == nil {
		if r.open, err = r.entry.Open(); err != nil {
			return 0, err
		}
	}
	return r.open.Read(p)
}

func (r *entryReader) close() {
	if r.open != nil {
		_ = r.open.Close() // it gives the decompressor back
	}
}
