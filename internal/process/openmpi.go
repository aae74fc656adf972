package process

// openMPI reads the variables of Open MPI 3.1 to 6.0. Fields are found by the classes of the objects that they point to, so a
// build with another layout, such as a debug build, gives nothing.
type openMPI struct {
	*mpi
	mem              memory
	level, comm, ofi uint64
	pml, mtl, btls   uint64
	group            uint64 // of MPI_COMM_WORLD
	windows          windows
	classNames       map[uint64]string
}

const ompiState = "ompi_mpi_state"

var ompiVariables = []string{
	ompiState, "ompi_mpi_thread_provided", "ompi_mpi_comm_world", "ompi_mpi_windows", "attr_sequence", "ompi_mtl_ofi",
	"mca_pml_base_selected_component", "ompi_mtl_base_selected_component", "mca_btl_base_modules_initialized",
}

// ompiFiles are the libraries below libmpi that have some of those variables. The second is new in 6.0.
var ompiFiles = []string{"libopen-pal", "libopen_mpi"}

// The values of ompi_mpi_state (ompi/runtime/mpiruntime.h).
const (
	ompiInitCompleted = 2
	ompiPastCommSelf  = 4 // in MPI_Finalize, after the last of the program's callbacks
	ompiFinalized     = 5
)

// objectHeader is the size of an opal_object_t: its class and a count of references.
const objectHeader = 16

func newOpenMPI(m *mpi, mem memory, images []loadedImage) *openMPI {
	at := func(variable string) uint64 { return locate(images, variable) }
	m.stateAt = at(ompiState)
	return &openMPI{
		mpi: m, mem: mem, classNames: map[uint64]string{},
		level: at("ompi_mpi_thread_provided"), comm: at("ompi_mpi_comm_world"), ofi: at("ompi_mtl_ofi"),
		pml: at("mca_pml_base_selected_component"), mtl: at("ompi_mtl_base_selected_component"),
		btls:    at("mca_btl_base_modules_initialized"),
		windows: windows{mpi: m, mem: mem, images: images, array: at("ompi_mpi_windows"), attributes: at("attr_sequence")},
	}
}

func (r *openMPI) read() {
	state := r.mem.integer(r.stateAt)
	if state < 0 || state > ompiFinalized {
		return
	}
	r.readable, r.idle = true, state == 0 && r.phase == loaded
	if state == 0 {
		return
	}
	if state < ompiFinalized {
		r.findWorld()
		r.readComponents(state)
	}
	if state >= ompiInitCompleted {
		r.setThreadLevel(r.mem.integer(r.level))
		r.windows.readTraces(state >= ompiPastCommSelf)
		r.windows.readOpen()
	}
	switch {
	case state >= ompiPastCommSelf:
		r.advance(finalized)
	case state >= ompiInitCompleted:
		r.advance(running)
	}
}

// isClass reports whether an object is of a class. An object starts with its class, and a class with its name.
func isClass(mem memory, object uint64, name string) bool {
	return mem.name(mem.pointer(mem.pointer(object))) == name
}

// className returns the name of a class, and remembers it.
func (r *openMPI) className(class uint64) string {
	const most = 256
	name, known := r.classNames[class]
	if !known {
		if name = r.mem.name(r.mem.pointer(class)); name != "" && len(r.classNames) < most {
			r.classNames[class] = name
		}
	}
	return name
}

// findWorld finds the communicator's local and remote group, which are one, side by side. A group starts with its size.
func (r *openMPI) findWorld() {
	if r.worldSize > 0 || !isClass(r.mem, r.comm, "ompi_communicator_t") {
		return
	}
	fields := r.mem.pointers(r.comm, 64)
	for i, group := range fields[:max(len(fields)-1, 0)] {
		if group != fields[i+1] || !isClass(r.mem, group, "ompi_group_t") {
			continue
		}
		if size, rank := r.mem.integer(group+objectHeader), r.mem.integer(group+objectHeader+4); rank >= 0 && rank < size {
			r.worldSize, r.group = size, group
		}
		return
	}
}
