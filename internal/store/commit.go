package store

import (
	"archive/zip"
	"cmp"
	"io"
	"os"
	"sync"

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
	if err := addEntry(d.reports.zip, manifestEntry, zip.Store, manifest); err != nil {
		return err
	}
	var closed error
	allow := s.readers(*m.Job.UID, &closed)
	// For a large job, each of these takes a core or the disk for a while.
	var wg sync.WaitGroup
	var errs [3]error
	wg.Go(func() { errs[0] = s.write(k.Cluster, s.RecordPath(k), out.Record, allow) })
	wg.Go(func() { errs[1] = s.write(k.Cluster, s.TextPath(k), out.Text, allow) })
	errs[2] = d.publish(&d.logs, allow)
	wg.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if err := s.appendLine(k.Cluster, s.indexPath(k, *m.Job.UID), line, allow); err != nil {
		return err
	}
	if err := s.link(k, m.Job.ID); err != nil {
		return err
	}
	err = d.publish(&d.reports, allow)
	return cmp.Or(err, closed)
}

func (d *Draft) publish(a *draftArchive, allow func(*os.File) error) error {
	if a.file == nil {
		return nil
	}
	if err := a.zip.Close(); err != nil {
		return err
	}
	return d.store.publish(a.file, a.path, allow)
}
