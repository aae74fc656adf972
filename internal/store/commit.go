package store

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/goccy/go-json"
	"github.com/google/renameio/v2"

	"jobwire/internal/node"
)

// Draft is an attempt's archives while they are being rewritten. Close must be called.
type Draft struct {
	Reports []node.Report    // those of old and of the new deliveries, by node name
	Damaged map[string]error // the nodes whose report cannot be read

	store         *Store
	key           Key
	reports, logs draftArchive
}

// draftArchive is a zip file that is created when its first entry is, since most jobs have no logs.
type draftArchive struct {
	path string
	file *renameio.PendingFile
	zip  *zip.Writer
}

// Output is what is derived from an attempt's archive.
type Output struct {
	Record, Text func(io.Writer) error
	Entry        any // a struct, for the index
}

// Begin merges deliveries with what an attempt has archived already, one node at a time, and reads the reports.
func (s *Store) Begin(k Key, deliveries []Delivery) (_ *Draft, err error) {
	d := &Draft{store: s, key: k, Damaged: map[string]error{}}
	d.reports.path, d.logs.path = s.reportsPath(k), s.logsPath(k)
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	old := map[string]*zip.File{}
	nodes := map[string]*Delivery{}
	for _, path := range []string{d.reports.path, d.logs.path} {
		z, err := s.openArchive(path)
		if unlessAbsent(err) != nil {
			return nil, err
		} else if err != nil {
			continue
		}
		defer z.Close()
		for _, f := range z.File {
			old[f.Name] = f
			if name, ok := reportNode(f.Name); ok {
				nodes[name] = nil
			}
		}
	}
	for i := range deliveries {
		nodes[deliveries[i].Node] = &deliveries[i]
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		report, logs := old[reportEntry(name)], old[logsEntry(name)]
		if delivery := nodes[name]; delivery != nil {
			if report, logs, err = s.unpack(*delivery); err != nil {
				return nil, err
			}
		}
		if err := d.add(name, report, logs); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// unpack returns the entries of a delivery. One that is no archive is wrapped whole, so that nothing is lost.
func (s *Store) unpack(d Delivery) (report, logs *zip.File, err error) {
	data, err := os.ReadFile(s.deliveryPath(d))
	if err != nil {
		return nil, nil, err
	}
	z, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || entryNamed(z, reportEntry(d.Node)) == nil {
		var buf bytes.Buffer
		w := zip.NewWriter(&buf)
		if err := errors.Join(addEntry(w, reportEntry(d.Node), zip.Store, data), w.Close()); err != nil {
			return nil, nil, err
		}
		if z, err = zip.NewReader(bytes.NewReader(buf.Bytes()), int64(buf.Len())); err != nil {
			return nil, nil, err
		}
	}
	return entryNamed(z, reportEntry(d.Node)), entryNamed(z, logsEntry(d.Node)), nil
}

func (d *Draft) add(name string, report, logs *zip.File) error {
	if r, err := decodeReport(report); err != nil {
		d.Damaged[name] = err
	} else {
		d.Reports = append(d.Reports, r)
	}
	if err := d.copy(&d.reports, report); err != nil || logs == nil || d.store.cfg.KeepLogs == 0 {
		return err
	}
	return d.copy(&d.logs, logs)
}

func (d *Draft) open(a *draftArchive) (err error) {
	if a.file == nil {
		if a.file, err = d.store.create(d.key.Cluster, a.path); err == nil {
			a.zip = zip.NewWriter(a.file)
		}
	}
	return err
}

func (d *Draft) copy(a *draftArchive, f *zip.File) error {
	if err := d.open(a); err != nil {
		return err
	}
	return a.zip.Copy(f)
}

// Commit publishes the attempt. The archive of reports comes last, and until it has, the annotator repeats everything.
// An error that wraps ErrClosed means that all was written.
func (d *Draft) Commit(m Manifest, out Output) error {
	s, k := d.store, d.key
	m.Version = version
	manifest, err := json.Marshal(m)
	if err != nil {
		return err
	}
	line, err := indexLine(k, out.Entry)
	if err != nil {
		return err
	}
	if err := d.open(&d.reports); err != nil {
		return err
	}
	if err := errors.Join(addEntry(d.reports.zip, manifestEntry, zip.Store, manifest), d.reports.zip.Close()); err != nil {
		return err
	}
	var closed error
	allow := s.readers(*m.Job.UID, &closed)
	for _, step := range []func() error{
		func() error {
			if d.logs.file == nil {
				return nil
			} else if err := d.logs.zip.Close(); err != nil {
				return err
			}
			return s.publish(d.logs.file, d.logs.path, allow)
		},
		func() error { return s.write(k.Cluster, s.TextPath(k), out.Text, allow) },
		func() error { return s.write(k.Cluster, s.RecordPath(k), out.Record, allow) },
		func() error { return s.appendLine(k.Cluster, s.indexPath(k, *m.Job.UID), line, allow) },
		func() error { return s.link(k, m.Job.ID) },
		func() error { return s.publish(d.reports.file, d.reports.path, allow) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return closed
}

// Close removes what was not published.
func (d *Draft) Close() {
	for _, f := range []*renameio.PendingFile{d.reports.file, d.logs.file} {
		if f != nil {
			_ = f.Cleanup() // Expire removes what this cannot
		}
	}
}
