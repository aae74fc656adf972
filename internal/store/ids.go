package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"jobwire/internal/slurm"
)

// Key names the files of one job attempt. Ids wrap, so it includes a time.
type Key struct {
	Cluster string    `json:"cluster"`
	RawID   uint32    `json:"raw_id"`
	Attempt int       `json:"attempt"`
	Filed   time.Time `json:"filed"` // the second, in UTC, in which the attempt's end was first heard of
}

// Ref is an attempt that was found by its id.
type Ref struct {
	Key
	ID string // as sacct prints it
}

const (
	idsPerBucket = 1000
	stampLayout  = "20060102T150405Z"
)

// String returns the name of the attempt's files, without an extension.
func (k Key) String() string {
	return fmt.Sprintf("%d-%d-%s", k.RawID, k.Attempt, k.Filed.UTC().Format(stampLayout))
}

func parseKey(cluster, name string) (Key, bool) {
	k := Key{Cluster: cluster}
	var stamp string
	if _, err := fmt.Sscanf(name, "%d-%d-%s", &k.RawID, &k.Attempt, &stamp); err != nil {
		return k, false
	}
	var err error
	k.Filed, err = time.Parse(stampLayout, stamp)
	return k, err == nil
}

func bucket(id uint32) string { return strconv.Itoa(int(id / idsPerBucket)) }

func (k Key) day() string { return k.Filed.UTC().Format(time.DateOnly) }

// The files of an attempt, in a folder of its day: the cluster's, or its owner's private one.
func (k Key) record(day string) string { return k.file(day, "jobs", ".json") }
func (k Key) text(day string) string   { return k.file(day, "jobs", ".txt") }
func (k Key) logs(day string) string   { return k.file(day, "logs", ".zip") }

func (k Key) file(day, folder, extension string) string {
	return filepath.Join(day, folder, bucket(k.RawID), k.String()+extension)
}

func (s *Store) dayOf(k Key) string            { return s.clusterPath(k.Cluster, "days", k.day()) }
func (s *Store) publicRecordPath(k Key) string { return k.record(s.dayOf(k)) }
func (s *Store) reportsPath(k Key) string      { return k.file(s.dayOf(k), "jobs", ".zip") }

// Paths returns where an attempt's whole record and its text report are.
func (s *Store) Paths(k Key, uid uint32) (record, text string) {
	if folder, err := s.privateFolder(k.Cluster, k.day(), uid); err == nil {
		if _, err := os.Stat(k.record(folder)); err == nil {
			return k.record(folder), k.text(folder)
		}
	}
	return k.record(s.dayOf(k)), k.text(s.dayOf(k)) // where 0.2.0 wrote them
}

func idsFile(folder string, id uint32) string { return filepath.Join(folder, "ids", bucket(id)+".txt") }

func (s *Store) idsPath(cluster string, id uint32) string {
	return idsFile(s.clusterPath(cluster), id)
}

// Attempts returns, oldest first, the attempts whose raw id, or whose array or heterogeneous job's id, is number.
// It reads one small file however large the store is or, where jobs are private, one for each day of the caller's.
func (s *Store) Attempts(cluster string, number uint32) ([]Ref, error) {
	data, err := readLines(s.idsPath(cluster, number))
	if s.isPrivate(cluster, err) {
		data, err = s.ownIDs(cluster, number)
	}
	return attempts(cluster, number, bytes.Lines(data)), s.unreadable(err)
}

func (s *Store) ownIDs(cluster string, number uint32) (lines []byte, err error) {
	days, err := s.daysIn(s.path("private", cluster))
	for i := 0; i < len(days) && err == nil; i++ {
		var folder string
		var more []byte
		if folder, err = s.privateFolder(cluster, days[i].Format(time.DateOnly), uint32(os.Geteuid())); err == nil {
			more, err = readLines(idsFile(folder, number))
		}
		lines = append(lines, more...)
	}
	if errors.Is(err, errNoKey) {
		return nil, nil
	}
	return lines, err
}

func attempts(cluster string, number uint32, lines iter.Seq[[]byte]) []Ref {
	var refs []Ref
	at := map[Key]int{}
	digits := strconv.AppendUint(nil, uint64(number), 10)
	for line := range lines {
		name, id, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		if !startsWithNumber(name, digits) && !startsWithNumber(id, digits) {
			continue
		}
		key, ok := parseKey(cluster, string(name))
		if i, seen := at[key]; seen {
			refs[i].ID = string(id) // the raw id stood in until the array's became known
		} else if ok {
			at[key] = len(refs)
			refs = append(refs, Ref{key, string(id)})
		}
	}
	slices.SortStableFunc(refs, func(a, b Ref) int { return a.Filed.Compare(b.Filed) })
	return refs
}

func startsWithNumber(text, digits []byte) bool {
	rest, ok := bytes.CutPrefix(text, digits)
	return ok && len(rest) > 0 && strings.IndexByte("-_+", rest[0]) >= 0
}

// rawID returns the number that a line of an ids file starts with.
func rawID(line []byte) uint32 {
	digits, _, _ := bytes.Cut(line, []byte("-"))
	id, _ := strconv.ParseUint(string(digits), 10, 32)
	return uint32(id)
}

// parentOf returns the number in the printed id of a line of an ids file.
func parentOf(line []byte) (uint32, bool) {
	_, printed, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	id, err := slurm.ParseJobID(printed)
	return id.Number, err == nil
}
