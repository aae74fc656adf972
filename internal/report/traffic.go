package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/report/screen"
)

const (
	barWidth  = 20
	idleBytes = 1 << 20 // a link that moved less carried only chatter
)

// class is one kind of traffic under its printed name.
type class struct {
	Name  string
	class record.Class
	record.Flow
}

func allClasses(t record.Traffic) []class {
	return []class{
		{"RDMA", record.ClassRDMA, t.RDMA}, {"Ethernet", record.ClassEthernet, t.Ethernet}, {"IPoIB", record.ClassIPoIB, t.IPoIB},
	}
}

// classes returns the rows worth showing: none without counters, and IPoIB only where it moved more than chatter.
func classes(t record.Traffic) []class {
	all := allClasses(t)
	switch {
	case all[2].moved() >= idleBytes:
		return all
	case t.RDMA.TxBytes == nil && t.RDMA.RxBytes == nil && t.Ethernet.TxBytes == nil && t.Ethernet.RxBytes == nil:
		return nil
	}
	return all[:2]
}

func (c class) sent() uint64  { return record.Or(c.TxBytes, 0) }
func (c class) moved() uint64 { return moved(c.Flow) }

// moved is the bytes of a flow's fuller direction.
func moved(f record.Flow) uint64 { return max(record.Or(f.TxBytes, 0), record.Or(f.RxBytes, 0)) }

// total is a bar: some bytes, and what carried them.
type total struct {
	Class, Name, Size, Remark string
	Percent                   float64 // of a full bar
	known                     bool
}

// totals returns a bar for each class, and one for the job's own sockets where that tells more.
func totals(r *record.Record) []total {
	// A full bar is all that was sent, but at least 1 MiB a node, so that idle chatter looks idle.
	own := r.OwnTraffic.TCP
	full := float64(max(sentInAll(r.Traffic), record.Or(own.TxBytes, 0), uint64(max(len(r.Nodes), 1))*idleBytes))
	bar := func(class, name, remark string, sent *uint64) total {
		return total{class, name, size(sent), remark, 100 * float64(record.Or(sent, 0)) / full, sent != nil}
	}
	var bars []total
	for _, c := range classes(r.Traffic) {
		bars = append(bars, bar(string(c.class), c.Name, describeLinks(r, c), c.TxBytes))
	}
	if showsOwn(r) {
		remark := "this job's sockets"
		if slices.Contains(own.Caveats, record.Sampled) {
			remark += ", at least"
		}
		bars = append(bars, bar(string(record.PathTCP), "Own TCP", remark, own.TxBytes))
	}
	return bars
}

func showsOwn(r *record.Record) bool {
	own := r.OwnTraffic.TCP.TxBytes
	return own != nil && (shared(r) || !similar(own, r.Traffic.Ethernet.Plus(r.Traffic.IPoIB).TxBytes))
}

func sentInAll(t record.Traffic) (sum uint64) {
	for _, c := range allClasses(t) {
		sum += c.sent()
	}
	return sum
}

func caveats(t record.Traffic) []record.Caveat { return t.RDMA.Plus(t.Ethernet).Plus(t.IPoIB).Caveats }
func shared(r *record.Record) bool             { return slices.Contains(caveats(r.Traffic), record.SharedNode) }

func writeTraffic(p *screen.Page, r *record.Record) {
	table := screen.Table{Rows: [][]string{make([]string, 4)}, Right: []int{2}, Width: screen.Width - 2}
	for _, t := range totals(r) {
		bar := ""
		if filled := min(int(math.Round(barWidth*t.Percent/100)), barWidth); t.known {
			bar = strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
		}
		table.Add(t.Name, bar, t.Size, t.Remark)
	}
	if row := overTime(r); row != nil {
		table.Add(row...)
	}
	p.Table(table)
	p.Say(screen.Plain, recentRates(r))
	p.Say(screen.Dim, strings.Join(trafficNotes(r), " "))
}

var caveatNotes = map[record.Caveat]string{
	record.SharedNode:        "Other jobs ran on these nodes, and the links' bytes include theirs.",
	record.OverlappingLaunch: "Launches overlapped, and each counts the other's bytes.",
	record.NodesMissing:      "Some nodes were not measured, so there was more.",
	record.Saturated:         "A counter hit its maximum, so there was more.",
	record.Reset:             "A counter was reset, so there was more.",
	record.DevicesMissing:    "A device could not be read, so there may have been more.",
}

var shareNotes = map[record.Share]string{
	record.ShareNone:   "None of the RDMA bytes are this job's messages: it opened no RDMA device.",
	record.ShareAll:    "The RDMA bytes are this job's: no other job opened an RDMA device.",
	record.ShareAtMost: "This job's RDMA bytes are at most those shown.",
}

// trafficNotes qualifies the bars: which bytes are not the job's messages, and which are missing or estimated.
func trafficNotes(r *record.Record) []string {
	rows := classes(r.Traffic)
	if rows == nil {
		return nil
	}
	var notes []string
	// A port counts IPoIB too. Taking that off leaves its headers behind, which matters only if there was much of it.
	port, ipoib := moved(r.Traffic.RDMA), moved(r.Traffic.IPoIB)
	chatter := ipoib > 0 && ipoib < port/100
	if port >= idleBytes && port < ipoib/20 {
		notes = append(notes, "The RDMA bytes may be only IPoIB's headers.")
	}
	for _, c := range rows {
		if c.moved() < sentInAll(r.Traffic)/20 {
			continue
		}
		if !similar(c.TxBytes, c.RxBytes) { // summed over a job, the two are usually equal
			notes = append(notes, c.Name+" received "+size(c.RxBytes)+".")
		}
		if c.Basis == record.Estimated && c.moved() >= idleBytes && (c.class != record.ClassRDMA || !chatter) {
			notes = append(notes, "The "+c.Name+" bytes are estimated.")
		}
	}
	for _, s := range r.Storage {
		if s.TxBytes > 0 || s.RxBytes > 0 {
			notes = append(notes, fmt.Sprintf("Of all this, %s sent %s and received %s.", s.Name, size(&s.TxBytes), size(&s.RxBytes)))
		}
	}
	for _, caveat := range caveats(r.Traffic) {
		notes = append(notes, cmp.Or(caveatNotes[caveat], "Caveat: "+string(caveat)+"."))
	}
	share := r.OwnTraffic.RDMA
	if note, known := shareNotes[share]; known && rows[0].moved() >= idleBytes && (shared(r) || share == record.ShareNone) {
		notes = append(notes, note)
	}
	return notes
}

// sentSummary is a launch's bytes in a few words.
func sentSummary(l *record.Launch) string {
	var parts []string
	for _, c := range classes(l.Traffic) {
		if c.sent() > 0 {
			parts = append(parts, c.Name+" "+size(c.TxBytes))
		}
	}
	own := l.OwnTraffic.TCP.TxBytes
	if record.Or(own, 0) > 0 && !similar(own, l.Traffic.Ethernet.Plus(l.Traffic.IPoIB).TxBytes) {
		parts = append(parts, "own TCP "+size(own))
	}
	return strings.Join(parts, ", ")
}
