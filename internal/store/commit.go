package store

import (
	"archive/zip"
	"errors"
	"io"

	"github.com/goccy/go-json"
)

// Output is what is derived from an attempt's archive.
type Output struct {
	Record, Text func(io.Writer) error
	Entry        any // a struct, for the index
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
