package watcher

import (
	"debug/elf"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"
)

// stayLean gives back, ever more rarely, what only a start needs: the heap that it has left free, and the pages of this program
// that have been read. Most of those belong to other commands, and the kernel maps again the ones that are used.
func stayLean() {
	var readOnly []elf.ProgHeader
	if self, err := elf.Open("/proc/self/exe"); err == nil {
		for _, segment := range self.Progs {
			if self.Type == elf.ET_EXEC && segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 {
				readOnly = append(readOnly, segment.ProgHeader)
			}
		}
		self.Close()
	}
	for pause := 2 * time.Second; ; pause = min(2*pause, 10*time.Minute) {
		time.Sleep(pause)
		debug.FreeOSMemory()
		for _, segment := range readOnly {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(segment.Vaddr), uintptr(segment.Filesz), unix.MADV_DONTNEED)
		}
	}
}
