package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Accounting is one cluster's job table.
type Accounting struct {
	Commands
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
	columns := []string{"JobIDRaw", "UID", "JobID", "JobName", "State", "ExitCode", "Start", "End", a.Field}
	cells, err := a.sacct(ctx, columns, "--allocations", jobs(rawIDs))
	if err != nil {
		return nil, err
	}
	rows := map[uint32][]Row{}
	for _, f := range cells {
		rawID, idErr := strconv.ParseUint(f[0], 10, 32)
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
	_, err := a.Run(ctx, "sacctmgr", "--immediate", "modify", "job", "where", "jobid="+id, "cluster="+a.Cluster,
		"set", a.Field+"="+value)
	return err
}

// sacct returns some columns of every attempt of the jobs that its arguments select, oldest first.
func (a Accounting) sacct(ctx context.Context, columns []string, args ...string) ([][]string, error) {
	if a.Cluster != "" {
		args = append(args, "--clusters="+a.Cluster)
	}
	delimiter := rand.Text()
	out, err := a.Run(ctx, "sacct", append(args, "--allusers", "--duplicates", "--noheader", "--parsable",
		"--delimiter="+delimiter, "--format="+strings.Join(columns, ","))...)
	return table(out, delimiter, len(columns)), err
}

func jobs(rawIDs []uint32) string {
	return "--jobs=" + strings.ReplaceAll(strings.Trim(fmt.Sprint(rawIDs), "[]"), " ", ",")
}
