package ofi

import (
	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
)

var psmLines = []scan.Entry{
	{Pattern: "%:rank%", Fold: func(_ *scan.Process, m scan.Message) { // PSM3's "host:rank3.program:"
		if c := m.Fields[1][0]; '0' <= c && c <= '9' {
			m.From(scan.Origin{Host: m.Fields[0], Rank: m.Int(1), Ranked: true})
		}
	}},
	{Pattern: "PSM2 no hfi units are available", Glued: true, Kind: evidence.FabricFailed, Component: "psm2"},
	{Pattern: "PSM2 can't open hfi unit", Glued: true, Kind: evidence.FabricFailed, Component: "psm2"},
	{Pattern: "hfi_wait_for_device: The % device failed to appear", Glued: true, Kind: evidence.FabricFailed, Component: "psm2"},
	{Pattern: "ipath_wait_for_device: The % device failed to appear", Glued: true, Kind: evidence.FabricFailed, Component: "psm"},
	{Pattern: "can't open /dev/ipath", Glued: true, Kind: evidence.FabricFailed, Component: "psm"},
	{Pattern: "PSM3 can't open nic unit", Glued: true, Fold: func(p *scan.Process, m scan.Message) {
		p.Add(cannotOpen(m, "psm3"))
		p.Add(m.Clue(evidence.Aftermath, "")) // It was chosen, so MPI_Init fails or hangs.
	}},
	{Pattern: "PSM2 no hfi units are active", Glued: true, Kind: evidence.PortDown},

	{Pattern: "hfi_userinit: mmap of", Glued: true, Fold: mapFailed},
	{Pattern: "hfi_userinit% *assign_context command failed", Glued: true, Fold: assignFailed("psm2")},
	{Pattern: "ipath_userinit: assign_context command failed", Glued: true, Fold: assignFailed("psm")},
	{Pattern: "map_hfi_mem: mmap of", Glued: true, Fold: mapFailed},
	{Pattern: "PSM2 found 0 available contexts", Glued: true, Kind: evidence.AdapterLimit, Reason: evidence.Contexts},
	{Pattern: "No free InfiniPath contexts", Glued: true, Kind: evidence.AdapterLimit, Reason: evidence.Contexts},

	{Pattern: "Unable to create % QP on %:", Fold: func(p *scan.Process, m scan.Message) { psm3Call(p, m, "create_qp", m.Word(1)) }},
	{
		Pattern: "Unable to create % CQ of size % on %:",
		Fold:    func(p *scan.Process, m scan.Message) { psm3Call(p, m, "create_cq", m.Word(2)) },
	},
	{Pattern: "Unable to create AH for %:", Fold: func(p *scan.Process, m scan.Message) { psm3Call(p, m, "create_ah", m.Word(0)) }},
	{
		Pattern: "Failed to modify % QP to % on %:",
		Fold:    func(p *scan.Process, m scan.Message) { psm3Call(p, m, "modify_qp", m.Word(2)) },
	},
	{Pattern: "Trying to connect *on a different subnet", Glued: true, Kind: evidence.AddressFailed},

	{Pattern: "Detected connection timeout: *(err=", Glued: true, Kind: evidence.PeerTimeout},

	{Pattern: "Error creating shared memory object in", Glued: true, Kind: evidence.ShmFailed},
	{Pattern: "Error opening remote shared memory object", Glued: true, Kind: evidence.ShmFailed},
	{Pattern: "could not set up shared memory segment (err=", Glued: true, Kind: evidence.ShmFailed},
	{Pattern: "Assertion failure at %.%:", Glued: true, Kind: evidence.Unrecognised},
	{Pattern: "terminated with signal % at PC=", Unsigned: true, Kind: evidence.RunFailed, Reason: evidence.Signal,
		Takes: func(c *evidence.Clue, f scan.Fields) { c.Signal = f.Byte(0) }},
	{Pattern: "Error setting size of shared memory object", Glued: true, Kind: evidence.ShmFailed},
	{Pattern: "Received eager message(s) *from an unknown process", Glued: true, Kind: evidence.Unrecognised},
}

func cannotOpen(m scan.Message, library string) evidence.Clue {
	return evidence.Clue{Kind: evidence.FabricFailed, Component: library, Text: m.Rest()}
}

// assignFailed reads why the driver gave no context. PSM2 tries again, and the later tries fail for another reason.
func assignFailed(library string) func(*scan.Process, scan.Message) {
	return func(p *scan.Process, m scan.Message) {
		c := cannotOpen(m, library)
		if m.Errno() == "Device or resource busy" {
			c = m.Clue(evidence.AdapterLimit, evidence.Contexts)
		}
		p.Add(c)
	}
}

func mapFailed(p *scan.Process, m scan.Message) {
	c := cannotOpen(m, "psm2")
	switch m.Errno() {
	case "Resource temporarily unavailable": // mmap's word for the limit on locked memory
		c = m.Clue(evidence.OutOfMemory, "")
	case "Operation not permitted":
		c.Reason = evidence.ExecutableStack
	}
	p.Add(c)
}

func psm3Call(p *scan.Process, m scan.Message, name, device string) {
	c := verbs.Call(name, m.Errno())
	if c.Kind == evidence.FabricFailed || c.Kind == evidence.Unrecognised {
		c.Kind, c.Component = evidence.FabricFailed, "psm3"
	}
	verbs.Add(p, m, c, device)
}
