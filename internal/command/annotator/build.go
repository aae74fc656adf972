package annotator

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"jobwire/annotate"
	"jobwire/internal/command/annotator/thin"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/report"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store"
)

// build is the writing of an attempt's files from its archive and its new reports.
type build struct {
	*attempt
	cluster *cluster
	follow  bool // also queue what follows from a final record: its sacct line and, the first time, report_command
	again   bool // a rebuild, which also looks for secrets in the logs
	done    func(error)

	// prepare fills in the rest.
	draft  *store.Draft
	damage []error
	line   string
	notice notice
}

// prepare does all but publish. It needs no lock. With small, it returns thin.ErrFull rather than take long.
func (b *build) prepare(small bool) (err error) {
	defer func() { // evidence that trips a rule must not cost the other jobs their records
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in jobwire, please report it: %v", cause)
		}
	}()
	c := b.cluster
	if small && len(b.Reports) > smallNodes {
		return thin.ErrFull
	}
	if b.draft, err = c.store.Begin(b.key, *b.Job.UID, b.deliveries); err != nil {
		return err
	}
	if b.Final && !b.complete() { // a node may have crashed
		if err := b.draft.AddLive(*b.Job.UID, b.allocated); err != nil {
			return err
		}
	}
	read, edits, err := b.read(small)
	if err != nil {
		return err
	}
	if b.stored == nil || !reflect.DeepEqual(b.Manifest, *b.stored) {
		b.Generated = time.Now().UTC().Truncate(time.Second)
	}
	job := b.Job
	if job.Start == nil {
		job.Start = b.prologTime()
	}
	r := annotate.Record(annotate.Input{
		Mode: record.ModeHooks, Generated: b.Generated, Final: b.Final, Job: &job, Allocated: hostlist.Names(b.Nodes),
		Reports: read.Reports, Omitted: read.Omitted, Steps: b.Steps, FabricDevices: c.cfg.FabricDevices,
	})
	if !small { // The evidence is garbage now, and the public copy of the record needs its room.
		runtime.GC()
	}
	err = b.draft.Stage(b.Manifest, store.Output{
		Record: &r, Text: func(w io.Writer) error { return report.Text(w, &r, report.Options{}) }, Edits: edits,
	})
	entry := b.draft.Public // everyone who can see a job's row can see its line
	b.line = report.SacctLine(entry)
	b.notice = notice{Key: b.key, Path: entry.Path, AllClear: r.Verdict.AllClear, Warnings: entry.Warnings}
	return err
}

// read returns the job's evidence, and how its archives must change.
func (b *build) read(small bool) (thin.Job, map[string]store.Edit, error) {
	nodes := b.draft.Nodes()
	secrets := make([]bool, len(nodes))
	var size atomic.Int64
	source := thin.Source{
		Nodes: nodes,
		Open: func(i int, read func(io.Reader) error) error {
			return b.draft.Read(i, func(text io.Reader, nodeSize int64) error {
				if small && size.Add(nodeSize) > smallSize {
					return thin.ErrFull
				}
				return read(text)
			})
		},
		Clean: func(i int, item any) {
			forgetWrongTimes(item)
			if l, ok := item.(*evidence.Launch); ok && removeSecrets(l) {
				secrets[i] = true
			}
		},
	}
	read, limit := thin.Read, b.cluster.limit
	if small {
		read, limit = thin.Whole, thin.Limit{Ranks: limit.Ranks, Memory: min(limit.Memory, smallSize)}
	}
	job, err := read(source, limit)
	edits := map[string]store.Edit{}
	for i, cause := range job.Damage {
		if r := &job.Reports[i]; slices.Contains(r.Gaps, evidence.GapNoEpilog) {
			r.After = nil // the last counters of a node that crashed are not those of the job's end
		}
		if r := &job.Reports[i]; r.Version > evidence.ReportVersion {
			r.Gaps = append(slices.Clip(r.Gaps), evidence.GapReportNewer)
		}
		switch {
		case cause != nil:
			b.damage = append(b.damage, fmt.Errorf("the report of %s for job %s cannot be read: %w", nodes[i], b.Job.ID, cause))
			job.Reports[i].Gaps = []evidence.Gap{evidence.GapReportDamaged.About(cause.Error())}
		case secrets[i]:
			edits[nodes[i]] = store.Edit{Report: reportWithoutSecrets, Logs: logsWithoutSecrets}
		case b.again:
			edits[nodes[i]] = store.Edit{Logs: logsWithoutSecrets}
		}
	}
	return job, edits, err
}

// finish publishes what was prepared, unless that failed with err, and calls done. It needs the lock.
func (b *build) finish(err error) {
	c := b.cluster
	defer b.close()
	// Queued first, so that a death in between loses neither. Both check that the commit took place.
	if err == nil && b.follow && b.Final {
		err = errors.Join(c.queueLine(b.attempt, b.line), c.queueNotice(b.attempt, b.notice))
	}
	if err == nil {
		for _, cause := range b.damage {
			c.fail("a node report is left out", cause)
		}
		err = c.writer.Commit(b.draft)
	}
	if err != nil {
		b.done(fmt.Errorf("cannot write the record of job %s: %w", b.Job.ID, err))
		return
	}
	if b.follow && c.wantsLine(b.attempt) {
		c.accounting.remember(b.attempt)
	}
	b.done(nil)
}

func (b *build) close() {
	if b.draft != nil {
		b.draft.Close()
	}
	b.draft, b.damage = nil, nil
}

// prologTime stands in for the start when neither the hook nor accounting gave one. It is the median, for the sake of
// nodes with a wrong clock, and unknown if even that is after the end.
func (a *attempt) prologTime() *time.Time {
	var times []time.Time
	for _, r := range a.Reports {
		if !r.Opened.IsZero() {
			times = append(times, r.Opened)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	if len(times) == 0 || times[(len(times)-1)/2].After(record.Or(a.Job.End, a.key.Filed)) {
		return nil
	}
	return &times[(len(times)-1)/2]
}
