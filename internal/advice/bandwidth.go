package advice

import (
	"fmt"

	"jobwire/internal/record"
)

// plateaus are the MB/s at which two ranks level off on some links: from 80% of the link's rate to all of it.
var plateaus = []struct {
	least, most uint32
	link        string
}{
	{100, 125, "gigabit Ethernet"},
	{1000, 1250, "10 Gb/s Ethernet"},
	{5600, 7000, "a 56 Gb/s link"},
	{10000, 12500, "a 100 Gb/s link"},
	{20000, 25000, "a 200 Gb/s link"},
	{40000, 50000, "a 400 Gb/s link"},
}

// Bandwidth returns what a benchmark's best rate between two ranks says, and how much that matters.
func Bandwidth(megabytes uint32) (Message, record.Severity) {
	rate := fmt.Sprintf("%d MB/s", megabytes)
	if megabytes >= 2000 {
		rate = fmt.Sprintf("%.1f GB/s (%.0f Gb/s)", float64(megabytes)/1000, float64(megabytes)/125)
	}
	for i, p := range plateaus {
		summary := "The benchmark levelled off at " + rate + ", which is what " + p.link + " carries."
		switch {
		case megabytes < p.least || megabytes > p.most:
		case i == 0:
			return Says("tcp-fallback", summary, "If the nodes have a faster network, the ranks did not use it.", ToRDMA).Likely(),
				record.Warning
		default:
			return Says("bandwidth-measured", summary+" That holds only if its ranks were on two nodes.", ""), record.Info
		}
	}
	return Says("bandwidth-measured", "The benchmark reached "+rate+". `jobwire check` sets that beside the link's rate.", ""),
		record.Info
}

// PassedOver is the message about commands in a paste whose output was not read.
var PassedOver = Says("input-passed-over", "The output of {subject} was passed over.", "")
