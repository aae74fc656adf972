package report

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/record"
)

var libraryNames = map[string]string{
	record.OpenMPI: "Open MPI", record.MPICH: "MPICH", record.IntelMPI: "Intel MPI", record.MVAPICH: "MVAPICH",
	record.CrayMPICH: "Cray MPICH", record.NCCL: "NCCL", record.UCX: "UCX",
}

// LibraryName returns a library's name as its makers write it.
func LibraryName(name string) string { return cmp.Or(libraryNames[name], name) }

// libraries returns what a launch ran: its MPI, NCCL, and then what those run on.
func libraries(l *record.Launch) []record.Library {
	depth := func(library record.Library) int {
		switch {
		case slices.Contains(record.MPIs, library.Name):
			return 0
		case library.Name == record.NCCL:
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(l.Libraries), func(a, b record.Library) int { return depth(a) - depth(b) })
}

// builds is "Open MPI 4.1.4 (/opt/openmpi/4.1.4), UCX 1.13.1". Unless all are wanted, only the first library has its prefix.
func builds(l *record.Launch, allPrefixes bool) string {
	var parts []string
	for i, library := range libraries(l) {
		part := join(" ", LibraryName(library.Name), record.Or(library.Version, ""))
		if i == 0 || allPrefixes {
			part = join(" ", part, bracket(record.Or(library.Prefix, "")))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
