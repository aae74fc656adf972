package mpich

import (
	"bytes"
	"cmp"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// stackLines are the outline of a fatal error (errutil.c, ch4_globals.c). The stacks of several ranks interleave, so each frame
// is a message of its own, and causeLines read the text of the innermost.
//
//	Abort(1614735) on node 3 (rank 3 in comm 0): Fatal error in PMPI_Init: Other MPI error, error stack:
//	MPID_Init(1645).........:
//	create_vni_context(2253): OFI endpoint open failed (ofi_init.c:2253:create_vni_context:Invalid argument)
var stackLines = []scan.Entry{
	{Pattern: "Abort(%) on node %", Unsigned: true, Fold: func(_ *scan.Process, m scan.Message) {
		if rank := m.Int(1); rank > 0 { // every rank is node 0 until MPI_Init has got far enough
			m.From(scan.Origin{Rank: rank, Ranked: true})
		}
	}},
	{Pattern: "Abort(%): Fatal error in %:", Unsigned: true, Fold: fatal},
	{Pattern: "Fatal error in PMPI_%", Fold: fatal},
	{Pattern: "Fatal error in MPI_%", Fold: fatal},
	{Pattern: "Fatal error in internal_%", Fold: fatal},
	{Pattern: "MPID%(%:", Fold: frame},
	{Pattern: "MPIR_%(%:", Fold: frame},
	{Pattern: "application called MPI_Abort(%, %) - process %", Fold: func(p *scan.Process, m scan.Message) {
		p.Add(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Aborted, Ranks: m.Word(2), ExitCode: m.Byte(1), Text: m.Quote()})
	}},
	{Pattern: "Assertion failed in file % at line", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		if scan.ContainsAny(m.Word(0), "src/mpi", "src/util/", "src/include/mpi", "/dapl_") {
			frame(p, m)
			kind := evidence.Unrecognised
			if _, broken := m.Find("POLLERR)"); broken { // This is how nemesis meets a TCP connection that was reset.
				kind = evidence.Echo
			}
			p.Add(m.Clue(kind, ""))
			p.Add(m.Clue(evidence.RunFailed, ""))
		}
	}},
	{Pattern: "Attempting to use an MPI routine *MPICH", Unsigned: true, Kind: evidence.RunFailed, Reason: evidence.BadCall},
}

// frameOwners are the functions and folders that only one library has.
var frameOwners = []struct{ part, library string }{
	{"_CRAY_", record.CrayMPICH}, {"_Cray_", record.CrayMPICH}, {"_gni_", record.CrayMPICH}, {"/cray", record.CrayMPICH},
	{"CH3I_RDMA_", record.MVAPICH}, {"CH3I_MRAIL", record.MVAPICH}, {"CH3I_SMP_", record.MVAPICH}, {"_MV2", record.MVAPICH},
	{"/mrail/", record.MVAPICH}, {"/intel/", record.IntelMPI},
	{"_impi_", record.IntelMPI}, {"_intel_", record.IntelMPI}, {"dapl_", record.IntelMPI},
}

func frame(p *scan.Process, m scan.Message) {
	for _, owner := range frameOwners {
		if bytes.Contains(m.Text[:m.N], []byte(owner.part)) {
			p.Uses(owner.library, "")
		}
	}
}

// fatal reads the first line of a stack. An error class that blames the call's arguments is the program's failure.
func fatal(p *scan.Process, m scan.Message) {
	c := m.Clue(evidence.Aftermath, "")
	class, n := scan.Match(m.Text[m.N:], " *, error stack:")
	if n > 0 {
		call := m.Quote()
		m.N += n
		c.Text = call + " " + cmp.Or(innermost(m), class.Word(0))
	}
	switch name := class.Word(0); {
	case strings.HasPrefix(name, "Invalid "), name == "Message truncated":
		c.Kind, c.Reason = evidence.RunFailed, evidence.BadCall
	case name == "A process has failed", name == "Process failed":
		c.Kind = evidence.Echo
	}
	p.Add(c)
}

// innermost returns the last frame that has a text, up to the next stack.
func innermost(m scan.Message) (text string) {
	const longest = 4096
	stack := m.Text[m.N:min(len(m.Text), m.N+longest)]
	stack, _, _ = bytes.Cut(stack, []byte("Fatal error"))
	for i := 1; i < len(stack); i++ {
		if stack[i-1] > ' ' || stack[i] <= ' ' {
			continue
		}
		f, n := scan.Match(stack[i:], "%(%:")
		if n == 0 || !isNumber(bytes.TrimRight(f[1], ").")) || !bytes.Contains(f[1], []byte(")")) {
			continue
		}
		m.Text, m.N = stack[i:], n
		if line := m.Rest(); !strings.HasSuffix(line, ":") {
			text = "… " + withoutPlace(line)
		}
	}
	return text
}

// withoutPlace drops the "file:line:function:" that would push the error in "OFI poll failed (…)" out of a short quote.
func withoutPlace(text string) string {
	before, after, _ := strings.Cut(text, " failed (")
	if f, n := scan.Match([]byte(after), "%:%:%:"); n > 0 && isNumber(f[1]) {
		return before + " failed (…" + after[n:]
	}
	return text
}
