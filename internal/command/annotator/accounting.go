package annotator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/config"
	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
	"jobwire/internal/store/queue"
)

// requeued is the state of an attempt that another follows.
const requeued = "REQUEUED"

// accounting is a cluster's job table, and what the annotator has learnt of its health.
type accounting struct {
	slurm.Accounting
	absent                  bool // there is no sacct here, or no accounting
	disabled                bool // the second
	downUntil, noStepsUntil time.Time
	wrote                   time.Time // when lines last had a turn
	lines                   queue.Box[line]
	nextTry                 map[string]time.Time // by line
	known                   map[string]*attempt  // by line: what it needs of a record that this annotator wrote
}

func newAccounting(cfg config.Config, cluster string) *accounting {
	table := slurm.Accounting{Commands: slurm.Commands(cfg.SlurmBinDir), Cluster: cluster, Field: cfg.SacctField}
	if table.Field == "off" {
		table.Field = "SystemComment" // read, but never written
	}
	return &accounting{
		Accounting: table, lines: queue.Open[line](cfg, cluster, "sacct"), nextTry: map[string]time.Time{},
		known: map[string]*attempt{}, wrote: time.Now(),
	}
}

// remember spares a line the reading of the archive that was just committed.
func (t *accounting) remember(a *attempt) {
	if a.Final && a.Job.State != nil {
		m := store.Manifest{Job: a.Job, Queued: a.Queued, Restarts: a.Restarts, Final: true}
		t.known[a.key.String()] = &attempt{key: a.key, Manifest: m}
	}
}

func (t *accounting) answers() bool { return !t.absent && !time.Now().Before(t.downUntil) }

// rows asks sacct, unless it failed a moment ago: a slurmdbd that hangs must not set the pace of the records.
func (c *cluster) rows(ctx context.Context, attempts []*attempt) map[uint32][]slurm.Row {
	t := c.accounting
	if len(attempts) == 0 || !t.answers() {
		return nil
	}
	var ids []uint32
	for _, a := range attempts {
		ids = append(ids, a.Job.RawID)
	}
	asked := time.Now()
	rows, err := t.Rows(ctx, ids)
	t.disabled = errors.Is(err, slurm.ErrDisabled)
	t.absent = t.disabled || errors.Is(err, slurm.ErrNotFound)
	if err != nil && !t.disabled {
		t.downUntil = time.Now().Add(2*time.Second + 10*time.Since(asked))
		c.log.Warn("accounting does not answer", zap.Error(err))
	}
	return rows
}

// askAccounting fills in the state of those attempts that have ended in accounting too.
func (c *cluster) askAccounting(ctx context.Context, attempts []*attempt) {
	attempts = slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return a.Job.State != nil || a.unwanted() })
	rows := c.rows(ctx, attempts)
	var learnt []*attempt
	for _, a := range attempts {
		if i := a.row(rows[a.Job.RawID], a.after()); i >= 0 {
			a.learn(rows[a.Job.RawID][i])
			learnt = append(learnt, a)
		}
	}
	c.askSteps(ctx, learnt...)
}

// after returns when the previous attempt under this id ended, or zero.
func (a *attempt) after() time.Time {
	if a.previous == nil {
		return time.Time{}
	}
	return a.previous.Queued
}

// row returns which of a raw id's rows is this attempt's, or -1 if that has not ended yet as far as accounting knows.
func (a *attempt) row(rows []slurm.Row, after time.Time) int {
	best := -1
	for i, r := range rows {
		if r.Start.IsZero() && r.State == requeued { // it ran, but the requeue overtook its start on the way to the database
			r.Start = r.End
		}
		if r.UID != *a.Job.UID || r.Start.IsZero() || r.End.IsZero() || !r.Start.After(after) {
			continue
		}
		// Rows and the controller's hook share a clock. An attempt that is known only from its nodes takes the nearest.
		distance := r.End.Sub(a.key.Filed).Abs()
		fits := distance < maxSkew
		if !a.Queued.IsZero() {
			fits = !r.Start.After(a.Queued) && a.Queued.Sub(r.End) < time.Hour
			distance = r.End.Sub(a.Queued).Abs()
		}
		if fits && (best < 0 || distance < rows[best].End.Sub(cmp.Or(a.Queued, a.key.Filed)).Abs()) {
			best = i
		}
	}
	return best
}

func (a *attempt) learn(r slurm.Row) {
	j := &a.Job
	j.State, j.ExitCode = &r.State, &r.ExitCode
	if plausible(r.Start) && plausible(r.End) {
		j.Start, j.End = &r.Start, &r.End
	}
	j.Name = cmp.Or(j.Name, record.Known(r.Name))
	if id, err := slurm.ParseJobID(r.ID); err == nil && id.Member != "" {
		j.ID = id.String()
	}
}
