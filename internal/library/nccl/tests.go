package nccl

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// testLines are those of nccl-tests and rccl-tests. Rank 0 prints a row for each GPU of the run, then the table.
var testLines = []scan.Entry{
	{Pattern: "Rank % Group % Pid % on % device", Fold: listed(2)},
	{Pattern: "Rank % Pid % on % device", Fold: listed(1)},
	{Pattern: "size count type *time algbw busbw", Fold: table},
	{Pattern: "Avg bus bandwidth :", Fold: tableEnded},
	{Pattern: "Test failure %.cu", Fold: tableEnded},
	{Pattern: "Out of bounds values : % FAILED", Kind: evidence.Unrecognised, Reason: wrongResults, Reported: true},
	{Pattern: "Test CUDA failure", Fold: func(_ *scan.Process, m scan.Message) { m.Report(scan.GPUError(m)) }},
	{Pattern: "Test HIP failure", Fold: func(_ *scan.Process, m scan.Message) { m.Report(scan.GPUError(m)) }},
}

// test is the run of nccl-tests whose table has not ended yet.
type test struct{ first *scan.Process }

// listed returns the fold for the row of a GPU, whose pid is in some field and host in the next.
func listed(pid int) func(*scan.Process, scan.Message) {
	return func(_ *scan.Process, m scan.Message) { addRank(m, m.Int(0), m.Int(pid), m.Fields[pid+1]) }
}

// addRank takes a row. A second rank 0 before the first has finished is a process that knows of no other.
func addRank(m scan.Message, rank, pid int, host []byte) {
	p := m.From(scan.Origin{Host: bytes.Clone(host), PID: pid})
	p.Uses(record.NCCL, "")
	if p.Rank == nil {
		p.Rank = &rank
	}
	if rank != 0 {
		return
	}
	t := scan.State[test](m.Unsigned())
	if t.first != nil && t.first != p {
		m.Report(evidence.Clue{Kind: evidence.Singleton, Reason: withoutMPI, Text: m.Rest()})
	}
	t.first = p
}

func tableEnded(_ *scan.Process, m scan.Message) { scan.State[test](m.Unsigned()).first = nil }

var elementTypes = []string{"float", "double", "half", "bfloat16", "int8", "uint8", "int32", "uint32", "int64", "uint64"}

// table reports the best bus bandwidth of the rows whose messages are large enough to fill a link. A row is known by its type,
// since NCCL's own lines may stand between the rows.
func table(_ *scan.Process, m scan.Message) {
	const large, fastest, reach = 64 << 20, 1e5, 12 << 10
	row := strings.Repeat(" %", len(strings.Fields(m.Word(0)))+3)
	if len(row) > 2*len(m.Fields) {
		return
	}
	var size, count, peak, peakSize float64
	for rest := m.Text[m.N:min(len(m.Text), m.N+reach)]; ; {
		f, n := scan.Match(rest, " %")
		if n == 0 || f.Word(0) == "bounds" {
			break
		}
		if rest = rest[n:]; size >= large && slices.Contains(elementTypes, f.Word(0)) {
			columns, _ := scan.Match(rest, row)
			if bus, _ := strconv.ParseFloat(columns.Word(len(row)/2-1), 64); bus > peak && bus < fastest {
				peak, peakSize = bus, size
			}
		}
		size = count
		count, _ = strconv.ParseFloat(f.Word(0), 64)
	}
	if peak > 0 {
		text := fmt.Sprintf("%.0f bytes: busbw %.2f GB/s", peakSize, peak)
		m.Report(evidence.Clue{Kind: evidence.BusBandwidth, Megabytes: uint32(peak * 1000), Text: text})
	}
}
