package process

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jobwire/internal/fabric"
	"jobwire/internal/library"
)

// mapping is where a file's first byte is in a process.
type mapping struct {
	fileID
	start uint64
}

func (m mapping) name() string { return filepath.Base(m.path) }

// mappings is what matters of /proc/PID/maps.
type mappings struct {
	program mapping
	files   []mapping // the libraries that are named below
	code    code
	inUse   []string // the libraries whose shared memory it has
}

// deleted follows the path of a file that has been removed or replaced.
const deleted = " (deleted)"

var (
	// helperFiles are wanted beside the libraries themselves.
	helperFiles = append([]string{oscPlugin}, ompiFiles...)
	// systemFiles do for MPI what they do for a program: copy, wait, and call the kernel.
	systemFiles = []string{"libc.so", "libc-2", "libpthread", "librt.so", "librt-2", "ld-", "libgcc_s", "libatomic", "[vdso]"}
)

// The most that is kept of one process's maps.
const (
	maxFiles      = 64
	maxCodeRanges = 4096
)

func hasPrefix(name []byte, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) })
}

func readMappings(p proc, buffer []byte) (m mappings) {
	n, _ := unix.Readlinkat(int(p), "exe", buffer) // a process that has ended has no maps either
	m.program.path = strings.TrimSuffix(string(buffer[:max(n, 0)]), deleted)
	fd, _ := p.open("maps")
	file := os.NewFile(uintptr(fd), "maps") // which is nil for -1, and then cannot be read
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Buffer(buffer, len(buffer)); lines.Scan(); {
		m.add(lines.Bytes())
	}
	if _, err := unix.Readlinkat(int(p), "exe", buffer); err != nil { // it ended meanwhile, which cuts the file short
		return mappings{}
	}
	return m
}

// add takes a line such as "7f3c0000-7f3c8000 r--p 00000000 fe:00 1234   /usr/lib/libmpi.so.12".
func (m *mappings) add(line []byte) {
	named := bytes.IndexAny(line, "/[")
	if named < 0 {
		return
	}
	span, rest, _ := bytes.Cut(line[:named], []byte(" "))
	path := bytes.TrimSuffix(line[named:], []byte(deleted))
	name := path[bytes.LastIndexByte(path, '/')+1:]
	from, to, _ := bytes.Cut(span, []byte("-"))
	if bytes.HasPrefix(rest, []byte("r-x")) {
		m.addCode(codeRange{hexadecimal(from), hexadecimal(to), kindOf(name)})
	}
	// The loader maps privately. A library that is shared is only being read.
	_, device, private := bytes.Cut(rest, []byte("p 00000000 "))
	if !private && !bytes.Contains(rest, []byte("s 00000000 ")) {
		return
	}
	file := func() mapping {
		return mapping{fileID{string(path), string(bytes.TrimSpace(device))}, hexadecimal(from)}
	}
	switch {
	case m.program.start == 0 && string(path) == m.program.path:
		m.program = file()
	case !private:
		m.addSegment(name)
	case (hasPrefix(name, helperFiles) || isLibrary(string(name))) && len(m.files) < maxFiles:
		m.files = append(m.files, file())
	}
}

func (m *mappings) addSegment(name []byte) {
	for _, p := range library.Profiles {
		if hasPrefix(name, p.Objects.Segments) && !slices.Contains(m.inUse, p.Name) {
			m.inUse = append(m.inUse, p.Name)
		}
	}
}

func hexadecimal(text []byte) uint64 {
	n, _ := strconv.ParseUint(string(text), 16, 64) // the kernel wrote it
	return n
}

func kindOf(file []byte) codeKind {
	switch {
	case hasPrefix(file, systemFiles):
		return systemCode
	case fabric.IsMessagingCode(string(file)):
		return mpiCode
	}
	return programCode
}

func (m *mappings) addCode(r codeRange) {
	if len(m.code) < maxCodeRanges {
		m.code = append(m.code, r)
	}
}
