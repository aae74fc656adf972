// Package evidence is the shape of a node report: all the evidence that one node has about one job attempt.
//
// The site hooks, `jobwire run` and `jobwire explain` each produce node reports, and the annotator reads nothing else.
// Reports are stored and outlive upgrades, so keys may be added but not changed. A zero value means "unknown".
package evidence

import (
	"time"

	"jobwire/internal/record"
)

// Version is the format of snapshots and logs, and ReportVersion that of node reports.
const (
	Version       = 1
	ReportVersion = 2
)

// Report is one node's evidence.
type Report struct {
	Version    int       `json:"version"`
	Job        *Job      `json:"job,omitempty"`
	Name       string    `json:"name"`            // Slurm's name for the node, else its host name
	Opened     time.Time `json:"opened,omitzero"` // by the node's own clock
	Closed     time.Time `json:"closed,omitzero"`
	Before     *Snapshot `json:"before,omitempty"` // nil without a prolog, or after a reboot
	After      *Snapshot `json:"after,omitempty"`
	OwnTCP     *Bytes    `json:"own_tcp,omitempty"` // counted on the job's cgroup
	SharedJobs *int      `json:"shared_jobs,omitempty"`
	Watch      *Watch    `json:"watch,omitempty"`  // nil where no watcher ran
	Output     *Output   `json:"output,omitempty"` // nil where it was not read
	Launches   []Launch  `json:"launches,omitempty"`
	Gaps       []Gap     `json:"gaps,omitempty"` // why captured evidence is missing
}

// Job is what Slurm tells a node's hooks.
type Job struct {
	Cluster   string `json:"cluster"`
	RawID     uint32 `json:"raw_id"`
	Attempt   int    `json:"attempt"`
	UID       uint32 `json:"uid"`
	User      string `json:"user,omitempty"`
	Account   string `json:"account,omitempty"`
	Partition string `json:"partition,omitempty"`
	Nodes     string `json:"nodes,omitempty"` // a host list
}

// Launch is the part of one mpirun, srun step or spawn that ran on this node.
type Launch struct {
	ID         string           `json:"id"` // the same on every node
	Step       string           `json:"step,omitempty"`
	Parent     string           `json:"parent,omitempty"`
	Size       int              `json:"size,omitempty"` // over all nodes
	Program    string           `json:"program,omitempty"`
	Start      time.Time        `json:"start,omitzero"`
	End        time.Time        `json:"end,omitzero"`
	MPI        string           `json:"mpi_version,omitempty"` // of Open MPI
	Libraries  []record.Library `json:"libraries,omitempty"`   // that its processes had loaded
	Launcher   Launcher         `json:"launcher,omitempty"`
	Memlock    *uint64          `json:"memlock,omitempty"` // the ranks' soft limit in bytes; nil when unlimited or unknown
	Settings   []record.Setting `json:"settings,omitempty"`
	Before     *Snapshot        `json:"before,omitempty"`
	After      *Snapshot        `json:"after,omitempty"`
	Repeats    int              `json:"repeats,omitempty"` // how many later launches were like it, and were only counted
	Overlapped bool             `json:"-"`                 // with a launch that was left out
	Run        int              `json:"-"`                 // its place among the runs of a paste
	Ranks      []Rank           `json:"ranks"`
	Clues      []Clue           `json:"clues,omitempty"` // help messages in a pasted log, which no rank signs
}

// Launcher is what started a launch's ranks.
type Launcher string

// The launchers.
const (
	Mpirun   Launcher = "mpirun"
	Srun     Launcher = "srun"
	Hydra    Launcher = "hydra"
	Torchrun Launcher = "torchrun"
)

// Rank is one process and what its output showed.
type Rank struct {
	Rank    *int     `json:"rank,omitempty"`
	PID     int      `json:"pid,omitempty"`
	Alike   *Alike   `json:"-"` // the ranks that were folded into this one
	Facts   Facts    `json:"facts"`
	Process *Process `json:"process,omitempty"`
	Gaps    []Gap    `json:"gaps,omitempty"` // why Facts may be incomplete
}

// Log is the bounded raw output of one rank. Logs travel beside a report, because they are kept for less time.
type Log struct {
	Launch string `json:"launch"`
	Rank   int    `json:"rank"`
	Text   string `json:"text"`
}
