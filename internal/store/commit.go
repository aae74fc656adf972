package store

import (
	"archive/zip"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/goccy/go-json"
	"github.com/sourcegraph/conc"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
	"jobwire/internal/store/public"
)

// Output is what is derived from an attempt's archive.
type Output struct {
	Record *record.Record
	Text   func(io.Writer) error
	// Edits changes the entries of some nodes on their way into the archives. All others are copied as they are.
	Edits map[string]Edit
}

// Edit writes a node's report and its gzipped logs anew. Either may be nil.
type Edit struct {
	Report, Logs func(io.Writer, io.Reader) error
}

// Stage writes the attempt's files where no reader sees them, which needs no lock.
func (d *Draft) Stage(m Manifest, out Output) error {
	s, k := d.store, d.key
	m.Version = version
	manifest, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// For a large job, each of these takes a core or the disk for a while.
	var wg conc.WaitGroup // which passes a panic on to the caller
	var errs [3]error
	wg.Go(func() { errs[0] = d.stageRecords(out.Record) })
	wg.Go(func() { errs[1] = d.stageArchives(manifest, out.Edits) })
	d.text, errs[2] = s.stage(k.Cluster, k.text(d.folder), readable, out.Text)
	wg.Wait()
	return cmp.Or(errs[:]...)
}

// stageRecords is the only way by which anything about a job gets to where other users can read it.
func (d *Draft) stageRecords(whole *record.Record) error {
	s, k := d.store, d.key
	stage := func(path string, r *record.Record) (*staged, error) {
		return s.stage(k.Cluster, path, readable, func(w io.Writer) error { return record.Encode(w, r) })
	}
	var errs [4]error
	var wg conc.WaitGroup
	wg.Go(func() {
		d.record, errs[0] = stage(k.record(d.folder), whole)
		d.line, errs[1] = indexLine(k, index.NewEntry(whole))
	})
	visible := public.Record(whole)
	d.Public = index.NewEntry(visible)
	d.publicLine, errs[2] = indexLine(k, d.Public)
	d.publicRecord, errs[3] = stage(s.publicRecordPath(k), visible)
	wg.Wait()
	return cmp.Or(errs[:]...)
}

func (d *Draft) stageArchives(manifest []byte, edits map[string]Edit) (err error) {
	s, k := d.store, d.key
	d.reports, err = s.stage(k.Cluster, s.reportsPath(k), closed, func(w io.Writer) (err error) {
		reports := zip.NewWriter(w)
		d.logs, err = s.stage(k.Cluster, k.logs(d.folder), readable, func(w io.Writer) error {
			return d.copyNodes(reports, zip.NewWriter(w), edits)
		})
		return cmp.Or(err, addEntry(reports, manifestEntry, zip.Store, manifest), reports.Close())
	})
	return err
}

// copyNodes writes nothing at all to logs if there are none, as for most jobs.
func (d *Draft) copyNodes(reports, logs *zip.Writer, edits map[string]Edit) error {
	buffer, hasLogs := make([]byte, 32<<10), false
	for _, n := range d.nodes {
		err := n.use(func(e entries) error {
			err := copyEntry(reports, e.report, edits[n.name].Report, buffer)
			if err != nil || e.logs == nil || d.store.cfg.KeepLogs == 0 {
				return err
			}
			hasLogs = true
			return copyEntry(logs, e.logs, edits[n.name].Logs, buffer)
		})
		if err != nil {
			return err
		}
	}
	if !hasLogs {
		return nil
	}
	return logs.Close()
}

// copyEntry is zip.Writer.Copy without a new buffer for each entry, unless there is an edit.
func copyEntry(z *zip.Writer, f *zip.File, edit func(io.Writer, io.Reader) error, buffer []byte) error {
	if edit != nil {
		r, err := f.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		w, err := createEntry(z, f.Name, f.Method)
		if err != nil {
			return err
		}
		return edit(w, r)
	}
	r, err := f.OpenRaw()
	if err != nil {
		return err
	}
	w, err := z.CreateRaw(new(f.FileHeader))
	if err == nil {
		_, err = io.CopyBuffer(w, r, buffer)
	}
	return err
}

// Commit publishes a staged attempt. The archive of reports comes last, and until it has, the annotator repeats everything.
func (w *Writer) Commit(d *Draft) error {
	if d.old == nil {
		if err := w.noteFiled(d.key); err != nil {
			return err
		}
	}
	if d.logs.file != nil {
		_ = os.Remove(filepath.Join(w.dayOf(d.key), logsGone)) // it is seldom there
	}
	for _, f := range []*staged{d.text, d.logs} {
		if err := f.publish(); err != nil {
			return err
		}
	}
	if err := w.publishRecords(d); err != nil {
		return err
	}
	if day := w.dayOf(d.key); d.old != nil { // 0.2.0 left these where everyone could read them
		if err := cmp.Or(unlessAbsent(os.Remove(d.key.text(day))), unlessAbsent(os.Remove(d.key.logs(day)))); err != nil {
			return err
		}
	}
	return d.reports.publish()
}

// publishRecords goes in an order in which no reader is led to a file that is not there yet.
func (w *Writer) publishRecords(d *Draft) error {
	k, uid := d.key, *d.Public.UID
	w.offerKey(uid)
	for _, step := range []func() error{
		d.record.publish,
		d.publicRecord.publish,
		func() error { return w.appendIndex(k.Cluster, privateIndex(d.folder), d.line) },
		func() error { return w.appendIndex(k.Cluster, publicIndex(w.dayOf(k), uid), d.publicLine) },
		func() error { return w.link(d.folder, k, d.Public.ID) },
		func() error { return w.link(w.clusterPath(k.Cluster), k, d.Public.ID) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
