//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/command/doctor"
)

const (
	doctorUpstream = "OMPI_MCA_mca_base_param_files=/dev/null "
	doctorAnyUCX   = "OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "
)

// TestDoctorPredictsRuns asks doctor, and then a two-node job what it really chose.
func TestDoctorPredictsRuns(t *testing.T) {
	c := Start(t, Options{Nodes: 2, NoSlurm: true})
	for series, cases := range map[string][]string{
		"3.1": {"", "OMPI_MCA_pml=ucx", "OMPI_MCA_osc=rdma", "LEVEL=multiple"},
		"4.0": {"", "OMPI_MCA_btl=self,vader", "OMPI_MCA_btl=self,tcp,openib"},
		"4.1": {
			"", "OMPI_MCA_osc=pt2pt,sm", "OMPI_MCA_osc=pt2pt,sm LEVEL=multiple", "OMPI_MCA_pml=ucx",
			"OMPI_MCA_pml=ob1,ucx OMPI_MCA_osc=pt2pt " + doctorAnyUCX, "OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx " + doctorAnyUCX,
			"OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=tcp OMPI_MCA_osc=pt2pt", "OMPI_MCA_osc=pt2pt OMPI_MCA_mtl=absent",
			doctorUpstream, doctorUpstream + "OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi", "OMPI_MCA_osc=absent",
		},
		"5.0": {"", doctorAnyUCX, "OMPI_MCA_btl=self,vader,tcp", "OMPI_MCA_btl=self,tcp,openib", "OMPI_MCA_mtl_ofi_provider_include=tcp"},
		"6.0": {
			"", doctorUpstream, doctorUpstream + doctorAnyUCX, "OMPI_MCA_btl=self,vader,tcp", "OMPI_MCA_pml=ucx",
			doctorUpstream + "OMPI_MCA_mtl_ofi_provider_include=tcp",
			"OMPI_MCA_btl_tcp_if_include=lo", doctorUpstream + "OMPI_MCA_pml=ob1 OMPI_MCA_btl_ofi_provider_include=tcp",
			"OMPI_MCA_pml=ucx UCX_NET_DEVICES=eth[0-1] " + doctorAnyUCX, "OMPI_MCA_pml=ucx UCX_NET_DEVICES=^eth0 " + doctorAnyUCX,
		},
	} {
		if installed := series == SystemMPI || series == "5.0" || everything && series < "4.1"; !installed {
			continue
		}
		for i, settings := range cases {
			if !sampled(i) {
				continue
			}
			t.Run(series+" "+strings.ReplaceAll(settings, "OMPI_MCA_", ""), func(t *testing.T) {
				checkDoctor(t, c, c.UseMPI(t, series)+"export OMPI_MCA_mpi_yield_when_idle=1 "+settings+"\n")
			})
		}
	}
}

func checkDoctor(t *testing.T, c *Cluster, setup string) {
	var p doctor.Prediction
	if err := json.Unmarshal([]byte(c.Run(t, "alice@n1", setup+"jobwire doctor --json --thread-level ${LEVEL:-single}")), &p); err != nil {
		t.Fatal(err)
	}
	run := func(args string) (string, Result) {
		dir := c.TempDir(t)
		// After its ranks have failed, mpirun now and then hangs, deaf to SIGTERM.
		return dir, c.Try(t, "alice@n1", setup+"timeout -k 5 60 $(command -v mpirun) -H n1,n2 -x TRUTH_DIR="+dir+" probe ${LEVEL:+mt} "+args)
	}
	dir, result := run("all win=create")
	if (result.Status == 0) != (p.OSCPath != "none") {
		t.Fatalf("doctor gives windows the path %s, and the job ended with %d\n%s", p.OSCPath, result.Status, result.Stderr)
	}
	if result.Status != 0 {
		if dir, result = run("all"); (result.Status == 0) != (p.Path != "none") {
			t.Fatalf("doctor says %q, and the job ended with %d\n%s", p.Summary, result.Status, result.Stderr)
		} else if result.Status != 0 {
			return
		}
	}
	truth := ReadTruth(t, dir)[0]
	if p.PML == nil || *p.PML != truth.PML || p.Path != "tcp" {
		t.Errorf("the PML was %s; doctor says %+v", truth.PML, p)
	}
	if truth.PML == "ob1" && !slices.Contains(p.BTL, truth.BTLs["1"][0]) {
		t.Errorf("the BTL was %v; doctor says %v", truth.BTLs["1"], p.BTL)
	}
	for _, window := range truth.Windows {
		if p.OSC == nil || *p.OSC != window.OSC {
			t.Errorf("the OSC was %s; doctor says %+v", window.OSC, p)
		}
	}
}
