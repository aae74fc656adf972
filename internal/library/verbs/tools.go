package verbs

import (
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// toolLines are the output of ibv_devinfo, ibstat and ibstatus, and the limit on locked memory as shells and /proc print it.
var toolLines = []scan.Entry{
	{Pattern: "hca_id: %", Fold: adapter},
	{Pattern: "'%' CA type:", Fold: adapter},
	{Pattern: "port: % state: PORT_%",
		Fold: func(_ *scan.Process, m scan.Message) { port(m, listed(m).name, m.Word(0), m.Word(1)) }},
	{Pattern: "Port %: State: %", Fold: func(_ *scan.Process, m scan.Message) { port(m, listed(m).name, m.Word(0), m.Word(1)) }},
	{Pattern: "Infiniband device '%' port % status: *state: %: %", Fold: func(_ *scan.Process, m scan.Message) {
		port(m, m.Word(0), m.Word(1), m.Word(4))
	}},

	{Pattern: "max locked memory (kbytes, -l) %", Fold: func(_ *scan.Process, m scan.Message) { memlock(m, 1<<10) }},
	{Pattern: "memorylocked % kbytes", Fold: func(_ *scan.Process, m scan.Message) { memlock(m, 1<<10) }},
	{Pattern: "Max locked memory % % bytes", Fold: func(_ *scan.Process, m scan.Message) { memlock(m, 1) }},
}

// listing is the adapter whose ports a tool is listing.
type listing struct{ name string }

func listed(m scan.Message) *listing { return scan.State[listing](m.Unsigned()) }

func adapter(_ *scan.Process, m scan.Message) { listed(m).name = m.Word(0) }

func port(m scan.Message, adapter, number, state string) {
	c := evidence.Clue{Kind: evidence.PortListed, Device: adapter + ":" + number, Text: adapter + " port " + number + " is " + state}
	switch state = strings.ToLower(state); {
	case adapter == "":
		return
	case strings.HasPrefix(state, "init"):
		c.Reason = evidence.NoManager
	case state != "active":
		c.Reason = evidence.NoLink
	}
	m.Report(c)
}

func memlock(m scan.Message, unit int) {
	if limit := m.Int(0); limit > 0 && limit*unit <= advice.LowMemlock {
		m.Report(evidence.Clue{Kind: evidence.Memlock, Reason: evidence.Listed, Text: m.Quote()})
	}
}
