// Package verbs knows the lines of rdma-core, and what the errors mean that other libraries pass on from it.
package verbs

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// statuses is enum ibv_wc_status, with the words of ibv_wc_status_str, of UCX's mlx5 transports and of the enum itself.
// What is not listed says only that the library or the adapter has a fault.
var statuses = []struct {
	number   int
	syndrome string // of mlx5
	names    []string
	kind     evidence.Kind
	reason   evidence.Reason
}{
	{4, "0x4", []string{"local protection", "loc_prot"}, evidence.RegistrationFailed, evidence.Protection},
	{5, "0x5", []string{"flush"}, evidence.Echo, ""},
	{8, "0x11", []string{"local access", "loc_access"}, evidence.RegistrationFailed, evidence.Protection},
	{9, "0x12", []string{"invalid request", "rem_inv_req"}, evidence.PeerFailed, ""},
	{10, "0x13", []string{"remote access", "rem_access"}, evidence.PeerFailed, evidence.RemoteAccess},
	{11, "0x14", []string{"remote op", "rem_op"}, evidence.PeerFailed, ""},
	{13, "0x16", []string{"rnr", "receive-no-ready", "receiver not ready"}, evidence.PeerTimeout, evidence.NotReady},
	{12, "0x15", []string{"retry"}, evidence.PeerTimeout, ""},
	{16, "0x22", []string{"abort"}, evidence.PeerFailed, ""},
	{20, "", []string{"response timeout", "resp_timeout"}, evidence.PeerTimeout, ""},
}

// Status returns what a work completion's status means.
func Status(number int) evidence.Clue {
	for _, s := range statuses {
		if s.number == number {
			return evidence.Clue{Kind: s.kind, Reason: s.reason}
		}
	}
	return evidence.Clue{Kind: evidence.Unrecognised}
}

// Syndrome is Status for the code that an mlx5 adapter gave, such as "0x15".
func Syndrome(code string) evidence.Clue {
	for _, s := range statuses {
		if s.syndrome == code {
			return Status(s.number)
		}
	}
	return evidence.Clue{Kind: evidence.Unrecognised}
}

// StatusNamed is Status for text that holds a status in words.
func StatusNamed(text string) evidence.Clue {
	text = strings.ToLower(text)
	for _, s := range statuses {
		if scan.ContainsAny(text, s.names...) {
			return Status(s.number)
		}
	}
	return evidence.Clue{Kind: evidence.Unrecognised}
}

// Call returns what it means that a call of libibverbs, librdmacm or mlx5dv failed with the error that strerror words so.
func Call(name, errno string) evidence.Clue {
	name = strings.ToLower(name)
	calls := func(parts ...string) bool { return scan.ContainsAny(name, parts...) }
	exhausted := errno == "Cannot allocate memory" || errno == "Out of memory"
	limited := exhausted || errno == "Resource temporarily unavailable" || errno == "No space left on device"
	clue := func(kind evidence.Kind, reason evidence.Reason) evidence.Clue {
		return evidence.Clue{Kind: kind, Reason: reason}
	}
	switch registers := calls("reg_mr", "reg_dmabuf", "umem_reg"); {
	case registers && limited:
		return clue(evidence.RegistrationFailed, evidence.NoMemory)
	case registers && errno == "Bad address":
		return clue(evidence.RegistrationFailed, evidence.BadAddress)
	case registers:
		return clue(evidence.RegistrationFailed, "")
	case calls("create_ah", "modify_qp") && (errno == "No data available" || errno == "No such device"):
		return clue(evidence.AddressFailed, evidence.BadGID)
	case calls("create_ah") && !exhausted, calls("resolve_addr", "resolve_route"),
		calls("modify_qp") && scan.ContainsAny(errno, "timed out", "unreachable", "No route"):
		return clue(evidence.AddressFailed, "")
	case calls("create_cq", "create_srq") && exhausted: // their buffers are the first memory that a process locks
		return clue(evidence.OutOfMemory, "")
	case calls("create_cq", "(cq)") && limited:
		return clue(evidence.AdapterLimit, evidence.CompletionQueues)
	case calls("create_qp", "create_srq", "obj_create", "create_ah") && limited:
		return clue(evidence.AdapterLimit, evidence.QueuePairs)
	case calls("open_device", "alloc_pd", "alloc_uar", "alloc_td") && limited:
		return clue(evidence.AdapterLimit, evidence.Contexts)
	case calls("fork_init"):
		return clue(evidence.ForkUnsafe, evidence.Refused)
	case calls("open_device", "get_device_list"):
		return clue(evidence.FabricFailed, evidence.NoAccess)
	case calls("create_", "obj_create"):
		return clue(evidence.FabricFailed, evidence.NoQueue)
	case calls("alloc_", "query_device", "query_port", "query_gid"):
		return clue(evidence.FabricFailed, "")
	}
	return clue(evidence.Unrecognised, "")
}

// Lost returns what it means that an established connection ended with an error, in the words of strerror or of UCX.
func Lost(errno string) evidence.Clue {
	switch {
	case scan.ContainsAny(errno, "Connection reset", "Broken pipe", "No such process"):
		return evidence.Clue{Kind: evidence.Echo}
	case scan.ContainsAny(errno, "timed out", "timeout", "No route to host"):
		return evidence.Clue{Kind: evidence.PeerTimeout}
	}
	return evidence.Clue{Kind: evidence.Aftermath}
}

// Add keeps one of this package's clues, with the device that it is about and the message as its text.
func Add(p *scan.Process, m scan.Message, c evidence.Clue, device string) {
	c.Device, c.Text = device, m.Rest()
	p.Add(c)
}
