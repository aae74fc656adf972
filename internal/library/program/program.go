// Package program knows what the dynamic loader, shells, language run-times, backtraces and benchmarks tell about a program.
package program

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Profile has the lines.
var Profile = profile.Profile{Name: "program", Lines: [][]scan.Entry{lines, shellLines, commandLines, benchmarkLines}}

var lines = []scan.Entry{
	{Pattern: "lookup error: %: undefined symbol: %", Fold: mismatch},
	{Pattern: "relocation error: %: symbol %", Fold: mismatch},
	{Pattern: "%: %: version `%' not found (required by %)", Fold: func(p *scan.Process, m scan.Message) {
		// A library passes on the same words about a plugin that it does without.
		if m.Origin().PID == 0 && !strings.HasPrefix(m.Word(0), "dlopen") && communicates(m.Word(2)) {
			mismatch(p, m)
		}
	}},
	{Pattern: "error while loading shared libraries: %: cannot open", Fold: notFound},
	{Pattern: "ImportError: %: cannot open", Fold: notFound},

	// Python prints these tracebacks and goes on.
	{Pattern: "Exception ignored *Traceback (most recent call last):"},
	{Pattern: "Logging error --- Traceback (most recent call last):"},
	{Pattern: "failed with: Traceback (most recent call last):"}, // an optional import
	{Pattern: "Traceback (most recent call last): File % line %, in _run_finalizers"},

	// A program's own end.
	{Pattern: "Program received signal SIG%:", Fold: crashed}, // gfortran
	{Pattern: "forrtl: severe (", Fold: crashed},
	{Pattern: "throwing an instance of '", Fold: crashed},
	{Pattern: "Traceback (most recent call last):", Fold: raised},
	{Pattern: "ChildFailedError", Fold: crashed}, // PyTorch
	{Pattern: "DistNetworkError:", Fold: crashed},
	{Pattern: "DistStoreError:", Fold: crashed},

	// The usual greetings of a first MPI program.
	{Pattern: "rank 0 of %", Fold: greeting},
	{Pattern: "rank 0 out of %", Fold: greeting},
	{Pattern: "process 0 of %", Fold: greeting},
	{Pattern: "Process 0 of %", Fold: greeting},

	{Pattern: "libmpi%(", Fold: mpiFrame},
	{Pattern: "libfabric.so%(", Fold: sharedMemoryFrame},
	{Pattern: "libuct.so%(", Fold: sharedMemoryFrame},
	{Pattern: "libpsm%(", Fold: sharedMemoryFrame},
	{Pattern: "mca_gds_%(", Fold: sharedMemoryFrame},
}

// names start the files, symbols and symbol versions of the libraries that a job communicates with.
var names = []string{
	"libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx", "libopen-pal", "libopen-rte", "libpmi", "libucp.", "libucs.",
	"libuct", "libucm.", "libfabric", "libpsm", "libibverbs", "libmlx5", "librdmacm", "libnccl", "librccl",
	"mca_", "ompi_", "opal_", "MPI_", "PMPI_", "PMI", "ucp_", "ucs_", "uct_", "ibv_", "mlx5dv_", "nccl",
	"FABRIC_", "IBVERBS_", "MLX5_", "RDMACM_",
}

func communicates(name string) bool {
	return slices.ContainsFunc(names, func(start string) bool { return strings.HasPrefix(path.Base(name), start) })
}

func mismatch(p *scan.Process, m scan.Message) {
	if communicates(m.Word(0)) || communicates(m.Word(1)) {
		m.Report(evidence.Clue{Kind: evidence.TooOld, Reason: evidence.Mismatch, Text: m.Quote()})
		crashed(p, m)
	}
}

// launchers finds one that the loader names. Whatever it lacks ends the launch, while another program may be a mere helper.
var launchers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(mpirun|mpiexec(\.hydra)?|srun|orted|prted|hydra_pmi_proxy): $`)
})

func notFound(_ *scan.Process, m scan.Message) {
	line := m.Earlier[bytes.LastIndexByte(m.Earlier, '\n')+1:]
	if communicates(m.Word(0)) || launchers().Match(line) {
		m.Report(evidence.Clue{Kind: evidence.ComponentMissing, Reason: evidence.NoLibrary, Component: m.Word(0), Text: m.Quote()})
	}
}

// raised quotes the exception, which Python prints below its traceback.
func raised(_ *scan.Process, m scan.Message) {
	const longestTraceback, mark = 8192, "Error: "
	if end := bytes.Index(m.Text[:min(len(m.Text), longestTraceback)], []byte(mark)); end >= 0 {
		start := bytes.LastIndexAny(m.Text[:end], " \n:") + 1
		m.Text, m.N = m.Text[start:], end+len(mark)-start
	}
	m.Report(m.Clue(evidence.RunFailed, ""))
}

func greeting(_ *scan.Process, m scan.Message) {
	if m.Int(0) == 1 {
		m.Report(evidence.Clue{Kind: evidence.RankOfOne, Text: m.Quote()})
	}
}

func crashed(_ *scan.Process, m scan.Message) {
	m.Report(evidence.Clue{Kind: evidence.RunFailed, Text: m.Quote()})
}

// owners are parts of the path of an MPI's library. Open MPI 1.10 and the MPICH family all have a libmpi.so.12.
var owners = []struct{ part, library string }{
	{"libmpi.so.40", record.OpenMPI}, {"libmpi.so.20", record.OpenMPI}, {"/cray/pe/", record.CrayMPICH},
	{"/mvapich", record.MVAPICH}, {"/oneapi/mpi/", record.IntelMPI}, {"/impi/", record.IntelMPI}, {"/mpi/intel64/", record.IntelMPI},
}

func mpiFrame(p *scan.Process, m scan.Message) {
	file := string(m.Before) + m.Quote()
	for _, owner := range owners {
		if strings.Contains(file, owner.part) {
			p.Uses(owner.library, "")
			return
		}
	}
}

// sharedMemoryFrame reads a frame of a library that maps /dev/shm. To touch a page for which that has no room is a bus error.
func sharedMemoryFrame(p *scan.Process, _ scan.Message) {
	for _, c := range p.Facts.Clues {
		if c.Signal == evidence.SIGBUS {
			p.Add(evidence.Clue{Kind: evidence.ShmFailed, Reason: evidence.BusError, Text: c.Text})
		}
	}
}
