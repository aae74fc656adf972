// Package explain turns saved or pasted output into node reports.
package explain

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jobwire/internal/counters"
	"jobwire/internal/counters/paste"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// MaxLine is the longest line that is read. Mail archives join whole logs into one.
const MaxLine = 32 << 20

// Evidence collects what a user brought. The zero value is ready.
type Evidence struct {
	log        library.Log
	paste      paste.Paste
	pairs      []pair
	passedOver []string
}

// pair is one node's counters.
type pair struct {
	host          string
	before, after *evidence.Snapshot
}

// Read takes output of any kind: logs, counters under headings, or both.
func (e *Evidence) Read(r io.Reader) error {
	decoded := transform.NewReader(bufio.NewReaderSize(r, block), unicode.BOMOverride(transform.Nop))
	text, copier := io.Pipe()
	go func() { // on another core, decode the text and look for counters in it
		blocks := bufio.NewScanner(unfold(bufio.NewReaderSize(decoded, 64<<10)))
		blocks.Buffer(make([]byte, 2*block), MaxLine)
		blocks.Split(wholeLines)
		for first := true; blocks.Scan(); first = false {
			if first { // no paste is longer
				e.passedOver = append(e.passedOver, toolsPassedOver(blocks.Bytes()[:min(len(blocks.Bytes()), block/4)])...)
			}
			e.paste.Lines(blocks.Bytes())
			if _, err := copier.Write(blocks.Bytes()); err != nil {
				return
			}
		}
		copier.CloseWithError(blocks.Err())
	}()
	defer text.Close()
	err := e.log.Read(text)
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than %d MiB", MaxLine>>20)
	}
	return err
}

const block = 256 << 10

// wholeLines splits text into blocks that end with a line.
func wholeLines(text []byte, atEOF bool) (n int, lines []byte, err error) {
	switch {
	case atEOF:
		n = len(text)
	case len(text) >= block && bytes.IndexByte(text[max(0, len(text)-block):], '\n') >= 0:
		n = bytes.LastIndexByte(text, '\n') + 1
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, text[:n], nil
}

// AddCounters takes one node's snapshots. host may be empty.
func (e *Evidence) AddCounters(host string, before, after *evidence.Snapshot) error {
	if err := counters.CheckOrder(before, after); err != nil {
		return err
	}
	p := pair{cmp.Or(host, after.Host, before.Host), before, after}
	for _, other := range e.pairs {
		if p.host == "" || other.host == "" || hostlist.ShortName(p.host) == hostlist.ShortName(other.host) {
			return errors.New("with counters from several nodes, give each pair a name of its own: --before HOST=FILE --after HOST=FILE")
		}
	}
	e.pairs = append(e.pairs, p)
	return nil
}

// Reports returns a report for each host. A warning names input that was left out.
func (e *Evidence) Reports() (reports []evidence.Report, warning, err error) {
	processes := e.log.Processes()
	before, after, err := e.paste.Pair()
	switch {
	case e.pairs != nil && before != nil:
		warning = errors.New("the counters in the log are left out, as --before and --after are given")
	case errors.Is(err, counters.ErrOneSnapshot) && (len(processes) > 0 || e.pairs != nil):
		warning = err
	case err != nil:
		return nil, nil, err
	case before != nil:
		e.pairs = []pair{{cmp.Or(after.Host, before.Host), before, after}}
	}

	var c cluster
	for _, p := range e.pairs {
		report := c.host(p.host)
		report.Before, report.After = p.before, p.after
	}
	for _, tool := range e.passedOver {
		facts := evidence.Facts{Clues: []evidence.Clue{{Kind: evidence.PassedOver, Text: tool}}}
		processes = append(processes, library.Process{Writer: evidence.Writer{Unsigned: true, Facts: facts}})
	}
	c.placeRuns(processes, e.log.Runs())
	reports = slices.Grow(reports, len(c.reports))
	for _, report := range c.reports {
		reports = append(reports, *report)
	}
	return reports, warning, nil
}

// Omitted returns what the reports of a very large log leave out.
func Omitted(reports []evidence.Report) []record.Omission {
	for _, report := range reports {
		for _, part := range report.Launches {
			if slices.ContainsFunc(part.Ranks, func(r evidence.Rank) bool { return r.Alike != nil }) {
				return []record.Omission{record.OmittedRanks}
			}
		}
	}
	return nil
}
