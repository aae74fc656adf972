package mpich

import (
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// hydraLines are those of mpiexec and its proxies. Intel has had a Hydra of its own since 2019.
var hydraLines = []scan.Entry{
	{Pattern: "RANK % PID % RUNNING AT % = KILLED BY SIGNAL: %", Fold: func(_ *scan.Process, m scan.Message) {
		signalled(intelProcess(m), m, m.Word(0), m.Byte(3))
	}},
	{Pattern: "RANK % PID % RUNNING AT % = EXIT STATUS: %", Fold: func(_ *scan.Process, m scan.Message) {
		intelProcess(m).Add(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Exited, Ranks: m.Word(0), ExitCode: m.Byte(3),
			Text: m.Quote()})
	}},
	{Pattern: "PID % RUNNING AT % = EXIT CODE: %", Fold: func(_ *scan.Process, m scan.Message) {
		// a status or a signal, it does not say
		m.From(scan.Origin{Host: m.Fields[1], PID: m.Int(0)}).
			Add(evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Exited, ExitCode: m.Byte(2), Text: m.Quote()})
	}},
	{Pattern: "BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES = EXIT CODE: %", Unsigned: true, // up to 3.0
		Kind: evidence.RunFailed, Reason: evidence.Exited, Takes: func(c *evidence.Clue, f scan.Fields) { c.ExitCode = f.Byte(0) }},
	{Pattern: "APPLICATION TERMINATED WITH THE EXIT STRING: * (signal %)", Unsigned: true,
		Fold: func(p *scan.Process, m scan.Message) { signalled(p, m, "", m.Byte(1)) }},

	{Pattern: "mpiexec@%] % (%):", Fold: func(_ *scan.Process, m scan.Message) { hydraFailed(m, nil, m.Word(2)) }},
	{Pattern: "[proxy:%@%] % (%):", Fold: func(_ *scan.Process, m scan.Message) { hydraFailed(m, m.Fields[1], m.Word(3)) }},
	{Pattern: "[bstrap:%@%] % (%):", Fold: func(_ *scan.Process, m scan.Message) { hydraFailed(m, m.Fields[1], m.Word(3)) }},
	{Pattern: "[mpiexec@%] Error: Unable to run bstrap_proxy", Fold: func(_ *scan.Process, m scan.Message) {
		on, _ := scan.Match(m.Text[m.N:], " on %")
		p := m.From(scan.Origin{Host: on[0]})
		p.Uses(record.IntelMPI, "")
		p.Add(m.Clue(evidence.Unrecognised, proxy))
	}},
}

func intelProcess(m scan.Message) *scan.Process {
	p := m.From(scan.Origin{Host: m.Fields[2], PID: m.Int(1), Rank: m.Int(0), Ranked: true})
	p.Uses(record.IntelMPI, "")
	return p
}

func signalled(p *scan.Process, m scan.Message, rank string, signal uint8) {
	c := evidence.Clue{Kind: evidence.RunFailed, Reason: evidence.Signal, Ranks: rank, Signal: signal, Text: m.Quote()}
	switch signal {
	case evidence.SIGKILL: // Hydra kills the other ranks so, and lists all by their number
		c.Order = evidence.Last
	case evidence.SIGBUS: // a rank gets it when it touches a page for which /dev/shm has no room
		p.Add(evidence.Clue{Kind: evidence.ShmFailed, Reason: evidence.BusError, Text: c.Text})
	}
	p.Add(c)
}

// hydraErrors are the first lines of Hydra's errors. Each caller on the way up adds a line of its own.
var hydraErrors = []scan.Entry{
	{Pattern: ` unable to connect from "%" to "%"`, Kind: evidence.ConnectFailed, Reason: proxy},
	{Pattern: " unable to connect to % % at port", Kind: evidence.ConnectFailed, Reason: proxy},
	{Pattern: " unable to get host address", Kind: evidence.AddressFailed, Reason: evidence.HostName},
	{Pattern: " getaddrinfo returned error", Kind: evidence.AddressFailed, Reason: evidence.HostName},
	{Pattern: " unable to run bstrap_proxy", Kind: evidence.Unrecognised, Reason: proxy},
	{Pattern: " unable to run proxy on", Kind: evidence.Unrecognised, Reason: proxy},        // 2019
	{Pattern: " error setting up the boostrap", Kind: evidence.Unrecognised, Reason: proxy}, // sic
	{Pattern: " execvp error on file", Kind: evidence.RunFailed, Reason: evidence.NotStarted},
}

func hydraFailed(m scan.Message, host []byte, source string) {
	p := m.From(scan.Origin{Host: host})
	if strings.Contains(source, "i_hydra") {
		p.Uses(record.IntelMPI, "")
	}
	for _, e := range hydraErrors {
		if f, n := scan.Match(m.Text[m.N:], e.Pattern); n > 0 {
			m.N += n
			c := m.Clue(e.Kind, e.Reason)
			c.Peer = f.Word(1)
			p.Add(c)
			return
		}
	}
	p.Add(m.Clue(evidence.Aftermath, evidence.Cleanup))
}
