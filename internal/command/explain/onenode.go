package explain

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/library"
)

// onOneNode reports whether a log proves that its run had one node: it names no second, and either the ranks say so, or all
// that they know of are there.
func onOneNode(processes []library.Process) bool {
	host, size, said := "", 0, false
	numbers := map[int]bool{}
	for i := range processes {
		p := &processes[i]
		leaves := slices.ContainsFunc(p.Facts.Clues, func(c evidence.Clue) bool { return c.Reason == evidence.BetweenNodes })
		if leaves || p.Facts.OpenMPI || host != "" && p.Host != "" && p.Host != host {
			return false
		}
		if p.Host != "" {
			host = p.Host
		}
		if p.Size > size {
			size, said = p.Size, false
			clear(numbers)
		}
		if p.Size == size && p.Rank != nil {
			numbers[*p.Rank], said = true, said || p.Facts.Has(evidence.SingleNode)
		}
	}
	return host != "" && size > 0 && (said || len(numbers) == size)
}
