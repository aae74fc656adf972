package gloo

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// The reasons that only Gloo's lines give.
const (
	loopback    evidence.Reason = "loopback"
	noInterface evidence.Reason = "no-interface"
)

// lines are from gloo/transport/tcp and from PyTorch's ProcessGroupGloo.cpp. An exception starts with its source file.
var lines = []scan.Entry{
	{Pattern: "Unable to resolve hostname to a (local) address. Using the loopback", Fold: func(_ *scan.Process, m scan.Message) {
		scan.State[setup](m.Unsigned()).onLoopback = true
	}},
	{Pattern: "Gloo connectFullMesh failed with [%]", Fold: connectFailed},
	{Pattern: "gloo/transport/tcp/%]", Errors: failures, Kind: evidence.Unrecognised, Reported: true},
	{Pattern: "Rank % failed to pass monitoredBarrier", Fold: awaited},
	{Pattern: "Ranks *failed to pass monitoredBarrier", Fold: awaited},
}

var failures = []scan.Entry{
	{Pattern: "failed to connect, willRetry=1"},
	{Pattern: "failed to connect, willRetry=0", Fold: connectFailed},
	{Pattern: "Unable to find address for", Fold: report(evidence.FabricFailed, noInterface)},
	{Pattern: "connect [%]", Fold: connectFailed},
	{Pattern: "Connect timeout", Fold: connectFailed},
	{Pattern: "timed out connecting", Fold: connectFailed},
	{Pattern: "ss1.ss_family == ss2.ss_family", Fold: connectFailed}, // one rank has IPv4 and another IPv6
	{Pattern: "SO_ERROR:", Fold: connectFailed},
	{Pattern: "Connection closed by peer", Fold: report(evidence.Echo, "")},
	{Pattern: "Read error", Fold: socketFailed},
	{Pattern: "writev [", Fold: socketFailed},
	{Pattern: "Socket closed", Fold: report(evidence.Echo, "")},
	{Pattern: "Timed out waiting % for", Fold: report(evidence.PeerTimeout, evidence.Watchdog)},
}

// setup is what the ranks said while they set up their connections. Their lines have no prefix, so it is one for all.
type setup struct{ onLoopback bool }

// peer returns the address in "[10.0.0.2]:4711".
func peer(m scan.Message) string {
	for _, before := range []string{" [%]:", "=[%]:"} {
		if f, found := m.Find(before); found && strings.Trim(f.Word(0), "0123456789abcdef.:") == "" {
			return f.Word(0)
		}
	}
	return ""
}

func report(kind evidence.Kind, reason evidence.Reason) func(*scan.Process, scan.Message) {
	return func(_ *scan.Process, m scan.Message) {
		m.Report(evidence.Clue{Kind: kind, Reason: reason, Peer: peer(m), Text: m.Rest()})
	}
}

func connectFailed(_ *scan.Process, m scan.Message) {
	c := evidence.Clue{Kind: evidence.ConnectFailed, Peer: peer(m), Text: m.Rest()}
	if scan.State[setup](m.Unsigned()).onLoopback || strings.HasPrefix(c.Peer, "127.") || c.Peer == "::1" {
		c.Reason = loopback
	}
	m.Report(c)
}

func socketFailed(_ *scan.Process, m scan.Message) {
	c := scan.SocketError(m)
	c.Peer = peer(m)
	m.Report(c)
}

func awaited(_ *scan.Process, m scan.Message) {
	m.Report(evidence.Clue{Kind: evidence.Awaited, Ranks: strings.ReplaceAll(m.Word(0), " ", ""), Text: m.Rest()})
}
