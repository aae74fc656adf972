package ofi

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
)

// providerErrors are the failures of efa, psm2, psm3 and cxi.
var providerErrors = []scan.Entry{
	{Help: true, Kind: evidence.ForkUnsafe, Reason: evidence.Refused, Pattern: "EFA provider is operating in"},
	{Help: true, Kind: evidence.Aftermath, Pattern: "Libfabric EFA provider has encountered an internal error"},
	{Pattern: "Libfabric error: (-12)", Field: func(c *evidence.Clue, _ scan.Fields) {
		if c.Kind == evidence.Aftermath && c.Library == evidence.Libfabric {
			c.Kind = evidence.OutOfMemory
		}
	}},
	{Pattern: "Your application will now abort()", Unsigned: true, Kind: evidence.RunFailed},
	{Pattern: "Unresponsive receiver", Kind: evidence.PeerTimeout, Component: "efa"},
	{Pattern: "Unresponsive remote", Kind: evidence.PeerTimeout, Component: "efa"},
	{Pattern: "Unreachable remote", Kind: evidence.PeerTimeout, Component: "efa"},
	{
		Pattern: "Unable to register MR",
		Fold:    func(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Call("reg_mr", m.Errno()), "") },
	},

	{Pattern: "fi_cq_readerr: err: *, prov_err: * (%)", Fold: completion}, // rxm
	{Pattern: "epid *status: '*' (%)", Fold: completion},                  // psm3
	{Pattern: "psm2_ep_connect % error *, remote", Fold: notConnected},
	{Pattern: "psm3_ep_connect % error *, remote", Fold: notConnected},

	{Pattern: "cxil_map: write error", Unsigned: true, Kind: evidence.RegistrationFailed, Component: "cxi"},
	{Pattern: "LE resources not recovered during", Kind: evidence.AdapterLimit, Reason: evidence.MatchEntries, Component: "cxi"},
	//nolint:misspell // sic
	{Pattern: "LE resources exhuasted", Kind: evidence.AdapterLimit, Reason: evidence.MatchEntries, Component: "cxi"},
	{Pattern: "append LE. Software", Kind: evidence.AdapterLimit, Reason: evidence.MatchEntries, Component: "cxi"},
	{Pattern: "Event Queue overflow detected", Kind: evidence.AdapterLimit, Reason: evidence.CompletionQueues, Component: "cxi"},
}

// warned reads the verbs provider's "ibv_create_qp: Cannot allocate memory (12)". Its other failures come from probing too.
func warned(p *scan.Process, m scan.Message) {
	if _, function, _ := strings.Cut(m.Word(0), ":cq:"); strings.Contains(function, "_err") { // a transfer has failed
		p.Add(m.Clue(evidence.Aftermath, ""))
	}
	for call := range m.Following {
		c := verbs.Call(call, m.Errno())
		exhausted := c.Kind == evidence.AdapterLimit || c.Kind == evidence.OutOfMemory || c.Reason == evidence.NoMemory
		if exhausted && (strings.HasPrefix(call, "ibv_") || strings.HasPrefix(call, "rdma_")) {
			verbs.Add(p, m, c, "")
		}
		return
	}
}

func notConnected(p *scan.Process, m scan.Message) { verbs.Add(p, m, verbs.Lost(m.Word(1)), "") }

// completion keeps a status of verbs, if its words and its number agree. Other transports put an errno there.
func completion(p *scan.Process, m scan.Message) {
	if c := verbs.Status(m.Int(2)); c == verbs.StatusNamed(m.Word(1)) && c.Kind != evidence.Unrecognised && c.Kind != evidence.Echo {
		verbs.Add(p, m, c, "")
	}
}
