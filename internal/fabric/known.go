package fabric

import (
	"slices"
	"strings"

	"jobwire/internal/record"
)

// pathless are the components of Open MPI, and the layers of libfabric, that take their path from what is below them.
var pathless = []string{
	"ob1", "cm", "ucx", "yalla", "pami", "bfo", "v", "crcpw", "monitoring", OFI, "pt2pt", "rdma", "portals",
	"ofi_rxm", "ofi_rxd", "ofi_mrail", "lnx",
}

// KnownComponent returns the name of a component, a transport or a provider such as "verbs;ofi_rxm", if jobwire knows all of it.
// Otherwise it returns "": such a name may be any text of a job's.
func KnownComponent(name string) string {
	for part := range strings.SplitSeq(name, ";") {
		if PathOf(part) == record.PathUnknown && !slices.Contains(pathless, part) {
			return ""
		}
	}
	return name
}
