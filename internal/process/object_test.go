package process

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// build describes a shared object for writeObject.
type build struct {
	constants string
	variables map[string]string // each holds a string, and is in .symtab
}

// writeObject makes a file with one segment, whose addresses are its offsets.
func writeObject(t *testing.T, path string, b build) string {
	t.Helper()
	encode := func(v any) []byte {
		data, err := binary.Append(nil, native, v)
		must(t, err)
		return data
	}
	const headers = 64 + 56
	rodata, names := []byte(b.constants+"\x00"), []byte{0}
	name := func(text string) uint32 {
		names = append(append(names, text...), 0)
		return uint32(len(names) - len(text) - 1)
	}
	var symbols []elf.Sym64
	for variable, text := range b.variables {
		symbols = append(symbols, elf.Sym64{Name: name(variable), Info: byte(elf.STT_OBJECT), Shndx: 1, Value: uint64(headers + len(rodata))})
		rodata = append(append(rodata, text...), 0)
	}
	sections := []elf.Section64{{}, {Name: name(".rodata")}, {Name: name(".symtab"), Link: 3}, {}}
	var body []byte
	for i, contents := range [][]byte{rodata, encode(symbols), names} {
		sections[i+1].Off, sections[i+1].Size = uint64(headers+len(body)), uint64(len(contents))
		body = append(append(body, contents...), make([]byte, -len(contents)&7)...)
	}
	size := uint64(headers + len(body))
	header := elf.Header64{Version: 1, Phoff: 64, Phnum: 1, Shoff: size, Shnum: 4, Shstrndx: 3}
	copy(header.Ident[:], elf.ELFMAG+"\x02")
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Filesz: size, Memsz: size}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, bytes.Join([][]byte{encode(header), encode(segment), body, encode(sections)}, nil), 0o755))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A library may be cut short, or be anything at all.
func TestDamagedObjects(t *testing.T) {
	path := writeObject(t, t.TempDir()+"/lib/libmpi.so.12", mpichBuild)
	whole, err := os.ReadFile(path)
	must(t, err)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0xff
		for _, damaged := range [][]byte{whole[:i], flipped} {
			must(t, os.WriteFile(path, damaged, 0o755))
			if library, found := identifyMPI(path); found && library.Name != "mpich" {
				t.Fatalf("damage at byte %d made it %s", i, library.Name)
			}
		}
	}
}
