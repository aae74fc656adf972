package openmpi

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// ucxLines are the messages of pml ucx and of the code that it shares with osc ucx.
var ucxLines = []scan.Entry{
	{Pattern: "connecting to proc. %", Fold: inferPML},
	{Pattern: "mca_pml_ucx_open", Fold: func(p *scan.Process, _ scan.Message) { isOpenMPI(p) }},
	{Pattern: "support level is none", Kind: evidence.UCXDeclined, Reason: evidence.NoTransport},
	{Pattern: "support level is transports only", Kind: evidence.UCXDeclined, Reason: OtherDevices},
	{Pattern: "%/% matched transport list but not device list", Fold: ucxDevice},
	{Pattern: "%/% matched both transport and device list", Fold: ucxDevice},
	{Pattern: "UCP worker does not support MPI_THREAD_MULTIPLE", Kind: evidence.UCXDeclined, Reason: evidence.Threads},
	{Pattern: "disabled because the run-time UCX version is %", Kind: evidence.UCXDeclined, Reason: ucxVersion},
	{Pattern: "pml_ucx_component.c:% returning priority %", Fold: func(p *scan.Process, m scan.Message) {
		const outbidsAll = 51 // its bid on an adapter of pml_ucx_devices; on others it bids 19, less than ob1
		if m.Int(1) >= outbidsAll {
			inferPML(p, m)
		} else {
			p.Note(evidence.Clue{Kind: evidence.UCXDeclined, Reason: OtherDevices}, m)
		}
	}},

	{Pattern: "pml_ucx% Error:", Kind: evidence.Unrecognised, Errors: ucxErrors},
	{Pattern: "osc_ucx% Error:", Kind: evidence.Unrecognised, Errors: ucxErrors},
	{Pattern: "common_ucx% Error:", Kind: evidence.Unrecognised, Errors: ucxErrors},
}

var ucxErrors = []scan.Entry{
	{Pattern: "Failed to create UCP worker", Kind: evidence.FabricFailed, Component: evidence.UCX},
	{Pattern: "OSC UCX component priority set inside component query failed", Kind: evidence.Noise, Reason: "osc-ucx-priority"},
	{Pattern: "Failed to receive UCX worker address: Not found", Kind: evidence.PMLMismatch, Component: evidence.UCX},
	{Pattern: "ucp_ep_create(proc=%) failed", Fold: func(p *scan.Process, m scan.Message) {
		inferPML(p, m)
		c := evidence.Clue{Kind: evidence.Unreachable, Component: evidence.UCX, Peer: "rank " + m.Word(0), Text: m.Quote()}
		switch m.Errno() {
		case "Destination is unreachable":
		case "Shared memory error":
			c.Kind, c.Component = evidence.ShmFailed, ""
		default:
			c.Kind, c.Reason, c.Component = evidence.Aftermath, fromUCX, ""
		}
		p.Add(c)
	}},
	{Pattern: "Failed to connect to proc: %,", Kind: evidence.Unreachable, Component: evidence.UCX}, // up to 3.1
	{Pattern: "Failed to resolve UCX endpoint for rank %", Fold: func(p *scan.Process, m scan.Message) {
		if !p.Facts.Has(evidence.Aftermath) && !p.Facts.Has(evidence.ShmFailed) { // it follows ucp_ep_create's error
			p.Note(evidence.Clue{Kind: evidence.Unreachable, Component: evidence.UCX}, m)
		}
	}},
	{Pattern: "ucx *failed:", Fold: func(p *scan.Process, m scan.Message) {
		inferPML(p, m)
		lost(p, m)
	}},
	{Pattern: "% failed:", Fold: lost},
}

func ucxDevice(p *scan.Process, m scan.Message) {
	p.Note(evidence.Clue{Kind: evidence.UCXDeviceFound, Device: strings.TrimSuffix(m.Word(1), ":")}, m)
}
