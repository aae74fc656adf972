// Package nccl knows the lines of NCCL from 2.3 on, of RCCL, of their libfabric plugin, and of PyTorch when it passes on their
// errors.
package nccl

import (
	"bytes"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

var lines = []scan.Entry{
	{Pattern: "NCCL version %.%", Fold: version},
	{Pattern: "RCCL version %.%", Fold: rcclVersion},
	{Pattern: "RCCL version : %.%", Fold: rcclVersion},
	{Pattern: "NCCL INFO ROCr version", Fold: isRCCL},
	{Pattern: "NCCL INFO rocm_smi_lib:", Fold: isRCCL},
	{Pattern: "NCCL INFO NCCL_% set by environment to %", Fold: setting},
	{Pattern: "NCCL INFO NCCL_% set to %", Fold: setting},
	{Pattern: "NCCL INFO", Uses: record.NCCL},
}

// version leaves out the "+cuda12.4" or "-HEAD:271856d".
func version(p *scan.Process, m scan.Message) {
	if m.Int(0) > 0 {
		rest := m.Word(1)
		p.Uses(record.NCCL, m.Word(0)+"."+strings.TrimRight(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789.")), "."))
	}
}

func rcclVersion(p *scan.Process, m scan.Message) {
	version(p, m)
	isRCCL(p, m)
}

func isRCCL(p *scan.Process, _ scan.Message) { p.UsesVariant(record.NCCL, rccl) }

func usesNCCL(p *scan.Process) bool {
	return slices.ContainsFunc(p.Facts.Libraries, func(l record.Library) bool { return l.Name == record.NCCL })
}

func setting(p *scan.Process, m scan.Message) {
	p.Uses(record.NCCL, "")
	if m.Word(0) == "NET_PLUGIN" {
		pluginAsked(p, m.Word(1))
	}
	p.Setting(scan.Fields{append([]byte("NCCL_"), m.Fields[0]...), bytes.TrimSuffix(m.Fields[1], []byte("."))},
		record.FromEnvironment)
}

// relayedLines are those of programs: PyTorch's ProcessGroupNCCL.cpp and NCCLUtils.cpp, vLLM and nccl-tests. They give the
// words of ncclGetErrorString, which name no cause. From 2.13 PyTorch adds the last warning.
var relayedLines = []scan.Entry{
	{Pattern: "NCCL error in:", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "NCCL error: unhandled", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "NCCL error: in%", Kind: evidence.Aftermath, Unsigned: true}, // "internal error", "invalid usage"
	{Pattern: "NCCL error: remote process", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "NCCL Error %: ", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "NCCL: unhandled % error", Kind: evidence.Aftermath},         // TensorFlow
	{Pattern: "nccl% failed: unhandled % error", Kind: evidence.Aftermath}, // Horovod
	{Pattern: "unhandled % error (run with NCCL_DEBUG", Kind: evidence.Aftermath},
	{Pattern: "NCCL communicator was aborted", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "Test NCCL failure", Kind: evidence.Aftermath, Unsigned: true},
	{Pattern: "ncclSystemError:", Kind: evidence.Aftermath},
	{Pattern: "ncclRemoteError:", Kind: evidence.Aftermath},
	{Pattern: "ncclInternalError:", Kind: evidence.Aftermath},
	{Pattern: "ncclInvalidUsage:", Kind: evidence.Aftermath},
	{Pattern: "ncclUnhandledCudaError:", Kind: evidence.Aftermath},
	{Pattern: "Last error:", If: hasFailed, Errors: warnings, Fold: lastError},
	{Pattern: "ProcessGroupNCCL's watchdog got stuck", Kind: evidence.PeerTimeout, Reason: evidence.Watchdog, Unsigned: true},
	{Pattern: "Watchdog caught collective operation timeout", Kind: evidence.PeerTimeout, Reason: evidence.Watchdog, Unsigned: true},
}

// hasFailed reports whether NCCL has passed on an error. Any program may print the words that then follow.
func hasFailed(p *scan.Process) bool {
	return slices.ContainsFunc(p.Facts.Clues,
		func(c evidence.Clue) bool { return c.Library == record.NCCL && c.Kind.Is(evidence.AnyFailure) })
}

// lastError quotes a warning that no entry explains.
func lastError(p *scan.Process, m scan.Message) {
	_, n := scan.Match(m.Text, "Last error: %")
	none := n == 0 || bytes.HasSuffix(m.Text[:n], []byte("Exception")) // "Exception raised from" follows the warning
	if !none {
		m.N = n
		p.Add(m.Clue(evidence.Unrecognised, ""))
	}
}
