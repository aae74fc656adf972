package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jobwire/internal/record"
)

// Seclude splits the files of an attempt that 0.2.0 or an earlier release wrote, where they cannot be rebuilt from its archive.
// If its record cannot be read either, they are closed to all but store_user.
func (w *Writer) Seclude(k Key) error {
	r, err := record.Open(w.publicRecordPath(k))
	if err == nil && slices.Contains(r.Omitted, record.OmittedPrivate) {
		return nil
	}
	shut := func(path string) error { return unlessAbsent(os.Chmod(path, closed)) }
	if err != nil || r.Job == nil || r.Job.UID == nil {
		return errors.Join(shut(w.reportsPath(k)), shut(w.publicRecordPath(k)), shut(k.text(w.dayOf(k))), shut(k.logs(w.dayOf(k))))
	}
	d, err := w.newDraft(k, *r.Job.UID)
	if err != nil {
		return err
	}
	defer d.Close()
	move := func(path func(day string) string) error {
		if err := os.Chmod(path(w.dayOf(k)), readable); err != nil {
			return unlessAbsent(err)
		}
		return w.rename(path(w.dayOf(k)), path(d.folder))
	}
	if err := cmp.Or(shut(w.reportsPath(k)), move(k.text), move(k.logs), d.stageRecords(&r)); err != nil {
		return err
	}
	return w.publishRecords(d)
}

// HasOpenText reports whether a cluster has jobs of 0.2.0 or before whose text everyone can read. It looks at one folder a day.
func (s *Store) HasOpenText(cluster string) bool {
	days, _ := s.Days(cluster) // What the caller cannot list is not open.
	return slices.ContainsFunc(days, func(day time.Time) bool {
		buckets, _ := os.ReadDir(s.dayPath(cluster, day, "jobs"))
		if len(buckets) == 0 {
			return false
		}
		files, _ := os.ReadDir(s.dayPath(cluster, day, "jobs", buckets[0].Name()))
		return slices.ContainsFunc(files, func(f fs.DirEntry) bool {
			if filepath.Ext(f.Name()) != ".txt" {
				return false
			}
			info, err := f.Info()
			return err == nil && info.Mode()&0o004 != 0
		})
	})
}
