// Package object finds programs and shared objects, and reads them without running them.
package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
	"runtime/debug"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// File is a 64-bit ELF file of this machine's byte order, mapped and read in place. debug/elf would copy a symbol table to
// the heap, and that of an MPI is larger than the rest of a watcher.
type File []byte

// With calls use on a file, if that is an object. A file that lies about its layout ends the call early.
func With(path string, use func(File)) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG { // opening a device can have an effect
		return
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return
	}
	data, err := unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return
	}
	defer unix.Munmap(data)                                  //nolint:errcheck // it was just mapped
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // the file may be cut short meanwhile
	defer func() { _ = recover() }()
	File(data).contents(elf.Section64{Size: 1})
	if bytes.HasPrefix(data, []byte(elf.ELFMAG+"\x02")) && Table[elf.Header64](data)[0].Version == 1 {
		use(data)
	}
}

// Table returns the entries that some bytes hold, in place.
func Table[T any](data []byte) []T {
	var entry T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data))/unsafe.Sizeof(entry))
}

// CString returns the bytes before the first NUL.
func CString(data []byte) []byte {
	text, _, _ := bytes.Cut(data, []byte{0})
	return text
}

func (o File) header() *elf.Header64 { return &Table[elf.Header64](o)[0] }

func (o File) sections() []elf.Section64 {
	size := uint64(o.header().Shnum) * uint64(unsafe.Sizeof(elf.Section64{}))
	return Table[elf.Section64](o.contents(elf.Section64{Off: o.header().Shoff, Size: size}))
}

func (o File) segments() []elf.Prog64 {
	return Table[elf.Prog64](o[o.header().Phoff:])[:o.header().Phnum]
}

// contents reads a section in with a system call. A page fault on a slow file system would hold up every other goroutine.
func (o File) contents(s elf.Section64) []byte {
	const most = 32 << 20 // past that, a library of CUDA's or ROCm's holds code for GPUs
	end := s.Off + min(s.Size, most)
	_ = unix.Madvise(o[s.Off&^uint64(unix.Getpagesize()-1):end], unix.MADV_POPULATE_READ) // from Linux 5.14
	return o[s.Off:end]
}

func (o File) find(section string) (s elf.Section64, found bool) {
	sections := o.sections()
	names := o.contents(sections[o.header().Shstrndx])
	at := slices.IndexFunc(sections, func(s elf.Section64) bool { return string(CString(names[s.Name:])) == section })
	return sections[max(at, 0)], at >= 0
}

// section returns the contents of a section, and those of the one that it links to.
func (o File) section(name string) (contents, linked []byte) {
	if s, found := o.find(name); found {
		return o.contents(s), o.contents(o.sections()[s.Link])
	}
	return nil, nil
}

// Constants returns the text and numbers that the object was compiled with.
func (o File) Constants() []byte {
	contents, _ := o.section(".rodata")
	return contents
}

// at returns the file's bytes from an address on, or nil.
func (o File) at(address uint64) []byte {
	for _, p := range o.segments() {
		if elf.ProgType(p.Type) == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return o[p.Off:][address-p.Vaddr : p.Filesz]
		}
	}
	return nil
}

// FirstByte returns the address that the file's first byte has.
func (o File) FirstByte() uint64 {
	for _, p := range o.segments() {
		if elf.ProgType(p.Type) == elf.PT_LOAD {
			return p.Vaddr - p.Off
		}
	}
	return 0
}

// Span returns how much memory the loaded object takes.
func (o File) Span() (size uint64) {
	for _, p := range o.segments() {
		size = max(size, p.Vaddr+p.Memsz)
	}
	return size
}

// Symbols yields the name and address of those of a type that the object defines, in ".dynsym" or ".symtab".
func (o File) Symbols(section string, kind elf.SymType) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		symbols, names := o.section(section)
		for _, s := range Table[elf.Sym64](symbols) {
			if elf.ST_TYPE(s.Info) == kind && s.Shndx != 0 && !yield(CString(names[s.Name:]), s.Value) {
				return
			}
		}
	}
}

// Text returns the string in a variable, as the file has it.
func (o File) Text(variable string) string {
	if address := o.Variables([]string{variable})[variable]; address != 0 {
		return string(CString(o.at(address)))
	}
	return ""
}

// Slot is a function's entry in an object's offset table. A lazy loader changes it when the object first calls the function.
type Slot struct{ Address, Unbound uint64 }

// Slots yields each function that the object calls through its procedure linkage table.
func (o File) Slots() iter.Seq2[[]byte, Slot] {
	return func(yield func([]byte, Slot) bool) {
		relocations, _ := o.section(".rela.plt")
		symbols, names := o.section(".dynsym")
		for _, r := range Table[elf.Rela64](relocations) {
			name, entry := CString(names[Table[elf.Sym64](symbols)[elf.R_SYM64(r.Info)].Name:]), o.at(r.Off)
			if len(name) > 0 && len(entry) >= 8 && !yield(name, Slot{r.Off, binary.NativeEndian.Uint64(entry)}) {
				return
			}
		}
	}
}

// Variables returns the addresses of those that are wanted.
func (o File) Variables(wanted []string) map[string]uint64 {
	found := map[string]uint64{}
	for _, section := range []string{".symtab", ".dynsym"} {
		for name, address := range o.Symbols(section, elf.STT_OBJECT) {
			if at := slices.IndexFunc(wanted, func(w string) bool { return w == string(name) }); at >= 0 {
				found[wanted[at]] = address
			}
		}
	}
	return found
}

// PointersTo returns where the object has a pointer to each of some texts, also if it is stripped: the loader is told of all.
func (o File) PointersTo(texts []string) map[string]uint64 {
	constants, _ := o.find(".rodata") // the first section is an empty one
	byAddress, found := map[int64]string{}, map[string]uint64{}
	for _, text := range texts {
		if at := bytes.Index(o.contents(constants), []byte(text+"\x00")); at >= 0 {
			byAddress[int64(constants.Addr)+int64(at)] = text
		}
	}
	relocations, _ := o.section(".rela.dyn")
	for _, r := range Table[elf.Rela64](relocations) {
		if text := byAddress[r.Addend]; text != "" && elf.R_SYM64(r.Info) == 0 {
			found[text] = r.Off
		}
	}
	return found
}

// Dynamic returns what the loader is told under a tag, such as the libraries that are needed.
func (o File) Dynamic(tag elf.DynTag) (texts []string) {
	entries, names := o.section(".dynamic")
	for _, entry := range Table[elf.Dyn64](entries) {
		if elf.DynTag(entry.Tag) == tag {
			texts = append(texts, string(CString(names[entry.Val:])))
		}
	}
	return texts
}

// Imports reports whether the object takes one of some symbols from another.
func (o File) Imports(wanted []string) bool {
	symbols, names := o.section(".dynsym")
	return slices.ContainsFunc(Table[elf.Sym64](symbols), func(s elf.Sym64) bool {
		return s.Shndx == 0 && slices.Contains(wanted, string(CString(names[s.Name:])))
	})
}

// Holds reports whether a text is among the object's constants.
func (o File) Holds(text string) bool { return bytes.Contains(o.Constants(), []byte(text)) }
