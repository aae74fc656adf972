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
	{Pattern: "Can't find PKEY INDEX", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.AddressFailed, evidence.BadPKey)
	}},
	{Pattern: "RDMA CM Address error: rdma cma event", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.AddressFailed, "")
	}},
	{Pattern: "RDMA CM Unreachable error: rdma cma event", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.PeerTimeout, "")
	}},

	// Few of these come with an errno. The manual's answer to the first two is the limit on locked memory.
	{Pattern: "%: cannot create cq", Fold: mvapichMemlock},
	{Pattern: "Cannot register vbuf region", Fold: mvapichMemlock},
	{Pattern: "to create qp % rank", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.AdapterLimit, evidence.QueuePairs)
	}},
	{Pattern: "Failed to modify QP to RTR", Fold: func(p *scan.Process, m scan.Message) {
		if len(p.Facts.Libraries) > 0 && p.Facts.Libraries[0].Name == record.MVAPICH {
			p.Add(m.Clue(evidence.AddressFailed, ""))
		}
	}},
	{Pattern: "No HCAs found on the system", Fold: mvapichNoDevice},
	{Pattern: "No active HCAs found on the system", Fold: mvapichNoDevice},
	{Pattern: "No IB device found", Fold: func(p *scan.Process, m scan.Message) {
		inStack(p, m.Clue(evidence.FabricFailed, evidence.NoDevice))
	}},
	{Pattern: "Failed to open HCA", Fold: mvapichNoDevice},
	{Pattern: "Not enough ports are in active state", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.PortDown, "")
	}},
	{Pattern: "CMA is not available. Set MV2_SMP_USE_CMA", Fold: func(p *scan.Process, m scan.Message) {
		mvapichFailed(p, m, evidence.CMADenied, "")
	}},
	{Pattern: "Error in initializing MVAPICH2 ptmalloc library", Fold: func(p *scan.Process, _ scan.Message) {
		p.Uses(record.MVAPICH, "")
	}},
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
		if count > most || function == "print_backtrace" || containsAny(word, "warning", ":mpi") {
			return
		}
		if containsAny(word, "error", "fail", "fatal", "abort", "cannot", "could", "unable", "died", "terminated") {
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

func mvapichFailed(p *scan.Process, m scan.Message, kind evidence.Kind, reason evidence.Reason) {
	p.Uses(record.MVAPICH, "")
	p.Add(m.Clue(kind, reason))
}

func mvapichMemlock(p *scan.Process, m scan.Message) { mvapichFailed(p, m, evidence.OutOfMemory, "") }

func mvapichNoDevice(p *scan.Process, m scan.Message) {
	mvapichFailed(p, m, evidence.FabricFailed, evidence.NoDevice)
}
