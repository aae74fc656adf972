// Package output reads a job's output and error files on its node, once the job has ended.
//
// A user controls those paths and their content, so a process of its own does that, with the user's rights and a time limit.
package output

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/sys/unix"

	"jobwire/internal/evidence"
)

// Command is the hidden command of jobwire that calls Serve.
const Command = "read-output"

// maxAnswer bounds what the files add to a node report.
const maxAnswer = 4 << 20

// Request names a job's files.
type Request struct {
	Job    evidence.Job
	GID    int
	Node   string
	Opened time.Time

	// Paths are the files that the batch script was seen to have. Without any, Slurm's Patterns are expanded in WorkDir.
	Paths, Patterns []string
	WorkDir         string
	Earlier         []int64 // It says how many bytes of each of Paths are an earlier job's.
}

// Ask has a jobwire program read the files. It returns nil if there are none, and does not wait for one that is stuck.
func Ask(program string, r Request, patience time.Duration) (*evidence.Output, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, Command)
	cmd.Stdin, cmd.Dir, cmd.Env = bytes.NewReader(request), "/", []string{"GOMAXPROCS=1"}
	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = cmd.Output()
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		return nil, fmt.Errorf("the job's output did not answer within %s", patience)
	}
	var output *evidence.Output
	if err == nil {
		err = json.Unmarshal(answer, &output)
	}
	return output, err
}

// Serve answers one request with what scan makes of the files.
func Serve(from io.Reader, to io.Writer, scan func(...io.Reader) (*evidence.Output, error)) (err error) {
	var r Request
	if err := json.NewDecoder(from).Decode(&r); err != nil {
		return err
	}
	if err := becomeUser(r); err != nil {
		return err
	}
	var output *evidence.Output
	if texts := r.read(); len(texts) > 0 {
		if output, err = scan(texts...); err != nil {
			return err
		}
	}
	answer, err := json.Marshal(output)
	if len(answer) > maxAnswer {
		return fmt.Errorf("the job's output shows more than %d MiB of facts", maxAnswer>>20)
	} else if err == nil {
		_, err = to.Write(answer)
	}
	return err
}

// becomeUser takes the user's ids as the effective ones. With other real ids, the user can neither signal nor trace this process.
func becomeUser(r Request) error {
	if os.Geteuid() != 0 {
		return nil
	}
	const nobody, memory = 65534, 1 << 30
	list, _ := exec.Command("/usr/bin/id", "-G", "--", r.Job.User).Output() // Without it, the job's own group has to do.
	var groups []int
	for word := range strings.FieldsSeq(string(list)) {
		if gid, err := strconv.Atoi(word); err == nil {
			groups = append(groups, gid)
		}
	}
	return errors.Join(unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory}), syscall.Setgroups(groups),
		syscall.Setresgid(nobody, r.GID, nobody), syscall.Setresuid(nobody, int(r.Job.UID), nobody),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
