package record

import "time"

// Launch is one mpirun, srun step or spawn.
type Launch struct {
	ID         string     `json:"id"`
	Step       *string    `json:"step" jsonschema:"the Slurm step that its ranks ran in"`
	Parent     *string    `json:"parent" jsonschema:"the launch that spawned it"`
	Size       *int       `json:"size"`
	Program    *string    `json:"program"`
	Start      *time.Time `json:"start"`
	End        *time.Time `json:"end"`
	Path       Path       `json:"path"`
	Traffic    Traffic    `json:"traffic" jsonschema:"known under jobwire run; never added to the job's"`
	OwnTraffic OwnTraffic `json:"own_traffic"`
	Negligible bool       `json:"negligible" jsonschema:"it moved next to nothing, so the verdict passes over it"`
	MPI        *MPI       `json:"mpi" jsonschema:"the MPI among libraries; null when no rank was seen to use one"`
	Libraries  []Library  `json:"libraries"`
	Settings   []Setting  `json:"settings"`
	Ranks      []Rank     `json:"ranks"`
}

// MPI is the library that a launch ran.
type MPI struct {
	Name    string  `json:"name"`
	Version *string `json:"version" jsonschema:"such as 4.1.4, or 4.1 when only the series is known"`
}

// Library is a communication library that a launch's ranks used.
type Library struct {
	Name    string  `json:"name" jsonschema:"openmpi, mpich, intelmpi, mvapich, cray-mpich, nccl, gloo, ucx or libfabric"`
	Version *string `json:"version"`
	Variant *string `json:"variant" jsonschema:"RCCL where nccl is AMD's build"`
	Prefix  *string `json:"prefix" jsonschema:"where it is installed"`
}

// The names of the libraries. NCCL stands for RCCL too.
const (
	OpenMPI   = "openmpi"
	MPICH     = "mpich"
	IntelMPI  = "intelmpi"
	MVAPICH   = "mvapich"
	CrayMPICH = "cray-mpich"
	NCCL      = "nccl"
	UCX       = "ucx"
	Libfabric = "libfabric"
)

// MPIs are the libraries that implement MPI, and Libraries all.
var (
	MPIs      = []string{OpenMPI, IntelMPI, MVAPICH, CrayMPICH, MPICH}
	Libraries = []string{OpenMPI, IntelMPI, MVAPICH, CrayMPICH, MPICH, NCCL, UCX, Libfabric}
)

// ThreadLevel is what a program asks of MPI_Init_thread.
type ThreadLevel string

// The thread levels.
const (
	Single     ThreadLevel = "single"
	Funneled   ThreadLevel = "funneled"
	Serialized ThreadLevel = "serialized"
	Multiple   ThreadLevel = "multiple"
)

// ThreadLevels is in the order of their numbers in mpi.h.
var ThreadLevels = []ThreadLevel{Single, Funneled, Serialized, Multiple}

// Setting is a resolved MCA parameter, without its OMPI_MCA_ prefix, or a UCX_* or FI_* variable.
type Setting struct {
	Name     string  `json:"name"`
	Value    string  `json:"value"`
	Withheld bool    `json:"withheld" jsonschema:"the value is left out, since it may be a secret"`
	Source   Source  `json:"source" jsonschema:"environment (which includes --mca), file, override or api"`
	File     *string `json:"file"`
	Line     *int    `json:"line"`
}

// Source is where a setting came from.
type Source string

// The sources.
const (
	FromEnvironment Source = "environment"
	FromFile        Source = "file"
	FromOverride    Source = "override" // the site's override file, which users cannot overrule
	FromAPI         Source = "api"
)

// Rank is what one MPI process chose.
type Rank struct {
	Rank         *int         `json:"rank"`
	Host         *string      `json:"host"`
	PID          *int         `json:"pid"`
	Path         Path         `json:"path"`
	ThreadLevel  *ThreadLevel `json:"thread_level" jsonschema:"single, funneled, serialized or multiple"`
	Threads      *int         `json:"threads" jsonschema:"of its process"`
	CPUs         *string      `json:"cpus" jsonschema:"ranges of the CPUs that it may run on"`
	MPIShare     *float64     `json:"mpi_share" jsonschema:"the part of its time that it spent in MPI, from 0 to 1"`
	MPIBasis     *ShareBasis  `json:"mpi_share_basis" jsonschema:"measured, or at_most or at_least for a bound"`
	PML          *string      `json:"pml"`
	MTL          *string      `json:"mtl" jsonschema:"under pml cm only"`
	BTL          []BTL        `json:"btl" jsonschema:"what carries point-to-point traffic; empty under pml ucx or cm"`
	BTLAvailable []string     `json:"btl_available"`
	BTLFailed    []string     `json:"btl_failed"`
	Lanes        []Lane       `json:"lanes"`
	OSC          []OSC        `json:"osc" jsonschema:"null where the log cannot tell; before Open MPI 5.0 that includes no windows"`
	Inferred     []string     `json:"inferred" jsonschema:"the keys of this rank that no line states outright"`
}

// BTL is a BTL and the peers that it reaches.
type BTL struct {
	Name       string  `json:"name"`
	Peers      *string `json:"peers" jsonschema:"ranges of ranks"`
	PeerLaunch *string `json:"peer_launch" jsonschema:"the launch of those ranks, when it is another"`
}

// Lane is a transport and device that UCX or libfabric uses.
type Lane struct {
	Library   string  `json:"library" jsonschema:"ucx or libfabric"`
	Transport string  `json:"transport"`
	Device    *string `json:"device"`
	Use       string  `json:"use" jsonschema:"tag for point-to-point; rma, amo and their _am emulations for one-sided"`
	Scope     *string `json:"scope" jsonschema:"self, intra-node or inter-node"`
	Path      Path    `json:"path"`
}

// OSC is a one-sided component that served windows.
type OSC struct {
	Name    string   `json:"name"`
	Windows *int     `json:"windows"`
	Via     []string `json:"via" jsonschema:"the PML, BTLs or UCX transports underneath"`
	Path    Path     `json:"path"`
}
