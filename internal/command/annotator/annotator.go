// Package annotator turns the queue and the store's incoming node reports into records, sacct lines and automatic reports.
//
// It keeps nothing in memory that it cannot read again, and removes its input last, so it may be killed at any point.
package annotator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/command/annotator/thin"
	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// retryAfter is how long work that failed is left alone.
const retryAfter = 30 * time.Second

// Annotator works on the controller, as store_user.
type Annotator struct {
	cfg   config.Config
	log   *zap.Logger
	limit thin.Limit

	ownCluster func() string

	asRoot   bool  // it was started by the timer or by hand, and not by a job's end
	admitErr error // is told only if nothing else fails: an absent store would be named twice

	// The write lock guards these, and all of a cluster.
	mu       sync.Mutex
	store    *store.Store
	writer   *store.Writer
	clusters map[string]*cluster
	large    []*build // the line for buildLarge

	failing  sync.Mutex
	failure  error // the first
	failures int
}

// New prepares the controller's local folder. A process that runs as root first gives their keys to the users of the
// store's last admitDays days, and then becomes store_user for good.
func New(cfg config.Config, log *zap.Logger, admitDays int) (*Annotator, error) {
	admitErr, asRoot := admit(cfg, admitDays), os.Geteuid() == 0
	if err := becomeOwner(cfg); err != nil {
		return nil, err
	}
	if err := findSlurm(cfg); err != nil {
		return nil, err
	}
	return &Annotator{
		cfg: cfg, log: log, limit: limit, clusters: map[string]*cluster{}, admitErr: admitErr, asRoot: asRoot,
		ownCluster: sync.OnceValue(func() string { return slurm.ClusterName(context.Background(), cfg.SlurmBinDir) }),
	}, nil
}

// Pending works until nothing is left that is worth waiting for, then applies the retention settings.
// It returns at once if another annotator is at work, since that one will see everything that is queued.
func (a *Annotator) Pending(ctx context.Context) error {
	var asking sync.WaitGroup // a slurmdbd that hangs must not hold up the records
	asking.Go(func() { a.followSlurm(ctx, false) })
	for {
		held, err := a.tryLocked("pending", func() error { return a.drain(ctx) })
		if errors.Is(err, errRetired) {
			a.fail("cannot hand over", queue.StartAnnotator())
		} else {
			a.fail("cannot annotate", err)
		}
		// A hook that queued a job just before the lock was released has started its annotator in vain.
		if !held || err != nil || !a.hasNews() {
			break
		}
	}
	asking.Wait()
	a.fail("cannot apply retention", a.expire())
	return a.result()
}

// open checks the store, which can go away at any time, and returns the clusters that this controller serves: those that
// have queued a job here or, before the first has, its Slurm's. If that does not answer, it serves all.
func (a *Annotator) open() (clusters []*cluster, err error) {
	s, err := store.Open(a.cfg)
	if err != nil {
		return nil, err
	}
	if a.store == nil {
		a.store, a.writer = s, s.Writer()
	}
	names, err := a.clusterNames(s)
	for _, name := range names {
		if a.clusters[name] == nil {
			a.clusters[name] = newCluster(a, name)
		}
		clusters = append(clusters, a.clusters[name])
	}
	return clusters, err
}

func (a *Annotator) clusterNames(s *store.Store) ([]string, error) {
	names, err := queue.Clusters(a.cfg)
	if err != nil || len(names) > 0 {
		return names, err
	}
	// Another controller's cluster must not get this one's retention and privacy.
	names, err = s.Clusters()
	return slices.DeleteFunc(names, func(name string) bool {
		return a.ownCluster() != "" && !strings.EqualFold(name, a.ownCluster())
	}), err
}

func (a *Annotator) hasNews() bool {
	names, _ := queue.Clusters(a.cfg)
	return slices.ContainsFunc(names, func(name string) bool {
		items, _ := queue.Endings(a.cfg, name).Names()
		c := a.clusters[name]
		return slices.ContainsFunc(items, func(item string) bool { return c == nil || c.endings[item] == nil })
	})
}

// expire applies retention at most once an hour. It can take minutes, so it holds up no other annotator.
func (a *Annotator) expire() error {
	_, err := a.tryLocked("retention", func() error {
		stamp := a.localPath("retention.done")
		if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < time.Hour {
			return nil
		} else if a.store == nil && a.result() != nil { // An absent store has been reported.
			return nil
		}
		clusters, err := a.open()
		for _, c := range clusters {
			log := a.log.With(zap.String("cluster", c.name))
			err = errors.Join(err, a.store.Expire(c.name, store.Retention{
				Locked:   a.locked,
				Removing: func(what, which string) { log.Info("retention removes "+what, zap.String("of", which)) },
				Doubting: func(wall, believed time.Time) {
					log.Warn("the clock has jumped, or this host was off; retention believes it after a week or two",
						zap.Time("clock", wall), zap.Time("believed", believed))
				},
			}))
		}
		return errors.Join(err, os.WriteFile(stamp, nil, 0o600))
	})
	return err
}

// fail logs an error, if there is one, and keeps it for the exit status.
func (a *Annotator) fail(message string, err error, fields ...zap.Field) {
	if err != nil {
		a.log.Error(message, append(fields, zap.Error(err))...)
		a.failing.Lock()
		defer a.failing.Unlock()
		a.failure, a.failures = cmp.Or(a.failure, err), a.failures+1
	}
}

func (a *Annotator) result() error {
	if a.failures > 1 {
		return fmt.Errorf("%w\n%d more errors are in the log", a.failure, a.failures-1)
	}
	return cmp.Or(a.failure, a.admitErr)
}
