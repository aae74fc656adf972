// Package output reads a job's output and error files on its node, once the job has ended.
//
// A user controls those paths and their content, so a process of its own does that, with the user's rights and a time limit.
package output

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/goccy/go-json"

	"jobwire/internal/child"
	"jobwire/internal/evidence"
	"jobwire/internal/privilege"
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
	request, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, Command)
	cmd.Stdin, cmd.Dir, cmd.Env = bytes.NewReader(request), "/", []string{"GOMAXPROCS=1"}
	answer, err := child.Output(context.Background(), cmd, patience)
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

func becomeUser(r Request) error {
	if os.Geteuid() != 0 {
		return nil
	}
	list, _ := exec.Command("/usr/bin/id", "-G", "--", r.Job.User).Output() // Without it, the job's own group has to do.
	return privilege.Drop(r.Job.UID, r.GID, string(list))
}
