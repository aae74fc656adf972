package lab

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// SystemVersion is that of Debian's Open MPI: 4.1.4 on Debian 12, and 6.0 or later under `make test-slurm-26.05`.
var SystemVersion = func() string {
	text, _ := exec.Command("/usr/bin/ompi_info", "--version").Output() // without it, no lab starts
	return regexp.MustCompile(`\d[\d.]*`).FindString(string(text))
}()

// SystemMPI is its series. Its mpirun, and the programs of mpi/ built for it, are on every lab's PATH.
var SystemMPI = regexp.MustCompile(`^\d+\.\d+`).FindString(SystemVersion)

// HasPMIx says whether `srun --mpi=pmix` works. Debian builds Slurm 26.05 without that plugin.
var HasPMIx = func() bool {
	plugins, _ := filepath.Glob("/usr/lib/*/slurm-wlm/mpi_pmix*.so")
	return len(plugins) > 0
}()

// onSid says that this is the system of `make test-slurm-26.05`. Only there is a test ever skipped, and so never in CI.
var onSid = SystemMPI >= "6"

// directLaunch starts Open MPI's ranks by srun where that can be done, for a test that is not about how they start.
var directLaunch = map[bool]string{false: "srun --mpi=pmix", true: "mpirun"}[onSid && !HasPMIx]

// needsPMIx skips a test on Debian sid, whose Slurm has no such plugin. A script that asks for it need not call this.
func needsPMIx(t testing.TB) {
	t.Helper()
	if onSid && !HasPMIx {
		t.Skip("this Slurm has no PMIx plugin")
	}
}

// needsOpenMPI4 skips a test on Debian sid if it is about what Open MPI 6 lacks: osc pt2pt, openib, the parameter file of
// Debian 12, or a verbose log that jobwire may turn on.
func needsOpenMPI4(t testing.TB) {
	t.Helper()
	if onSid {
		t.Skip("this is Open MPI " + SystemMPI)
	}
}

// needsUCXWithinNode skips a test on Debian sid. There, without jobwire too, pml ucx takes TCP even from a rank to itself.
func needsUCXWithinNode(t testing.TB) {
	t.Helper()
	if onSid {
		t.Skip("this pml ucx uses no shared memory")
	}
}

// needsUCXVerbs skips a test on Debian sid, whose UCX is built without verbs.
func needsUCXVerbs(t testing.TB) {
	t.Helper()
	if modules, _ := filepath.Glob("/usr/lib/*/ucx/libuct_ib.so*"); onSid && modules == nil {
		t.Skip("this UCX has no verbs")
	}
}

// skipUnlessPossible skips a test whose script cannot run on this system.
func skipUnlessPossible(t testing.TB, script string) {
	t.Helper()
	if strings.Contains(script, "--mpi=pmix") {
		needsPMIx(t)
	}
}
