package process

import (
	"bytes"

	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// image is all that is needed of one object file. It is read once for all ranks, and its addresses are the file's own.
type image struct {
	head      []byte // the first page has the layout and the build id
	firstByte uint64
	span      uint64

	library *record.Library // nil if it is none that is known

	variables map[string]uint64 // those of wantedVariables that it defines
	classes   map[string]uint64 // those of windowClasses
	calls     calls
	builtIn   []component // the OSC components in it
}

// fileID tells mapped files apart. A container's file can have the path of another, and an overlay's the inode.
type fileID struct{ path, deviceAndInode string }

// maxImages is far above the files that the ranks of one job load.
const maxImages = 1024

// image returns that of a file that the process has mapped. It is empty if the file cannot be read.
func (m *member) image(file mapping) *image {
	if known := m.node.images[file.fileID]; known != nil {
		return known
	}
	i := &image{}
	// The kernel names the files of a process under chroot from the machine's root.
	for _, root := range []string{m.root(), ""} {
		if i.head == nil && (root != "" || !m.exists(file.path)) {
			object.With(root+file.path, func(o object.File) { i.read(o, root, file.path, file == m.mappings.program) })
		}
	}
	if len(m.node.images) >= maxImages {
		clear(m.node.images)
	}
	if m.exists("/") { // or else the process has gone, and another may fare better
		m.node.images[file.fileID] = i
	}
	return i
}

func (i *image) read(o object.File, root, path string, isProgram bool) {
	i.head, i.firstByte, i.span = bytes.Clone(o[:min(len(o), 1024)]), o.FirstByte(), o.Span()
	if !isProgram {
		i.library = identify(o, root, path, false)
	}
	if i.library != nil && library.Named(i.library.Name).Role != profile.MPI { // it has no variable of interest, and can be huge
		return
	}
	i.variables, i.calls = o.Variables(wantedVariables), newCalls(o, wantedCalls)
	static := isProgram && (i.variables[ompiState] != 0 || i.variables[mpichProcess] != 0)
	if static {
		i.library = identify(o, root, path, true)
	}
	if static || !isProgram {
		i.classes, i.builtIn = o.PointersTo(windowClasses), builtInComponents(o)
	}
}

// loadedImage is an image in one process.
type loadedImage struct {
	*image
	bias uint64 // what the loader has added to its addresses
}

// load returns a file's image if that is what the process has in memory, and not a file that has since replaced it.
func (m *member) load(mem memory, file mapping) (_ loadedImage, ok bool) {
	i := m.image(file)
	same := i.head != nil && bytes.Equal(mem.bytes(file.start, make([]byte, len(i.head))), i.head)
	return loadedImage{i, file.start - i.firstByte}, same
}
