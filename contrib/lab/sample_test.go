//go:build lab

package lab

import (
	"os"
	"testing"
)

// everything adds the cases that would take CI past its time: the old versions of Open MPI, and more of the emulated RDMA jobs.
var everything = os.Getenv("JOBWIRE_LAB_ALL") != ""

// sampled reports whether a cell of a table runs, given its indexes. CI takes every other, as the squares of one colour on a
// chessboard, and JOBWIRE_LAB_HALF says which colour.
func sampled(indexes ...int) bool {
	sum := 0
	for _, i := range indexes {
		sum += i
	}
	return everything || (sum%2 == 1) == (os.Getenv("JOBWIRE_LAB_HALF") == "1")
}

// needsPMIx leaves a test out on Debian sid, whose Slurm has no such plugin. On Debian 12, and so in CI, it never does.
func needsPMIx(t *testing.T) {
	t.Helper()
	if !HasPMIx && SystemMPI >= "6" {
		t.Skip("this Slurm has no PMIx plugin")
	}
}

// needsOpenMPI4 leaves a test out on Debian sid if it is about what later series dropped, such as osc pt2pt and openib, or
// about the parameter file of Debian 12.
func needsOpenMPI4(t *testing.T) {
	t.Helper()
	if SystemMPI >= "6" {
		t.Skip("this is Open MPI " + SystemMPI)
	}
}

// needsUCXWithinNode leaves a test out on Debian sid. There, without jobwire too, pml ucx takes TCP even from a rank to itself.
func needsUCXWithinNode(t *testing.T) {
	t.Helper()
	if SystemMPI >= "6" {
		t.Skip("this pml ucx uses no shared memory")
	}
}
