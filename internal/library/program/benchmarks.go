package program

import (
	"fmt"
	"strconv"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// benchmarkLines head the tables of bandwidth between two ranks. Each row starts with a message's bytes and ends with MB/s.
var benchmarkLines = []scan.Entry{
	{Pattern: "Size Bandwidth (MB/s)", Fold: func(_ *scan.Process, m scan.Message) { table(m, 2) }},          // OSU
	{Pattern: "bytes bandwidth MB/s % %", Fold: func(_ *scan.Process, m scan.Message) { table(m, 2) }},       // Ansys
	{Pattern: "repetitions t[usec] Mbytes/sec", Fold: func(_ *scan.Process, m scan.Message) { table(m, 4) }}, // IMB's PingPong
}

// table reports the best rate, if the table goes on to messages that are large enough to fill a link.
func table(m scan.Message, columns int) {
	const large, fastest = 256 << 10, 1e7
	var size, peak, peakSize float64
	for column, rest := 0, m.Text[m.N:]; ; column = (column + 1) % columns {
		f, n := scan.Match(rest, " %")
		value, err := strconv.ParseFloat(f.Word(0), 64)
		if n == 0 || err != nil || column == 0 && value < size {
			break
		}
		if rest = rest[n:]; column == 0 {
			size = value
		} else if column == columns-1 && size >= large && value > peak && value < fastest {
			peak, peakSize = value, size
		}
	}
	if peak >= 1 {
		text := fmt.Sprintf("%.0f bytes: %.1f MB/s", peakSize, peak)
		m.Report(evidence.Clue{Kind: evidence.Bandwidth, Megabytes: uint32(peak + 0.5), Text: text})
	}
}
