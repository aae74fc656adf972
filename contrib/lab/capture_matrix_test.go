//go:build lab

package lab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jobwire/internal/record"
)

func captureSeries() []string {
	if everything && !onSid {
		return []string{SystemMPI, "5.0", "3.1", "4.0"}
	}
	return []string{SystemMPI, "5.0"}
}

// captureMPI is UseMPI, less the barrier that ends MPI_Init in Open MPI 3.1. It follows the modex at once, and on a busy machine
// some 2 in 100 launches never leave it, with capture or without.
func captureMPI(t *testing.T, c *Cluster, series string) string {
	if series == "3.1" {
		return c.UseMPI(t, series) + "export OMPI_MCA_async_mpi_init=1\n"
	}
	return c.UseMPI(t, series)
}

// captureLauncher starts ranks on two nodes, as many on each as $PER_NODE says.
type captureLauncher struct {
	name    string
	slurm   bool
	command string
}

var (
	captureMpirun = captureLauncher{"mpirun", true, "mpirun --bind-to none"}
	captureSrun   = captureLauncher{"srun", true, "srun --mpi=pmix -K"}
	captureShell  = captureLauncher{
		"remote-shell", false, "mpirun --bind-to none -x PATH -x TRUTH_DIR -H n1:$PER_NODE,n2:$PER_NODE",
	}
)

// try runs a script in a new folder, inside an allocation if the launcher needs one. $LAUNCH is the launcher.
func (l captureLauncher) try(t *testing.T, c *Cluster, perNode int, script string) (result Result, dir string) {
	t.Helper()
	dir = c.TempDir(t)
	script = fmt.Sprintf("cd %s; mkdir truth; export TRUTH_DIR=$PWD/truth PER_NODE=%d; LAUNCH=\"%s\"\n%s",
		dir, perNode, l.command, script)
	if l.slurm {
		// Slurm 22.05's default fence lets ranks leave MPI_Init early, and their first message can crash a slower one.
		script = fmt.Sprintf("SLURM_PMIX_FENCE=ring salloc -Q -w n1,n2 --ntasks-per-node=%d timeout -k 5 60 bash -ec %s",
			perNode, Quote(script))
	}
	return c.Try(t, "alice@n1", script), dir
}

// captured runs a script that must succeed and write r.json, and returns that record, the script's output and its folder.
func (l captureLauncher) captured(t *testing.T, c *Cluster, perNode int, script string) (record.Record, Result, string) {
	t.Helper()
	result, dir := l.try(t, c, perNode, script)
	if result.Status != 0 {
		t.Fatalf("status %d\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
	return c.Record(t, dir+"/r.json"), result, dir
}

const (
	captureRun = "jobwire run --quiet --out r.json -- "
	captureUCX = "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
	captureOFI = "OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm'"
	// captureLean skips the components that take a second to find out that the lab has no fabric.
	captureLean = "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp\n"
)

// TestCaptureMatrix compares every rank of version x launcher x PML x OSC with what the probe read from memory.
func TestCaptureMatrix(t *testing.T) {
	c := Start(t, Options{Nodes: 2})
	for row, cell := range []struct {
		series        string // conda-forge's 3.1 and 4.0 have neither UCX nor libfabric
		pml, osc      string
		setup         string
		library, lane string // underneath the PML
	}{
		{"3.1 4.0 4.1", "ob1", "rdma,pt2pt,sm", "OMPI_MCA_pml=ob1", "", ""},
		{"4.1", "ob1", "ucx,sm", "OMPI_MCA_pml=ob1 OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any", "", ""},
		{"4.1", "ucx", "pt2pt,sm", captureUCX, "ucx", "tcp"},
		{"4.1 5.0", "ucx", "ucx,sm", captureUCX, "ucx", "tcp"},
		{"4.1", "cm", "pt2pt,sm", captureOFI, "libfabric", "tcp"},
		{"5.0", "ob1", "rdma,sm", "", "", ""}, // the defaults, with every component heard
		{"5.0", "ucx", "rdma,sm", captureUCX, "ucx", "tcp"},
		{"5.0", "cm", "rdma,sm", captureOFI, "libfabric", "tcp"},
	} {
		for _, series := range captureSeries() {
			if !strings.Contains(cell.series, series) {
				continue
			}
			use := captureMPI(t, c, series)
			if series < "4.1" { // a remote shell would find the system's daemon
				use += "export OMPI_MCA_orte_launch_agent=" + MPIPrefix(t, series) + "/bin/orted\n"
			}
			if series == "5.0" && onSid {
				use += "export PRTE_MCA_prte_launch_agent=" + MPIPrefix(t, series) + "/bin/prted\n"
			}
			for column, l := range []captureLauncher{captureMpirun, captureSrun, captureShell} {
				if !sampled(row, column) {
					continue
				}
				t.Run(strings.Join([]string{series, l.name, cell.pml, cell.osc}, "/"), func(t *testing.T) {
					t.Parallel()
					r, result, dir := l.captured(t, c, 2, fmt.Sprintf("%sexport %s OMPI_MCA_osc=%s\n%s",
						use, cell.setup, cell.osc, captureRun+"$LAUNCH probe all win=create win=allocate win=shared"))
					truths := ReadTruth(t, dir+"/truth")
					if len(truths) != 4 || truths[0].PML != cell.pml {
						t.Fatalf("the cell did not run as meant: %+v", truths)
					}
					CheckRanks(t, r, truths)
					captureCheckLaunch(t, r, series, cell.library, cell.lane)
					if strings.Contains(result.Stdout+result.Stderr, "select:") || strings.Contains(result.Stdout, "INFO") {
						t.Errorf("verbose output leaked:\n%s%s", result.Stdout, result.Stderr)
					}
				})
			}
		}
	}
}

func captureCheckLaunch(t *testing.T, r record.Record, series, library, transport string) {
	t.Helper()
	if len(r.Launches) != 1 || r.Verdict.Path != record.PathTCP || slices.Contains(Findings(r), "capture-incomplete") {
		t.Fatalf("%d launches, path %s, findings %v; want one whole launch over TCP", len(r.Launches), r.Verdict.Path, Findings(r))
	}
	launch := r.Launches[0]
	// Each installation but Debian's has its version in its folder's name.
	want := strings.TrimPrefix(filepath.Base(MPIPrefix(t, series)), "openmpi-")
	if series == SystemMPI {
		want = SystemVersion
	}
	if launch.MPI == nil || record.Or(launch.MPI.Version, "") != want {
		t.Errorf("MPI is %+v, want version %s", launch.MPI, want)
	}
	if launch.Traffic.Ethernet.TxBytes == nil {
		t.Error("the launch has no bytes")
	}
	for _, rank := range launch.Ranks {
		if library != "" && !slices.ContainsFunc(rank.Lanes, func(l record.Lane) bool {
			return l.Library == library && strings.HasPrefix(l.Transport, transport)
		}) {
			t.Errorf("rank %d has lanes %+v, want %s over %s", *rank.Rank, rank.Lanes, library, transport)
		}
	}
}
