package environ

import (
	"io"
	"os"
	"strconv"
	"strings"
)

// read returns all of a file of a process, or nothing if that has gone.
func read(pid int, name string) string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/" + name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(file)
	// The kernel ends the file early, and with no error, if the process ends between two reads.
	if n, _ := file.ReadAt(make([]byte, 1), 0); n == 0 {
		return ""
	}
	return string(data)
}

func list(pid int, name string) []string {
	text := read(pid, name)
	if text == "" {
		return nil
	}
	return Split(text)
}

// Of returns the environment that a process was started with, or nil.
func Of(pid int) Env { return list(pid, "environ") }

// Command returns the command line of a process, or nil.
func Command(pid int) []string { return list(pid, "cmdline") }

// Status is one reading of /proc/PID/status. It is empty for a process that has gone.
type Status string

// StatusOf reads that of a process.
func StatusOf(pid int) Status { return Status("\n" + read(pid, "status")) }

// Field returns a value, such as that of "Uid".
func (s Status) Field(name string) string {
	_, rest, _ := strings.Cut(string(s), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// Parent returns the parent of a process, or 0.
func Parent(pid int) int {
	parent, _ := strconv.Atoi(StatusOf(pid).Field("PPid"))
	return parent
}

// Split returns the texts that each end with a NUL. They are copies, so that one that is kept does not hold all in memory.
func Split(text string) (texts []string) {
	for each := range strings.SplitSeq(strings.TrimSuffix(text, "\x00"), "\x00") {
		texts = append(texts, strings.Clone(each))
	}
	return texts
}
