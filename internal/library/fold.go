package library

import (
	"fmt"
	"hash/maphash"

	"jobwire/internal/evidence"
)

// maxProcesses is the most processes that a Log holds apart, which takes some 300 MB by the time they are a record.
const maxProcesses = 1 << 17

var errTooVaried = fmt.Errorf("more than %d processes printed different things", maxProcesses/2)

// foldAlike halves the processes, by keeping one of those that showed the same on a host, or if need be on any. A process
// that was folded and prints again counts as a further one.
func (l *Log) foldAlike() {
	for _, byHost := range []bool{true, false} {
		kept, seen := l.processes[:0], map[uint64]*logged{}
		for _, p := range l.processes {
			key := p.signature(byHost)
			if first := seen[key]; first != nil {
				first.alike += 1 + p.alike
				delete(l.byName, p.name)
			} else {
				kept, seen[key] = append(kept, p), p
			}
		}
		clear(l.processes[len(kept):])
		if l.processes, l.last = kept, nil; len(kept) <= maxProcesses/2 {
			return
		}
	}
	l.err = errTooVaried
}

var seed = maphash.MakeSeed()

// signature hashes the choices and failures of a process, without what names its peers.
func (p *logged) signature(byHost bool) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	f := p.Result()
	name := processName{run: p.name.run, help: p.name.help}
	if byHost {
		name.host = p.name.host
	}
	maphash.WriteComparable(&h, name)
	maphash.WriteComparable(&h, [...]string{f.PML, f.MTL})
	for _, lane := range f.Lanes {
		maphash.WriteComparable(&h, lane)
	}
	for _, route := range f.Routes {
		maphash.WriteComparable(&h, route.BTL)
	}
	for _, c := range f.Clues {
		maphash.WriteComparable(&h, evidence.Clue{Kind: c.Kind, Reason: c.Reason, Device: c.Device, Component: c.Component,
			Signal: c.Signal})
	}
	return h.Sum64()
}
