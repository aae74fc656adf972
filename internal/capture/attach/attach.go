// Package attach is how a task that is about to exec talks to its watcher. contrib/spank/jobwire.c speaks the same.
//
// A message is its length in four bytes, and then texts that each end in NUL. The task sends a Request and gets a Reply. If that
// asks for them, it sends one byte with its stdout, its stderr and perhaps a pipe, and gets one byte back. Only then does it set
// the variables, so whatever fails leaves it as it was.
package attach

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jobwire/internal/capture/launcher"
	"jobwire/internal/environ"
)

// Descriptor is where a rank has the pipe for Open MPI's output. It holds the other end too, at the next number, so that it meets
// no SIGPIPE if the watcher dies. Higher numbers would grow the table of descriptors, which every fork copies.
const Descriptor = 510

// JobSocket is the name of the socket of a job's watcher. Under capture = "all" it has another, so that a task that nobody asked
// to capture finds nothing there. Such names are in no file system, and so are the same inside a container.
func JobSocket(rawID string, all bool) string {
	if all {
		return "@jobwire/" + rawID + ".all"
	}
	return "@jobwire/" + rawID
}

// RunSocket is the name of the socket of a watcher that serves only one `jobwire run`, or only one of its steps.
func RunSocket(dir, step string) string {
	return fmt.Sprintf("@jobwire/run-%x.%s", crc64.Checksum([]byte(dir), crc64.MakeTable(crc64.ECMA)), step)
}

// Wait is how long a task waits for its watcher. The SPANK plugin has the same.
func Wait(env environ.Env) time.Duration {
	seconds, _ := strconv.Atoi(env.Get("JOBWIRE_START_WAIT")) // anything else means the least
	return time.Duration(min(max(seconds, 3), 60)) * time.Second
}

// Request describes a task.
type Request struct {
	Via     launcher.Via
	Dir     string // the folder of the `jobwire run` that it belongs to, or ""
	PID     int    // as the task itself knows it
	Root    string // the device and inode of its "/", as RootID gives them
	Cwd     string
	Room    bool // its limits let it have Descriptor
	Command []string
	Env     environ.Env
}

// RootID names the root folder of this process.
func RootID() string {
	var stat unix.Stat_t
	_ = unix.Stat("/", &stat) // zeros match no other
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

// Protocol changes whenever a plugin must be built again.
const Protocol = "jobwire 1"

func (r Request) texts() []string {
	head := []string{
		Protocol, string(r.Via), r.Dir, strconv.Itoa(r.PID), r.Root, r.Cwd, strconv.FormatBool(r.Room), strconv.Itoa(len(r.Command)),
	}
	return slices.Concat(head, r.Command, r.Env)
}

// ReadRequest is the watcher's first step.
func ReadRequest(from io.Reader) (Request, error) {
	const head = 8
	texts, err := read(from)
	if err != nil || len(texts) <= head || texts[0] != Protocol {
		return Request{}, errors.Join(err, errors.New("not a request of this release"))
	}
	pid, _ := strconv.Atoi(texts[3]) // 0 is no process's
	words, _ := strconv.Atoi(texts[7])
	if words < 1 || words > len(texts)-head {
		return Request{}, errors.New("a request without a command")
	}
	return Request{
		Via: launcher.Via(texts[1]), Dir: texts[2], PID: pid, Root: texts[4], Cwd: texts[5], Room: texts[6] == "true",
		Command: texts[head:][:words], Env: texts[head+words:],
	}, nil
}

// Need is what the watcher wants of a task.
type Need string

// The needs.
const (
	Nothing Need = ""
	Outputs Need = "outputs" // its stdout and stderr
	Pipe    Need = "pipe"    // those, and the read end of a pipe that it keeps at Descriptor
)

// Reply is the watcher's answer.
type Reply struct {
	Need      Need
	Tracer    int      // a process that must be allowed to read the task's memory, or 0
	Variables []string // NAME=VALUE
}

// Write is the watcher's second step.
func (r Reply) Write(to io.Writer) error {
	return write(to, append([]string{string(r.Need), strconv.Itoa(r.Tracer)}, r.Variables...))
}

func write(to io.Writer, texts []string) error {
	body := strings.Join(texts, "\x00") + "\x00"
	_, err := to.Write(append(binary.NativeEndian.AppendUint32(nil, uint32(len(body))), body...))
	return err
}

// maxMessage is what Linux lets a command and its environment take by default.
const maxMessage = 2 << 20

func read(from io.Reader) ([]string, error) {
	var length uint32
	if err := binary.Read(from, binary.NativeEndian, &length); err != nil {
		return nil, err
	}
	if length == 0 || length > maxMessage {
		return nil, fmt.Errorf("a message of %d bytes", length)
	}
	body := make([]byte, length)
	_, err := io.ReadFull(from, body)
	return environ.Split(string(body)), err
}
