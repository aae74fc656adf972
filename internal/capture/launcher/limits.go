package launcher

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/environ"
)

// The least limits under which the shim starts.
const (
	minAddressSpace = 900_000 << 10 // the Go runtime reserves 700 MB as it starts, and 64 MB more for each arena
	minData         = 128 << 20
	minProcesses    = 128
	minFiles        = 64
)

// Cramped reports whether the limits are so tight that a program of ours could fail half-way, or that its threads, which count
// as processes of the user, could be those that the job then lacks.
func Cramped(env environ.Env) bool {
	return Limit(unix.RLIMIT_AS).Cur < minAddressSpace || Limit(unix.RLIMIT_DATA).Cur < minData ||
		Limit(unix.RLIMIT_NOFILE).Max < minFiles || fewProcesses(Limit(unix.RLIMIT_NPROC).Cur, env)
}

// fewProcesses reports whether a limit on the user's processes leaves too few while the shims of this node's ranks start.
func fewProcesses(limit uint64, env environ.Env) bool {
	const margin, perRank = 64, 8 // a shim has up to 5 threads
	underHydra, _ := strconv.Atoi(env.Get("MPI_LOCALNRANKS"))
	need := uint64(margin + perRank*max(Locate("", env, 0).LocalSize, underHydra))
	return limit < minProcesses || limit < allThreads()+need && limit < ownThreads()+need
}

// Limit returns a limit of this process.
func Limit(resource int) (limit unix.Rlimit) {
	_ = unix.Getrlimit(resource, &limit) // fails only for a bad argument
	return limit
}

// allThreads returns the number of the node's threads, from the fourth field of /proc/loadavg, RUNNING/ALL.
func allThreads() uint64 {
	text, _ := os.ReadFile("/proc/loadavg") // without /proc the shim does not start
	_, rest, _ := strings.Cut(string(text), "/")
	field, _, _ := strings.Cut(rest, " ")
	n, _ := strconv.ParseUint(field, 10, 64)
	return n
}

// ownThreads counts the user's threads. A process's task folder has a link for each, and two more.
func ownThreads() (n uint64) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var stat unix.Stat_t
		if entry.IsDir() && unix.Stat("/proc/"+entry.Name()+"/task", &stat) == nil && int(stat.Uid) == os.Getuid() {
			n += max(uint64(stat.Nlink), 2) - 2 //nolint:unconvert // 32 bits on arm64
		}
	}
	return n
}
