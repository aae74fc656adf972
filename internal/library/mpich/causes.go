package mpich

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
)

// causeLines are the texts of a stack's innermost frame, from the errnames.txt files.
var causeLines = []scan.Entry{
	// ch4
	{Pattern: "OFI % failed (", Fold: ofiFailed},
	{Pattern: "OFI % % failed (", Fold: ofiFailed},
	{Pattern: "OFI % % % failed (", Fold: ofiFailed},
	{Pattern: "OFI get address vector map failed", Kind: evidence.AddressFailed, Reason: evidence.AddressMap},
	{Pattern: "No valid libfabric provider", Kind: evidence.FabricFailed, Reason: evidence.NoProvider,
		Component: evidence.Libfabric},
	{Pattern: "OFI fi_getinfo() failure", Kind: evidence.FabricFailed, Reason: evidence.NoProvider, Component: evidence.Libfabric},
	{Pattern: "ucx function returned with failed status(% % % *)", Fold: ucxFailed},
	{Pattern: "returned failed request in UCX netmod(% % % *)", Fold: ucxFailed},
	{Pattern: "process_vm_readv failed (errno 1)", Kind: evidence.CMADenied},
	{Pattern: "process_vm_readv failed (errno 14)", Kind: evidence.Unrecognised, Reason: evidence.BadBuffer},

	// ch3 over TCP
	{Pattern: "Communication error with rank", Fold: rankFailed},
	{Pattern: "socket closed", If: inStack, Kind: evidence.Echo},
	{Pattern: "from socket failed - ", If: inStack, Fold: socketFailed},
	{Pattern: "to socket failed - ", If: inStack, Fold: socketFailed},
	{Pattern: "unable to connect to rank % using business card", Kind: evidence.ConnectFailed},
	{Pattern: "[ch3:sock] failed to conn", Kind: evidence.ConnectFailed},
	{Pattern: "gethostbyname failed, % (errno", Kind: evidence.AddressFailed, Reason: evidence.HostName},

	{Pattern: "unable to allocate shared memory", If: inStack, Kind: evidence.ShmFailed},
	{Pattern: "unable to attach to shared memory", If: inStack, Kind: evidence.ShmFailed},
	{Pattern: "MPIU_SHMW_Seg_create_attach_templ(%:", If: inStack,
		Kind: evidence.ShmFailed}, // up to 3.2, whose text is a bare "open failed"

	{Pattern: "PMIx_Init failed (launcher not compatible", Kind: evidence.PMIMissing},
	{Pattern: "PMI_Init returned", Kind: evidence.PMIMissing},
	{Pattern: "PMIX_Init returned", Kind: evidence.PMIMissing},
	{Pattern: "PMI_Get_appnum returned", Kind: evidence.PMIMissing}, // the first request; later ones fail after a peer's end too
	{Pattern: "PMI2_Job_GetId returned", Kind: evidence.PMIMissing},
	{Pattern: "PMI2 init with process manager failed", Kind: evidence.PMIMissing},
	{Pattern: "Runtime environment uses unsupported PMI version", Kind: evidence.PMIMissing, Reason: pmiVersion},
	// The PMI client (src/pmi). It has no descriptor where the launcher gave it none, and loses it when the launcher ends.
	{Pattern: "This singleton init program attempted to access some feature", Unsigned: true, Kind: evidence.PMIMissing},
	{Pattern: "write_line error; fd=%", Unsigned: true, Fold: pmiWriteFailed},
	{Pattern: "PMIU_write error; fd=%", Unsigned: true, Fold: pmiWriteFailed},
	{Pattern: "Process manager needs a different PMI version", Unsigned: true, Kind: evidence.PMIMissing,
		Reason: pmiVersion},
	{Pattern: "key [-NONEXIST-KEY] was not found", Unsigned: true, Kind: evidence.Noise, Reason: "no-such-key"},
	{Pattern: "Invalid rank has value % but must be nonnegative and less than %", Fold: func(p *scan.Process, m scan.Message) {
		if m.Int(1) == 1 && m.Int(0) > 0 {
			p.Add(evidence.Clue{Kind: evidence.Singleton, Reason: evidence.WorldOfOne, Text: m.Quote()})
		}
	}},
}

// inStack reports whether a fatal error has begun. Any program might print some of the words that then follow.
func inStack(p *scan.Process) bool { return p.Facts.Has(evidence.Aftermath) }

func pmiWriteFailed(p *scan.Process, m scan.Message) {
	switch _, first := m.Find("buf=:cmd=init "); {
	case m.Word(0) == "-1" && !aborts(m):
		p.Add(m.Clue(evidence.PMIMissing, ""))
	case first:
		p.Add(m.Clue(evidence.PMIMissing, pmiClosed))
	default:
		p.Add(m.Clue(evidence.Aftermath, evidence.Cleanup))
	}
}

// aborts reports whether a command to PMI is that of MPI_Abort, which a program that was started alone sends too.
func aborts(m scan.Message) bool {
	_, n := scan.Match(m.Text[m.N:], " buf=:cmd=abort")
	return n > 0
}

// transferErrors are the words of libfabric, of its cxi provider and of UCX for a transfer that failed.
var transferErrors = []struct {
	words  []string
	kind   evidence.Kind
	reason evidence.Reason
}{
	{[]string{"VNI_NOT_FOUND"}, evidence.FabricFailed, evidence.NoVNI},
	{[]string{"UNDELIVERABLE", "timed out", "No route to host", "Endpoint timeout"}, evidence.PeerTimeout, evidence.Undeliverable},
	{[]string{"PTLTE_NOT_FOUND", "CANCELED", "Connection reset", "Connection refused", "not connected", "Broken pipe"},
		evidence.Echo, ""},
}

func transferError(text string) evidence.Clue {
	for _, e := range transferErrors {
		if scan.ContainsAny(text, e.words...) {
			c := evidence.Clue{Kind: e.kind, Reason: e.reason}
			if scan.ContainsAny(text, "_NOT_FOUND", "UNDELIVERABLE") { // return codes of Slingshot's adapter
				c.Component = cxi
			}
			return c
		}
	}
	return evidence.Clue{Kind: evidence.Aftermath}
}

// ofiFailed reads "OFI WHAT failed (file:line:function:ERROR)", and from 4.2 "OFI call WHAT failed (default nic=NAME: ERROR)".
func ofiFailed(p *scan.Process, m scan.Message) {
	what := " " + m.Word(0) + " " + m.Word(1) + " " + m.Word(2) + " "
	var detail string
	for _, form := range []string{"default nic=%: *)", "*)"} {
		if f, n := scan.Match(m.Text[m.N:], form); n > 0 {
			detail, m.N = f.Word(0)+":"+f.Word(1), m.N+n
			break
		}
	}
	detail = strings.TrimSuffix(detail, ":")
	errno := detail[strings.LastIndex(detail, ":")+1:]
	opens := scan.ContainsAny(what, "open", "enable", "create", "fabric", "domain", "endpoint", " ep ", " bind ")
	c := transferError(errno)
	switch {
	case scan.ContainsAny(what, "getinfo", "addrinfo"):
		c = evidence.Clue{Kind: evidence.FabricFailed, Reason: evidence.NoProvider, Component: evidence.Libfabric}
	case scan.ContainsAny(what, " registration", "mr_reg"):
		c = verbs.Call("reg_mr", errno)
	case scan.ContainsAny(what, "vector map", "avmap"):
		c = evidence.Clue{Kind: evidence.AddressFailed, Reason: evidence.AddressMap}
	case opens && !strings.Contains(what, "close"):
		c = evidence.Clue{Kind: evidence.FabricFailed, Reason: evidence.NoEndpoint, Component: evidence.Libfabric}
	}
	if nic, _, _ := strings.Cut(detail, ":"); fabric.FamilyNamed(nic) != 0 {
		c.Device = nic
	}
	c.Text = withoutPlace(m.Quote())
	p.Add(c)
}

func ucxFailed(p *scan.Process, m scan.Message) {
	c := transferError(m.Word(3))
	switch m.Word(3) {
	case "Destination is unreachable":
		c = evidence.Clue{Kind: evidence.Unreachable, Component: evidence.UCX}
	case "No such device":
		c = evidence.Clue{Kind: evidence.FabricFailed, Reason: evidence.NoDevice, Component: evidence.UCX}
	case "Shared memory error":
		c = evidence.Clue{Kind: evidence.ShmFailed}
	}
	c.Text = m.Quote()
	p.Add(c)
}

// rankFailed reads nemesis' error about a peer. A failed connect is the one that has its errno right after the rank (socksm.c).
func rankFailed(p *scan.Process, m scan.Message) {
	c := m.Clue(evidence.Echo, "")
	f, _ := scan.Match(m.Text[m.N:], " %")
	rank, connecting := strings.CutSuffix(f.Word(0), ":")
	if isNumber([]byte(rank)) {
		c.Peer = "rank " + rank
	} else { // wrapping put "2: " where srun's labels stand
		connecting = true
	}
	if connecting && scan.ContainsAny(m.Errno(), "refused", "timed out", "No route", "unreachable") {
		c.Kind = evidence.ConnectFailed
	}
	p.Add(c)
}

func socketFailed(p *scan.Process, m scan.Message) { p.Add(scan.SocketError(m)) }
