package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/goccy/go-json"
)

// An index line is a JSON object that starts with the path of its record, which is also what identifies it.
const linePrefix = `{"record":`

// indexPath gives each user a file of their own, because a file is the smallest thing that can be private.
func (s *Store) indexPath(k Key, uid uint32) string {
	return s.clusterPath(k.Cluster, "days", k.day(), "index", fmt.Sprintf("%d.jsonl", uid))
}

func indexLine(k Key, entry any) ([]byte, error) {
	path, _ := json.Marshal(k.file("jobs", ".json"))
	object, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s%s,%s\n", linePrefix, path, object[1:]), nil
}

// Index yields one JSON object for each attempt that ended between from and to, and that the caller may read. It works
// in whole days, so it also yields some outside the range. An empty cluster means all; a zero time, no bound.
// Days come in order, but the attempts within a day do not.
func (s *Store) Index(cluster string, from, to time.Time) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		files, err := s.indexFiles(cluster, from, to)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, file := range files {
			lines, err := currentLines(file)
			if err != nil && !errors.Is(err, fs.ErrPermission) && !yield(nil, err) {
				return
			}
			for _, line := range lines {
				if !yield(line, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) indexFiles(cluster string, from, to time.Time) ([]string, error) {
	clusters, err := s.Select(cluster)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, cluster := range clusters {
		days, err := s.Days(cluster)
		if err != nil {
			return nil, err
		}
		for _, day := range days {
			// An attempt is filed when its end is heard of, which can be just after midnight.
			if day.AddDate(0, 0, 1).Before(from) || !to.IsZero() && day.After(to.Add(time.Hour)) {
				continue
			}
			dir := s.dayPath(cluster, day, "index")
			entries, err := os.ReadDir(dir)
			if unlessAbsent(err) != nil {
				return nil, err
			}
			for _, e := range entries {
				files = append(files, filepath.Join(dir, e.Name()))
			}
		}
	}
	return files, nil
}

// currentLines returns the last line about each record: an amended record appends a line, so that its cost does not grow
// with the day. What is not an index line is skipped, such as the zeros that NFS can show at the end of a growing file.
func currentLines(path string) ([][]byte, error) {
	data, err := readLines(path)
	var lines [][]byte
	at := map[string]int{}
	for line := range bytes.Lines(data) {
		name, _, found := bytes.Cut(line, []byte(`.json",`))
		if !found || !bytes.HasPrefix(line, []byte(linePrefix)) || !bytes.HasSuffix(line, []byte("}\n")) {
			continue
		}
		if i, seen := at[string(name)]; seen {
			lines[i] = line
		} else {
			at[string(name)] = len(lines)
			lines = append(lines, line)
		}
	}
	return lines, err
}

// CompactIndex drops the outdated lines from one user's index of the day of k, and applies today's privacy to it.
func (s *Store) CompactIndex(k Key, uid uint32) error {
	path := s.indexPath(k, uid)
	lines, err := currentLines(path)
	if err != nil {
		return err
	}
	return s.replace(k.Cluster, path, bytes.Join(lines, nil), s.readers(uid, new(error)))
}
