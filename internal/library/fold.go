package library

import (
	"fmt"
)

// maxProcesses is the most processes that a Log holds apart, which takes some 300 MB by the time they are a record.
const maxProcesses = 1 << 17

var errTooVaried = fmt.Errorf("more than %d processes printed different things", maxProcesses/2)

// foldAlike halves the processes, by keeping one of those that showed the same on a host, or if need be on any. A process
// that was folded and prints again counts as a further one.
func (l *Log) foldAlike() {
	type likeness struct {
		name processName
		kind uint64
	}
	for _, byHost := range []bool{true, false} {
		kept, seen := l.processes[:0], map[likeness]*logged{}
		for _, p := range l.processes {
			key := likeness{processName{run: p.name.run, help: p.name.help}, new(p.Result()).Kind()}
			if byHost {
				key.name.host = p.name.host
			}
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
