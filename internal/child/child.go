// Package child runs programs that may never end: one that waits for a sick adapter or a file system cannot even be killed.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// ErrStuck is wrapped by the error for a program that was given up.
var ErrStuck = errors.New("gave no answer")

// Output returns what a program prints. One that outlasts ctx or some patience is killed, and not waited for.
func Output(ctx context.Context, cmd *exec.Cmd, patience time.Duration) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	name, ended := filepath.Base(cmd.Path), make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	defer cmd.Process.Kill() //nolint:errcheck // it has usually ended
	select {
	case err := <-ended:
		if err != nil {
			return nil, fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(stderr.Bytes()))
		}
		return stdout.Bytes(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(patience):
		return nil, fmt.Errorf("%s %w in %v", name, ErrStuck, patience)
	}
}
