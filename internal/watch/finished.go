package watch

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"jobwire/internal/evidence"
)

// finished is the launches that are over. It is bounded whatever their number: past wholeRanks, a launch that is like an earlier
// one is only counted, and past twice that, any is dropped.
type finished struct {
	launches []evidence.Launch
	logs     []evidence.Log
	kinds    map[string]int // where the last launch of each kind is
	weight   int
	dropped  bool
}

// A launch weighs as much as launchWeight ranks, for its settings and its counters.
const (
	wholeRanks   = 4096
	launchWeight = 15
)

func (f *finished) add(l evidence.Launch, logs []evidence.Log) {
	// A step's tasks need not overlap.
	recent := f.launches[max(len(f.launches)-64, 0):]
	same := slices.IndexFunc(recent, func(earlier evidence.Launch) bool { return earlier.ID == l.ID })
	kind := kindOf(l)
	alike, known := f.kinds[kind]
	switch {
	case same >= 0 && f.weight < 2*wholeRanks:
		recent[same].Merge(l)
	case f.weight >= wholeRanks && known:
		f.launches[alike].Repeats++
		return
	case f.weight >= 2*wholeRanks:
		f.dropped = true
		return
	default:
		if f.kinds == nil {
			f.kinds = map[string]int{}
		}
		f.kinds[kind], f.launches, f.weight = len(f.launches), append(f.launches, l), f.weight+launchWeight
	}
	f.weight += len(l.Ranks)
	f.logs = append(f.logs, logs...)
}

// kindOf is the same for launches that have the same program, size and settings, whose ranks chose and said the same, and whose
// durations and bytes are within the same power of two.
func kindOf(l evidence.Launch) string {
	var settings []string
	for _, s := range l.Settings {
		settings = append(settings, s.Name, s.Value)
	}
	kinds, bytes := map[uint64]bool{}, uint64(0)
	for _, r := range l.Ranks {
		if kinds[r.Facts.Kind()] = true; r.Process != nil && r.Process.TCP != nil {
			bytes += r.Process.TCP.Tx + r.Process.TCP.Rx
		}
	}
	length := bits.Len64(uint64(l.End.Sub(l.Start) / (4 * time.Second)))
	return fmt.Sprintln(l.Program, l.Size, l.Launcher, settings, kinds, length, bits.Len64(bytes>>20))
}
