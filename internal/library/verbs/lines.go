package verbs

import (
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
)

var lines = []scan.Entry{
	{Help: true, Kind: evidence.Memlock, Pattern: "libibverbs: Warning: RLIMIT_MEMLOCK is % bytes"},
	{Help: true, Kind: evidence.FabricFailed, Pattern: "no userspace device-specific driver found", Component: fabric.Verbs},
	{Help: true, Kind: evidence.TooOld, Reason: evidence.Mismatch, Pattern: "Driver % does not support the kernel ABI"},
	{Help: true, Kind: evidence.TooOld, Reason: evidence.Mismatch, Pattern: "kernel ABI version % doesn't match library version"},
	{Help: true, Kind: evidence.ForkUnsafe, Pattern: "fork()-safety requested but init failed"},
	{
		Help:      true,
		Kind:      evidence.FabricFailed,
		Reason:    evidence.NoAccess,
		Component: fabric.Verbs,
		Pattern:   "librdmacm: Fatal: unable to open RDMA device",
	},
	{ // the kernel's log
		Pattern: "CREATE_MKEY(%) op_mod(%) failed, status limits exceeded", Unsigned: true,
		Kind: evidence.RegistrationFailed, Reason: evidence.MemoryKeys,
	},
	{Help: true, Kind: evidence.Noise, Reason: "verbs-driver", Pattern: "libibverbs: Warning: couldn't load driver"},
	{Pattern: "libibverbs: Fatal:", Unsigned: true, Kind: evidence.Unrecognised, Errors: []scan.Entry{}},
	{Pattern: "got completion with error:", Unsigned: true, Kind: evidence.Aftermath}, // mlx5's dump, which the caller then words
}
