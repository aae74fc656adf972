// Package mpich knows the lines of MPICH, of the libraries that descend from it (Intel MPI, MVAPICH and Cray MPICH), and of their
// launcher Hydra. Most are common to all, so a library is named only by a line that the others do not print.
package mpich

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// summaryLines are those of mpichversion and of MPIR_CVAR_DEBUG_SUMMARY, which rank 0 prints. MVAPICH's summary differs only
// in lacking the version. The lines that start with "provider:" list candidates.
var summaryLines = []scan.Entry{
	{Pattern: "MPICH Version: %", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) { uses(p, record.MPICH, m.Word(0)) }},
	{Pattern: "MPICH %.% - ", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		if m.Int(0) > 0 {
			uses(p, record.MPICH, m.Word(0)+"."+m.Word(1))
		}
	}},
	{Pattern: "==== UCX netmod Capability", Unsigned: true, Kind: evidence.FamilyLine},
	{Pattern: "libfabric provider: % - ", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		p.Uses(record.MPICH, "")
		provider(p, m.Word(0), "", m)
	}},
}

// uses notes a library, with its version if the word is one.
func uses(p *scan.Process, library, version string) {
	if strings.IndexAny(version, "0123456789") != 0 {
		version = ""
	}
	p.Uses(library, strings.TrimRight(version, ".,"))
}

func provider(p *scan.Process, name, device string, m scan.Message) {
	p.Uses(record.Libfabric, "")
	p.Lane(evidence.Lane{Library: evidence.Libfabric, Transport: name, Device: device, Use: evidence.Tag})
	p.Note(evidence.Clue{Kind: evidence.NetworkLane, Component: name}, m)
}

func isNumber(word []byte) bool {
	return len(word) > 0 && strings.Trim(string(word), "0123456789") == ""
}
