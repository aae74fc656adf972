package process

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/object"
)

// windows finds the components that served Open MPI's windows. A window may be gone before the next sample, so besides those
// that are open it reads the traces that one leaves.
type windows struct {
	mpi        *mpi
	mem        memory
	images     []loadedImage // the program and the libraries
	array      uint64        // ompi_mpi_windows
	attributes uint64        // attr_sequence, which only a library with its symbol table has
	plugins    map[mapping]loadedImage
}

// component is an OSC component, and the addresses of its code.
type component struct {
	name     string
	from, to uint64
}

const oscPlugin = "mca_osc_"

// makers are the functions of libmpi behind every binding of MPI_Win_create and its like.
var makers = []string{"ompi_win_create", "ompi_win_allocate", "ompi_win_allocate_shared", "ompi_win_create_dynamic"}

const (
	// A component duplicates the communicator when it has won a window, and at no other time.
	selected       = "ompi_comm_dup"
	allocateShared = "MPI_Win_allocate_shared"
)

var wantedCalls = append([]string{selected, allocateShared}, makers...)

// windowClasses are those of which a component of classOwners makes the first object when it has won a window. A class starts
// with a pointer to its name.
var (
	windowClasses = []string{"ompi_osc_rdma_sync_t", "ompi_osc_pt2pt_sync_t", "opal_common_ucx_winfo_t"}
	classOwners   = []string{"rdma", "pt2pt", evidence.UCX}
)

// classInitialized is the offset of opal_class_t.cls_initialized, which is 0 until the class has had an object.
const classInitialized = 32

// builtInComponents returns those that are part of a library, as they are from 5.0. Each is known by the function that frees
// its windows.
func builtInComponents(o object.File) (all []component) {
	for name, address := range o.Symbols(".dynsym", elf.STT_FUNC) {
		if rest, found := bytes.CutPrefix(name, []byte("ompi_osc_")); found && bytes.Count(rest, []byte("_")) == 1 {
			if osc, found := bytes.CutSuffix(rest, []byte("_free")); found && len(all) < maxBTLs {
				all = append(all, component{string(osc), address, address + 1})
			}
		}
	}
	return all
}

func (w *windows) has(osc string) bool {
	return slices.ContainsFunc(w.mpi.windows, func(w evidence.Window) bool { return w.OSC == osc })
}

func (w *windows) add(osc string) {
	if !w.has(osc) {
		w.mpi.windows = append(slices.Clip(w.mpi.windows), evidence.Window{OSC: osc})
		w.mpi.version++
	}
}

// loadedPlugins returns the components that are files of their own, by name. The monitoring component only wraps another.
func (w *windows) loadedPlugins() map[string]loadedImage {
	plugins := map[string]loadedImage{}
	for _, file := range w.mpi.member.mappings.files {
		name, isPlugin := strings.CutPrefix(strings.TrimSuffix(file.name(), ".so"), oscPlugin)
		if !isPlugin || name == "monitoring" {
			continue
		}
		if _, known := w.plugins[file]; !known {
			if w.plugins == nil {
				w.plugins = map[mapping]loadedImage{}
			}
			w.plugins[file] = loadedImage{}
			if l, same := w.mpi.member.load(w.mem, file); same {
				w.plugins[file] = l
			}
		}
		plugins[name] = w.plugins[file]
	}
	return plugins
}

// called tells whether the program or a library has called a function.
func (w *windows) called(function string) (a answer) {
	for _, l := range w.images {
		a = max(a, l.called(w.mem, function))
	}
	return a
}

func (w *windows) readClasses(l loadedImage) {
	for i, class := range windowClasses {
		if l.image == nil || l.classes[class] == 0 || w.has(classOwners[i]) {
			continue
		}
		address := l.bias + l.classes[class]
		if w.mem.integer(address+classInitialized) > 0 && w.mem.name(w.mem.pointer(address)) == class {
			w.add(classOwners[i])
		}
	}
}

// readTraces looks for windows that were made at any time. After the last that could be, it can tell that there was none.
func (w *windows) readTraces(last bool) {
	plugins := w.loadedPlugins()
	noneServed := len(plugins) > 0 && w.mpi.member.mappedWhileRunning // or else the list may be short
	for _, l := range w.images {
		w.readClasses(l)
		noneServed = noneServed && len(l.builtIn) == 0
	}
	for name, plugin := range plugins {
		w.readClasses(plugin)
		made := plugin.called(w.mem, selected)
		if made == yes {
			w.add(name)
		}
		noneServed = noneServed && made == no
	}
	// Only osc sm takes a shared window, and from 5.0 osc ucx.
	shared := w.called("ompi_win_allocate_shared") == yes || w.called(allocateShared) == yes
	if _, isPlugin := plugins[evidence.UCX]; shared && (isPlugin || !w.has(evidence.UCX)) {
		w.add("sm")
	}
	if !last || w.mpi.windows != nil {
		return
	}
	// MPI_Init sets between five and eight attributes, and each window five more.
	const atInit, perWindow = 5, 5
	attributes := w.mem.integer(w.attributes)
	noneMade := !slices.ContainsFunc(makers, func(maker string) bool { return w.called(maker) != no })
	if noneServed || noneMade || attributes >= atInit && attributes < atInit+perWindow {
		w.mpi.windows = []evidence.Window{}
	}
}

// readOpen looks at the first few windows that are open.
func (w *windows) readOpen() {
	const arrayWords, maxWindows = 15, 4 // an array has room for four at least
	fields := w.mem.pointers(w.array, arrayWords)
	if len(fields) < arrayWords {
		return
	}
	// The array ends in its entries and a bitmap. Entry 0 is MPI_WIN_NULL.
	entries := w.mem.pointers(fields[arrayWords-1], maxWindows)
	for _, window := range entries[min(1, len(entries)):] {
		if isClass(w.mem, window, "ompi_win_t") {
			w.readModule(window)
		}
	}
}

// components returns those that are loaded, with their addresses in the process.
func (w *windows) components() (all []component) {
	for _, l := range w.images {
		for _, c := range l.builtIn {
			all = append(all, component{c.name, l.bias + c.from, l.bias + c.to})
		}
	}
	for name, plugin := range w.loadedPlugins() {
		if plugin.image != nil {
			all = append(all, component{name, plugin.bias + plugin.firstByte, plugin.bias + plugin.span})
		}
	}
	return all
}

// readModule finds a window's module, which starts with a table of its component's functions.
func (w *windows) readModule(window uint64) {
	const windowWords, functions = 40, 8
	components := w.components()
	for _, module := range w.mem.pointers(window, windowWords) {
		table := w.mem.pointers(module, functions)
		for _, c := range components {
			inside := 0
			for _, function := range table {
				if function >= c.from && function < c.to {
					inside++
				}
			}
			// Of a plugin all its code is known, and one pointer into that might be anything.
			if inside > functions/2 || inside > 0 && c.to == c.from+1 {
				w.add(c.name)
				return
			}
		}
	}
}
