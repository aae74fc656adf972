package mpich

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
	"jobwire/internal/record"
)

// mvapichLines are mostly those of MVAPICH2's own channel for verbs, ch3:mrail. From 3.0 it prints what MPICH prints.
var mvapichLines = []scan.Entry{
	{Pattern: "MVAPICH Version: %", Unsigned: true, Fold: mvapichVersion},
	{Pattern: "MVAPICH2 Version : %", Unsigned: true, Fold: mvapichVersion},
	{Pattern: "MVAPICH2-% Parameters", Unsigned: true, Fold: mvapichVersion}, // MV2_SHOW_ENV_INFO
	{Pattern: "HCA NAME : MV2_HCA_%", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		if p.Uses(record.MVAPICH, ""); m.Word(0) != "UNKWN" {
			p.Lane(evidence.Lane{Library: record.MVAPICH, Transport: "mrail", Use: evidence.Tag, Inferred: true})
		}
	}},

	{Pattern: "[%:mpi_rank_%][%]", Fold: func(_ *scan.Process, m scan.Message) {
		mvapichLine(m.From(scan.Origin{Host: m.Fields[0], Rank: m.Int(1), Ranked: true}), m, m.Word(2))
	}},
	{Pattern: "[%:mpispawn_%][%]", Fold: func(_ *scan.Process, m scan.Message) {
		mvapichLine(m.From(scan.Origin{Host: m.Fields[0]}), m, m.Word(2))
	}},
	{Pattern: "[%:mpirun_rsh][%]", Fold: func(_ *scan.Process, m scan.Message) {
		mvapichLine(m.From(scan.Origin{Host: m.Fields[0]}), m, m.Word(1))
	}},
	{Pattern: "Caught error: * (signal %)", Fold: func(p *scan.Process, m scan.Message) { signalled(p, m, "", m.Byte(1)) }},
	{Pattern: "MPI process (rank: %, pid: %) terminated with signal %", Fold: func(p *scan.Process, m scan.Message) {
		signalled(p, m, m.Word(0), m.Byte(2))
	}},

	{Pattern: "Msg from %: wc.status=%", Fold: func(p *scan.Process, m scan.Message) { completion(p, m, m.Int(1), m.Word(0)) }},
	{Pattern: "Got completion with error %, vendor code=%, dest rank=%", Fold: func(p *scan.Process, m scan.Message) {
		completion(p, m, m.Int(0), m.Word(2))
	}},
	{Pattern: "Can't find PKEY INDEX", Kind: evidence.AddressFailed, Reason: evidence.BadPKey, Uses: record.MVAPICH},
	{Pattern: "RDMA CM Address error: rdma cma event", Kind: evidence.AddressFailed, Uses: record.MVAPICH},
	{Pattern: "RDMA CM Unreachable error: rdma cma event", Kind: evidence.PeerTimeout, Uses: record.MVAPICH},

	// Few of these come with an errno. The manual's answer to the first two is the limit on locked memory.
	{Pattern: "%: cannot create cq", Kind: evidence.OutOfMemory, Uses: record.MVAPICH},
	{Pattern: "Cannot register vbuf region", Kind: evidence.OutOfMemory, Uses: record.MVAPICH},
	{Pattern: "to create qp % rank", Kind: evidence.AdapterLimit, Reason: evidence.QueuePairs, Uses: record.MVAPICH},
	{Pattern: "Failed to modify QP to RTR", Fold: func(p *scan.Process, m scan.Message) {
		if len(p.Facts.Libraries) > 0 && p.Facts.Libraries[0].Name == record.MVAPICH {
			p.Add(m.Clue(evidence.AddressFailed, ""))
		}
	}},
	{Pattern: "No HCAs found on the system", Kind: evidence.FabricFailed, Reason: evidence.NoDevice, Uses: record.MVAPICH},
	{Pattern: "No active HCAs found on the system", Kind: evidence.FabricFailed, Reason: evidence.NoDevice, Uses: record.MVAPICH},
	{Pattern: "No IB device found", If: inStack, Kind: evidence.FabricFailed, Reason: evidence.NoDevice},
	{Pattern: "Failed to open HCA", Kind: evidence.FabricFailed, Reason: evidence.NoDevice, Uses: record.MVAPICH},
	{Pattern: "Not enough ports are in active state", Kind: evidence.PortDown, Uses: record.MVAPICH},
	{Pattern: "CMA is not available. Set MV2_SMP_USE_CMA", Kind: evidence.CMADenied, Uses: record.MVAPICH},
	{Pattern: "Error in initializing MVAPICH2 ptmalloc library", Uses: record.MVAPICH},
}

func mvapichVersion(p *scan.Process, m scan.Message) { uses(p, record.MVAPICH, m.Word(0)) }

// mvapichLine looks for an error among a line's first words. Warnings and debugging output have this prefix too.
func mvapichLine(p *scan.Process, m scan.Message, function string) {
	const most = 12
	p.Uses(record.MVAPICH, "")
	if _, n := scan.Match(m.Text[m.N:], " Failed to automatically detect"); n > 0 { // the run goes on, less well tuned
		return
	}
	count := 0
	for word := range m.Following {
		word, count = strings.ToLower(word), count+1
		if count > most || function == "print_backtrace" || scan.ContainsAny(word, "warning", ":mpi") {
			return
		}
		if scan.ContainsAny(word, "error", "fail", "fatal", "abort", "cannot", "could", "unable", "died", "terminated") {
			p.Add(m.Clue(evidence.Aftermath, evidence.Cleanup))
			return
		}
		if strings.HasSuffix(word, ".") {
			return
		}
	}
}

func completion(p *scan.Process, m scan.Message, status int, rank string) {
	c := verbs.Status(status)
	c.Peer, c.Text = "rank "+rank, m.Rest()
	p.Uses(record.MVAPICH, "")
	p.Add(c)
}
