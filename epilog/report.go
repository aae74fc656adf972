package epilog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"jobwire/internal/capture"
	"jobwire/internal/config"
	"jobwire/internal/hook"
	"jobwire/internal/node"
	"jobwire/internal/spool"
)

func newReport(c *spool.Closing) node.Report {
	return node.Report{Job: &c.Job, Name: c.Node, Opened: c.Opened, Before: c.Before, SharedJobs: c.SharedJobs, Gaps: c.Gaps}
}

// finish adds what was captured to a report and puts it in the outbox or, failing that, keeps it for the follow-up.
func (e *epilog) finish(c *spool.Closing, report node.Report) error {
	logs, collectErr := collect(c, &report)
	if collectErr != nil {
		report.Gaps = append(report.Gaps, "the capture folder could not be read")
	}
	contents, err := pack(report, logs)
	if err != nil || c.Scope == config.Skipped || c.Scope == config.IfCaptured && len(report.Launches) == 0 {
		c.Discard()
		c.Release()
		return errors.Join(collectErr, err)
	}
	if err := c.Finish(contents); err != nil {
		e.unsaved[c] = contents
		return errors.Join(collectErr, fmt.Errorf("the spool cannot keep the report, so it goes straight to the store: %w", err))
	}
	e.saved = append(e.saved, c)
	return collectErr
}

func collect(c *spool.Closing, report *node.Report) ([]node.Log, error) {
	root, err := c.Capture()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	launches, logs, gaps := capture.Collect(root, c.Job.UID)
	report.Launches, report.Gaps = launches, append(report.Gaps, gaps...)
	return logs, nil
}

func pack(report node.Report, logs []node.Log) (spool.Contents, error) {
	encoded, err := node.Encode(report)
	var packed bytes.Buffer
	if err == nil && len(logs) > 0 {
		err = node.WriteLogs(&packed, logs)
	}
	return spool.Contents{Report: encoded, Logs: packed.Bytes()}, err
}

// reportNoSpool lets the record say why a node has nothing to tell, and spares the annotator the wait for it.
func reportNoSpool(h *hook.Hook) error {
	w := h.Window
	if w.Scope != config.Tracked {
		return nil
	}
	contents, err := pack(node.Report{Job: &w.Job, Name: w.Node, Gaps: []string{node.GapWindowLost}}, nil)
	if err != nil {
		return err
	}
	return h.Deliver(spool.Parcel{Window: w, Contents: contents})
}
