// Package ucx knows the lines that UCX prints.
package ucx

import (
	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

var lines = []scan.Entry{
	{Pattern: "ep_cfg[%]:", Fold: func(p *scan.Process, m scan.Message) { endpoint(p, "", m) }}, // UCX 1.8 to 1.14
	{Pattern: "self cfg#%", Fold: func(p *scan.Process, m scan.Message) { endpoint(p, evidence.Self, m) }},
	{Pattern: "intra-node cfg#%", Fold: func(p *scan.Process, m scan.Message) { endpoint(p, evidence.IntraNode, m) }},
	{Pattern: "inter-node cfg#%", Fold: func(p *scan.Process, m scan.Message) { endpoint(p, "inter-node", m) }},

	{Pattern: "ep_cfg[%]", Fold: func(p *scan.Process, _ scan.Message) { stateOf(p).table = table{} }},
	{Pattern: "tagged message by ucp_tag_send", Fold: func(p *scan.Process, _ scan.Message) { stateOf(p).table.use = evidence.Tag }},
	{Pattern: "active message by ucp_am_send", Fold: func(p *scan.Process, _ scan.Message) { stateOf(p).table.use = "am" }},
	{Pattern: "remote memory % by ucp_", Fold: func(p *scan.Process, _ scan.Message) { stateOf(p).table.use = "rma" }},
	{Pattern: "eager %", Fold: protocol},
	{Pattern: "rendezvous %", Fold: protocol},
	{Pattern: "zero-copy", Fold: protocol},
	{Pattern: "short %", Fold: protocol},
	{Pattern: "copy-in", Fold: protocol},

	{Pattern: "UCX WARN device '%' is not available", Kind: evidence.DeviceMissing, Takes: missingDevice},
	{Pattern: "UCX WARN network device '%' is not available", Kind: evidence.DeviceMissing, Takes: missingDevice},
	{Pattern: "UCX WARN network devices % are not available", Kind: evidence.DeviceMissing, Takes: missingDevice},
	{Pattern: "UCX WARN transport '%' is not available", Kind: evidence.DeviceMissing, Takes: missingTransport},
	{Pattern: "UCX WARN transports % are not available", Kind: evidence.DeviceMissing, Takes: missingTransport},
	{Pattern: "Please set max locked memory (ulimit -l) to 'unlimited' (current: *)", Kind: evidence.Memlock},
	{Pattern: "Please set max locked memory (ulimit -l) to 'unlimited'", Kind: evidence.Memlock},

	{Pattern: "tag-receive descriptor % was not matched", Kind: evidence.Noise, Reason: "unfinished"},
	{Pattern: "returned to mpool ucp_", Kind: evidence.Noise, Reason: "unfinished"},

	{Pattern: "UCX INFO Version % (loaded from", Fold: func(p *scan.Process, m scan.Message) { p.Uses(evidence.UCX, m.Word(0)) }},
	{Pattern: "# Transport: %", Fold: func(_ *scan.Process, m scan.Message) { // ucx_info -d
		m.Report(evidence.Clue{Kind: evidence.Offered, Component: m.Word(0), Text: m.Quote()})
	}},
	{Pattern: "UCX_% env variable%", Fold: variables},
}

func variables(p *scan.Process, m scan.Message) {
	for rest := m.Text[m.N:]; ; {
		f, n := scan.Match(rest, " UCX_%=%")
		if n == 0 {
			return
		}
		f[0], rest = append([]byte("UCX_"), f[0]...), rest[n:]
		p.Setting(f, record.FromEnvironment)
	}
}

func missingDevice(c *evidence.Clue, f scan.Fields) {
	c.Reason, c.Device = evidence.NoDevice, f.Word(0)
}
func missingTransport(c *evidence.Clue, f scan.Fields) {
	c.Reason, c.Component = evidence.NoTransport, f.Word(0)
}
