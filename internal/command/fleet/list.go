package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
	"jobwire/internal/store/index"
)

// List writes a row for each job attempt that the query selects.
// The table is in the order of their start. JSON and CSV stream in the order of the index, however long it is.
func List(out Output, lines Index, q *Query) error {
	if out.Format != "table" {
		s := newSheet[index.Entry](out, nil, listKeys)
		notes, err := q.matches(lines, s.add)
		if err != nil {
			return err
		}
		return s.close(notes)
	}
	table := newListTable()
	notes, err := q.matches(lines, func(e *index.Entry) error {
		table.add(e)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(table.rows, func(a, b listRow) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.rawID, b.rawID))
	})
	return table.write(out.Rows, notes)
}

// Members writes the table of an array's tasks or a heterogeneous job's components, in the order given.
func Members(w io.Writer, entries []*index.Entry) error {
	var c coverage
	table := newListTable()
	for _, e := range entries {
		c.add(e)
		table.add(e)
	}
	return table.write(w, append(new(Query).notes(c), "For the report on one: jobwire "+entries[0].ID))
}

const listKeys = `cluster id raw_id attempt name user account partition state start end nodes node_count path witnesses confidence
	rdma_bytes ethernet_bytes ipoib_bytes estimated caveats captured programs mpi pml btl osc settings warnings notes odd_nodes
	node_hours fallback cause all_clear libraries failed savable_node_hours`

const likelyMark, failedMark = "*", "!"

// elapsed is in sacct's form, [DAYS-]HH:MM:SS.
func elapsed(e *index.Entry) string {
	if e.NodeHours == nil || e.Start == nil || e.End == nil {
		return unknown
	}
	seconds := int(e.End.Sub(*e.Start).Seconds())
	clock := fmt.Sprintf("%02d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
	if days := seconds / 86400; days > 0 {
		return strconv.Itoa(days) + "-" + clock
	}
	return clock
}

var listColumns = []column[index.Entry]{
	text("Cluster", func(e *index.Entry) string { return e.Cluster }),
	text("Job", func(e *index.Entry) string {
		if e.Attempt > 0 {
			return e.ID + " #" + strconv.Itoa(e.Attempt)
		}
		return e.ID
	}),
	text("User", func(e *index.Entry) string { return screen.Clip(record.Or(e.User, unknown), 12) }),
	text("Name", func(e *index.Entry) string { return screen.Clip(record.Or(e.Name, unknown), 12) }),
	text("State", func(e *index.Entry) string {
		state := record.Or(e.State, unknown)
		if state == "COMPLETED" && record.Or(e.Failed, false) { // The script went on after a launch had failed.
			return state + failedMark
		}
		return state
	}),
	text("Start", func(e *index.Entry) string { return record.Or(e.Start, e.Generated).Local().Format("Jan _2") }),
	{"Elapsed", true, elapsed},
	text("Nodes", func(e *index.Entry) string {
		nodes := screen.Clip(e.Nodes, 14)
		if nodes != e.Nodes && e.NodeCount > 1 {
			return english.Plural(e.NodeCount, "node", "")
		}
		return nodes
	}),
	text("Path", func(e *index.Entry) string {
		if e.Likely() {
			return string(e.Path) + likelyMark
		}
		return string(e.Path)
	}),
	{"RDMA", true, func(e *index.Entry) string { return size(e.RDMABytes) }},
	{"TCP", true, func(e *index.Entry) string {
		if e.EthernetBytes == nil {
			return unknown
		}
		return size(new(*e.EthernetBytes + record.Or(e.IPoIBBytes, 0)))
	}},
	{"Node-h", true, func(e *index.Entry) string { return hours(e.NodeHours) }},
	text("First warning", func(e *index.Entry) string { return strings.Join(first(e.Warnings, 1), "") }),
}

// listTable is a table that can have millions of rows. Most cells come again and again, so a row holds only their numbers.
type listTable struct {
	rows           []listRow
	cells          []byte // Each row has a varint for each column, which is a place in texts. 0 stands for the row's raw id.
	texts          []string
	places         map[string]uint64
	widths         []int
	cluster        string
	clusters       bool // There is more than one.
	likely, failed bool // Some row has that mark.
}

// listRow has its start in Unix seconds, and says where its cells are.
type listRow struct{ start, rawID, cells uint32 }

func newListTable() *listTable {
	return &listTable{widths: make([]int, len(listColumns)), texts: make([]string, 1), places: map[string]uint64{}}
}

func (t *listTable) add(e *index.Entry) {
	t.rows = append(t.rows, listRow{uint32(record.Or(e.Start, e.Generated).Unix()), e.RawID, uint32(len(t.cells))})
	rawID := fmt.Sprint(e.RawID)
	for i, c := range listColumns {
		cell := screen.Line(c.cell(e))
		if cell != "" {
			t.widths[i] = max(t.widths[i], len(c.name), utf8.RuneCountInString(cell))
		}
		if t.places[cell] == 0 && cell != rawID {
			t.places[cell], t.texts = uint64(len(t.texts)), append(t.texts, cell)
		}
		t.cells = binary.AppendUvarint(t.cells, t.places[cell])
	}
	t.cluster = cmp.Or(t.cluster, e.Cluster)
	t.clusters, t.likely = t.clusters || e.Cluster != t.cluster, t.likely || e.Likely()
	t.failed = t.failed || record.Or(e.State, "") == "COMPLETED" && record.Or(e.Failed, false)
}

func (t *listTable) write(w io.Writer, notes []string) error {
	out := bufio.NewWriter(w)
	if !t.clusters {
		t.widths[0] = 0
	}
	if slices.Max(t.widths) > 0 {
		t.writeRow(out, func(i int) string { return listColumns[i].name })
		for _, row := range t.rows {
			cells := bytes.NewReader(t.cells[row.cells:])
			t.texts[0] = fmt.Sprint(row.rawID)
			t.writeRow(out, func(int) string { place, _ := binary.ReadUvarint(cells); return t.texts[place] })
		}
		fmt.Fprintln(out)
	}
	if t.likely {
		notes = append(notes, "A path with "+likelyMark+" is likely, not certain.")
	}
	if t.failed {
		notes = append(notes, "A job with "+failedMark+" ended with status 0, but something in it failed.")
	}
	writeNotes(out, notes)
	return out.Flush()
}

// writeRow leaves out the columns that have nothing below their heading.
func (t *listTable) writeRow(out io.Writer, cellOf func(column int) string) {
	line := make([]byte, 0, 2*screen.Width)
	for i := range listColumns {
		switch cell := cellOf(i); {
		case t.widths[i] == 0:
		case listColumns[i].number:
			line = fmt.Appendf(line, "%*s  ", t.widths[i], cell)
		default:
			line = fmt.Appendf(line, "%-*s  ", t.widths[i], cell)
		}
	}
	fmt.Fprintf(out, "%s\n", bytes.TrimRight(line, " "))
}
