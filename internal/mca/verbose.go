package mca

import "strings"

// Verbose reports whether a raw line of Open MPI's output is there only because capture raised the verbosity.
func Verbose(line []byte) bool {
	message := string(Message(line))
	for _, start := range verboseStarts {
		if strings.HasPrefix(message, start) {
			return true
		}
	}
	return strings.Contains(message, " transport list")
}

var verboseStarts = []string{
	"mca: base: components_", "mca: base: close: ", "mca:base:select:", "mca: bml: ", "select: ", "selected ", "check:select: ",
	"btl: tcp: ", "btl:tcp: ", "btl: smcuda: ", "btl:smcuda: ", "btl:usnic: ", "btl:ofi:", "mtl:ofi:",
	"[rank=", "openib BTL: ", "rdmacm CPC only supported ", "Checking distance from ", "Process is bound: ", "Process is not bound: ",
	"fi_getinfo(): ", "EFA specific fi_getinfo(): ",
	"Got proc ", "Pack local worker ", "Pack remote worker ", "connecting to proc. ", "created ucp context ", "mca_pml_ucx_",
	"returning priority ", "disconnecting from rank ", "readlink(", "support level is ", "ucx is enabled on ",
	"using OPAL memory hooks ", "waiting for ",
	"accelerated_query: ", "allocating ", "could not find an accelerated btl", "creating osc/rdma window ",
	"finished creating osc/rdma window ", "found alternate btl ", "pt2pt component destroying ", "rdma component destroying ", "rank ",
}
