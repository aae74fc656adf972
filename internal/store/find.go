package store

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
)

// ErrNoRecord is what Find's error wraps when the store is sound and the job is not in it.
var ErrNoRecord = errors.New("no record")

// Query asks for a job.
type Query struct {
	Cluster string // if empty, the one cluster that has the job
	ID      string // anything that sacct prints; a step stands for its job
	Attempt *int   // if nil, the newest
}

// Find returns the attempt that q names; for the id of an array or a heterogeneous job, one for each member, in order.
// After ids have wrapped, an id means its latest job.
func (s *Store) Find(q Query) ([]Ref, error) {
	id, err := slurm.ParseJobID(q.ID)
	if err != nil {
		return nil, err
	}
	clusters, err := s.Select(q.Cluster)
	if err != nil {
		return nil, err
	}
	var found []Ref
	for _, cluster := range clusters {
		refs, err := s.Attempts(cluster, id.Number)
		if err != nil {
			return nil, err
		}
		refs = newest(refs, id, q.Attempt)
		if len(refs) == 0 {
			continue
		} else if found != nil {
			return nil, fmt.Errorf("clusters %s and %s both have a job %s: choose one with -M", found[0].Cluster, cluster, id)
		}
		found = refs
	}
	if found != nil {
		return found, nil
	}
	if q.Attempt != nil {
		if refs, err := s.Find(Query{Cluster: q.Cluster, ID: q.ID}); err == nil {
			return nil, fmt.Errorf("%w of attempt %d of job %s: its newest is %d", ErrNoRecord, *q.Attempt, id, refs[0].Attempt)
		}
	}
	return nil, fmt.Errorf("%w of job %s: %s", ErrNoRecord, id, s.whyNoRecord(clusters))
}

// Select returns the named cluster, or all of them if the name is empty.
func (s *Store) Select(cluster string) ([]string, error) {
	clusters, err := s.Clusters()
	switch {
	case err != nil || cluster == "" || len(clusters) == 0:
		return clusters, err
	case slices.Contains(clusters, cluster):
		return []string{cluster}, nil
	}
	return nil, fmt.Errorf("the store has no cluster %q, only %s", cluster, strings.Join(clusters, ", "))
}

func (s *Store) whyNoRecord(clusters []string) string {
	why := "it may be pending or running, have ended only moments ago, have been cancelled before it started"
	if slices.ContainsFunc(clusters, s.hides) {
		why += ", be private to another user"
	}
	if len(s.cfg.Partitions) > 0 {
		why += ", have run outside the partitions " + strings.Join(s.cfg.Partitions, ",")
	}
	if s.cfg.MinNodes > 1 {
		why += fmt.Sprintf(", have used fewer than %d nodes", s.cfg.MinNodes)
	}
	return fmt.Sprintf("%s, or be older than jobwire's hooks or the %d days that records are kept", why, s.cfg.KeepRecords)
}

// Read returns an attempt's record: whole if the caller may see that, and otherwise its public part.
func (s *Store) Read(ref Ref) (record.Record, error) {
	uid, path := uint32(os.Geteuid()), s.publicRecordPath(ref.Key)
	if _, err := s.readKey(s.masterPath()); err == nil {
		uid = ownerOf(path)
	} else if !errors.Is(err, errNoKey) {
		return record.Record{}, err
	}
	path, _ = s.Paths(ref.Key, uid)
	r, err := record.Open(path)
	switch {
	case s.isPrivate(ref.Cluster, err):
		err = fmt.Errorf("the record of job %s is private to its owner and the administrators: %w", ref.ID, err)
	case FromSystem(err):
		err = fmt.Errorf("cannot read the record of job %s: %w", ref.ID, s.hint(err))
	case err != nil:
		err = fmt.Errorf("%s: %w; an administrator can rebuild it with `jobwire annotate %s`", path, err, ref.ID)
	}
	return r, err
}

// ownerOf reads no more of a record than the user of its job. It returns nobody's id if that fails.
func ownerOf(path string) uint32 {
	const nobody = 1<<32 - 1
	f, err := os.Open(path)
	if err != nil {
		return nobody
	}
	defer f.Close()
	decoder := json.NewDecoder(io.LimitReader(f, 1<<20))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		var job record.Job
		if token == "job" && decoder.Decode(&job) == nil {
			return record.Or(job.UID, nobody)
		}
	}
	return nobody
}

// RefOf finds the files of a job attempt. After ids have wrapped, its end tells which they are.
func (s *Store) RefOf(job *record.Job) (Ref, error) {
	if err := CheckName("cluster", job.Cluster); err != nil {
		return Ref{}, err
	}
	refs, err := s.Attempts(job.Cluster, job.RawID)
	refs = slices.DeleteFunc(refs, func(r Ref) bool { return r.RawID != job.RawID || r.Attempt != job.Attempt })
	if err != nil || len(refs) == 0 {
		return Ref{}, cmp.Or(err, fmt.Errorf("%w of job %s in the store", ErrNoRecord, job.ID))
	}
	end := record.Or(job.End, refs[len(refs)-1].Filed)
	return slices.MinFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Filed.Sub(end).Abs(), b.Filed.Sub(end).Abs()) }), nil
}

// Logs returns the raw output that the ranks of a stored job left on one node.
func (s *Store) Logs(job record.Job, host string) ([]evidence.Log, error) {
	ref, err := s.RefOf(&job)
	if err != nil {
		return nil, err
	}
	path := ref.logs(s.dayOf(ref.Key)) // where 0.2.0 wrote them
	folder, keyErr := s.privateFolder(ref.Cluster, ref.day(), record.Or(job.UID, 0))
	if _, err := os.Stat(ref.logs(folder)); err == nil && keyErr == nil {
		path = ref.logs(folder)
	}
	z, err := zip.OpenReader(path)
	if err != nil && errors.Is(keyErr, errNoKey) {
		err = fmt.Errorf("the logs of job %s are private to its owner and the administrators: %w", job.ID, fs.ErrPermission)
		return nil, s.hint(err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("job %s has no logs: it was not captured, or is older than the %d days that logs are kept",
			job.ID, s.cfg.KeepLogs)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the logs in %s: %w", path, s.hint(err))
	}
	defer z.Close()
	f, err := z.Open(logsEntry(host))
	if err != nil {
		return nil, fmt.Errorf("job %s has no logs from %s", job.ID, host)
	}
	defer f.Close()
	return evidence.ReadLogs(f)
}
