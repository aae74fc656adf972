package ofi

import (
	"bytes"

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
	{Pattern: "PSM2 no hfi units are available", Fold: psm2Failed},
	{Pattern: "PSM2 can't open hfi unit", Fold: psm2Failed},
	{Pattern: "hfi_wait_for_device: The % device failed to appear", Fold: psm2Failed},
	{Pattern: "ipath_wait_for_device: The % device failed to appear", Fold: psmFailed},
	{Pattern: "can't open /dev/ipath", Fold: psmFailed},
	{Pattern: "PSM3 can't open nic unit", Fold: func(p *scan.Process, m scan.Message) { // it was chosen, so MPI_Init fails or hangs
		cannotOpen(p, m, "psm3")
		p.Add(m.Clue(evidence.Aftermath, ""))
	}},
	{
		Pattern: "PSM2 no hfi units are active",
		Fold:    func(p *scan.Process, m scan.Message) { signer(p, m).Add(m.Clue(evidence.PortDown, "")) },
	},

	{Pattern: "hfi_userinit: mmap of", Fold: func(p *scan.Process, m scan.Message) { mapFailed(p, m, "psm2") }},
	{
		Pattern: "hfi_userinit% *assign_context command failed",
		Fold:    func(p *scan.Process, m scan.Message) { assignFailed(p, m, "psm2") },
	},
	{
		Pattern: "ipath_userinit: assign_context command failed",
		Fold:    func(p *scan.Process, m scan.Message) { assignFailed(p, m, "psm") },
	},
	{Pattern: "map_hfi_mem: mmap of", Fold: func(p *scan.Process, m scan.Message) { mapFailed(p, m, "psm2") }},
	{Pattern: "PSM2 found 0 available contexts", Fold: noContext},
	{Pattern: "No free InfiniPath contexts", Fold: noContext},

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
	{Pattern: "Trying to connect *on a different subnet", Fold: func(p *scan.Process, m scan.Message) {
		signer(p, m).Add(m.Clue(evidence.AddressFailed, ""))
	}},

	{Pattern: "Detected connection timeout: *(err=", Fold: func(p *scan.Process, m scan.Message) {
		signer(p, m).Add(m.Clue(evidence.PeerTimeout, ""))
	}},

	{Pattern: "Error creating shared memory object in", Fold: sharedMemory},
	{Pattern: "Error opening remote shared memory object", Fold: sharedMemory},
	{Pattern: "could not set up shared memory segment (err=", Fold: sharedMemory},
	{Pattern: "Assertion failure at %.%:", Fold: unrecognised},
	{Pattern: "terminated with signal % at PC=", Unsigned: true, Kind: evidence.RunFailed, Reason: evidence.Signal,
		Takes: func(c *evidence.Clue, f scan.Fields) { c.Signal = f.Byte(0) }},
	{Pattern: "Error setting size of shared memory object", Fold: sharedMemory},
	{Pattern: "Received eager message(s) *from an unknown process", Fold: unrecognised},
}

// signer returns the process of the "host.pid" that PSM and PSM2 glue to a message.
func signer(p *scan.Process, m scan.Message) *scan.Process {
	dot := bytes.LastIndexByte(m.Before, '.')
	pid := scan.Fields{m.Before[dot+1:]}.Int(0)
	if dot <= 0 || pid == 0 {
		return p
	}
	return m.From(scan.Origin{Host: m.Before[:dot], PID: pid})
}

func psmFailed(p *scan.Process, m scan.Message)  { cannotOpen(p, m, "psm") }
func psm2Failed(p *scan.Process, m scan.Message) { cannotOpen(p, m, "psm2") }

func cannotOpen(p *scan.Process, m scan.Message, library string) {
	signer(p, m).Add(evidence.Clue{Kind: evidence.FabricFailed, Component: library, Text: m.Rest()})
}

func noContext(p *scan.Process, m scan.Message) {
	signer(p, m).Add(m.Clue(evidence.AdapterLimit, evidence.Contexts))
}

// assignFailed reads why the driver gave no context. PSM2 tries again, and the later tries fail for another reason.
func assignFailed(p *scan.Process, m scan.Message, library string) {
	if m.Errno() == "Device or resource busy" {
		noContext(p, m)
	} else {
		cannotOpen(p, m, library)
	}
}

func mapFailed(p *scan.Process, m scan.Message, library string) {
	switch m.Errno() {
	case "Resource temporarily unavailable": // mmap's word for the limit on locked memory
		signer(p, m).Add(m.Clue(evidence.OutOfMemory, ""))
	case "Operation not permitted":
		signer(p, m).Add(evidence.Clue{Kind: evidence.FabricFailed, Reason: evidence.ExecutableStack, Component: library,
			Text: m.Rest()})
	default:
		cannotOpen(p, m, library)
	}
}

func psm3Call(p *scan.Process, m scan.Message, name, device string) {
	c := verbs.Call(name, m.Errno())
	if c.Kind == evidence.FabricFailed || c.Kind == evidence.Unrecognised {
		c.Kind, c.Component = evidence.FabricFailed, "psm3"
	}
	verbs.Add(p, m, c, device)
}

func sharedMemory(p *scan.Process, m scan.Message) {
	signer(p, m).Add(m.Clue(evidence.ShmFailed, ""))
}

func unrecognised(p *scan.Process, m scan.Message) {
	signer(p, m).Add(m.Clue(evidence.Unrecognised, ""))
}
