package store

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"jobwire/internal/config"
)

// Retention is told what Expire does.
type Retention struct {
	// Locked runs a change to a file that the annotator also writes.
	Locked func(func() error) error
	// Removing is called before anything goes: "records" or "logs" with their day, or "an unfinished file" with its name.
	Removing func(what, which string)
	// Doubting is called if the wall clock is more than a day from the time that retention goes by.
	Doubting func(wall, believed time.Time)
}

// Expire removes the records and logs that are past their retention, and the files of writers that died.
func (s *Store) Expire(cluster string, r Retention) error {
	days, err := s.Days(cluster)
	private, privateErr := s.daysIn(s.path("private", cluster))
	if err := errors.Join(err, privateErr); err != nil {
		return err
	}
	days = slices.CompactFunc(slices.SortedFunc(slices.Values(append(days, private...)), time.Time.Compare), time.Time.Equal)
	var c *clock
	errs := []error{r.Locked(func() (err error) {
		if c, _, err = s.loadClock(cluster, s.Now()); err != nil {
			c = nil
			return err
		}
		maps.DeleteFunc(c.Misdated, func(day string, last time.Duration) bool {
			_, err := os.Stat(s.clusterPath(cluster, "days", day))
			return os.IsNotExist(err) && c.Run-last > wholeDay
		})
		return errors.Join(s.sweep(cluster, c, r), s.saveClock(cluster, c)) // a full store fails here, and must go on
	})}
	if c == nil {
		return errs[0]
	} else if c.Last.Wall.Sub(c.Time).Abs() > wholeDay {
		r.Doubting(c.Last.Wall, c.Time)
	}
	for _, day := range days {
		past := func(keep config.Days) bool { return c.age(day) > int64(keep) }
		if past(s.cfg.KeepRecords) {
			r.Removing("records", day.Format(time.DateOnly))
			errs = append(errs, s.removeDay(cluster, day, r.Locked))
		} else if past(s.cfg.KeepLogs) {
			errs = append(errs, s.removeLogs(cluster, day, r))
		}
	}
	return errors.Join(errs...)
}

// removeLogs leaves a mark, so that the folders of all users are not searched again every hour. New logs take it away.
func (s *Store) removeLogs(cluster string, day time.Time, r Retention) error {
	mark := filepath.Join(s.dayPath(cluster, day), logsGone)
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	private := s.path("private", cluster, day.Format(time.DateOnly))
	users, err := os.ReadDir(private)
	folders := []string{s.dayPath(cluster, day, "logs")}
	for _, user := range users {
		folders = append(folders, filepath.Join(private, user.Name(), "logs"))
	}
	folders = slices.DeleteFunc(folders, func(folder string) bool { _, err := os.Stat(folder); return os.IsNotExist(err) })
	if len(folders) > 0 {
		r.Removing("logs", day.Format(time.DateOnly))
	}
	err = unlessAbsent(err)
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	if err != nil {
		return err
	}
	return unlessAbsent(os.WriteFile(mark, nil, closed))
}

const logsGone = "logs-expired"

// removeDay takes a day's lines out of the ids before its files go, so that it can be interrupted and repeated.
func (s *Store) removeDay(cluster string, day time.Time, locked func(func() error) error) error {
	keys, err := s.Keys(cluster, day)
	// These go first, because a full store has no room to rewrite the ids.
	private := s.path("private", cluster, day.Format(time.DateOnly))
	for _, folder := range []string{s.dayPath(cluster, day, "index"), s.dayPath(cluster, day, "logs"), private} {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	if err != nil {
		return err
	}
	buckets := map[string]uint32{}
	for _, k := range keys {
		buckets[bucket(k.RawID)] = k.RawID
	}
	for _, id := range buckets {
		if err := locked(func() error { return s.unlink(cluster, id, day, true) }); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.dayPath(cluster, day))
}

// unlink drops a day's lines from the ids file that holds id and, if asked, from those of the arrays that they name.
func (s *Store) unlink(cluster string, id uint32, day time.Time, parents bool) error {
	path := s.idsPath(cluster, id)
	data, err := readLines(path)
	if err != nil {
		return err
	}
	var kept []byte
	done := map[string]bool{bucket(id): true}
	stamp := []byte("-" + day.Format("20060102T"))
	for line := range bytes.Lines(data) {
		if !bytes.Contains(line, stamp) {
			kept = append(kept, line...)
		} else if parent, ok := parentOf(line); ok && parents && !done[bucket(parent)] {
			done[bucket(parent)] = true
			if err := s.unlink(cluster, parent, day, false); err != nil {
				return err
			}
		}
	}
	switch len(kept) {
	case len(data):
		return nil
	case 0:
		return os.Remove(path)
	}
	return s.replace(cluster, path, kept, readable)
}

// sweep removes the files that nobody has come back to: a temporary one after a day, and what a job published as it ran after
// a month. It counts that time itself, since a file's own is by another host's clock.
func (s *Store) sweep(cluster string, c *clock, r Retention) (err error) {
	before := c.Unfinished
	c.Unfinished = map[string]time.Duration{}
	for pattern, keep := range map[string]time.Duration{
		"clusters/" + cluster + "/incoming/.*": wholeDay, "private/" + cluster + "/" + live + "/*/*": 30 * wholeDay,
	} {
		paths, _ := fs.Glob(os.DirFS(s.path()), pattern) // what cannot be listed stays
		for _, path := range paths {
			info, statErr := os.Stat(s.path(path))
			if statErr != nil {
				continue
			}
			state := filepath.Base(path) + " " + strconv.FormatInt(info.ModTime().Unix(), 10)
			if since, seen := before[state]; !seen {
				c.Unfinished[state] = c.Run
			} else if c.Run-since < keep {
				c.Unfinished[state] = since
			} else {
				r.Removing("an unfinished file", filepath.Base(path))
				err = errors.Join(err, os.RemoveAll(s.path(path)))
			}
		}
	}
	return err
}
