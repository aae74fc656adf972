package openmpi

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
)

// failureLines are the errors of the BTLs and MTLs, and of a rank that ends.
var failureLines = []scan.Entry{
	{Pattern: "btl_openib_component.c:%] from % to: % error polling *status number %", Fold: func(_ *scan.Process, m scan.Message) {
		name, n := scan.Match(m.Before, "[[%],%]")
		p := m.From(scan.Origin{Host: m.Fields[1], World: name[0], Rank: name.Int(1), Ranked: n > 0})
		routeTo(p, []byte("openib"), name[0], m.Fields[2], m)
		c := verbs.Status(m.Int(4))
		c.Peer = m.Word(2)
		verbs.Add(p, m, c, "")
	}},
	{Pattern: "error polling % CQ with status *status number %", Fold: func(p *scan.Process, m scan.Message) {
		verbs.Add(p, m, verbs.Status(m.Int(2)), "")
	}},
	{Pattern: "btl_%.c:%:%]", Errors: btlErrors, Fold: func(p *scan.Process, m scan.Message) {
		_, failed := m.Find(" failed")
		if failed || strings.Contains(strings.ToLower(m.Rest()), " error") { // a debug build's chatter has the same form
			p.Add(m.Clue(evidence.Unrecognised, ""))
		}
	}},
	{Pattern: "pml_ob1_%.c:% FATAL", Kind: evidence.Aftermath},
	{Pattern: "Error returned from fi_cq_read%", Fold: lost},
	{Pattern: "mtl_ofi.h:*fi_% failed", Fold: lost},
	{Pattern: "too many retries sending message to %, giving up", Kind: evidence.PeerTimeout}, // udcm
	{Pattern: "PSM2 EP connect error (*):", Fold: psmConnect},
	{Pattern: "PSM EP connect error (*):", Fold: psmConnect},
	{Pattern: "shmem: mmap: an error occurred while determining", Kind: evidence.ShmFailed},
	{Pattern: "create_and_attach: unable to create shared memory", Kind: evidence.ShmFailed},

	{Pattern: "%: % - mca_coll_%()", Errors: collectiveErrors, Fold: func(p *scan.Process, m scan.Message) {
		if strings.HasSuffix(m.Word(0), "Error") { // hcoll's and ucc's verbose lines have the same form
			p.Add(m.Clue(evidence.Unrecognised, ""))
		}
	}},
	{Pattern: "LOG_CAT_ML] component % is not available", Kind: evidence.Noise, Reason: "hcoll"},
	{Pattern: "ml_discover_hierarchy exited with error", Kind: evidence.Noise, Reason: "hcoll"},
	{Pattern: "LOG_CAT_P2P] UCP worker does not"}, // hcoll's worker, not that of pml ucx

	{Pattern: "mca_btl_%.so(", Fold: func(p *scan.Process, m scan.Message) { // a page of a full file system cannot be touched
		busError := func(c evidence.Clue) bool { return c.Signal == evidence.SIGBUS }
		if fabric.StaysOnNode(m.Word(0)) && slices.ContainsFunc(p.Facts.Clues, busError) {
			p.Add(m.Clue(evidence.ShmFailed, ""))
		}
	}},
	{Pattern: "Signal: *(%)", Fold: func(p *scan.Process, m scan.Message) { crashed(p, m, m.Byte(1)) }},
	{Pattern: "libc.so.6(abort+%", Fold: func(p *scan.Process, m scan.Message) { crashed(p, m, evidence.SIGABRT) }}, // a frame
}

var btlErrors = []scan.Entry{
	{Pattern: "error creating qp", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "create_qp") }},
	{Pattern: "error creating cq", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "create_cq") }},
	{Pattern: "error creating address handle", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "create_ah") }},
	{Pattern: "error modifing QP to RTR", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "modify_qp") }},
	{Pattern: "error registering %", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "reg_mr") }},
	{Pattern: "error obtaining device % for %", Fold: func(p *scan.Process, m scan.Message) {
		p.Add(evidence.Clue{Kind: evidence.DeviceFailed, Device: m.Word(1), Reason: cannotOpen, Text: m.Rest()})
	}},
	{Pattern: "recv(%) failed", Fold: lost},
	{Pattern: "fi_cq_readerr", Fold: lost},
	{Pattern: "send() failed", Fold: lost},
	{Pattern: "remote peer unexpectedly closed connection", Kind: evidence.Echo},
}

// After these, the component declines and the next one serves.
var collectiveErrors = []scan.Entry{
	{Pattern: "Hcol library init failed", Kind: evidence.Noise, Reason: "hcoll"},
	{Pattern: "UCC library doesn't support MPI_THREAD_MULTIPLE", Kind: evidence.Noise, Reason: "ucc"},
}

func call(p *scan.Process, m scan.Message, name string) {
	c := verbs.Call(name, m.Errno())
	if c.Kind == evidence.FabricFailed {
		c.Kind, c.Reason = evidence.Unrecognised, ""
	}
	verbs.Add(p, m, c, "")
}

func lost(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Lost(m.Errno()), "") }

func psmConnect(p *scan.Process, m scan.Message) {
	if m.Word(0) == "Endpoint could not be reached" {
		p.Add(m.Clue(evidence.Unreachable, ""))
	} else {
		verbs.Add(p, m, verbs.Lost(m.Word(0)), "")
	}
}

func crashed(p *scan.Process, m scan.Message, signal uint8) {
	if m.Origin().PID != 0 {
		p.Add(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Signal, Signal: signal, Text: m.Quote()})
	}
}

// failureHelp are the help messages of failures, and the fields that only they have.
var failureHelp = []scan.Entry{
	{Help: true, Kind: evidence.PeerTimeout, Pattern: "The InfiniBand retry count between two MPI processes has been"},
	{
		Help:    true,
		Kind:    evidence.PeerTimeout,
		Reason:  evidence.NotReady,
		Pattern: "The OpenFabrics \"receiver not ready\" retry count",
	},
	{Help: true, Kind: evidence.Echo, Pattern: "An MPI communication peer process has unexpectedly disconnected"},
	{Help: true, Kind: evidence.AddressFailed, Pattern: "The RDMA CM returned an event error while attempting to make a"},
	{Help: true, Kind: evidence.AddressFailed, Reason: evidence.BadGID, Pattern: "tried to use a GID index that was too large"},
	{Help: true, Kind: evidence.AdapterLimit, Reason: evidence.QueuePairs, Pattern: "A process failed to create a queue pair"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "The OpenFabrics stack has reported a network error event"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "The Open MPI receive queue configuration for the OpenFabrics devices"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "Open MPI detected two different OpenFabrics transport types"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "WARNING: Open MPI failed to handshake with a connecting peer MPI"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "WARNING: The accept(3) system call failed on a TCP socket"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "create an internal queue. This typically indicates a failed"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "Error obtaining unique transport key from"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "call to cu% failed. This is % unrecoverable error"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "call to cu% failed. This means the GPU RDMA protocol"},
	{Help: true, Kind: evidence.Unrecognised, Pattern: "help-mpi-common-cuda.txt / cuIpcGetMemHandle failed"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "The OFI MTL was not able to find endpoint information for a remote"},
	{Help: true, Kind: evidence.ShmFailed, Reason: evidence.NoSpace, Pattern: "It appears as if there is not enough space for %"},
	{Help: true, Kind: evidence.ShmFailed, Pattern: "A system call failed during *memory"},
	{Help: true, Kind: evidence.ForkUnsafe, Pattern: "\"fork()\" system call to create a child process"},
	{Help: true, Kind: evidence.ForkUnsafe, Pattern: "help-%-runtime.txt / %:warn-fork"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "It looks like *failed for some reason"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "An error occurred in MPI_%"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "Local abort before MPI_INIT completed"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "mpi4py.MPI.Exception:"},

	{Pattern: "Peer host: %", Field: scan.Peer},
	{
		Pattern: "System call: unlink(2)",
		Field:   func(c *evidence.Clue, _ scan.Fields) { c.Kind = evidence.Aftermath },
	}, // mpirun cleaned up first
	{Pattern: "Error: No space left on device", Field: func(c *evidence.Clue, _ scan.Fields) {
		if c.Kind == evidence.ShmFailed {
			c.Reason = evidence.NoSpace
		}
	}},
	{Pattern: "call: open(2) *Permission denied", Field: func(c *evidence.Clue, _ scan.Fields) {
		if c.Kind == evidence.ShmFailed {
			c.Reason = evidence.NotWritable
		}
	}},
	{Pattern: "Error: Cannot allocate memory (errno=12)", Field: func(c *evidence.Clue, _ scan.Fields) { // of openib's first queue
		if c.Kind == evidence.Unrecognised {
			c.Kind = evidence.OutOfMemory
		}
	}},
	{Pattern: "Error: No free contexts could be obtained", Field: func(c *evidence.Clue, _ scan.Fields) {
		c.Kind, c.Reason, c.Component = evidence.AdapterLimit, evidence.Contexts, ""
	}},
	{Pattern: "(IBV_EVENT_PORT_ERR)", Field: func(c *evidence.Clue, _ scan.Fields) {
		c.Kind, c.Reason = evidence.PortDown, evidence.WentDown
	}},
	{Pattern: "MPI_ERR_%:", Kind: evidence.Aftermath, Field: func(c *evidence.Clue, f scan.Fields) {
		switch class := f.Word(0); {
		case c.Kind == evidence.Aftermath && !slices.Contains(ownErrors, class):
			c.Kind, c.Reason = evidence.RunFailed, evidence.BadCall
		case c.Reason == creating && class == "WIN":
			c.Reason = evidence.NoOSC
		}
	}},
}

// ownErrors are the error classes that do not blame the program's arguments.
var ownErrors = []string{"OTHER", "INTERN", "UNKNOWN", "NO_MEM", "PROC_FAILED", "SPAWN"}
