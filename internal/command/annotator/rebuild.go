package annotator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

// Progress is told after each turn of a rebuild.
type Progress func(done, total int)

// Job builds the records of a job from whatever has arrived, without waiting for more, or rebuilds them.
// It returns their paths.
func (a *Annotator) Job(ctx context.Context, clusterName string, id slurm.JobID, progress Progress) ([]string, error) {
	var keys []store.Key
	err := a.annotateNow(ctx, clusterName, id)
	if err == nil {
		err = a.locked(func() (err error) {
			keys, err = a.keys(store.Query{Cluster: clusterName, ID: id.String()})
			return err
		})
	}
	a.fail("cannot annotate", err)
	a.followSlurm(ctx, false)
	paths, _ := a.rebuild(ctx, keys, true, progress)
	if len(paths) > 0 {
		c := a.clusters[keys[0].Cluster]
		a.fail("cannot annotate", a.locked(func() error {
			c.writeLines(ctx)
			return nil
		}))
		a.buildAllLarge()
		mine := map[string]bool{}
		for _, key := range keys {
			mine[key.String()] = true
		}
		c.sendNotices(ctx, slices.DeleteFunc(c.unsent(), func(name string) bool { return !mine[name] }), new(atomic.Bool))
	}
	return paths, a.result()
}

// keys returns every attempt of the jobs that a query finds.
func (a *Annotator) keys(q store.Query) (keys []store.Key, err error) {
	found, err := a.store.Find(q)
	if err == nil {
		_, err = a.served(found[0].Cluster)
	}
	if err != nil {
		return nil, err
	}
	for _, newest := range found {
		attempts, err := a.writer.Attempts(newest.Cluster, newest.RawID)
		if err != nil {
			return nil, err
		}
		keys = append(keys, attempts...)
	}
	return keys, nil
}

// annotateNow writes what is pending for a job, or for the members of an array, taking turns with the queue.
func (a *Annotator) annotateNow(ctx context.Context, clusterName string, id slurm.JobID) error {
	clusters, err := a.served(clusterName)
	for _, c := range clusters {
		var left map[uint32]bool // nil at first
		for ; err == nil && (left == nil || len(left) > 0); time.Sleep(giveWay) {
			err = a.locked(func() error {
				jobs, deadline, err := c.pending()
				var ids []uint32
				for rawID, j := range jobs {
					if left == nil && j.isOf(rawID, id) || left[rawID] {
						ids = append(ids, rawID)
					}
				}
				if err == nil {
					slices.Sort(ids)
					ids, err = c.writeRecords(ctx, ids, jobs, deadline, true)
				}
				left = map[uint32]bool{}
				for _, id := range ids {
					left[id] = true
				}
				return err
			})
			a.buildAllLarge()
		}
	}
	return err
}

func (j *job) isOf(rawID uint32, id slurm.JobID) bool {
	printed := slurm.JobID{Number: rawID}
	if len(j.endings) > 0 {
		printed, _ = slurm.ParseJobID(j.endings[0].Job.ID)
	}
	return printed.String() == id.String() || id.Member == "" && (rawID == id.Number || printed.Number == id.Number)
}

// All rebuilds every record, the ids and the index from the archives, with today's rules and privacy. It leaves accounting
// and report_command alone.
func (a *Annotator) All(ctx context.Context, clusterName string, progress Progress) (rebuilt int, err error) {
	clusters, err := a.served(clusterName)
	if err != nil {
		return 0, err
	}
	a.followSlurm(ctx, true)
	type day struct {
		cluster string
		date    time.Time
		keys    []store.Key
	}
	var days []day
	done, total := 0, 0
	for _, c := range clusters {
		dates, err := a.store.Days(c.name)
		a.fail("cannot list the store", err)
		for _, date := range dates {
			keys, err := a.store.Keys(c.name, date)
			if a.fail("cannot list the store", err); err == nil {
				days, total = append(days, day{c.name, date, keys}), total+len(keys)
			}
		}
	}
	for _, d := range days {
		err := a.locked(func() error { return a.store.Rekey(d.cluster, d.date.Format(time.DateOnly)) })
		if a.fail("cannot rebuild a record", err); err != nil {
			break
		}
		paths, whole := a.rebuild(ctx, d.keys, false, func(n, _ int) { progress(done+n, total) })
		rebuilt, done = rebuilt+len(paths), done+len(d.keys)
		uids, err := a.store.Users(d.cluster, d.date)
		for _, uid := range uids {
			err = errors.Join(err, a.locked(func() error { return a.writer.CompactIndex(d.cluster, d.date, uid, whole) }))
		}
		a.fail("cannot rebuild the index", err)
	}
	return rebuilt, a.result()
}

// rebuild writes attempts again, taking turns with the queue, and returns the paths of their records. whole says that none is
// left as 0.2.0 wrote it. With follow, it also makes them final and brings accounting and their index up to date.
func (a *Annotator) rebuild(ctx context.Context, keys []store.Key, follow bool, progress Progress) (paths []string, whole bool) {
	type index struct {
		day time.Time
		uid uint32
	}
	indexes := map[index]bool{}
	whole = true
	built := func(key store.Key, at *attempt, err error) {
		if err == nil || errors.Is(err, errOvertaken) {
			path, _ := a.store.Paths(key, *at.Job.UID)
			paths, indexes[index{key.Filed.Truncate(24 * time.Hour), *at.Job.UID}] = append(paths, path), true
			return
		} else if follow || !errors.Is(err, fs.ErrNotExist) { // a record outlives a damaged archive that was removed
			a.fail("cannot rebuild a record", err)
		}
		err = a.writer.Seclude(key)
		a.fail("cannot close a record to other users", err)
		whole = whole && err == nil
	}
	for done := 0; done < len(keys); time.Sleep(giveWay) {
		err := a.locked(func() error {
			done += a.clusters[keys[0].Cluster].rebuildSome(ctx, keys[done:min(done+batch, len(keys))], follow, built)
			return nil
		})
		if a.fail("cannot rebuild a record", err); err != nil {
			return paths, false
		}
		a.buildAllLarge()
		progress(done, len(keys))
	}
	for i := range indexes {
		if follow {
			compact := func() error { return a.writer.CompactIndex(keys[0].Cluster, i.day, i.uid, false) }
			a.fail("cannot rebuild the index", a.locked(compact))
		}
	}
	return paths, whole
}

// rebuildSome works for one turn, and returns how many of the keys it has dealt with.
func (c *cluster) rebuildSome(ctx context.Context, keys []store.Key, follow bool, built func(store.Key, *attempt, error)) int {
	const mostNodes = 16384 // whose receipts are in memory at once
	var attempts, final []*attempt
	var errs []error
	for nodes := 0; len(attempts) < len(keys) && nodes < mostNodes; {
		at, err := c.load(keys[len(attempts)])
		attempts, errs = append(attempts, at), append(errs, err)
		if err != nil {
			continue
		}
		nodes += len(at.Reports)
		if follow && !c.builtNow[at.key] {
			at.Final, final = true, append(final, at)
		}
	}
	c.askAccounting(ctx, final)
	started := time.Now()
	for i, at := range attempts {
		switch {
		case time.Since(started) > turn:
			return i
		case errs[i] != nil || c.builtNow[at.key]:
			built(keys[i], at, errs[i])
		default:
			(&build{attempt: at, cluster: c, follow: follow, again: true, done: func(err error) { built(at.key, at, err) }}).start()
		}
	}
	return len(attempts)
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
