// Package slurm knows Slurm's job ids, and reads and writes its accounting through sacct and sacctmgr.
package slurm

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// JobID is an id as sacct prints it.
type JobID struct {
	Number uint32 // the job, or the array or heterogeneous job that it is part of
	Member string // "_7" for an array task, "+1" for a heterogeneous component
	Step   string // such as "0" or "batch"
}

// sacct folds the tasks of an array that have not started into 42_[3-9%2], and cuts a long list short with a plus.
// A heterogeneous step is 42.0+1. The pattern is compiled on first use, because the hooks link this package.
var jobID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+)(?:([_+])0*(\d+)|_\[[-\d,:%.]*[\]+]?)?` +
		`(?:\.(\d+|batch|extern|interactive|TBD|[a-z]*\+)(?:\+\d+)?)?$`)
})

// ParseJobID reads 42, 42_7, 42+1, any of them with a step, or 42_[3-9], which stands for the array.
func ParseJobID(s string) (JobID, error) {
	if m := jobID().FindStringSubmatch(s); m != nil {
		if n, err := strconv.ParseUint(m[1], 10, 32); err == nil {
			return JobID{Number: uint32(n), Member: m[2] + m[3], Step: m[4]}, nil
		}
	}
	if strings.HasSuffix(s, "+") {
		return JobID{}, fmt.Errorf("%q is a job id that sacct cut short: widen the column with -o JobID%%30", s)
	}
	return JobID{}, fmt.Errorf("%q is not a job id such as 42, 42_7, 42+1 or 42.0", s)
}

// String returns the id of the job, without the step.
func (id JobID) String() string { return strconv.FormatUint(uint64(id.Number), 10) + id.Member }
