package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// diagnosis is a rule's answer.
type diagnosis struct {
	message         advice.Message
	severity        record.Severity
	where           []observation     // the hosts and ranks concerned, and their clues as evidence
	quotes          []record.Evidence // evidence that goes first
	subject, detail string            // for the message
	likely          bool
	library         string // that it is about, if not the one of the first clue
}

// diagnose returns nil if nothing was observed.
func diagnose(m advice.Message, severity record.Severity, where []observation) *diagnosis {
	if where == nil {
		return nil
	}
	return &diagnosis{message: m, severity: severity, where: where, subject: cmp.Or(first(where, device), first(where, component))}
}

func (d *diagnosis) amend(amendment advice.Message) { d.message = d.message.With(amendment) }

func (d *diagnosis) quote(s *record.Setting) {
	if s != nil && !slices.Contains(d.quotes, advice.Quote(s)) {
		d.quotes = append(d.quotes, advice.Quote(s))
	}
}

func (d *diagnosis) quoteSettings(setup advice.Setup, names ...string) {
	for _, name := range names {
		d.quote(setup.Setting(name))
	}
}

// clue returns what tells in whose terms the diagnosis is advised.
func (d *diagnosis) clue() *evidence.Clue {
	if d.library != "" || len(d.where) == 0 {
		return &evidence.Clue{Library: d.library}
	}
	return d.where[0].Clue
}

const maxEvidence = 4

func (d *diagnosis) finding(setup advice.Setup) advice.Finding {
	hosts := hostList(d.where)
	f := d.message.Tell(
		setup,
		advice.Terms{Subject: d.subject, Detail: d.detail, Nodes: nodesNamed(hosts), Hosts: hosts},
		d.severity,
		d.likely,
	)
	f.Hosts, f.Evidence = record.Known(hosts), append(f.Evidence, d.quotes[:min(len(d.quotes), maxEvidence)]...)
	ranks := make([]int, 0, len(d.where))
	for _, s := range d.where {
		ranks = s.rank.Alike.AppendTo(ranks)
		if s.rank.Rank != nil {
			ranks = append(ranks, *s.rank.Rank)
		}
	}
	f.Ranks = record.Known(ranges.Of(ranks...).String())
	f.Evidence = append(f.Evidence, quote(d.where, maxEvidence-len(f.Evidence))...)
	for i := range f.Evidence {
		f.Evidence[i].Text = library.TextWithoutSecrets(f.Evidence[i].Text)
	}
	return f
}

func hostList(where []observation) string {
	var hosts []string
	for _, s := range where {
		if s.host != "" && (hosts == nil || hosts[len(hosts)-1] != s.host) {
			hosts = append(hosts, s.host)
		}
	}
	return hostlist.Fold(hosts)
}

// quote returns up to n different lines.
func quote(where []observation, n int) []record.Evidence {
	var quotes []record.Evidence
	var seen []string
	// mpirun's "N more processes have sent help message FILE / TOPIC" says the least.
	counted := func(s observation) bool { return strings.HasPrefix(s.Text, "help-") }
	if slices.ContainsFunc(where, counted) {
		where = append(filter(where, func(s observation) bool { return !counted(s) }), filter(where, counted)...)
	}
	for _, s := range where {
		if len(quotes) >= n {
			break
		}
		if s.Text == "" || slices.Contains(seen, s.Text) {
			continue
		}
		e := record.Evidence{Host: record.Known(s.host), Rank: s.rank.Rank, Text: s.Text}
		if s.rank.PID != 0 {
			e.Text = fmt.Sprintf("[%s:%d] %s", s.host, s.rank.PID, s.Text)
		}
		quotes, seen = append(quotes, e), append(seen, s.Text)
	}
	return quotes
}

// first returns a field of the first clue that has it.
func first[T comparable](where []observation, field func(*evidence.Clue) T) (value T) {
	for _, s := range where {
		value = cmp.Or(value, field(s.Clue))
	}
	return value
}

func device(c *evidence.Clue) string          { return c.Device }
func component(c *evidence.Clue) string       { return c.Component }
func peer(c *evidence.Clue) string            { return c.Peer }
func tried(c *evidence.Clue) string           { return c.Others }
func reason(c *evidence.Clue) evidence.Reason { return c.Reason }

// nodesNamed names a few nodes, and counts many.
func nodesNamed(list string) string {
	if len(list) <= 40 {
		return list
	}
	return fmt.Sprint(len(hostlist.Names(list)), " nodes")
}
