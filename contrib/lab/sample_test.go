//go:build lab

package lab

import "os"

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
