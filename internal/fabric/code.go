package fabric

import "strings"

// messagingFiles start the names of the shared objects in which an MPI call runs: the MPIs and their plugins, the transports
// below them, their offloaded collectives, and the drivers' own libraries.
var messagingFiles = strings.Fields(`libmpi libopen-pal libopen-rte libopen_mpi mca_ libmca_common libevent libpmi
	libucp libuct libucs libucm libfabric libpsm libinfinipath libhcoll libucc libsharp libmxm libportals libxpmem
	libibverbs librdmacm libmlx librxe libsiw libefa libcxi libirdma libbnxt_re libionic libhfi1`)

// fileIO are Open MPI's plugins for MPI-IO, whose time a faster network would not save.
var fileIO = []string{"mca_io_", "mca_fs_", "mca_fbtl_", "mca_sharedfp_"}

// IsMessagingCode reports whether time in a shared object of that name is time in MPI. libfabric's providers end in "-fi.so".
func IsMessagingCode(file string) bool {
	return HasPrefix(file, messagingFiles) && !HasPrefix(file, fileIO) || strings.HasSuffix(file, "-fi.so")
}

// HidesQueuePairs reports whether the kernel may list none of the queue pairs that UCX makes on a device. On mlx5 it makes
// them through DEVX, and on EFA they are of the driver's own type.
func HidesQueuePairs(driverModule string) bool {
	return driverModule == "mlx5_core" || driverModule == "efa"
}
