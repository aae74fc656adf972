package spool

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/config"
	"jobwire/internal/evidence"
)

// version is the format of a job's file. Jobs run across upgrades, so keys may be added but not changed.
const version = 1

var errNewer = errors.New("written by a newer jobwire")

// Window is a job attempt's stay on this node. Its file gains a line at each stage, and the last whole line counts.
//
// The snapshots stay encoded until the report is built: compiling a codec for them takes longer than reading the counters.
type Window struct {
	Version int             `json:"version"`
	Job     evidence.Job    `json:"job"`
	Node    string          `json:"node"`
	Scope   config.Scope    `json:"scope"`
	BootID  string          `json:"boot_id"`
	Opened  time.Time       `json:"opened,omitzero"`  // zero if no prolog ran
	Uptime  time.Duration   `json:"uptime,omitempty"` // the node's when the window opened, which no jump of its clock changes
	Tally   int64           `json:"tally"`            // windows closed on this node before this one opened
	Gaps    []evidence.Gap  `json:"gaps,omitempty"`
	Before  json.RawMessage `json:"before,omitempty"`

	// The epilog adds these while Slurm waits.
	Closed     time.Time       `json:"closed,omitzero"`
	SharedJobs *int            `json:"shared_jobs,omitempty"` // other jobs that were on the node at some time in the window
	After      json.RawMessage `json:"after,omitempty"`

	// These are what the store receives.
	Report json.RawMessage `json:"report,omitempty"` // from evidence.Encode
	Logs   []byte          `json:"logs,omitempty"`   // from evidence.WriteLogs
}

// Twin reports whether another of the job's nodes on this host has the counters and the capture folder.
func (w *Window) Twin() bool { return slices.Contains(w.Gaps, evidence.GapSameHost) }

func (w *Window) encode() ([]byte, error) {
	data, err := json.Marshal(w)
	return append(data, '\n'), err
}

// decode reads a job's file. length is where its last whole line ends.
func decode(data []byte) (w Window, length int64, err error) {
	end := bytes.LastIndexByte(data, '\n')
	if end < 0 {
		return Window{}, 0, errors.New("cut short")
	}
	err = json.Unmarshal(data[bytes.LastIndexByte(data[:end], '\n')+1:end], &w)
	if w.Version > version {
		err = fmt.Errorf("format %d: %w", w.Version, errNewer)
	}
	if err != nil {
		return Window{}, 0, err
	}
	return w, int64(end + 1), nil
}
