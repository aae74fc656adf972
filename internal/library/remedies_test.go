package library

import (
	"strings"
	"testing"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

func setting(name, value string, source record.Source) []record.Setting {
	return []record.Setting{{Name: name, Value: value, Source: source}}
}

func TestRDMA(t *testing.T) {
	const ucx, anyDevice = "export OMPI_MCA_pml=ucx", "\nexport OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
	mlx := []*fabric.Driver{fabric.Behind("mlx5_core")}
	for _, c := range []struct {
		setup advice.Setup
		want  string
	}{
		{advice.Setup{Drivers: mlx}, ucx},
		{advice.Setup{Drivers: []*fabric.Driver{fabric.Behind("bnxt_en")}, Version: "5.0.3"}, ucx + anyDevice},
		{advice.Setup{Drivers: []*fabric.Driver{fabric.Behind("bnxt_en")}, Version: "3.1.4"}, ucx},
		{advice.Setup{Drivers: []*fabric.Driver{fabric.Behind("hfi1_0:1")}}, "export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2"},
		{advice.Setup{Drivers: mlx, Version: "1.3"}, "export OMPI_MCA_pml=ob1\nexport OMPI_MCA_btl=self,sm,openib"},
		{advice.Setup{Drivers: []*fabric.Driver{fabric.Named("rxe")}}, ucx + anyDevice + "\nexport UCX_UD_VERBS_ETH_DGID_CHECK=n"},
		{advice.Setup{Drivers: mlx, OneSided: true}, ucx + "\nexport OMPI_MCA_osc=ucx,sm"},
		{advice.Setup{Drivers: mlx, Settings: setting("pml", "^ucx", record.FromFile)}, ucx},
		{advice.Setup{Drivers: mlx, Settings: setting("pml", "ob1", record.FromEnvironment)}, ucx + "\n# and remove any --mca pml from the mpirun line"},
		{advice.Setup{Drivers: mlx, Settings: setting("pml", "ob1", record.FromOverride)}, ucx},
	} {
		c.setup.Library = openmpi.Profile.Advice
		if got := advice.ToRDMA(c.setup).String(); got != c.want {
			t.Errorf("%+v:\n%s\nwant\n%s", c.setup, got, c.want)
		}
	}
}

func TestUCXRestrictions(t *testing.T) {
	for variable, values := range map[string]map[string]bool{
		"UCX_TLS":         {"tcp,self": true, "^ib": true, "^rc,ud,dc,srd": true, "rc_x,sm": false, "all": false, "^tcp": false, "^ud": false},
		"UCX_NET_DEVICES": {"eth0": true, "ib0,eth0": true, "mlx5_0:1": false, "all": false},
	} {
		for value, want := range values {
			if got := ucx.Restricting(advice.Setup{Settings: setting(variable, value, record.FromEnvironment)}); (got != nil) != want {
				t.Errorf("%s=%s: got %v", variable, value, got)
			}
		}
	}
}

func TestExcluding(t *testing.T) {
	for value, want := range map[string]bool{"^ucx": true, "^cm,ucx": true, "ob1": true, "ucx,ob1": false, "ob1,ucx": true, "^cm": false, "": false} {
		if got := (advice.Setup{Settings: setting("pml", value, record.FromFile)}).Excluding("pml", "ucx"); (got != nil) != want {
			t.Errorf("pml=%s: got %v", value, got)
		}
	}
}

func TestListsAreReadForTheAdapter(t *testing.T) {
	for _, c := range []struct {
		driver, name, value string
		restricts           bool
	}{
		{"mlx5_core", "UCX_TLS", "^rc_verbs,ud_verbs", false},
		{"bnxt_re", "UCX_TLS", "^rc_verbs,ud_verbs", true},
		{"mlx5_core", "UCX_TLS", "^rc,ud", false},
		{"mlx4_core", "UCX_TLS", "^rc,ud", true},
		{"mlx4_core", "UCX_TLS", "rc_x,dc,sm,self", true},
		{"mlx5_core", "UCX_TLS", "tcp,ud:aux", true},
		{"mlx5_core", "UCX_NET_DEVICES", "bnxt_re0:1", true},
		{"mlx5_core", "UCX_NET_DEVICES", "^mlx5_0:1", true},
		{"mlx5_core", "UCX_NET_DEVICES", "eth0,mlx5_0:1", false},
	} {
		s := advice.Setup{Drivers: []*fabric.Driver{fabric.Named(c.driver)}, Ports: []string{"mlx5_0:1"}, Settings: setting(c.name, c.value, record.FromFile)}
		if got := ucx.Restricting(s); (got != nil) != c.restricts {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestFixHasNoConflicts(t *testing.T) {
	setup := advice.Setup{Library: openmpi.Profile.Advice, Drivers: []*fabric.Driver{fabric.Named("mlx5_core")}, Settings: setting("UCX_TLS", "tcp", record.FromEnvironment), Launcher: evidence.Srun}
	tell := func(m advice.Message, severity record.Severity, causes ...string) advice.Finding {
		f := m.Tell(setup, advice.Terms{Nodes: "n2", Hosts: "n2"}, severity, false)
		f.CausedBy = causes
		return f
	}
	const w = record.Warning
	for want, findings := range map[string][]advice.Finding{
		"export OMPI_MCA_pml=ucx\nunset UCX_TLS":                      {tell(ucx.Message("ucx-over-tcp", advice.BySetting), w), tell(setup.Message("ofi-over-tcp", ""), w), tell(ucx.Message("cma-denied", ""), w), tell(advice.Fallback, w)},
		"export OMPI_MCA_pml=ucx\nunset UCX_TLS\nulimit -l unlimited": {tell(openmpi.Excluded.Fix(advice.ToRDMA), w), tell(advice.Memlock, w)},
		"# run on other nodes: sbatch --exclude='n2'":                 {tell(advice.PortDown, w), tell(advice.Fallback, w, "port-down")},
		"": {tell(openmpi.NoCPC, record.Info)},
	} {
		if got := record.Or(advice.Fix(findings).User, ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachLibraryIsMovedToRDMAInItsOwnVariables(t *testing.T) {
	for _, c := range []struct{ library, version, device, setting, want string }{
		{record.IntelMPI, "2021.17", "mlx5_0", "", "export FI_PROVIDER=mlx"},
		{record.IntelMPI, "2021.17", "hfi1_0", "I_MPI_OFI_PROVIDER=tcp", "unset I_MPI_OFI_PROVIDER\nexport FI_PROVIDER=psm2"},
		{record.IntelMPI, "2021.17", "efa0", "", "export I_MPI_OFI_LIBRARY_INTERNAL=0 FI_PROVIDER=efa"},
		{record.IntelMPI, "2018.4", "hfi1_0", "", "export I_MPI_FABRICS=shm:tmi"},
		{record.IntelMPI, "5.1.3", "mlx4_0", "", "export I_MPI_FABRICS=shm:ofa"},
		{record.MPICH, "4.2.3", "mlx5_0", "UCX_TLS=tcp,self", "unset UCX_TLS"},
		{record.MPICH, "4.2.3", "bnxt_re0", "FI_PROVIDER=sockets", "unset FI_PROVIDER\nexport FI_PROVIDER=verbs"},
		{record.MPICH, "4.2.3", "cxi0", "", "export FI_PROVIDER=cxi"},
		{record.MVAPICH, "2.3.7", "mlx5_0", "", "mpiname -a"},
		{record.CrayMPICH, "8.1.28", "cxi0", "", "unset MPICH_OFI_USE_PROVIDER"},
		{record.NCCL, "", "mlx5_0", "NCCL_NET=Socket", "unset NCCL_NET\n"},
		{record.NCCL, "", "efa0", "", "export FI_PROVIDER=efa"},
	} {
		name, value, _ := strings.Cut(c.setting, "=")
		s := advice.Setup{
			Library: Named(c.library).Advice, Version: c.version, Drivers: []*fabric.Driver{fabric.Behind(c.device)},
			Settings: []record.Setting{{Name: name, Value: value}},
		}
		if got := advice.ToRDMA(s).String(); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v:\n%s", c, got)
		}
	}
}

func TestRestrictions(t *testing.T) {
	for setting, want := range map[string]bool{
		"FI_PROVIDER=tcp;ofi_rxm": true, "FI_PROVIDER=tcp,verbs": false, "FI_PROVIDER=^tcp": false, "FI_PROVIDER=": false,
		"I_MPI_FABRICS=shm:tcp": true, "I_MPI_FABRICS=shm:ofi": false, "I_MPI_FABRICS_LIST=dapl,tcp": false, "NCCL_IB_DISABLE=1": false,
	} {
		name, value, _ := strings.Cut(setting, "=")
		s := advice.Setup{Settings: []record.Setting{{Name: name, Value: value}}}
		if got := s.Restricting(Named(record.IntelMPI).Advice.Restrictions); (got != nil) != want {
			t.Errorf("%s: got %v", setting, got)
		}
	}
}

func TestNCCLIsToldOnlyVariablesThatItsVersionReads(t *testing.T) {
	for version, want := range map[string]string{"2.7.8": "export NCCL_IB_DISABLE=1", "2.10.3": "export NCCL_NET=Socket"} {
		if got := advice.ToTCP(advice.Setup{Library: Named(record.NCCL).Advice, Version: version}).String(); got != want {
			t.Errorf("%s: got %q", version, got)
		}
	}
}
