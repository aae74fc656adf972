package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// portTally is the jobs during which a port's error counters rose, and by how much in all.
type portTally struct {
	Node       string `json:"node"`
	Port       string `json:"port"`
	Jobs       int    `json:"jobs"`
	Link       uint64 `json:"link"`
	Loss       uint64 `json:"loss"`
	Congestion uint64 `json:"congestion"`
	LastJob    string `json:"last_job"`

	lastEnd time.Time
}

func summarisePorts(out Output, lines Index, q *Query) error {
	tallies := map[[2]string]*portTally{}
	notes, err := q.matches(lines, func(e *index.Entry) error {
		for _, port := range e.Ports {
			if q.Nodes != nil && !q.Nodes[port.Node] {
				continue
			}
			key := [2]string{port.Node, port.Name}
			t := tallies[key]
			if t == nil {
				t = &portTally{Node: strings.Clone(port.Node), Port: strings.Clone(port.Name)}
				tallies[[2]string{t.Node, t.Port}] = t
			}
			t.Jobs, t.Link, t.Loss, t.Congestion = t.Jobs+1, t.Link+port.Link, t.Loss+port.Loss, t.Congestion+port.Congestion
			if end := e.Ended(); !end.Before(t.lastEnd) {
				t.LastJob, t.lastEnd = strings.Clone(e.ID), end
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	rows := slices.SortedFunc(maps.Values(tallies), func(a, b *portTally) int {
		return cmp.Or(cmp.Compare(b.Link, a.Link), cmp.Compare(b.Loss, a.Loss),
			hostlist.Compare(a.Node, b.Node), strings.Compare(a.Port, b.Port))
	})
	if len(rows) == 0 {
		notes = append(notes, "No port counted a link error or a loss.")
	}
	columns := []column[portTally]{
		text("Node", func(t *portTally) string { return t.Node }),
		text("Port", func(t *portTally) string { return t.Port }),
		number("Jobs", func(t *portTally) int { return t.Jobs }),
		number("Link", func(t *portTally) uint64 { return t.Link }),
		number("Loss", func(t *portTally) uint64 { return t.Loss }),
		number("Congestion", func(t *portTally) uint64 { return t.Congestion }),
		text("Last job", func(t *portTally) string { return t.LastJob }),
	}
	return writeSheet(out, columns, "node port jobs link loss congestion last_job", rows, notes)
}
