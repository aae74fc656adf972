package annotator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

// Job builds the records of a job from whatever has arrived, without waiting for more, or rebuilds them.
// It returns their paths.
func (a *Annotator) Job(ctx context.Context, clusterName, printed string) (paths []string, err error) {
	id, err := slurm.ParseJobID(printed)
	if err != nil {
		return nil, err
	}
	err = a.locked(func() error {
		clusters, err := a.served(clusterName)
		for _, c := range clusters {
			err = errors.Join(err, c.hurry(ctx, id))
		}
		if err != nil {
			return err
		}
		refs, err := a.store.Find(store.Query{Cluster: clusterName, ID: printed})
		if err != nil {
			return err
		}
		c := a.clusters[refs[0].Cluster]
		if c == nil {
			return fmt.Errorf("job %s is of cluster %s: annotate it on that cluster's controller", id, refs[0].Cluster)
		}
		for _, ref := range refs {
			attempts, err := c.attempts(ref.RawID, &job{})
			if err == nil && len(attempts) == 0 {
				err = fmt.Errorf("job %s cannot be rebuilt: the archive of its node reports is gone", ref.ID)
			}
			c.fail("cannot rebuild a record", err)
			c.askAccounting(ctx, attempts)
			for _, at := range attempts {
				at.Final = true
				if slices.Contains(c.hurried, at.key) || c.rebuild(at, true) {
					paths = append(paths, a.store.RecordPath(at.key))
					c.fail("cannot rebuild the index", a.store.CompactIndex(at.key, *at.Job.UID))
				}
			}
		}
		c.writeLines(ctx)
		c.sendNotices(ctx)
		return nil
	})
	a.fail("cannot annotate", err)
	return paths, a.result()
}

// hurry settles what is pending for a job, or for the members of an array.
func (c *cluster) hurry(ctx context.Context, id slurm.JobID) error {
	jobs, err := c.pending()
	var ids []uint32
	for rawID, j := range jobs {
		printed := slurm.JobID{Number: rawID}
		if len(j.endings) > 0 {
			printed, _ = slurm.ParseJobID(j.endings[0].Job.ID)
		}
		if printed.String() == id.String() || id.Member == "" && (rawID == id.Number || printed.Number == id.Number) {
			ids = append(ids, rawID)
		}
	}
	for ids := range slices.Chunk(ids, batch) {
		err = errors.Join(err, c.settle(ctx, ids, jobs, true))
	}
	return err
}

// All rebuilds every record, the ids and the index from the archives, with today's rules and privacy. It leaves accounting
// and report_command alone, and lets the queue go on meanwhile.
func (a *Annotator) All(ctx context.Context, clusterName string, progress func(done, total int)) error {
	clusters, err := a.served(clusterName)
	if err != nil {
		return err
	}
	var days [][]store.Key
	done, total := 0, 0
	for _, c := range clusters {
		dates, err := a.store.Days(c.name)
		a.fail("cannot list the store", err)
		for _, date := range dates {
			keys, err := a.store.Keys(c.name, date)
			a.fail("cannot list the store", err)
			days, total = append(days, keys), total+len(keys)
		}
	}
	for _, keys := range days {
		users := map[uint32]store.Key{}
		for _, key := range keys {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			a.fail("cannot rebuild a record", a.locked(func() error {
				c := a.clusters[key.Cluster]
				at, err := c.load(key)
				if err == nil && c.rebuild(at, false) {
					users[*at.Job.UID] = key
				}
				return err
			}))
			done++
			progress(done, total)
		}
		for uid, key := range users {
			a.fail("cannot rebuild the index", a.locked(func() error { return a.store.CompactIndex(key, uid) }))
		}
	}
	return a.result()
}

func (c *cluster) rebuild(a *attempt, follow bool) bool {
	err := c.build(a, follow)
	c.fail("cannot rebuild a record", err, zap.String("job", a.Job.ID))
	return err == nil
}

// served returns the named cluster or, for no name, those that this controller serves.
func (a *Annotator) served(name string) ([]*cluster, error) {
	clusters, err := a.open()
	if err != nil || name == "" {
		return clusters, err
	}
	if a.clusters[name] == nil {
		return nil, fmt.Errorf("this host has no jobs of a cluster %q: run jobwire annotate on that cluster's controller", name)
	}
	return []*cluster{a.clusters[name]}, nil
}
