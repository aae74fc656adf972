package verbose

import (
	"os"
	"slices"
	"sync"
	"time"

	"jobwire/internal/library/openmpi"
	"jobwire/internal/object"
)

// program is what an executable's file tells of how it would fare under capture.
type program struct {
	openmpi.Program
	// drives says that it may move its own output, close its descriptors, start a launcher or set Open MPI's verbosity.
	drives bool
	// namesUCX says that it may set a variable of UCX's.
	namesUCX bool
}

var (
	redirecting = []string{"dup2", "dup3", "freopen", "freopen64", "closefrom", "close_range", "Py_Initialize", "Py_BytesMain"}
	starting    = []string{
		"system", "popen", "fork", "vfork", "posix_spawn", "posix_spawnp", "_gfortran_system_sub", "_gfortran_execute_command_line_i4",
	}
	launchers = []string{"mpirun", "mpiexec", "srun", "sbatch"}
)

// readProgram takes a file that cannot be read to its end for one without MPI.
func readProgram(path string) (p program) {
	if linked := openmpi.ReadProgram(path); linked.MPI() {
		object.With(path, func(o object.File) {
			launches := o.Imports(starting) && slices.ContainsFunc(launchers, o.Holds)
			p = program{linked, o.Imports(redirecting) || o.Holds("_base_verbose") || launches, o.Holds("UCX_")}
		})
	}
	return p
}

// fileCache remembers what was read from files while they stay the same, since all ranks of a node ask about the same few.
type fileCache[T any] struct {
	mu      sync.Mutex
	entries map[fileVersion]func() T
}

type fileVersion struct {
	path     string
	size     int64
	modified time.Time
}

func (c *fileCache[T]) get(path string, read func(path string) T) (value T) {
	const most = 256
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return value
	}
	key := fileVersion{path, info.Size(), info.ModTime()}
	c.mu.Lock()
	if c.entries == nil || len(c.entries) >= most {
		c.entries = map[fileVersion]func() T{}
	}
	if c.entries[key] == nil {
		c.entries[key] = sync.OnceValue(func() T { return read(path) })
	}
	once := c.entries[key]
	c.mu.Unlock()
	return once()
}
