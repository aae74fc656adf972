package epilog

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"

	"jobwire/internal/capture/relayed"
	"jobwire/internal/config"
	"jobwire/internal/evidence"
	"jobwire/internal/hook"
	"jobwire/internal/hook/spool"
)

// finish builds a closed window's node report, and puts it in the outbox or, if the spool is full, straight into the store.
func finish(h *hook.Hook, c *spool.Closing) error {
	defer c.Release()
	report := evidence.Report{
		Job: &c.Job, Name: c.Node, Opened: c.Opened, Closed: c.Closed,
		Before: hook.Decode(c.Before), After: hook.Decode(c.After), SharedJobs: c.SharedJobs, Gaps: slices.Clone(c.Gaps),
	}
	logs := addWatched(h, c, &report)
	if c.Scope == config.Skipped || c.Scope == config.IfCaptured && len(report.Launches) == 0 {
		c.Discard()
		return nil
	}
	addOutput(h, c, &report)
	encoded, err := evidence.Encode(report)
	if err != nil {
		c.Discard() // a later hook would do no better
		return err
	}
	if spoolErr := c.Finish(encoded, logs); spoolErr != nil {
		if err := h.Deliver(c.Window); err != nil {
			return errors.Join(spoolErr, err)
		}
		c.Discard()
	}
	return nil
}

// addWatched adds what the job's watcher has found to its report, and returns the ranks' logs as the store keeps them.
func addWatched(h *hook.Hook, c *spool.Closing, report *evidence.Report) (logs []byte) {
	watched, err := c.Watched(h.Config.Deadline)
	if report.OwnTCP = watched.OwnTCP; h.Config.JobCounters && report.After != nil && report.OwnTCP == nil {
		report.Gaps = append(report.Gaps, evidence.GapNoJobCounters)
	}
	if err != nil {
		return addRelayed(c, report)
	}
	if !watched.Complete {
		report.Gaps = append(report.Gaps, evidence.GapWatcherLost)
	}
	seen, _ := evidence.Decode(watched.Report) // a watcher that is lost may have saved nothing
	report.Watch, report.Launches = seen.Watch, seen.Launches
	report.Gaps = append(report.Gaps, seen.RunningGaps()...)
	return watched.Logs
}

// addRelayed is addWatched for a job that started before the upgrade from release 0.2.
func addRelayed(c *spool.Closing, report *evidence.Report) (logs []byte) {
	root, err := c.Capture()
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			report.Gaps = append(report.Gaps, evidence.GapFolderUnreadable)
		}
		return nil
	}
	defer root.Close()
	launches, raw, gaps := relayed.Collect(root, c.Job.UID)
	report.Launches, report.Gaps = launches, append(report.Gaps, gaps...)
	var packed bytes.Buffer
	if len(raw) > 0 {
		_ = evidence.WriteLogs(&packed, raw) // a buffer takes everything
	}
	return packed.Bytes()
}

// reportNoSpool lets the record say why a node has nothing to tell, and spares the annotator the wait for it.
func reportNoSpool(h *hook.Hook) (err error) {
	w := h.Window
	if w.Scope != config.Tracked {
		return nil
	}
	w.Report, err = evidence.Encode(evidence.Report{Job: &w.Job, Name: w.Node, Gaps: []evidence.Gap{evidence.GapWindowLost}})
	if err != nil {
		return err
	}
	return h.Deliver(w)
}
