package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (s *Store) dayPath(cluster string, day time.Time, parts ...string) string {
	return s.clusterPath(cluster, "days", day.Format(time.DateOnly), filepath.Join(parts...))
}

// Days returns the days, in UTC, under which a cluster has attempts, oldest first.
func (s *Store) Days(cluster string) ([]time.Time, error) {
	return s.daysIn(s.clusterPath(cluster, "days"))
}

func (s *Store) daysIn(folder string) ([]time.Time, error) {
	entries, err := os.ReadDir(folder)
	var days []time.Time
	for _, e := range entries {
		if day, err := time.Parse(time.DateOnly, e.Name()); err == nil {
			days = append(days, day)
		}
	}
	return days, s.unreadable(unlessAbsent(err))
}

// Keys returns the attempts of one day. It relies on neither the ids nor the index, so both can be rebuilt from it.
func (s *Store) Keys(cluster string, day time.Time) ([]Key, error) {
	var keys []Key
	err := filepath.WalkDir(s.dayPath(cluster, day, "jobs"), func(path string, _ fs.DirEntry, err error) error {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		if key, ok := parseKey(cluster, name); ok {
			keys = append(keys, key)
		}
		return err
	})
	return slices.Compact(keys), unlessAbsent(err)
}
