package mpich

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// crayLines are Cray MPICH's. A "PE" is a rank.
var crayLines = []scan.Entry{
	{Pattern: "CRAY MPICH version %", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		uses(p, record.CrayMPICH, m.Word(0))
	}},
	{Pattern: "MPICH ERROR [Rank %] *[%] - ", Fold: func(_ *scan.Process, m scan.Message) {
		p := m.From(scan.Origin{Host: m.Fields[2], Rank: m.Int(0), Ranked: true})
		p.Uses(record.CrayMPICH, "")
		if _, n := scan.Match(m.Text[m.N:], "Abort(%) (rank % in comm %): Fatal error"); n == 0 { // else the stack has more to say
			p.Add(m.Clue(evidence.Aftermath, evidence.Cleanup))
		}
	}},
	{Pattern: "MPICH Notice [Rank %] *[%] - ", Fold: func(_ *scan.Process, m scan.Message) {
		m.From(scan.Origin{Host: m.Fields[2], Rank: m.Int(0), Ranked: true}).Uses(record.CrayMPICH, "")
	}},
	{Pattern: "Rank % [*] [c%-%] Fatal error in %:", Fold: func(_ *scan.Process, m scan.Message) {
		// Cray MPICH 7 names the node's place
		p := m.From(scan.Origin{Rank: m.Int(0), Ranked: true})
		p.Uses(record.CrayMPICH, "")
		fatal(p, m)
	}},
	{Pattern: "PE %: MPICH W%:", Fold: func(_ *scan.Process, m scan.Message) {
		m.From(scan.Origin{Rank: m.Int(0), Ranked: true}).Uses(record.CrayMPICH, "")
	}},

	// MPICH_OFI_NIC_VERBOSE, and the summary that MPI_Finalize prints after retransmissions.
	{Pattern: "PE %: Host % selected NIC index=%, domain_name=%,", Fold: func(_ *scan.Process, m scan.Message) {
		p, name := m.From(scan.Origin{Host: m.Fields[1], Rank: m.Int(0), Ranked: true}), fabric.Verbs // Slingshot 10
		if strings.HasPrefix(m.Word(3), cxi) {
			name = cxi
		}
		p.Uses(record.CrayMPICH, "")
		provider(p, name, m.Word(3), m)
	}},
	{Pattern: "MPICH Slingshot Network Summary: % network timeouts", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		p.Uses(record.CrayMPICH, "")
		provider(p, cxi, "", m)
		if m.Int(0) > 0 {
			p.Add(evidence.Clue{Kind: evidence.Unrecognised, Reason: retransmitted, Text: m.Quote()})
		}
	}},

	{Pattern: "MPICH suspects a hang due to completion queue exhaustion",
		Kind: evidence.AdapterLimit, Reason: receive, Uses: record.CrayMPICH},
	{Pattern: "MPICH suspects a hang due to rendezvous message resource exhaustion",
		Kind: evidence.AdapterLimit, Reason: transmit, Uses: record.CrayMPICH},
	{Pattern: "GPU_SUPPORT_ENABLED is requested, but GTL library is not linked",
		Kind: evidence.ComponentMissing, Reason: noGTL, Uses: record.CrayMPICH},
	{Pattern: "process_vm_readv: Bad address", Unsigned: true, Kind: evidence.Unrecognised, Reason: evidence.BadBuffer},
	{Pattern: "bootstrap barrier failed: num_syncd=%, pes_this_node=%,",
		Kind: evidence.PMIMissing, Reason: pmiBarrier, Uses: record.CrayMPICH},
}

const cxi = "cxi"
