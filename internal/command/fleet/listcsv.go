package fleet

import (
	"strconv"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/store/index"
)

// listCSV has the keys of an entry, but for the ports and links. A list's values are joined by spaces, and null is an empty cell.
func listCSV() []column[index.Entry] {
	optional := func(name string, value func(*index.Entry) *string) column[index.Entry] {
		return text(name, func(e *index.Entry) string { return record.Or(value(e), "") })
	}
	list := func(name string, values func(*index.Entry) []string) column[index.Entry] {
		return text(name, func(e *index.Entry) string { return strings.Join(values(e), " ") })
	}
	return []column[index.Entry]{
		text("cluster", func(e *index.Entry) string { return e.Cluster }),
		text("id", func(e *index.Entry) string { return e.ID }),
		number("raw_id", func(e *index.Entry) uint64 { return uint64(e.RawID) }),
		number("attempt", func(e *index.Entry) int { return e.Attempt }),
		optional("name", func(e *index.Entry) *string { return e.Name }),
		optional("user", func(e *index.Entry) *string { return e.User }),
		optional("account", func(e *index.Entry) *string { return e.Account }),
		optional("partition", func(e *index.Entry) *string { return e.Partition }),
		optional("state", func(e *index.Entry) *string { return e.State }),
		text("start", func(e *index.Entry) string { return timestamp(e.Start) }),
		text("end", func(e *index.Entry) string { return timestamp(e.End) }),
		text("nodes", func(e *index.Entry) string { return e.Nodes }),
		number("node_count", func(e *index.Entry) int { return e.NodeCount }),
		text("path", func(e *index.Entry) string { return string(e.Path) }),
		text("witnesses", func(e *index.Entry) string { return string(e.Witnesses) }),
		text("confidence", func(e *index.Entry) string { return string(e.Confidence) }),
		text("rdma_bytes", func(e *index.Entry) string { return decimal(e.RDMABytes) }),
		text("ethernet_bytes", func(e *index.Entry) string { return decimal(e.EthernetBytes) }),
		text("ipoib_bytes", func(e *index.Entry) string { return decimal(e.IPoIBBytes) }),
		text("estimated", func(e *index.Entry) string { return strconv.FormatBool(e.Estimated) }),
		list("caveats", (*index.Entry).CaveatNames),
		text("captured", func(e *index.Entry) string { return strconv.FormatBool(e.Captured) }),
		list("programs", func(e *index.Entry) []string { return e.Programs }),
		list("mpi", func(e *index.Entry) []string { return e.MPI }),
		list("pml", func(e *index.Entry) []string { return e.PML }),
		list("btl", func(e *index.Entry) []string { return e.BTL }),
		list("osc", func(e *index.Entry) []string { return e.OSC }),
		list("settings", func(e *index.Entry) []string { return e.Settings }),
		list("warnings", func(e *index.Entry) []string { return e.Warnings }),
		list("notes", func(e *index.Entry) []string { return e.Notes }),
		text("odd_nodes", func(e *index.Entry) string { return e.OddNodes }),
		text("node_hours", func(e *index.Entry) string { return exactHours(e.NodeHours) }),
		text("fallback", func(e *index.Entry) string { return strconv.FormatBool(e.Fallback) }),
		list("cause", causeOf),
		text("all_clear", func(e *index.Entry) string { return boolean(e.AllClear) }),
		text("libraries", func(e *index.Entry) string { return strings.Join(e.Builds(), "; ") }),
		text("failed", func(e *index.Entry) string { return boolean(e.Failed) }),
		text("savable_node_hours", func(e *index.Entry) string { return exactHours(e.SavableHours) }),
	}
}

func timestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func boolean(b *bool) string {
	if b == nil {
		return ""
	}
	return strconv.FormatBool(*b)
}

func decimal(n *uint64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatUint(*n, 10)
}
