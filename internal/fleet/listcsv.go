package fleet

import (
	"strconv"
	"strings"
	"time"

	"jobwire/internal/record"
)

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
