package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"jobwire/internal/record"
)

// figure is a time in seconds, some bytes, a rate in bytes a second or a share, of both runs.
type figure struct {
	kind, name string
	a, b       *float64
	changed    bool
}

// figures compares how long two runs took, what they sent and how fast.
func figures(a, b *record.Record) []figure {
	whole, launches := timeFigure("elapsed", elapsed(a), elapsed(b)), timeFigure("launches", launchSeconds(a), launchSeconds(b))
	all := []figure{whole}
	if launches.a != nil && launches.b != nil {
		all = append(all, launches)
	}
	flowsA := append(allClasses(a.Traffic), class{class: "own_tcp", Flow: a.OwnTraffic.TCP})
	flowsB := append(allClasses(b.Traffic), class{class: "own_tcp", Flow: b.OwnTraffic.TCP})
	for i, flow := range flowsA {
		x, y := flow.TxBytes, flowsB[i].TxBytes
		if flow.Name != "" || x != nil && y != nil {
			all = append(all, figure{"bytes", string(flow.class), float(x), float(y), !similar(x, y)})
		}
	}
	// What a script does between its launches is not the network's time.
	secondsA, secondsB := watched(a), watched(b)
	if launches.a != nil && launches.b != nil {
		secondsA, secondsB = launches.a, launches.b
	}
	speed := figure{kind: "rate", name: "sent", a: sendRate(a, secondsA), b: sendRate(b, secondsB)}
	busy := max(sentInAll(a.Traffic), sentInAll(b.Traffic)) >= idleBytes
	speed.changed = busy && speed.differs(0) && slices.ContainsFunc(all, func(f figure) bool { return f.changed })
	return append(all, speed)
}

// timeFigure allows a second, which is what Slurm's times are good to.
func timeFigure(name string, a, b *float64) figure {
	f := figure{kind: "time", name: name, a: a, b: b}
	f.changed = f.differs(1)
	return f
}

// differs is true beyond both 10% and a margin.
func (f figure) differs(margin float64) bool {
	return f.a != nil && f.b != nil && math.Abs(*f.a-*f.b) > max(*f.a/10, *f.b/10, margin)
}

// launchSeconds is the time of all launches together, or nil if any is unknown. A spawned launch runs within its parent's.
func launchSeconds(r *record.Record) *float64 {
	var sum *float64
	for i := range r.Launches {
		l := &r.Launches[i]
		seconds := between(l.Start, l.End)
		if seconds == nil {
			return nil
		}
		if l.Parent == nil && !plain(l) {
			sum = new(record.Or(sum, 0) + *seconds)
		}
	}
	return sum
}

func sendRate(r *record.Record, seconds *float64) *float64 {
	if classes(r.Traffic) == nil || record.Or(seconds, 0) <= 0 {
		return nil
	}
	return new(math.Round(float64(sentInAll(r.Traffic)) / *seconds))
}

func float(n *uint64) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func decimal(n *float64) *string {
	if n == nil {
		return nil
	}
	return new(strconv.FormatFloat(math.Round(*n*1000)/1000, 'f', -1, 64))
}

func (f figure) text(n *float64) string {
	switch {
	case n == nil:
		return unknown
	case f.kind == "time":
		return duration(*n)
	case f.kind == "rate":
		return rate(*n)
	case f.kind == "share":
		return shareText(*n)
	}
	return size(new(uint64(*n)))
}

// factor is "53 times", or "" unless both sides are known and more than nothing.
func (f figure) factor() string {
	a, b := record.Or(f.a, 0), record.Or(f.b, 0)
	low, high := min(a, b), max(a, b)
	if low <= 0 {
		return ""
	}
	if high/low < 10 {
		return fmt.Sprintf("%.1f times", high/low)
	}
	return humanize.Comma(int64(math.Round(high/low))) + " times"
}
