package slurm

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// IsSLUID reports whether an id, with or without a step, is one of those that Slurm gives each attempt of a job from 25.11:
// an "s" and 13 digits of Crockford's base 32 (src/common/sluid.c).
func IsSLUID(id string) bool {
	sluid, _, _ := strings.Cut(strings.ToUpper(id), ".")
	return len(sluid) == 14 && sluid[0] == 'S' && strings.Trim(sluid, "0123456789ABCDEFGHIJKLMNOPQRSTVWXYZ") == ""
}

// Attempt is what a SLUID stands for.
type Attempt struct {
	Cluster  string
	ID       string // such as 42_7, and with the SLUID's step
	Restarts int
}

// Attempt asks sacct which job has a SLUID.
func (a Accounting) Attempt(ctx context.Context, id string) (Attempt, error) {
	sluid, _, _ := strings.Cut(id, ".")
	rows, err := a.attempts(ctx, sluid)
	if err != nil {
		return Attempt{}, fmt.Errorf("only sacct, from Slurm 25.11, knows which job has the SLUID %s: %w", sluid, err)
	} else if len(rows) == 0 {
		return Attempt{}, fmt.Errorf("sacct shows no job with the SLUID %s", sluid)
	}
	row := rows[0]
	// A number means its latest job, so it must not stand in for an earlier one. Each job's first attempt has no restarts.
	a.Cluster = row.cluster
	if rows, err = a.attempts(ctx, row.rawID); err != nil {
		return Attempt{}, err
	}
	isAnotherJob := func(r attemptRow) bool { return r.rawID == row.rawID && r.restarts == "0" && r.sluid != row.sluid }
	if slices.ContainsFunc(rows[slices.Index(rows, row)+1:], isAnotherJob) {
		return Attempt{}, fmt.Errorf("%s was job %s, and Slurm has since given that id to another job", sluid, row.id)
	}
	restarts, err := strconv.Atoi(row.restarts)
	return Attempt{row.cluster, row.id + id[len(sluid):], restarts}, err
}

// attemptRow has the SLUID that an attempt started with. Resizing a job gives it another row and another SLUID.
type attemptRow struct{ cluster, id, rawID, restarts, sluid string }

// attempts returns the rows of a job, oldest first.
func (a Accounting) attempts(ctx context.Context, job string) (rows []attemptRow, err error) {
	cells, err := a.sacct(ctx, []string{"Cluster", "JobID", "JobIDRaw", "Restarts", "OriginalSLUID"}, "--allocations", "--jobs="+job)
	for _, f := range cells {
		rows = append(rows, attemptRow{f[0], f[1], f[2], f[3], f[4]})
	}
	return rows, err
}
