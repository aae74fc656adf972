// Package record is the shape of the JSON record, the product's public format.
//
// Every key is always present. A nil pointer or a nil slice means "unknown" and is written as null; an empty slice means
// "known to be none". Keys may be added, never renamed or removed.
package record

import (
	"strings"
	"time"
)

// Version is the value of a record's "schema" key.
const Version = 1

// Record is everything known about one job attempt, one `jobwire run` or one explained log.
type Record struct {
	Schema     int        `json:"schema"`
	Producer   Producer   `json:"producer"`
	Generated  time.Time  `json:"generated"`
	Final      bool       `json:"final" jsonschema:"false while node reports are awaited"`
	AgeSeconds *float64   `json:"age_seconds" jsonschema:"of a running job: how long ago the slowest of its nodes last reported"`
	Job        *Job       `json:"job" jsonschema:"null outside Slurm"`
	Verdict    Verdict    `json:"verdict"`
	Seconds    *float64   `json:"seconds" jsonschema:"for how long the counters were watched: the median over the nodes"`
	Traffic    Traffic    `json:"traffic" jsonschema:"the sum over the nodes"`
	OwnTraffic OwnTraffic `json:"own_traffic" jsonschema:"the job's own part of traffic"`
	Timeline   *Timeline  `json:"timeline" jsonschema:"null unless the job was watched"`
	MPITime    *MPITime   `json:"mpi_time" jsonschema:"null unless every rank of a launch was sampled"`
	Storage    []Storage  `json:"storage" jsonschema:"what file systems report of themselves; part of traffic, not an addition"`
	Nodes      []Node     `json:"nodes"`
	Launches   []Launch   `json:"launches"`
	Findings   []Finding  `json:"findings" jsonschema:"the most severe first, root causes before their effects"`
	Fix        Fix        `json:"fix" jsonschema:"the remedies of all errors and warnings, merged"`
	Omitted    []Omission `json:"omitted" jsonschema:"what the record of a very large job leaves out"`
}

// Producer says what wrote a record.
type Producer struct {
	Version string `json:"version"`
	Mode    Mode   `json:"mode" jsonschema:"hooks, run or explain"`
}

// Mode is the source of a record's node reports.
type Mode string

// The modes.
const (
	ModeHooks   Mode = "hooks"
	ModeRun     Mode = "run"
	ModeExplain Mode = "explain"
)

// Job is one attempt of a Slurm job.
type Job struct {
	Cluster   string     `json:"cluster"`
	ID        string     `json:"id" jsonschema:"as sacct prints it: 42, 42_7 or 42+1"`
	RawID     uint32     `json:"raw_id"`
	Attempt   int        `json:"attempt" jsonschema:"0, and one more after each requeue"`
	Name      *string    `json:"name"`
	User      *string    `json:"user"`
	UID       *uint32    `json:"uid"`
	Account   *string    `json:"account"`
	Partition *string    `json:"partition"`
	State     *string    `json:"state"`
	ExitCode  *string    `json:"exit_code"`
	Start     *time.Time `json:"start"`
	End       *time.Time `json:"end"`
}

// IsComponent reports whether a job is part of a heterogeneous one, whose launches may span all its components.
func (j *Job) IsComponent() bool { return j != nil && strings.Contains(j.ID, "+") }

// Verdict is the answer: which wire the job used, and how well that is known.
type Verdict struct {
	Path       Path       `json:"path" jsonschema:"rdma, nvlink, tcp, mixed, local or unknown"`
	Witnesses  Witnesses  `json:"witnesses" jsonschema:"agree, disagree, log_only, counters_only or none"`
	Confidence Confidence `json:"confidence" jsonschema:"certain or likely"`
	AllClear   bool       `json:"all_clear" jsonschema:"the transport is not the job's problem"`
	Failed     *bool      `json:"failed" jsonschema:"the job ended badly, for whatever reason"`
	Blame      *Blame     `json:"blame" jsonschema:"what a failure points to: network, setup, limit, program or outside"`
	Summary    string     `json:"summary"`
}

// Blame is where the fault lies that ended a job.
type Blame string

// The blames.
const (
	BlameNetwork Blame = "network"
	BlameSetup   Blame = "setup" // the libraries, their settings or the launch
	BlameLimit   Blame = "limit"
	BlameProgram Blame = "program"
	BlameOutside Blame = "outside" // someone ended it
)

// Omission is a part of a record that was left out to bound its size.
type Omission string

// Fix is what to do about a job. Its lines do not conflict.
type Fix struct {
	User  *string  `json:"user" jsonschema:"lines to paste in front of the launch; advice is in # comments"`
	Admin []string `json:"admin" jsonschema:"what only an administrator can do"`
}

// Path is how ranks on different nodes talked.
type Path string

// The paths.
const (
	PathRDMA    Path = "rdma"
	PathNVLink  Path = "nvlink"
	PathTCP     Path = "tcp"
	PathMixed   Path = "mixed"
	PathLocal   Path = "local"
	PathUnknown Path = "unknown"
)

// Witnesses says how the log and the counters relate.
type Witnesses string

// What the witnesses can say.
const (
	Agree        Witnesses = "agree"
	Disagree     Witnesses = "disagree"
	LogOnly      Witnesses = "log_only"
	CountersOnly Witnesses = "counters_only"
	NoWitness    Witnesses = "none"
)

// Confidence separates what was shown from what was deduced.
type Confidence string

// The levels of confidence.
const (
	Certain Confidence = "certain"
	Likely  Confidence = "likely"
)

// Finding is one thing worth telling: what happened, why, and what to do.
type Finding struct {
	ID         string     `json:"id"`
	Severity   Severity   `json:"severity" jsonschema:"error, warning or info"`
	Confidence Confidence `json:"confidence"`
	CausedBy   []string   `json:"caused_by" jsonschema:"ids of the findings that led to this one"`
	Launch     *string    `json:"launch" jsonschema:"null when it concerns the whole job or several launches"`
	Launches   []string   `json:"launches" jsonschema:"every launch that it concerns; empty when it concerns the job as a whole"`
	Hosts      *string    `json:"hosts" jsonschema:"a Slurm host list"`
	Ranks      *string    `json:"ranks" jsonschema:"ranges, such as 0-3,8"`
	Summary    string     `json:"summary"`
	Cause      *string    `json:"cause"`
	Remedy     *string    `json:"remedy" jsonschema:"lines to paste into a shell; advice is in # comments"`
	Admin      *string    `json:"admin" jsonschema:"what only an administrator can do"`
	Evidence   []Evidence `json:"evidence"`
}

// Severity follows the outcome, not the wording of a message.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // it broke the job
	Warning Severity = "warning" // it cost speed or trust
	Info    Severity = "info"    // it looks alarming and is harmless
)

// Evidence is a line of output, a setting or a counter that a finding rests on.
type Evidence struct {
	Host *string `json:"host"`
	Rank *int    `json:"rank"`
	Text string  `json:"text"`
}

// Known returns a pointer to v, or nil for the zero value, for the fields in which zero cannot be a real value.
func Known[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Or returns what p points to, or fallback when that is unknown.
func Or[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
