package openmpi

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// launcherLines are the messages of mpirun, of the run-time layer and of PMIx.
var launcherLines = []scan.Entry{
	{Help: true, Kind: evidence.PMIMissing, Pattern: "OMPI was not built with %"},
	{Help: true, Kind: evidence.PMIMissing, Pattern: "PMI2_Init failed to intialize"}, //nolint:misspell // sic
	{Help: true, Kind: evidence.PMIMissing, Pattern: "PMIx_Init failed for the following reason"},
	{Help: true, Kind: evidence.Singleton, Pattern: "No PMIx server was reachable, but a PMI1/2 was detected"},
	{Help: true, Kind: evidence.TooOld, Reason: evidence.Mismatch, Pattern: "A version of PMIx was detected that is too old"},
	{Help: true, Kind: evidence.TooOld, Reason: evidence.Mismatch, Pattern: "An unexpected version of PMIx was loaded"},
	{Pattern: "OPAL ERROR: *in file % at line", Fold: func(p *scan.Process, m scan.Message) {
		if strings.HasSuffix(m.Word(1), "x_client.c") && (m.Word(0) == "Unreachable" || m.Word(0) == "Not initialized") { // PMIx_Init
			p.Add(m.Clue(evidence.PMIMissing, ""))
		} else {
			p.Add(m.Clue(evidence.Aftermath, ""))
		}
	}},
	{Pattern: "PMIX ERROR: ERROR in file gds_ds12_lock_pthread.c"}, // the client goes on with the next store, as in most containers
	{Pattern: "PMIX ERROR: *in file % at line %", Fold: func(_ *scan.Process, m scan.Message) {
		c := fromDaemon(m)
		c.Library = pmixName
		switch status := strings.ReplaceAll(m.Word(0), "_", "-"); {
		case strings.HasSuffix(status, "OUT-OF-RESOURCE") && strings.Contains(m.Word(1), "dstore"):
			c.Kind, c.Reason = evidence.ShmFailed, evidence.NoSpace
		case strings.HasSuffix(status, "PACK-MISMATCH"): // client and server pack data differently
			c.Kind, c.Reason = evidence.TooOld, evidence.Mismatch
		}
		m.Report(c)
	}},
	{Pattern: "ORTE_ERROR_LOG: *in file % at line %", Fold: func(_ *scan.Process, m scan.Message) {
		if !strings.HasSuffix(m.Word(1), "show_help.c") { // mpirun lost a copy of a help message, as it does in healthy runs
			m.Report(fromDaemon(m))
		}
	}},
	{Pattern: "PRTE ERROR: *in file % at line %", Fold: func(_ *scan.Process, m scan.Message) { m.Report(fromDaemon(m)) }},
	{Help: true, Kind: evidence.Aftermath, Reason: daemon, Pattern: "was unable to reliably start one or more daemons"},
	{Help: true, Kind: evidence.Aftermath, Reason: daemon, Pattern: "daemon has unexpectedly failed after launch"},
	{Help: true, Kind: evidence.Aftermath, Reason: daemon, Pattern: "has lost communication with a remote daemon"},
	{Help: true, Kind: evidence.ConnectFailed, Pattern: "A process or daemon was unable to complete a TCP connection"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "does not know how to route a message to the specified daemon"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "An internal error has occurred in ORTE"},
	{Help: true, Kind: evidence.Unrecognised, Reason: noSlots,
		Pattern: "There are not enough slots available in the system to satisfy the"},
	{Help: true, Kind: evidence.RunFailed, Reason: evidence.NotStarted, Pattern: "was unable to launch the specified application"},
	{Help: true, Kind: evidence.RunFailed, Pattern: "Per user-direction, the job has been aborted"},

	{Pattern: "noticed that process rank % with PID % on node % exited on signal %", Fold: func(_ *scan.Process, m scan.Message) {
		ended(m, evidence.Signal, m.Byte(3))
	}},
	{
		Pattern: "has exited due to process rank % with PID % on node %",
		Fold:    func(_ *scan.Process, m scan.Message) { ended(m, evidence.Exited, 0) },
	},
	{Help: true, Kind: evidence.RunFailed, Reason: evidence.Aborted, Pattern: "MPI_ABORT was invoked on rank %",
		Takes: func(c *evidence.Clue, f scan.Fields) { c.Ranks = f.Word(0) }},
	{
		Help:    true,
		Kind:    evidence.RunFailed,
		Reason:  evidence.Exited,
		Pattern: "detected that one or more processes exited with non-zero status",
	},
	{Pattern: "with errorcode %", Field: setExitCode},
	{Pattern: "Errorcode: %", Field: setExitCode}, // 5.0
	{Pattern: "Exit code: %", Field: setExitCode},
	{Pattern: "Remote daemon: % on node %", Field: func(c *evidence.Clue, f scan.Fields) { c.Host = f.Word(1) }},
	{Pattern: "Process name: [[%],%]", Field: func(c *evidence.Clue, f scan.Fields) {
		if c.Kind == evidence.RunFailed {
			c.Ranks = f.Word(1)
		}
	}},
}

func setExitCode(c *evidence.Clue, f scan.Fields) {
	if c.Kind == evidence.RunFailed {
		c.ExitCode = f.Byte(0)
	}
}

// fromDaemon is a clue for a line that mpirun and its daemons print as often as ranks do.
func fromDaemon(m scan.Message) evidence.Clue {
	return evidence.Clue{Kind: evidence.Aftermath, Host: string(m.Origin().Host), Text: m.Quote()}
}

func ended(m scan.Message, reason evidence.Reason, signal uint8) {
	m.Report(
		evidence.Clue{Kind: evidence.RunFailed, Reason: reason, Ranks: m.Word(0), Signal: signal, Host: m.Word(2), Text: m.Quote()},
	)
}
