package fleet

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/record"
	"jobwire/internal/screen"
)

// List writes a row for each job attempt that the query selects, in the order of their start.
func List(out Output, index Index, q *Query) error {
	var entries []*Entry
	notes, err := q.matches(index, func(e *Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(record.Or(a.Start, a.Generated).Compare(record.Or(b.Start, b.Generated)),
			cmp.Compare(a.RawID, b.RawID), a.Attempt-b.Attempt, strings.Compare(a.Cluster, b.Cluster))
	})
	return writeList(out, entries, notes)
}

// Members writes the table of an array's tasks or a heterogeneous job's components.
func Members(w io.Writer, entries []*Entry) error {
	var c coverage
	for _, e := range entries {
		c.add(e)
	}
	return writeList(Output{Rows: w}, entries, append(new(Query).notes(c), "For the report on one: jobwire "+entries[0].ID))
}

func writeList(out Output, entries []*Entry, notes []string) error {
	l := layout[Entry]{table: listTable(), csv: listCSV()}
	if slices.ContainsFunc(entries, func(e *Entry) bool { return e.Cluster != entries[0].Cluster }) {
		l.table = slices.Insert(l.table, 0, text("Cluster", func(e *Entry) string { return e.Cluster }))
	}
	if out.Format != "json" && out.Format != "csv" && slices.ContainsFunc(entries, (*Entry).inDoubt) {
		notes = append(notes, "A path with * is likely, not certain.")
	}
	return writeSheet(out, l, entries, notes)
}

func (e *Entry) inDoubt() bool { return e.Confidence == record.Likely && e.Path != record.PathUnknown }

// tcpBytes is what went over Ethernet and IPoIB.
func (e *Entry) tcpBytes() *uint64 {
	if e.EthernetBytes == nil {
		return nil
	}
	return new(*e.EthernetBytes + record.Or(e.IPoIBBytes, 0))
}

func listTable() []column[Entry] {
	return []column[Entry]{
		text("Job", func(e *Entry) string {
			if e.Attempt > 0 {
				return e.ID + " #" + strconv.Itoa(e.Attempt)
			}
			return e.ID
		}),
		text("User", func(e *Entry) string { return screen.Clip(record.Or(e.User, unknown), 12) }),
		text("Nodes", func(e *Entry) string {
			if len(e.Nodes) > 14 && e.NodeCount > 1 {
				return english.Plural(e.NodeCount, "node", "")
			}
			return screen.Clip(e.Nodes, 14)
		}),
		text("Path", func(e *Entry) string {
			if e.inDoubt() {
				return string(e.Path) + "*"
			}
			return string(e.Path)
		}),
		{"RDMA", true, func(e *Entry) string { return size(e.RDMABytes) }},
		{"TCP", true, func(e *Entry) string { return size(e.tcpBytes()) }},
		text("First warning", func(e *Entry) string { return strings.Join(e.Warnings[:min(len(e.Warnings), 1)], "") }),
	}
}

// listCSV has the keys of an entry, but for the ports. A list's values are joined by spaces, and null is an empty cell.
func listCSV() []column[Entry] {
	optional := func(name string, value func(*Entry) *string) column[Entry] {
		return text(name, func(e *Entry) string { return record.Or(value(e), "") })
	}
	list := func(name string, values func(*Entry) []string) column[Entry] {
		return text(name, func(e *Entry) string { return strings.Join(values(e), " ") })
	}
	return []column[Entry]{
		text("cluster", func(e *Entry) string { return e.Cluster }),
		text("id", func(e *Entry) string { return e.ID }),
		number("raw_id", func(e *Entry) uint64 { return uint64(e.RawID) }),
		number("attempt", func(e *Entry) int { return e.Attempt }),
		optional("name", func(e *Entry) *string { return e.Name }),
		optional("user", func(e *Entry) *string { return e.User }),
		optional("account", func(e *Entry) *string { return e.Account }),
		optional("partition", func(e *Entry) *string { return e.Partition }),
		optional("state", func(e *Entry) *string { return e.State }),
		text("start", func(e *Entry) string { return timestamp(e.Start) }),
		text("end", func(e *Entry) string { return timestamp(e.End) }),
		text("nodes", func(e *Entry) string { return e.Nodes }),
		number("node_count", func(e *Entry) int { return e.NodeCount }),
		text("path", func(e *Entry) string { return string(e.Path) }),
		text("witnesses", func(e *Entry) string { return string(e.Witnesses) }),
		text("confidence", func(e *Entry) string { return string(e.Confidence) }),
		text("rdma_bytes", func(e *Entry) string { return decimal(e.RDMABytes) }),
		text("ethernet_bytes", func(e *Entry) string { return decimal(e.EthernetBytes) }),
		text("ipoib_bytes", func(e *Entry) string { return decimal(e.IPoIBBytes) }),
		text("estimated", func(e *Entry) string { return strconv.FormatBool(e.Estimated) }),
		list("caveats", (*Entry).CaveatNames),
		text("captured", func(e *Entry) string { return strconv.FormatBool(e.Captured) }),
		list("programs", func(e *Entry) []string { return e.Programs }),
		list("mpi", func(e *Entry) []string { return e.MPI }),
		list("pml", func(e *Entry) []string { return e.PML }),
		list("btl", func(e *Entry) []string { return e.BTL }),
		list("osc", func(e *Entry) []string { return e.OSC }),
		list("settings", func(e *Entry) []string { return e.Settings }),
		list("warnings", func(e *Entry) []string { return e.Warnings }),
		list("notes", func(e *Entry) []string { return e.Notes }),
		text("odd_nodes", func(e *Entry) string { return e.OddNodes }),
	}
}

func timestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func decimal(n *uint64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatUint(*n, 10)
}
