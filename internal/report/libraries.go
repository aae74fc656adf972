package report

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// libraries returns what a launch ran: its MPI, a library of collectives, and then what those run on.
func libraries(l *record.Launch) []record.Library {
	depth := func(x record.Library) profile.Role { return cmp.Or(library.Named(x.Name).Role, profile.Transport) }
	return slices.SortedStableFunc(slices.Values(l.Libraries), func(a, b record.Library) int { return int(depth(a) - depth(b)) })
}

// builds is "Open MPI 4.1.4 (/opt/openmpi/4.1.4), UCX 1.13.1". Unless all are wanted, only the first library has its prefix.
func builds(l *record.Launch, allPrefixes bool) string {
	var parts []string
	for i, x := range libraries(l) {
		part := join(" ", record.Or(x.Variant, library.Named(x.Name).Title), record.Or(x.Version, ""))
		if i == 0 || allPrefixes {
			part = join(" ", part, bracket(record.Or(x.Prefix, "")))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// withVariants calls a library in a list of lanes what its build is called: "rccl/socket".
func withVariants(lanes string, l *record.Launch) string {
	for _, x := range l.Libraries {
		if x.Variant != nil {
			lanes = strings.ReplaceAll(lanes, x.Name+"/", strings.ToLower(*x.Variant)+"/")
		}
	}
	return lanes
}
