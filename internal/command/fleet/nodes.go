package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"jobwire/internal/command/fleet/health"
	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// NodesOptions shape the answer of Nodes.
type NodesOptions struct {
	Hostlist bool // write only the suspects' names
	Current  bool // leave out the faults that are over
}

// Nodes writes the suspects or, in JSON and CSV, every node seen. The query's nodes select rows: all nodes are still compared.
func Nodes(out Output, lines Index, q *Query, o NodesOptions) error {
	history, everywhere := health.New(), *q
	everywhere.Nodes = nil
	notes, err := everywhere.matches(lines, func(e *index.Entry) error {
		history.Add(e)
		return nil
	})
	if err != nil {
		return err
	}
	nodes, unclear := q.chosenNodes(history.Judge())
	if o.Current {
		for _, n := range nodes {
			n.Faults, n.Suspect = slices.DeleteFunc(n.Faults, func(f health.Fault) bool { return f.Until != nil }), n.Current
		}
	}
	notes = append(nodeNotes(nodes, unclear), notes...)
	switch {
	case o.Hostlist && severalClusters(nodes):
		return errors.New("the store holds several clusters, and a host list is for one: name it with -M")
	case o.Hostlist:
		list := fold(nodes, func(n *health.Node) bool { return n.Suspect })
		if list != "" {
			_, err = fmt.Fprintln(out.Rows, screen.Line(list))
		}
		return err
	case out.Format == "table":
		return writeSuspects(out, suspects(nodes), notes)
	}
	var rows []*nodeRow
	for _, n := range nodes {
		rows = append(rows, newNodeRow(n))
	}
	return writeSheet(out, nil, "cluster node suspect current jobs fallbacks reasons since evidence", rows, notes)
}

func (q *Query) chosenNodes(report health.Report) (nodes, unclear []*health.Node) {
	elsewhere := func(n *health.Node) bool { return q.Nodes != nil && !q.Nodes[n.Name] }
	return slices.DeleteFunc(report.Nodes, elsewhere), slices.DeleteFunc(report.Unclear, elsewhere)
}

func severalClusters(nodes []*health.Node) bool {
	return len(nodes) > 0 && nodes[0].Cluster != nodes[len(nodes)-1].Cluster
}

func fold(nodes []*health.Node, wanted func(*health.Node) bool) string {
	var names []string
	for _, n := range nodes {
		if wanted(n) {
			names = append(names, n.Name)
		}
	}
	return hostlist.Fold(names)
}

func nodeNotes(nodes, unclear []*health.Node) []string {
	suspects, recovered := 0, 0
	for _, n := range nodes {
		if n.Suspect {
			suspects++
		}
		if n.Suspect && !n.Current {
			recovered++
		}
	}
	note := fmt.Sprintf("%s among %s %s seen", english.Plural(suspects, "suspect", ""),
		humanize.Comma(int64(len(nodes))), english.PluralWord(len(nodes), "node", ""))
	if recovered > 0 {
		note += fmt.Sprintf("; %d of them recovered", recovered)
	}
	notes := []string{note + "."}
	if len(unclear) > 0 {
		notes = append(notes, "Jobs fall back on "+fold(unclear, func(*health.Node) bool { return true })+
			" more often than elsewhere, but these ran together too often to tell which is at fault. Try them in pairs.")
	}
	return notes
}

// nodeRow is a node with its faults summed up, for tools that read flat rows.
type nodeRow struct {
	health.Node
	Reasons  []string   `json:"reasons"`
	Since    *time.Time `json:"since"`
	Evidence *string    `json:"evidence"`
}

func newNodeRow(n *health.Node) *nodeRow {
	row := &nodeRow{Node: *n, Reasons: []string{}}
	var texts []string
	for _, f := range n.Faults {
		row.Reasons = append(row.Reasons, string(f.Reason))
		if row.Since == nil || f.Since.Before(*row.Since) {
			row.Since = &f.Since
		}
		texts = append(texts, proof(f))
	}
	row.Reasons, row.Evidence = slices.Compact(row.Reasons), record.Known(strings.Join(texts, "; "))
	return row
}
