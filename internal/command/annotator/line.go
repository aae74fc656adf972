package annotator

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"jobwire/internal/report"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

const (
	// giveUpAfter is how long accounting may take to show a job.
	giveUpAfter = 7 * 24 * time.Hour
	// linesPerTurn is more than a turn can write: one call of sacctmgr takes about a quarter of a second.
	linesPerTurn = 32
)

// line is what a final record still needs from accounting: its state, if that was unknown, and its line on its row.
type line struct {
	Key    store.Key `json:"key"`
	Text   string    `json:"text"`
	After  time.Time `json:"after,omitzero"` // when the previous attempt under the id ended
	Queued time.Time `json:"queued"`
	// Boot and Uptime are the controller's when the line was queued. A jump of its clock changes neither.
	Boot   string        `json:"boot,omitempty"`
	Uptime time.Duration `json:"uptime,omitempty"`
}

func (l line) overdue(now store.Reading) bool {
	waited := now.Uptime
	if now.Boot == l.Boot {
		waited -= l.Uptime
	}
	return min(waited, now.Wall.Sub(l.Queued).Abs()) > giveUpAfter
}

func (c *cluster) wantsLine(a *attempt) bool {
	return !c.accounting.absent && (c.cfg.SacctField != "off" || a.Job.State == nil)
}

func (c *cluster) queueLine(a *attempt, text string) error {
	if !c.wantsLine(a) {
		return nil
	}
	delete(c.accounting.nextTry, a.key.String())
	now := store.ReadClocks()
	return c.accounting.lines.Put(a.key.String(), line{a.key, text, a.after(), now.Wall, now.Boot, now.Uptime})
}

// writeLines works on the lines that are due, and reports whether any is worth waiting for. The others are left to a
// later annotator.
func (c *cluster) writeLines(ctx context.Context) (busy bool) {
	t := c.accounting
	switch {
	case t.absent && !t.disabled: // an annotator with another PATH may find sacct
		return false
	case c.behind && time.Since(t.wrote) < 10*turn: // records come first
		return true
	}
	t.wrote = time.Now()
	names, err := t.lines.Names()
	c.fail("cannot read the queue", err)
	var lines []line
	var attempts []*attempt
	for _, name := range names {
		if next, tried := t.nextTry[name]; tried && time.Now().Before(next) || !t.absent && !t.answers() {
			busy = busy || tried && time.Until(next) < retryAfter && t.answers()
			continue
		} else if len(lines) == linesPerTurn {
			busy = true
			break
		}
		l, err := t.lines.Get(name)
		a := t.known[name]
		if err == nil && a == nil {
			a, err = c.load(l.Key)
		}
		switch {
		case c.building[l.Key.RawID] > 0:
		case err == nil && a.Final:
			lines, attempts = append(lines, l), append(attempts, a)
		case err == nil || errors.Is(err, fs.ErrNotExist):
			c.dropLine(name) // its record was not committed, and will queue it again when it is
		default:
			c.fail("cannot write a sacct line", err)
			t.nextTry[name] = time.Now().Add(lifetime)
		}
	}
	rows := c.rows(ctx, attempts)
	started := time.Now()
	for i, l := range lines {
		if !t.disabled && !t.answers() {
			return false
		} else if time.Since(started) > turn {
			return true
		}
		done := t.disabled || c.writeLine(ctx, l, attempts[i], rows[l.Key.RawID])
		if !done && l.overdue(store.ReadClocks()) {
			c.log.Warn("gave up on a sacct line", zap.String("job", attempts[i].Job.ID))
		} else if !done {
			continue
		}
		c.dropLine(l.Key.String())
	}
	return busy || len(lines) > 0
}

// writeLine takes the next step for one line, and reports whether it was the last.
func (c *cluster) writeLine(ctx context.Context, l line, a *attempt, rows []slurm.Row) (done bool) {
	t, name, job := c.accounting, l.Key.String(), zap.String("job", a.Job.ID)
	// Retries slow down with age, and after a minute are no longer waited for.
	_, retried := t.nextTry[name]
	t.nextTry[name] = time.Now().Add(time.Second)
	if age := time.Since(l.Queued).Abs(); age > min(time.Minute, c.cfg.NodeWait+accountingLag) {
		t.nextTry[name] = time.Now().Add(2 * retryAfter)
	}
	i := a.row(rows, l.After)
	if i < 0 {
		// A job that is requeued in the second of its submission keeps one row for both attempts.
		return slices.ContainsFunc(rows, func(r slurm.Row) bool { return !a.Queued.IsZero() && r.Start.After(a.Queued) })
	}
	row := rows[i]
	if a.Job.State == nil {
		a.learn(row)
		c.askSteps(ctx, a)
		built := false
		(&build{attempt: a, cluster: c, done: func(err error) {
			built = err == nil
			if !errors.Is(err, errOvertaken) {
				c.fail("cannot add a job's state", err, job)
			}
		}}).start()
		if !built { // or not yet, if it is large
			return false
		}
	}
	// sacctmgr can only reach a job's newest row, and after a requeue that is the next attempt's.
	superseded := i < len(rows)-1 || a.Restarts > a.Job.Attempt || row.State == requeued
	switch {
	case c.cfg.SacctField == "off", superseded, row.Comment == l.Text:
		return true
	case row.Comment != "" && !strings.HasPrefix(row.Comment, report.SacctPrefix):
		c.log.Info("left another tool's value in "+c.cfg.SacctField, job)
		return true
	}
	if err := t.SetComment(ctx, row.ID, l.Text); err != nil {
		c.log.Warn("cannot write a sacct line", job, zap.Error(err))
	} else if !retried {
		t.nextTry[name] = time.Now() // to read it back
	}
	return false
}

func (c *cluster) dropLine(name string) {
	delete(c.accounting.nextTry, name)
	delete(c.accounting.known, name)
	c.fail("cannot update the queue", c.accounting.lines.Remove(name))
}
