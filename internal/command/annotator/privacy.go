package annotator

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/config"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// How many of the store's days New looks at for users who have no key yet.
const (
	RecentDays = 2
	AllDays    = math.MaxInt
)

// admit does root's part. The lock keeps annotators from piling up on a store that hangs.
func admit(cfg config.Config, days int) error {
	if dir, err := os.Open(queue.Dir(cfg)); err == nil && days != AllDays {
		defer dir.Close()
		if errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return nil
		}
	}
	return store.AdmitAll(cfg, days)
}

// askEvery spares Slurm a question for each job that ends.
const askEvery = 5 * time.Second

// followSlurm opens or closes each cluster's jobs, by the setting privacy or else by Slurm's PrivateData. While Slurm does not
// answer they stay as they are, and those of a new cluster stay closed. Unless it must, it leaves this to another annotator.
func (a *Annotator) followSlurm(ctx context.Context, must bool) {
	flags, stamp := syscall.LOCK_NB, a.localPath("privacy.done")
	if must {
		flags = 0
	}
	_, err := a.withLock("privacy", flags, func() error {
		info, err := os.Stat(stamp)
		if err == nil && time.Since(info.ModTime()).Abs() < askEvery && a.cfg.Privacy == "slurm" && !must && !a.asRoot {
			return nil
		}
		s, err := store.Open(a.cfg)
		if err != nil {
			return nil // the work on the queue reports it
		}
		names, err := a.clusterNames(s)
		if err != nil || len(names) == 0 {
			return err
		}
		return errors.Join(os.WriteFile(stamp, nil, 0o600), a.publish(ctx, s, names))
	})
	a.fail("cannot apply privacy", err)
}

func (a *Annotator) publish(ctx context.Context, s *store.Store, clusters []string) (err error) {
	open := a.cfg.Privacy == "open"
	if a.cfg.Privacy == "slurm" {
		site, err := slurm.AskPrivacy(ctx, a.cfg.SlurmBinDir)
		if err != nil {
			a.log.Warn("cannot ask Slurm for PrivateData, so jobs stay as open or closed as they are", zap.Error(err))
			return nil
		}
		// In a store that several share, this Slurm speaks only for its own cluster.
		open = !site.JobsPrivate && !site.Unsure
		clusters = slices.DeleteFunc(clusters, func(name string) bool { return !strings.EqualFold(name, site.Cluster) })
	}
	for _, name := range clusters {
		if s.Public(name) != open {
			a.log.Info("changed who can see jobs", zap.String("cluster", name), zap.Bool("everyone", open))
		}
		err = errors.Join(err, s.Publish(name, open))
	}
	return err
}
