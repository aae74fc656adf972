package spool

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/config"
	"jobwire/internal/counters"
	"jobwire/internal/node"
)

// version is the format of a job's file. Jobs run across upgrades, so keys may be added but not changed.
const version = 1

var errNewer = errors.New("written by a newer jobwire")

// Window is a job attempt's stay on this node.
type Window struct {
	Version int                `json:"version"`
	Job     node.Job           `json:"job"`
	Node    string             `json:"node"`
	Scope   config.Scope       `json:"scope"`
	BootID  string             `json:"boot_id"`
	Opened  time.Time          `json:"opened,omitzero"` // zero if no prolog ran
	Tally   int64              `json:"tally"`           // windows closed on this node before this one opened
	Gaps    []string           `json:"gaps,omitempty"`
	Before  *counters.Snapshot `json:"before,omitempty"`
}

// Contents is what the store receives.
type Contents struct {
	Report json.RawMessage `json:"report"`         // from node.Encode
	Logs   []byte          `json:"logs,omitempty"` // from node.WriteLogs
}

// Parcel is a finished job attempt.
type Parcel struct {
	Window
	Contents
}

func encodeLine(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return append(data, '\n'), err
}

// decodeLine takes only a whole line: the newline is the last byte written.
func decodeLine(data []byte, value any) (rest []byte, err error) {
	line, rest, whole := bytes.Cut(data, []byte("\n"))
	if !whole {
		return nil, errors.New("cut short")
	}
	return rest, json.Unmarshal(line, value)
}

func decodeWindow(data []byte) (w Window, rest []byte, err error) {
	rest, err = decodeLine(data, &w)
	switch {
	case w.Version > version:
		return Window{}, nil, fmt.Errorf("format %d: %w", w.Version, errNewer)
	case err != nil:
		return Window{}, nil, err
	}
	return w, rest, nil
}

func decodeParcel(data []byte) (p Parcel, err error) {
	if p.Window, data, err = decodeWindow(data); err == nil {
		_, err = decodeLine(data, &p.Contents)
	}
	return p, err
}
