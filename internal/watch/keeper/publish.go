package keeper

import (
	"math/rand/v2"
	"sync"
	"time"

	"jobwire/internal/hook/supervise"
	"jobwire/internal/store"
	"jobwire/internal/watch"
)

// offer hands a report to publish, in place of one that still waits.
func (k *keeper) offer(s watch.Saved) {
	select {
	case waiting := <-k.published:
		s.News = s.News || waiting.News
	default:
	}
	k.published <- s
}

// publishPause returns the least time between two reports of a node in the store. News goes out at no more than 64 reports a
// second for a whole job, and mere numbers ever more rarely, in the end at 16 a second or once a minute for each node.
func publishPause(news bool, nodes int, age time.Duration) time.Duration {
	forNews := max(time.Second, time.Duration(nodes)*time.Second/64, min(age/64, 15*time.Second))
	if news {
		return forNews
	}
	return max(forNews, min(age/8, max(time.Minute, time.Duration(nodes)*time.Second/16)))
}

// publish keeps the latest report in the store, where `show --live` reads it, and where it outlasts a crash of the node. The
// store may hang, and then holds up only this goroutine.
func (k *keeper) publish() {
	began, job := time.Now(), k.spec.Job
	admit := sync.OnceValue(func() error { return store.Admit(k.Config, job.Cluster, job.UID) })
	// The nodes of a large job start together, and must not write together. A job of a second writes nothing.
	last := began.Add(-time.Duration(rand.Int64N(int64(publishPause(true, k.nodes, 0))))).Add(time.Second)
	var next watch.Saved
	var due <-chan time.Time
	for failed := false; ; {
		select {
		case s := <-k.published:
			s.News = s.News || next.News
			next, due = s, time.After(time.Until(last.Add(publishPause(s.News, k.nodes, time.Since(began)))))
		case <-due:
			if k.ending.Load() {
				return
			}
			err := supervise.Live.Run(func() error {
				_ = admit() // the epilog tells of a failure
				return store.Use(k.Config, func(s *store.Store) error { return s.PutLive(job, k.spec.Node, next.Report) })
			})
			if err != nil && !failed {
				k.Log.Warn("cannot publish the running job's report", supervise.Cause(err))
			}
			next, last, failed = watch.Saved{}, time.Now(), failed || err != nil
		}
	}
}
