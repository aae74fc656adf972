package process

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

// object is a 64-bit ELF file of this machine's byte order, mapped and read in place. debug/elf would copy a symbol table to
// the heap, and that of an MPI is larger than the rest of a watcher.
type object []byte

// withObject calls use on a file, if that is an object. A file that lies about its layout ends the call early.
func withObject(path string, use func(object)) {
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
	object(data).contents(elf.Section64{Size: 1})
	if bytes.HasPrefix(data, []byte(elf.ELFMAG+"\x02")) && table[elf.Header64](data)[0].Version == 1 {
		use(data)
	}
}

func table[T any](data []byte) []T {
	var entry T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data))/unsafe.Sizeof(entry))
}

func cString(data []byte) []byte {
	text, _, _ := bytes.Cut(data, []byte{0})
	return text
}

func (o object) header() *elf.Header64 { return &table[elf.Header64](o)[0] }

func (o object) sections() []elf.Section64 {
	size := uint64(o.header().Shnum) * uint64(unsafe.Sizeof(elf.Section64{}))
	return table[elf.Section64](o.contents(elf.Section64{Off: o.header().Shoff, Size: size}))
}

func (o object) segments() []elf.Prog64 {
	return table[elf.Prog64](o[o.header().Phoff:])[:o.header().Phnum]
}

// contents reads a section in with a system call. A page fault on a slow file system would hold up every other goroutine.
func (o object) contents(s elf.Section64) []byte {
	const most = 32 << 20 // past that, a library of CUDA's or ROCm's holds code for GPUs
	end := s.Off + min(s.Size, most)
	_ = unix.Madvise(o[s.Off&^uint64(unix.Getpagesize()-1):end], unix.MADV_POPULATE_READ) // from Linux 5.14
	return o[s.Off:end]
}

func (o object) find(section string) (s elf.Section64, found bool) {
	sections := o.sections()
	names := o.contents(sections[o.header().Shstrndx])
	at := slices.IndexFunc(sections, func(s elf.Section64) bool { return string(cString(names[s.Name:])) == section })
	return sections[max(at, 0)], at >= 0
}

// section returns the contents of a section, and those of the one that it links to.
func (o object) section(name string) (contents, linked []byte) {
	if s, found := o.find(name); found {
		return o.contents(s), o.contents(o.sections()[s.Link])
	}
	return nil, nil
}

func (o object) address(section string) uint64 {
	s, _ := o.find(section) // the first section is an empty one
	return s.Addr
}

// constants returns the text and numbers that the object was compiled with.
func (o object) constants() []byte {
	contents, _ := o.section(".rodata")
	return contents
}

// at returns the file's bytes from an address on, or nil.
func (o object) at(address uint64) []byte {
	for _, p := range o.segments() {
		if elf.ProgType(p.Type) == elf.PT_LOAD && address-p.Vaddr < p.Filesz {
			return o[p.Off:][address-p.Vaddr : p.Filesz]
		}
	}
	return nil
}

// firstByte returns the address that the file's first byte has.
func (o object) firstByte() uint64 {
	for _, p := range o.segments() {
		if elf.ProgType(p.Type) == elf.PT_LOAD {
			return p.Vaddr - p.Off
		}
	}
	return 0
}

// span returns how much memory the loaded object takes.
func (o object) span() (size uint64) {
	for _, p := range o.segments() {
		size = max(size, p.Vaddr+p.Memsz)
	}
	return size
}

// symbols yields the name and address of those of a type that the object defines, in ".dynsym" or ".symtab".
func (o object) symbols(section string, kind elf.SymType) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		symbols, names := o.section(section)
		for _, s := range table[elf.Sym64](symbols) {
			if elf.ST_TYPE(s.Info) == kind && s.Shndx != 0 && !yield(cString(names[s.Name:]), s.Value) {
				return
			}
		}
	}
}

// text returns the string in a variable, as the file has it.
func (o object) text(variable string) string {
	if address := o.variables([]string{variable})[variable]; address != 0 {
		return string(cString(o.at(address)))
	}
	return ""
}

// slot is a function's entry in an object's offset table. A lazy loader changes it when the object first calls the function.
type slot struct{ address, unbound uint64 }

// slots yields each function that the object calls through its procedure linkage table.
func (o object) slots() iter.Seq2[[]byte, slot] {
	return func(yield func([]byte, slot) bool) {
		relocations, _ := o.section(".rela.plt")
		symbols, names := o.section(".dynsym")
		for _, r := range table[elf.Rela64](relocations) {
			name, entry := cString(names[table[elf.Sym64](symbols)[elf.R_SYM64(r.Info)].Name:]), o.at(r.Off)
			if len(name) > 0 && len(entry) >= word && !yield(name, slot{r.Off, binary.NativeEndian.Uint64(entry)}) {
				return
			}
		}
	}
}
