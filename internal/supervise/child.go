package supervise

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"syscall"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/config"
	"jobwire/internal/logging"
)

// lifetime ends a child that is still waiting. Most hangs, a hard NFS mount among them, let a process exit.
const lifetime = 10 * time.Minute

// Work is what Slurm waits for, until ctx ends at the deadline.
type Work func(ctx context.Context, cfg config.Config, getenv func(string) string, log *zap.Logger) (FollowUp, error)

// FollowUp is work that delays nobody. It may be nil.
type FollowUp func() error

func child(program string, work Work, supervisor io.WriteCloser) {
	start := time.Now()
	time.AfterFunc(lifetime, func() { os.Exit(0) })
	syscall.Umask(0o022)
	log := logging.New(program, RuntimeDir()).With(zap.String("job", os.Getenv("SLURM_JOB_ID")))
	overdue := time.AfterFunc(usable(config.Default().Deadline), func() {
		log.Warn("past the deadline; Slurm goes on without this hook")
	})

	var followUp FollowUp
	cfg, err := Do(context.Background(), settings, config.Load)
	if err == nil {
		_ = binary.Write(supervisor, binary.NativeEndian, int64(cfg.Deadline)) // it may have left
		due := start.Add(usable(cfg.Deadline))
		overdue.Reset(time.Until(due))
		ctx, cancel := context.WithDeadline(context.Background(), due)
		defer cancel()
		// Late work is not cut short here: a slow epilog's report is still worth having.
		followUp, err = Do(context.Background(), spool, func() (FollowUp, error) { return work(ctx, cfg, os.Getenv, log) })
	}
	overdue.Stop()
	_ = supervisor.Close()
	if err != nil {
		log.Error("failed", zap.Error(err))
	}
	if followUp == nil {
		return
	}
	if err := Recover(followUp); err != nil {
		log.Warn("left for a later hook", zap.Error(err))
	}
}
