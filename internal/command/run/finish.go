package run

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"jobwire/annotate"
	"jobwire/internal/capture/launcher"
	"jobwire/internal/counters"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
	"jobwire/internal/report"
)

// finish turns what was captured into a record, saves it and prints its report.
func (s *session) finish(status int) {
	after := counters.Take(s.source)
	reports, logs := s.emptyFolder()
	// This node's watcher reports whether or not a rank ran here.
	var idle evidence.Report
	isLocal := func(r evidence.Report) bool { return r.Name == launcher.Node(s.env) }
	if i := slices.IndexFunc(reports, isLocal); i >= 0 && reports[i].Launches == nil {
		idle, reports = reports[i], slices.Delete(reports, i, i+1)
	}
	nodes := allocated(reports, s.direct, s.env)
	if len(reports) == 0 && s.gaps == nil && s.direct {
		s.gaps = append(s.gaps, evidence.GapNoRanks)
	}
	rec := annotate.Record(annotate.Input{
		Mode: record.ModeRun, Generated: time.Now().UTC(), Final: true,
		Job: slurmJob(s.env), Allocated: nodes, Reports: s.withLocal(reports, idle, nodes, &after), Status: status,
		FabricDevices: s.fabric,
	})
	path, err := s.save(&rec, logs)
	if !s.Quiet {
		fmt.Fprintln(s.Stderr)
		_ = report.Text(s.Stderr, &rec, report.For(s.Stderr)) // there is nowhere else to say so
	}
	if err != nil {
		s.warn("cannot save the record: %v", err)
	} else if !s.Quiet {
		fmt.Fprintln(s.Stderr)
		s.warn("the record is in %s", path)
	}
}

// withLocal adds this node's own counters, which cover the whole command. A login node that ran no rank is left out.
func (s *session) withLocal(
	reports []evidence.Report, idle evidence.Report, nodes []string, after *evidence.Snapshot,
) []evidence.Report {
	name := launcher.Node(s.env)
	i := slices.IndexFunc(reports, func(r evidence.Report) bool { return r.Name == name })
	if i < 0 && (slices.Contains(nodes, name) || nodes == nil && len(reports) == 0) {
		i, reports = len(reports), append(reports, evidence.Report{Name: name, Watch: idle.Watch})
	}
	if i >= 0 {
		local := &reports[i]
		local.Opened, local.Before, local.Closed, local.After = s.opened, &s.before, time.Now().UTC(), after
	}
	if len(reports) > 0 {
		reports[max(i, 0)].Gaps = append(reports[max(i, 0)].Gaps, s.gaps...)
	}
	return reports
}

// save writes the record, and the logs beside it. It returns the record's path.
func (s *session) save(rec *record.Record, logs []evidence.Log) (path string, err error) {
	var text, packed bytes.Buffer
	if err := errors.Join(record.Encode(&text, rec), evidence.WriteLogs(&packed, logs)); err != nil {
		return "", err
	}
	if path = s.Out; path == "" {
		if path, err = reserve(rec); err != nil {
			return "", err
		}
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std")) {
		return path, appendTo(path, text.Bytes())
	}
	write := func(path string, data []byte) error {
		return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err := write(path, text.Bytes()); err != nil {
		if s.Out == "" {
			_ = os.Remove(path) // the empty file that held the name
		}
		return "", err
	}
	logPath := strings.TrimSuffix(path, ".json") + ".logs.gz"
	if len(logs) == 0 {
		_ = os.Remove(logPath) // an earlier run's, if any
		return path, nil
	}
	return path, write(logPath, packed.Bytes())
}

// reserve creates an empty file with a name that no other run has: that of the job or the time, and a number if need be.
func reserve(rec *record.Record) (string, error) {
	stem := "jobwire-" + rec.Generated.Local().Format("20060102-150405")
	if rec.Job != nil {
		stem = "jobwire-" + rec.Job.ID
	}
	for path, n := stem+".json", 2; ; path, n = fmt.Sprintf("%s-%d.json", stem, n), n+1 {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// appendTo writes to a device or a pipe without truncating: behind /dev/stdout may be the file with the job's output.
func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
