package store

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/store/index"
)

// An index line is a JSON object that starts with the path of its record, which is also what identifies it.
const linePrefix = `{"record":`

func publicIndex(day string, uid uint32) string {
	return filepath.Join(day, "index", uidName(uid)+".jsonl")
}
func privateIndex(folder string) string { return filepath.Join(folder, "index.jsonl") }

func indexLine(k Key, entry index.Entry) ([]byte, error) {
	path, _ := json.Marshal(k.record(filepath.Join("clusters", k.Cluster, "days", k.day())))
	object, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s%s,%s\n", linePrefix, path, object[1:]), nil
}

// ErrDamagedLine stands for a line of the index that is not whole.
var ErrDamagedLine = errors.New("a damaged line of the index")

var errStop = errors.New("the caller has had enough")

// Index yields one JSON object for each attempt that ended between from and to: whole if the caller may see that, and otherwise
// its public part. It holds until the next is asked for. Index works in whole days, so it also yields some outside the range.
// An empty cluster means all; a zero time, no bound. Days come in order, but the attempts within a day do not.
//
// After ErrDamagedLine the caller can go on, and also after ErrPrivate, which says that other users' jobs are left out.
func (s *Store) Index(cluster string, from, to time.Time) iter.Seq2[[]byte, error] {
	return s.scan(cluster, from, to, nil)
}

// UserIndex is Index for all the jobs of one user.
func (s *Store) UserIndex(cluster string, uid uint32) iter.Seq2[[]byte, error] {
	return s.scan(cluster, time.Time{}, time.Time{}, []uint32{uid})
}

func (s *Store) scan(cluster string, from, to time.Time, only []uint32) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		clusters, err := s.Select(cluster)
		r := &indexScan{Store: s, from: from, to: to, only: only, yield: func(line []byte, err error) error {
			if !yield(line, err) {
				return errStop
			}
			return nil
		}}
		for i := 0; i < len(clusters) && err == nil; i++ {
			err = r.cluster(clusters[i])
		}
		if err != nil && !errors.Is(err, errStop) {
			yield(nil, s.unreadable(err))
		}
	}
}

// indexScan is one pass over the index.
type indexScan struct {
	*Store
	from, to time.Time
	only     []uint32 // These are the users to read, or nil for all.
	yield    func([]byte, error) error
}

func (r *indexScan) cluster(name string) error {
	days, err := r.Days(name)
	hidden := r.isPrivate(name, err)
	if hidden {
		if err = r.yield(nil, ErrPrivate); err == nil {
			days, err = r.daysIn(r.path("private", name))
		}
	}
	for i := 0; i < len(days) && err == nil; i++ {
		// An attempt is filed when its end is heard of, which can be just after midnight.
		if days[i].AddDate(0, 0, 1).Before(r.from) || !r.to.IsZero() && days[i].After(r.to.Add(time.Hour)) {
			continue
		}
		uids := r.only
		if uids == nil && hidden {
			uids = []uint32{uint32(os.Geteuid())}
		} else if uids == nil {
			uids, err = r.Users(name, days[i])
		}
		for j := 0; j < len(uids) && err == nil; j++ {
			err = r.user(name, days[i], uids[j], hidden)
		}
	}
	return err
}

// user reads a user's private lines of a day, and then the public lines of the attempts that have none. A file that is absent
// was never written, or retention has just removed it.
func (r *indexScan) user(cluster string, day time.Time, uid uint32, hidden bool) error {
	damaged := func() error { return r.yield(nil, ErrDamagedLine) }
	var whole lastLines
	folder, err := r.privateFolder(cluster, day.Format(time.DateOnly), uid)
	if err == nil {
		whole, err = readIndex(privateIndex(folder), func(_ uint64, line []byte) error { return r.yield(line, nil) }, damaged)
	}
	if err = unlessAbsent(err); err != nil && !errors.Is(err, errNoKey) {
		return err
	} else if hidden {
		return nil
	}
	_, err = readIndex(publicIndex(r.dayPath(cluster, day), uid), func(name uint64, line []byte) error {
		if _, seen := whole[name]; seen {
			return nil
		}
		return r.yield(line, nil)
	}, damaged)
	if r.isPrivate(cluster, err) { // 0.2.0 closed each file by itself
		return r.yield(nil, ErrPrivate)
	}
	return unlessAbsent(err)
}

// Users returns the users who have jobs in the index of a day.
func (s *Store) Users(cluster string, day time.Time) (uids []uint32, err error) {
	entries, err := os.ReadDir(s.dayPath(cluster, day, "index"))
	for _, e := range entries {
		digits, isIndex := strings.CutSuffix(e.Name(), ".jsonl")
		if uid, err := strconv.ParseUint(digits, 10, 32); err == nil && isIndex {
			uids = append(uids, uint32(uid))
		}
	}
	return uids, unlessAbsent(err)
}

// CompactIndex drops the outdated and the damaged lines from one user's index of a day. After a rebuild of the whole day it also
// drops the public lines that have no private one: those are 0.2.0's, with a job's own text, and their record is lost.
func (w *Writer) CompactIndex(cluster string, day time.Time, uid uint32, wholeDay bool) error {
	w.Close()
	folder, err := w.privateFolder(cluster, day.Format(time.DateOnly), uid)
	if err != nil {
		return err
	}
	compact := func(path string, keep func(name uint64) bool) (last lastLines, err error) {
		kept := false
		err = w.write(cluster, path, readable, func(to io.Writer) (err error) {
			last, err = readIndex(path, func(name uint64, line []byte) (err error) {
				if keep(name) {
					kept = true
					_, err = to.Write(line)
				}
				return err
			}, func() error { return nil })
			return err
		})
		if err == nil && !kept {
			err = os.Remove(path)
		}
		return last, unlessAbsent(err)
	}
	whole, err := compact(privateIndex(folder), func(uint64) bool { return true })
	if err == nil {
		_, err = compact(publicIndex(w.dayPath(cluster, day), uid), func(name uint64) bool {
			_, found := whole[name]
			return found || !wholeDay
		})
	}
	return err
}
