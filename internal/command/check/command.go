package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"jobwire/internal/environ"
)

// The limits on a compiler or a module command, and on a program that has been told to end.
const (
	toolLimit = time.Minute
	grace     = 10 * time.Second
)

// command prepares a program that is told to end with ctx or with this process. It has a process group of its own, so that
// Ctrl-C reaches it only through ctx, once.
func command(ctx context.Context, env environ.Env, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = env, grace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// wait waits for a started command, and ends whatever it left in its process group.
func wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // there is usually none
	return err
}

// failure is an error with the output that explains it.
type failure struct {
	error
	output string
}

// tool runs a program to its end and returns its standard output.
func tool(ctx context.Context, env environ.Env, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, env, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Start()
	if err == nil {
		err = wait(cmd)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer in %v", toolLimit)
	}
	if err != nil {
		return "", failure{err, stderr.String() + stdout.String()}
	}
	return stdout.String(), nil
}

// because returns a failure in other words, with the same output.
func because(err error, format string, args ...any) error {
	cause, _ := errors.AsType[failure](err)
	return failure{fmt.Errorf(format, args...), cmp.Or(cause.output, err.Error())}
}

// after returns the environment that a shell script leaves.
func after(ctx context.Context, env environ.Env, script string, args ...string) (environ.Env, error) {
	out, err := tool(ctx, env, "/bin/bash", append([]string{"-c", "{ " + script + "\n} >&2 && /usr/bin/env -0", "bash"}, args...)...)
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), err
}

// firstLines returns the start of a program's output, without the rules and empty lines that frame Open MPI's messages.
func firstLines(output string) []string {
	const most = 8
	lines := []string{}
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); strings.Trim(line, "-=* ") != "" && len(lines) < most && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
