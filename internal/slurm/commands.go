package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jobwire/internal/child"
	"jobwire/internal/environ"
)

// The errors after which trying again is pointless.
var (
	ErrDisabled = errors.New("the site has no accounting")
	ErrNotFound = errors.New("set slurm_bin_dir to the folder of Slurm's commands")
)

// timeout bounds one command. Slurm's own MessageTimeout is 10 s by default.
const timeout = 20 * time.Second

// Commands is the folder of Slurm's commands. If it is empty, they are on PATH.
type Commands string

// Run returns what a command prints. It gets none of the variables that would filter its answer, such as SQUEUE_USERS.
func (dir Commands) Run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(string(dir), program), args...)
	cmd.Dir, cmd.Env = "/", environ.Env(os.Environ()).Without(func(name, _ string) bool {
		return strings.HasPrefix(name, strings.ToUpper(program)+"_") || name == "SLURM_CLUSTERS"
	}).With("SLURM_TIME_FORMAT=%s")
	out, err := child.Output(ctx, cmd, timeout)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		err = fmt.Errorf("%w: %w", ErrNotFound, err)
	case err != nil && strings.Contains(err.Error(), "accounting storage is disabled"):
		err = ErrDisabled
	}
	return string(out), err
}

// Squeue returns some fields of each job. An id that Slurm does not know has no row.
func (dir Commands) Squeue(ctx context.Context, fields []string, args ...string) ([][]string, error) {
	delimiter := "@" + rand.Text()
	format := "--Format=" + strings.Join(fields, ":"+delimiter+",") + ":" + delimiter
	out, err := dir.Run(ctx, "squeue", append(args, "--noheader", "--all", "--noconvert", format)...)
	if err != nil && strings.Contains(err.Error(), "Invalid job id") {
		return nil, nil
	}
	return table(out, delimiter, len(fields)), err
}

// table splits output in which each cell ends with a delimiter. Slurm escapes nothing, so a job's name could forge rows with any
// delimiter that its user can guess.
func table(out, delimiter string, columns int) (rows [][]string) {
	for cells := strings.Split(out, delimiter); len(cells) > columns; cells = cells[columns:] {
		cells[0] = strings.TrimSpace(cells[0])
		rows = append(rows, slices.Clip(cells[:columns]))
	}
	return rows
}

// ShowConfig returns the settings that scontrol or sacctmgr shows. Lists such as Prolog[0] and Prolog[1] share a key.
func (dir Commands) ShowConfig(ctx context.Context, program string) (Conf, error) {
	out, err := dir.Run(ctx, program, "show", "config")
	values := Conf{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		key, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(key)), "[")
		if value = strings.TrimSpace(value); value != "" && value != "(null)" {
			values[key] = append(values[key], value)
		}
	}
	return values, err
}
