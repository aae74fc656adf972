// Package slurm knows what srun and slurmstepd print when a launch fails or a task dies.
package slurm

import (
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
)

// Profile has the lines.
var Profile = profile.Profile{Name: "slurm", Lines: [][]scan.Entry{lines}}

var lines = []scan.Entry{
	{Pattern: "srun: error: %: task %: %", Fold: taskEnded},
	{Pattern: "srun: error: %: tasks %: %", Fold: taskEnded},
	{Pattern: "ON % CANCELLED AT % DUE TO TIME LIMIT", Fold: ended(evidence.TimeLimit)},
	{Pattern: "ON % CANCELLED AT % DUE TO NODE FAILURE", Fold: ended(evidence.NodeLost)},
	{Pattern: "ON % CANCELLED AT %", Fold: ended(evidence.Cancelled)},
	{Pattern: "error: Node failure on %", Fold: func(_ *scan.Process, m scan.Message) {
		m.Report(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.NodeLost, Host: m.Word(0), Text: m.Quote()})
	}},
	{Pattern: "Detected % oom%kill event", Fold: ended(evidence.OutOfRAM)},

	{Pattern: "exceeded memory limit (% > %), being killed", Fold: ended(evidence.OutOfRAM)}, // where Slurm polls, without cgroups

	{Pattern: "error: execve(): %:", Kind: evidence.RunFailed, Reason: evidence.NotStarted, Reported: true},
	{Pattern: "error: Unable to create step for job", Kind: evidence.RunFailed, Reason: advice.NoStep, Reported: true},
	{
		Pattern: "error: Task launch for % failed on node %:",
		Kind:    evidence.RunFailed, Reason: advice.NoStep, Reported: true,
		Takes: func(c *evidence.Clue, f scan.Fields) { c.Host = f.Word(1) },
	},

	{Help: true, Kind: evidence.PMIMissing, Pattern: "Invalid MPI type '%'"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "Couldn't find the specified plugin name for mpi/%"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "can not load PMIx library"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "error: mpi/pmi2: request not begin with"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "error: mpi/pmi2: invalid PMI1 init command"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "error: mpi/pmi2: unsupported PMI version"},
	{Help: true, Kind: evidence.TooOld, Reason: evidence.Mismatch, Pattern: "incorrect PMIx library version loaded"},
	{Pattern: "error: mpi/pmi%", Kind: evidence.Aftermath, Reported: true},
	{Pattern: "mpi/pmix: ERROR:", Kind: evidence.Aftermath, Reported: true}, // up to 20.02
}

func taskEnded(_ *scan.Process, m scan.Message) {
	c := evidence.Clue{Kind: evidence.RunFailed, Ranks: m.Word(1), Text: m.Rest()}
	if !strings.ContainsAny(m.Word(0), "[,") {
		c.Host = m.Word(0)
	}
	switch c.Signal = evidence.SignalNamed(m.Word(2)); {
	case c.Signal != 0:
		c.Reason = evidence.Signal
	case m.Word(2) == "Out":
		c.Reason = evidence.OutOfRAM
	case m.Word(2) == "Exited":
		code, _ := scan.Match(m.Text[m.N:], " with exit code %")
		c.Reason, c.ExitCode = evidence.Exited, code.Byte(0)
	}
	m.Report(c)
}

// ended returns the fold for a line whose end tells nothing more.
func ended(reason evidence.Reason) func(*scan.Process, scan.Message) {
	return func(_ *scan.Process, m scan.Message) {
		m.Report(evidence.Clue{Kind: evidence.RunFailed, Reason: reason, Text: m.Quote()})
	}
}
