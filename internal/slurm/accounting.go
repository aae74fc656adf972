package slurm

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The errors after which trying again is pointless.
var (
	ErrDisabled = errors.New("the site has no accounting")
	ErrNotFound = errors.New("set slurm_bin_dir to the folder of sacct and sacctmgr")
)

// timeout bounds one command. Slurm's own MessageTimeout is 10 s by default.
const timeout = 20 * time.Second

// Accounting is one cluster's job table.
type Accounting struct {
	BinDir  string // where sacct and sacctmgr are; if empty, on PATH
	Cluster string
	Field   string // SystemComment or AdminComment
}

// Row is one attempt of a job.
type Row struct {
	RawID, UID  uint32
	ID          string // such as 42_7
	Name, State string
	ExitCode    string
	Start, End  time.Time // zero until it happens
	Comment     string    // the value of Accounting.Field
}

// Rows returns the rows of some jobs by raw id, oldest first. They include earlier jobs that had the same id.
func (a Accounting) Rows(ctx context.Context, rawIDs []uint32) (map[uint32][]Row, error) {
	ids := make([]string, len(rawIDs))
	for i, id := range rawIDs {
		ids[i] = strconv.FormatUint(uint64(id), 10)
	}
	// sacct escapes nothing, so a job's name could forge rows with any delimiter that its user can guess.
	delimiter := rand.Text()
	columns := []string{"JobIDRaw", "UID", "JobID", "JobName", "State", "ExitCode", "Start", "End", a.Field}
	out, err := a.run(ctx, "sacct", "--allusers", "--allocations", "--duplicates", "--noheader", "--parsable",
		"--delimiter="+delimiter, "--clusters="+a.Cluster, "--jobs="+strings.Join(ids, ","), "--format="+strings.Join(columns, ","))
	if err != nil {
		return nil, err
	}
	rows := map[uint32][]Row{}
	for f := strings.Split(out, delimiter); len(f) > len(columns); f = f[len(columns):] {
		rawID, idErr := strconv.ParseUint(strings.TrimSpace(f[0]), 10, 32)
		uid, uidErr := strconv.ParseUint(f[1], 10, 32)
		if err := errors.Join(idErr, uidErr); err != nil {
			return nil, fmt.Errorf("unexpected output from sacct: %w", err)
		}
		state, _, _ := strings.Cut(f[4], " ") // "CANCELLED by 1000"
		rows[uint32(rawID)] = append(rows[uint32(rawID)], Row{
			RawID: uint32(rawID), UID: uint32(uid), ID: f[2], Name: f[3], State: state, ExitCode: f[5],
			Start: epoch(f[6]), End: epoch(f[7]), Comment: f[8],
		})
	}
	return rows, nil
}

// epoch reads seconds since 1970. sacct prints "Unknown" or "None" for what has not happened.
func epoch(s string) time.Time {
	if seconds, _ := strconv.ParseInt(s, 10, 64); seconds > 0 {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}

// SetComment replaces the field of a job's newest row. id must be as in a Row: the bare id of an array or a heterogeneous
// job would change every member. Success proves little (26.05 reports it on failure too), so read the row back.
func (a Accounting) SetComment(ctx context.Context, id, value string) error {
	_, err := a.run(ctx, "sacctmgr", "--immediate", "modify", "job", "where", "jobid="+id, "cluster="+a.Cluster,
		"set", a.Field+"="+value)
	return err
}

func (a Accounting) run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(a.BinDir, program), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	cmd.Env = append(os.Environ(), "SLURM_TIME_FORMAT=%s")
	out, err := cmd.Output()
	message := strings.Join(strings.Fields(stderr.String()), " ")
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("%w: %w", ErrNotFound, err)
	case strings.Contains(message, "accounting storage is disabled"):
		return "", ErrDisabled
	case err != nil:
		return "", fmt.Errorf("%s: %w: %s", program, err, message)
	}
	return string(out), nil
}
