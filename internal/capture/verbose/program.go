package verbose

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"jobwire/internal/library/openmpi"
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

// maxSection is the most of a program's constants that is read, and the largest table of symbols.
const maxSection = 16 << 20

func readProgram(path string) (p program) {
	defer func() {
		if recover() != nil { // debug/elf is not hardened against odd files
			p = program{}
		}
	}()
	file, err := elf.Open(path)
	if err != nil {
		return p
	}
	defer file.Close()
	tooLarge := func(s *elf.Section) bool {
		return s.Type != elf.SHT_PROGBITS && s.Flags&elf.SHF_ALLOC != 0 && s.FileSize > maxSection
	}
	if slices.ContainsFunc(file.Sections, func(s *elf.Section) bool { return s.Type != elf.SHT_NOBITS && tooLarge(s) }) {
		return p
	}
	if p.Program = openmpi.ReadProgram(path); !p.MPI() {
		return p
	}
	imported, _ := file.ImportedSymbols() // it has some, since it links an MPI
	calls := func(functions []string) bool {
		return slices.ContainsFunc(imported, func(s elf.ImportedSymbol) bool { return slices.Contains(functions, s.Name) })
	}
	var constants []byte
	if section := file.Section(".rodata"); section != nil {
		constants, _ = io.ReadAll(io.LimitReader(section.Open(), maxSection)) // what cannot be read would not run
	}
	names := func(text string) bool { return bytes.Contains(constants, []byte(text)) }
	p.drives = calls(redirecting) || names("_base_verbose") || calls(starting) && slices.ContainsFunc(launchers, names)
	p.namesUCX = names("UCX_")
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
