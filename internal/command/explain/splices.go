package explain

import (
	"cmp"
	"slices"

	"jobwire/internal/library"
)

// unsplice merges the processes that exist only because ranks wrote into each other's lines. A prefix in the middle of a word
// has the start of that word in front of its host, and one that was cut has lost its own start. The pid is whole in both.
func unsplice(processes []library.Process) []library.Process {
	onHost := map[string]int{}
	for i := range processes {
		if p := &processes[i]; p.PID != 0 && p.Host != "" {
			onHost[p.Host]++
		}
	}
	ends := map[string][]string{} // the other hosts with which a host's name ends
	for host := range onHost {
		for i := 1; i < len(host); i++ {
			if onHost[host[i:]] > 0 {
				ends[host] = append(ends[host], host[i:])
			}
		}
	}
	if len(ends) == 0 {
		return processes
	}

	type name struct {
		host string
		pid  int
	}
	named := map[name]*library.Process{}
	for i := range processes {
		named[name{processes[i].Host, processes[i].PID}] = &processes[i]
	}
	const merged = -1
	for i := range processes {
		for _, end := range ends[processes[i].Host] {
			splice, whole := &processes[i], named[name{end, processes[i].PID}]
			if whole == nil || whole.PID <= 0 || splice.PID <= 0 {
				continue
			}
			if onHost[splice.Host] > onHost[whole.Host] {
				splice, whole = whole, splice
			}
			// Containers give the same pids to the ranks of hosts such as n1 and gn1.
			twoRanks := splice.Rank != nil && whole.Rank != nil && *splice.Rank != *whole.Rank
			twoHosts := onHost[splice.Host] == onHost[whole.Host] && onHost[whole.Host] > 1
			if !twoRanks && !twoHosts {
				whole.Facts.Absorb(&splice.Facts)
				whole.Rank, whole.Size = cmp.Or(whole.Rank, splice.Rank), max(whole.Size, splice.Size)
				splice.PID = merged
			}
		}
	}
	return slices.DeleteFunc(processes, func(p library.Process) bool { return p.PID == merged })
}

// namesOnlyLibraries reports whether a process is no more than a line with a version, which has no prefix.
func namesOnlyLibraries(p *library.Process) bool {
	f := &p.Facts
	return !p.Unsigned && !f.OpenMPI && len(f.Clues)+len(f.Lanes) == 0
}
