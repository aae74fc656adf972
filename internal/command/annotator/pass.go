package annotator

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

const (
	// batch is how many jobs share one call of sacct. It also bounds how much of a backlog is in memory.
	batch = 200
	// turn is about how long a backlog, a rebuild or sacct lines may keep a new job's record waiting.
	turn = 2 * time.Second
)

// cluster is the annotator's work for one cluster.
type cluster struct {
	*Annotator
	name       string
	queue      queue.Box[queue.Ending]
	endings    map[string]*queue.Ending // the items that were read already
	watches    map[uint32]*watch
	accounting *accounting
	notices    queue.Box[notice]
	stuck      map[string]bool    // the notices that cannot be sent
	builtNow   map[store.Key]bool // what was built without waiting
	building   map[uint32]int     // the attempts of an id that are with buildLarge
	nextLook   time.Time          // at the incoming folder, unless the queue has news
	behind     bool               // the last pass left some of what was due
	full       bool               // the store takes no more
}

// job is what is pending under one raw id.
type job struct {
	endings    []queue.Ending
	deliveries []store.Delivery
}

// watch spares the file server: a job is looked at again only when something has come for it, or its time has.
type watch struct {
	since, next time.Time // when something last came, and when to look again
	items       int
	waiting     bool     // for nodes or accounting, as opposed to done or failed
	lagging     *attempt // if all that it waits for is accounting
}

func newCluster(a *Annotator, name string) *cluster {
	return &cluster{
		Annotator: a, name: name, queue: queue.Endings(a.cfg, name), watches: map[uint32]*watch{}, builtNow: map[store.Key]bool{},
		accounting: newAccounting(a.cfg, name), notices: queue.Open[notice](a.cfg, name, "report"),
		stuck: map[string]bool{}, building: map[uint32]int{},
	}
}

// pass lists what is pending, and works for one turn on what is due.
func (c *cluster) pass(ctx context.Context) error {
	jobs, deadline, err := c.pending()
	if err != nil {
		return err
	}
	maps.DeleteFunc(c.watches, func(id uint32, _ *watch) bool { return jobs[id] == nil })
	var due []uint32
	for id, j := range jobs {
		w := c.watch(id)
		if items := len(j.endings) + len(j.deliveries); items != w.items {
			w.since, w.next, w.items = time.Now(), time.Time{}, items
		}
		if !time.Now().Before(w.next) && c.building[id] == 0 {
			due = append(due, id)
		}
	}
	inTurns(due, jobs)
	left, err := c.writeRecords(ctx, due, jobs, deadline, false)
	c.behind = len(left) > 0
	c.planLook()
	return err
}

func (c *cluster) watch(id uint32) *watch {
	if c.watches[id] == nil {
		c.watches[id] = &watch{since: time.Now()}
	}
	return c.watches[id]
}

// pending lists the queue and the incoming folder, and says until when to work before listing them again. A turn grows with the
// listing, so that a backlog takes linear time.
func (c *cluster) pending() (jobs map[uint32]*job, deadline time.Time, err error) {
	started := time.Now()
	incoming, err := c.store.Incoming(c.name)
	if err != nil {
		return nil, deadline, err
	}
	names, err := c.queue.Names()
	if err != nil {
		return nil, deadline, err
	}
	listing := time.Since(started)
	jobs = map[uint32]*job{}
	for id, deliveries := range incoming {
		jobs[id] = &job{deliveries: deliveries}
	}
	read := c.endings
	c.endings = map[string]*queue.Ending{}
	for _, name := range names {
		e := read[name]
		if e == nil {
			item, err := c.queue.Get(name)
			if err == nil && item.Job.UID == nil {
				err = errors.New("queue item " + name + " names no user")
			}
			if c.fail("cannot read the queue", err); err != nil {
				c.endings[name] = &queue.Ending{}
				continue
			}
			e = &item
		}
		c.endings[name] = e
		if e.Job.UID != nil {
			jobs[e.Job.RawID] = cmp.Or(jobs[e.Job.RawID], &job{})
			jobs[e.Job.RawID].endings = append(jobs[e.Job.RawID].endings, *e)
		}
	}
	return jobs, time.Now().Add(max(turn, 10*listing)), nil
}

var errStoreFull = errors.New("the store takes no more, so the other jobs stay queued")

// writeRecords writes those of some jobs, or notes when to look again, and returns the jobs that it had no time for. With now it
// waits for nothing. One job's failure does not stop the others, unless it means that the store takes no more.
func (c *cluster) writeRecords(ctx context.Context, ids []uint32, jobs map[uint32]*job, deadline time.Time, now bool,
) (left []uint32, err error) {
	for len(ids) > 0 {
		var ready []*attempt
		n := min(batch, len(ids))
		for _, id := range ids[:n] {
			w := c.watch(id)
			w.waiting, w.lagging, w.next = false, nil, time.Now().Add(c.cfg.NodeWait)
			attempts, err := c.attempts(id, jobs[id])
			c.jobFailed(id, err)
			ready = append(ready, slices.DeleteFunc(attempts, func(a *attempt) bool { return !c.ready(a, w, now) })...)
		}
		ids = ids[n:]
		c.askAccounting(ctx, ready)
		if time.Until(deadline) < turn/2 { // a batch gets that much, however long sacct took
			deadline = time.Now().Add(turn / 2)
		}
		for _, a := range ready {
			if time.Now().After(deadline) {
				c.watch(a.Job.RawID).next, ids = time.Time{}, append(ids, a.Job.RawID)
				continue
			}
			c.conclude(a, c.watch(a.Job.RawID), now)
			if c.full {
				return nil, errStoreFull
			}
		}
		if time.Until(deadline) < turn/2 {
			break
		}
	}
	return ids, nil
}

func (c *cluster) jobFailed(id uint32, err error) {
	if err != nil {
		c.fail("cannot annotate a job", err, zap.String("cluster", c.name), zap.Uint32("job", id))
		w := c.watch(id)
		w.waiting, w.next = false, time.Now().Add(retryAfter)
		c.full = errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
	}
}

// attempts returns the attempts of a raw id, stored and new, with the pending work dealt out among them.
func (c *cluster) attempts(id uint32, j *job) ([]*attempt, error) {
	keys, err := c.writer.Attempts(c.name, id)
	if err != nil {
		return nil, err
	}
	var attempts []*attempt
	for _, key := range keys {
		// An attempt without an archive was being written when an annotator died. Its input is still there.
		if a, err := c.load(key); err == nil {
			attempts = append(attempts, a)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for i := range j.deliveries {
		// Each stat is a round trip to the file server, and a large job's reports come in over many passes.
		if d := &j.deliveries[i]; d.Opened.IsZero() {
			if err := c.store.Stat(d); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(j.endings, func(a, b queue.Ending) int { return a.Queued.Compare(b.Queued) })
	return match(attempts, j.endings, j.deliveries), nil
}

func (c *cluster) load(key store.Key) (*attempt, error) {
	m, err := c.store.Manifest(key)
	if errors.Is(err, fs.ErrNotExist) { // that means nothing if the store has gone
		_, gone := store.Open(c.cfg)
		err = cmp.Or(gone, err)
	}
	if err != nil {
		return nil, err
	}
	a := &attempt{Manifest: m, key: key, stored: &m}
	a.Reports = maps.Clone(m.Reports)
	a.allocate(m.Nodes)
	return a, nil
}
