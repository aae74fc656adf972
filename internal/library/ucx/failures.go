package ucx

import (
	"strconv"
	"strings"
	"syscall"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
)

var failureLines = []scan.Entry{
	{Pattern: "UCX ERROR", Kind: evidence.Unrecognised, Errors: errorLines},
	{Pattern: "UCX FATAL", Kind: evidence.Unrecognised, Errors: errorLines},
	{Pattern: "UCC ERROR", Kind: evidence.Unrecognised, Errors: collectiveErrors},
	{Pattern: "TL_% ERROR", Kind: evidence.Unrecognised, Errors: collectiveErrors},
	{Pattern: "%:% Fatal:", Errors: errorLines, Fold: func(p *scan.Process, m scan.Message) {
		if m.Origin().PID != 0 {
			fatal(p, m)
		}
	}},
	{Pattern: "%:% UCX Fatal:", Errors: errorLines, Fold: fatal}, // 1.5
	{Pattern: "%:% Assertion `", Fold: fatal},
	{Pattern: "%:% UCX Assertion `", Fold: fatal},
	{Pattern: "Caught signal % (%", Fold: func(p *scan.Process, m scan.Message) {
		if m.Origin().PID != 0 {
			p.Add(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Signal, Signal: m.Byte(0), Text: m.Rest()})
		}
	}},
	{Pattern: "libucs.so%("}, // keeps the frames of a backtrace with their process
	{Pattern: "ucp_dt_pack+", Fold: packing},
	{Pattern: "ucp_dt_pack()", Fold: packing},

	// Failed copies and completions are fatal, and have no mark.
	{Pattern: "cma_ep.c:% process_vm_%", Fold: crossMemory},
	{Pattern: `"UCT_IB_IFACE_FMT"/%`}, // where UCX finds its source, it prints the lines around a fatal error
	{Pattern: "Transport retry count exceeded on %", Fold: func(p *scan.Process, m scan.Message) { inWords(p, m, m.Word(0)) }},
	{Pattern: "Receive-no-ready *on % (synd %", Fold: syndrome},
	{Pattern: "Remote *on % (synd %", Fold: syndrome},
	{Pattern: "Local *on % (synd %", Fold: syndrome},
	{Pattern: "Invalid request *on % (synd %", Fold: syndrome},
	{
		Pattern: "on % (synd % vend",
		Fold:    func(p *scan.Process, m scan.Message) { completion(p, m, m.Word(0), verbs.Syndrome(m.Word(1))) },
	},
	{Pattern: "Error on QP % wqe[%]: *(synd", Fold: func(p *scan.Process, m scan.Message) { inWords(p, m, "") }}, // up to 1.4
	{Pattern: "completion with error: % % %", Fold: func(p *scan.Process, m scan.Message) { inWords(p, m, "") }},
	{Pattern: "completion with error on qp %: % % %", Fold: func(p *scan.Process, m scan.Message) { // dc's, in early releases
		verbs.Add(p, m, verbs.StatusNamed(m.Quote()), "")
	}},
	{Pattern: "completion[%] with error on %: % % %", Fold: func(p *scan.Process, m scan.Message) { inWords(p, m, m.Word(1)) }},
	{Pattern: "DCI QP % wqe[", Fold: func(p *scan.Process, _ scan.Message) { failedOn(p, "dc", stateOf(p).failed.Device) }},
	{Pattern: "[rqpn %", Fold: func(p *scan.Process, m scan.Message) { // the request, in the line after its completion
		if n := len(p.Facts.Clues); n > 0 && p.Facts.Clues[n-1].Order != 0 && p.Facts.Clues[n-1].Peer == "" {
			p.Facts.Clues[n-1].Peer, p.Changed = peer(m), true
		}
	}},

	{Pattern: "UCX WARN failed to register region", Kind: evidence.RegistrationFailed}, // up to 1.4
	{Pattern: "IB Async event on %: port error", Kind: evidence.PortDown, Reason: evidence.WentDown, Takes: scan.Device},
	{Pattern: "ibv_fork_init() was disabled or failed, yet a fork()", Kind: evidence.ForkUnsafe},
	{Pattern: "UCP version is incompatible", Kind: evidence.TooOld, Reason: evidence.Mismatch},
	{Pattern: "UCX WARN UCP API version is incompatible", Kind: evidence.TooOld, Reason: evidence.Mismatch},
}

// errorLines count only behind a mark, since UCX prints many of them at lower levels when it probes or closes.
var errorLines = []scan.Entry{
	{Pattern: "mlx5dv_devx_obj_modify(%)", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "modify_qp") }},
	{Pattern: "ibv_%", Fold: func(p *scan.Process, m scan.Message) { call(p, m, m.Word(0)) }},
	{Pattern: "mlx5dv_%", Fold: func(p *scan.Process, m scan.Message) { call(p, m, m.Word(0)) }},
	{Pattern: "rdma_%", Fold: func(p *scan.Process, m scan.Message) { call(p, m, m.Word(0)) }},
	{Pattern: "failed to create % QP", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "create_qp") }},
	{Pattern: "failed to create qp", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "create_qp") }}, // up to 1.5
	{Pattern: "error modifying *to RTR:", Fold: func(p *scan.Process, m scan.Message) { call(p, m, "modify_qp") }},
	{Pattern: "uct_iface_open(%) failed", Kind: evidence.FabricFailed},
	{Pattern: "no usable transports/devices", Kind: evidence.FabricFailed, Reason: evidence.NoTransport},
	{Pattern: "No usable transports/devices", Kind: evidence.FabricFailed, Reason: evidence.NoTransport}, // up to 1.6
	{Pattern: "no *transport to", Kind: evidence.Unreachable, Component: evidence.UCX},
	{Pattern: "failed to register %", Kind: evidence.RegistrationFailed},

	{Pattern: "Invalid active_speed on %", Fold: unknownLink},
	{Pattern: "Invalid active_width on %", Fold: unknownLink},
	{Pattern: "address version mismatch", Kind: evidence.TooOld, Reason: evidence.Mismatch},
	{Pattern: "Please make sure the installed libmlx5 version matches", Kind: evidence.TooOld, Reason: evidence.Mismatch},

	{Pattern: "Invalid gid[%] on %", Fold: func(p *scan.Process, m scan.Message) {
		verbs.Add(p, m, m.Clue(evidence.AddressFailed, evidence.BadGID), m.Word(1))
	}},
	{Pattern: "failed to find a gid", Kind: evidence.AddressFailed, Reason: evidence.BadGID},
	{Pattern: "unable to find specified pkey % on", Kind: evidence.AddressFailed, Reason: evidence.BadPKey},
	{Pattern: "no valid pkey to use on", Kind: evidence.AddressFailed, Reason: evidence.BadPKey},

	{Pattern: "Not enough memory to write total of", Kind: evidence.ShmFailed, Reason: evidence.NoSpace},
	{Pattern: "shmget(size=%", Fold: sharedMemory},
	{Pattern: "shmat(shmid=%", Fold: sharedMemory},
	{Pattern: "shm_open(%", Fold: sharedMemory},
	{Pattern: "open(file_name=%", Fold: sharedMemory},
	{Pattern: "Error returned from open in attach", Fold: sharedMemory}, // up to 1.6
	{Pattern: "mm ep failed to connect to remote FIFO", Fold: sharedMemory},
	{Pattern: "process_vm_%", Fold: crossMemory},

	{Pattern: "connect(fd=%, dest_addr=%) failed", Fold: func(p *scan.Process, m scan.Message) {
		p.Add(evidence.Clue{Kind: evidence.ConnectFailed, Peer: m.Word(1), Text: m.Quote()})
	}},
	{Pattern: "reached maximum number of connection retries", Kind: evidence.ConnectFailed},
	{Pattern: "UD endpoint *: unhandled timeout error", Fold: func(p *scan.Process, m scan.Message) {
		failedOn(p, "ud", "")
		p.Add(m.Clue(evidence.PeerTimeout, ""))
	}},
	{Pattern: "recv(%", Fold: lost},
	{Pattern: "send(%", Fold: lost},
	{Pattern: "sendv(%", Fold: lost},
	{Pattern: "error '*'", Fold: func(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Lost(m.Word(0)), "") }},
	{
		Pattern: "Error *was not handled for ep",
		Fold:    func(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Lost(m.Word(0)), "") },
	}, // up to 1.3
	{Pattern: "transport error:", Fold: func(p *scan.Process, m scan.Message) {
		failedOn(p, "ud", "")
		lost(p, m)
	}},
	{Pattern: "WR flushed *(synd", Kind: evidence.Echo},

	{Pattern: "failed to allocate % bytes using md", Kind: evidence.Aftermath},
	{Pattern: "Failed to allocate memory pool", Kind: evidence.Aftermath},
	{Pattern: "failed to get the first receive descriptor", Kind: evidence.Aftermath},
}

// collectiveErrors are those of UCC, which logs as UCX does.
var collectiveErrors = []scan.Entry{
	{Pattern: "failed to attach to shmseg", Fold: sharedMemory},
	{Pattern: "ucp returned connect error:", Kind: evidence.Aftermath},
}

// fatal takes a line for UCX's only behind a place in the source as UCX writes it, since programs print such words too.
func fatal(p *scan.Process, m scan.Message) {
	if m.Word(1) == strconv.Itoa(m.Int(1)) && strings.Contains(m.Word(0), ".") {
		p.Add(m.Clue(evidence.Unrecognised, ""))
		p.Add(m.Clue(evidence.RunFailed, ""))
	}
}

// packing reads a frame in which UCX copies the program's buffer. Memory of a GPU is mapped, but not readable.
func packing(p *scan.Process, _ scan.Message) {
	for _, c := range p.Facts.Clues {
		if c.Signal == uint8(syscall.SIGSEGV) {
			p.Add(evidence.Clue{Kind: evidence.Unrecognised, Reason: evidence.BadBuffer, Text: c.Text})
		}
	}
}

func syndrome(p *scan.Process, m scan.Message) {
	completion(p, m, m.Word(1), verbs.Syndrome(m.Word(2)))
}

func inWords(p *scan.Process, m scan.Message, port string) {
	completion(p, m, port, verbs.StatusNamed(m.Quote()))
}

func completion(p *scan.Process, m scan.Message, port string, c evidence.Clue) {
	port, _, _ = strings.Cut(port, "/")
	failedOn(p, "rc", port)
	verbs.Add(p, m, c, port)
}

func failedOn(p *scan.Process, transport, port string) {
	stateOf(p).failed = evidence.Lane{Library: evidence.UCX, Transport: transport, Device: port, Use: evidence.Tag, Inferred: true}
}

func call(p *scan.Process, m scan.Message, name string) {
	c := verbs.Call(name, m.Errno())
	switch c.Kind {
	case evidence.FabricFailed, evidence.OutOfMemory:
		p.Add(evidence.Clue{Kind: evidence.FabricFailed, Reason: c.Reason, Text: m.Rest()})
	case evidence.AddressFailed:
		c.Peer = peer(m)
	}
	if c.Kind != evidence.FabricFailed {
		verbs.Add(p, m, c, first(m, "open_device(%)", " on % failed", "failed on %,", "(dev=% ", "ERROR %: ibv_", "ERROR %: mlx5dv_"))
	}
}

// peer returns the address of the other end: its IP address on RoCE, and its LID on InfiniBand.
func peer(m scan.Message) string {
	if gid := first(m, "dgid=%", "dgid %"); gid != "" {
		return strings.TrimPrefix(gid, "::ffff:")
	}
	if lid := first(m, "dlid=%", "rlid %]"); lid != "" {
		return "LID " + lid
	}
	return ""
}

// first returns the field of the first pattern that the message has.
func first(m scan.Message, patterns ...string) string {
	for _, pattern := range patterns {
		if f, found := m.Find(pattern); found {
			return f.Word(0)
		}
	}
	return ""
}

func crossMemory(p *scan.Process, m scan.Message) {
	switch m.Errno() {
	case "Operation not permitted":
		p.Add(m.Clue(evidence.CMADenied, ""))
	case "Bad address":
		p.Add(m.Clue(evidence.Unrecognised, evidence.BadBuffer))
	default:
		lost(p, m)
	}
}

func unknownLink(p *scan.Process, m scan.Message) {
	verbs.Add(p, m, m.Clue(evidence.TooOld, evidence.UnknownAdapter), strings.TrimSuffix(m.Word(0), ":"))
}

func sharedMemory(p *scan.Process, m scan.Message) {
	var reason evidence.Reason
	switch m.Errno() {
	case "No space left on device":
		reason = evidence.NoSpace
	case "Permission denied", "Operation not permitted":
		reason = evidence.NoAccess
	case "No such file or directory":
		if strings.HasPrefix(m.Word(0), "/proc/") {
			reason = evidence.NoPeer
		}
	}
	p.Add(m.Clue(evidence.ShmFailed, reason))
}

func lost(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Lost(m.Errno()), "") }
