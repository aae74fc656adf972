package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/counters/paste"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

const (
	debian = "pml=^ucx btl=^uct,openib,ofi mtl=^ofi osc=^ucx,pt2pt "
	anyUCX = "pml_ucx_tls=any pml_ucx_devices=any "
	// rebuilt stands for the rdmacm connection manager, which Debian's build lacks.
	rebuilt = "+rdmacm "
)

func contents(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// factsOf returns a recorded installation with NAME=VALUE settings on top.
func factsOf(t *testing.T, version, settings string, node *evidence.Snapshot) *Facts {
	t.Helper()
	text := contents(t, "../../../testdata/doctor/ompi_info-"+version+".txt")
	f := &Facts{Node: node, Libfabric: map[string]string{"4.1.4": "libfabric.so.1.20.0", "5.0.11": "libfabric.so.1.32.0", "6.0.0rc2": "libfabric.so.1.27.0"}[version]}
	for word := range strings.FieldsSeq(settings) {
		name, value, isSetting := strings.Cut(word, "=")
		if !isSetting {
			text = strings.Replace(text, "valid values: udcm", "valid values: rdmacm,udcm", 1)
			continue
		}
		text += fmt.Sprintf("mca:x:x:param:%s:value:%s\nmca:x:x:param:%[1]s:source:environment\n", name, value)
		f.Settings = slices.Insert(f.Settings, 0, record.Setting{Name: name, Value: value, Source: record.FromEnvironment})
	}
	var err error
	if f.Build, err = parseBuild(text); err != nil {
		t.Fatal(err)
	}
	return f
}

func nodeWith(name, driver, linkLayer string) *evidence.Snapshot {
	return &evidence.Snapshot{Devices: []evidence.Device{
		{Name: name, Class: record.ClassRDMA, Driver: driver, State: record.Active, LinkLayer: linkLayer},
		{Name: "ib0", Class: record.ClassIPoIB, State: record.Active},
	}}
}

// brief is "PATH PML OSC/PATH" and the findings, with a "?" for what cannot be told and "(...)" around the harmless.
func brief(p Prediction) string {
	words := []string{string(p.Path), record.Or(p.PML, "?"), record.Or(p.OSC, "?") + "/" + string(p.OSCPath)}
	for _, f := range p.Findings {
		if f.Severity == record.Info {
			f.ID = "(" + f.ID + ")"
		}
		words = append(words, f.ID)
	}
	return strings.Join(words, " ")
}

func TestPredictions(t *testing.T) {
	var (
		none   = &evidence.Snapshot{}
		blind  = &evidence.Snapshot{Unseen: []record.Class{record.ClassRDMA}}
		mlx5   = nodeWith("ibp1s0:1", "mlx5_core", "infiniband")
		rxe    = nodeWith("rxe0:1", "rxe", "ethernet")
		qedr   = nodeWith("qedr0:1", "qedr", "ethernet")
		mthca  = nodeWith("mthca0:1", "mthca", "infiniband")
		down   = nodeWith("mlx5_0:1", "mlx5_core", "infiniband")
		noIP   = &evidence.Snapshot{Devices: mthca.Devices[:1]}
		openib = rebuilt + "pml=ob1 btl=^ofi osc=^ucx "
	)
	down.Devices[0].State = "down"
	for _, c := range []struct {
		version, settings string
		node              *evidence.Snapshot
		level             record.ThreadLevel
		want              string
	}{
		{"3.1.4", "", none, record.Single, "tcp ob1 pt2pt/tcp"},
		{"3.1.4", "", none, record.Multiple, "tcp ob1 ?/none osc-none-available"},
		{"4.0.5", "", mlx5, record.Single, "tcp ob1 pt2pt/tcp component-missing tcp-fallback"},
		{"4.0.5", "btl=self,vader", none, record.Single, "none ob1 ?/none peer-unreachable"},
		{"5.0.11", "btl=openib,self", mlx5, record.Single, "none ? ?/none component-missing"},
		{"4.1.4", "pml=ucx", none, record.Single, "none ? ?/none fabric-unavailable"},
		{"4.1.4", "", none, record.Single, "tcp cm rdma/tcp"},
		{"4.1.4", "", blind, record.Single, "unknown cm rdma/unknown"},
		{"4.1.4", debian, blind, record.Single, "unknown ob1 ?/unknown"},
		{"4.1.4", debian, down, record.Single, "tcp ob1 ?/none port-down osc-none-available"},
		{"4.1.4", debian, mlx5, record.Single, "tcp ob1 ?/none component-excluded tcp-fallback osc-none-available"},
		{"4.1.4", debian + "pml=ucx UCX_TLS=tcp,self", rxe, record.Single, "none ? ?/none ucx-over-tcp fabric-unavailable"},
		{"4.1.4", "btl=^ofi", mlx5, record.Multiple, "rdma ucx ucx/rdma (openib-ib-not-allowed)"},
		{"4.1.4", "btl=^ofi,openib osc=pt2pt", mlx5, record.Single, "rdma ucx pt2pt/rdma (osc-pt2pt)"},
		{"4.1.4", "pml=^ucx btl=tcp,self osc=pt2pt", mlx5, record.Single, "unknown cm pt2pt/unknown component-excluded"},
		{"4.1.4", openib, mlx5, record.Single, "tcp ob1 pt2pt/tcp openib-ib-not-allowed component-excluded tcp-fallback"},
		{"4.1.4", openib + "btl_openib_allow_ib=true", mlx5, record.Multiple, "rdma ob1 rdma/rdma"},
		{"4.1.4", openib + "btl_openib_allow_ib=true btl_openib_if_exclude=ibp1s0", mlx5, record.Single, "tcp ob1 pt2pt/tcp component-excluded tcp-fallback"},
		{"5.0.11", "btl=^ofi", mlx5, record.Single, "rdma ucx ucx/rdma"},
		{"5.0.11", "UCX_TLS=tcp,sm,self mtl=^ofi btl=^ofi", mlx5, record.Single, "tcp ob1 rdma/tcp ucx-over-tcp tcp-fallback"},
		{"5.0.11", "UCX_NET_DEVICES=mlx5_0:1 pml=ucx", mlx5, record.Single, "none ? ?/none ucx-device-missing fabric-unavailable"},
		{"5.0.11", "", rxe, record.Single, "tcp ob1 rdma/tcp ucx-declined tcp-fallback"},
		{"5.0.11", "pml_ucx_devices=any", rxe, record.Single, "rdma ucx ucx/rdma"},
		{"5.0.11", "", nodeWith("efa_0:1", "efa", "unknown"), record.Single, "rdma cm rdma/rdma"},
		{"4.1.4", debian + "osc=pt2pt", nodeWith("hfi1_0:1", "hfi1", "infiniband"), record.Single, "rdma cm pt2pt/rdma (osc-pt2pt)"},
		{"4.1.4", debian + "osc=pt2pt", nodeWith("cxi0", "cxi", ""), record.Single, "tcp ob1 pt2pt/tcp component-excluded tcp-fallback"},
		{"6.0.0rc2", "", none, record.Single, "tcp ob1 rdma/tcp"},
		{"6.0.0rc2", "", mlx5, record.Single, "rdma ucx ucx/rdma"},
		{"6.0.0rc2", "btl_tcp_if_include=lo", none, record.Single, "none ob1 ?/none peer-unreachable"},
		{"6.0.0rc2", "pml=cm mtl_ofi_provider_include=lnx", nodeWith("cxi0", "cxi", ""), record.Single, "none ? ?/none fabric-unavailable"},

		// A list of connection managers that suits the RoCE nodes turns an old InfiniBand adapter off.
		{"4.1.4", openib + "btl_openib_allow_ib=true btl_openib_cpc_include=rdmacm", mthca, record.Single, "tcp ob1 pt2pt/tcp openib-no-cpc component-excluded tcp-fallback"},
		{"4.1.4", openib + "btl_openib_allow_ib=true btl_openib_cpc_include=rdmacm,udcm", mthca, record.Single, "rdma ob1 rdma/rdma"},
		{"4.1.4", openib + "btl_openib_allow_ib=true btl_openib_cpc_include=rdmacm btl_openib_receive_queues=P,64", noIP, record.Single, "tcp ob1 pt2pt/tcp openib-no-cpc component-excluded tcp-fallback"},
		// MPI_Init gets RoCE, with a warning, and MPI_Init_thread does not.
		{"4.1.4", openib, qedr, record.Single, "rdma ob1 rdma/rdma rdmacm-threads"},
		{"4.1.4", openib, qedr, record.Funneled, "tcp ob1 pt2pt/tcp rdmacm-threads openib-no-cpc component-excluded tcp-fallback"},
		{"4.1.4", openib, rxe, record.Single, "tcp ob1 pt2pt/tcp rdmacm-first-qp openib-no-cpc component-excluded tcp-fallback"},
	} {
		if got := brief(Predict(factsOf(t, c.version, c.settings, c.node), c.level)); got != c.want {
			t.Errorf("%s %s, %s, on %+v:\n got %s\nwant %s", c.version, c.settings, c.level, c.node.Devices, got, c.want)
		}
	}
}

func TestThreadsLoseRDMA(t *testing.T) {
	qedr, mlx5 := nodeWith("qedr0:1", "qedr", "ethernet"), nodeWith("mlx5_0:1", "mlx5_core", "infiniband")
	noThreads := factsOf(t, "4.1.4", "mtl=^ofi", mlx5)
	noThreads.UCX = parseUCX("#define ENABLE_MT                 0\n")
	for name, c := range map[string]struct {
		facts *Facts
		want  string
	}{
		"rdmacm":                {factsOf(t, "4.1.4", rebuilt+"pml=ob1", qedr), "true"},
		"UCX without threads":   {noThreads, "true"},
		"UCX":                   {factsOf(t, "4.1.4", "", mlx5), "false"},
		"no RDMA to lose":       {factsOf(t, "4.1.4", debian, qedr), "false"},
		"libfabric may step in": {factsOf(t, "4.1.4", rebuilt+"mtl_ofi_provider_include=verbs", qedr), "null"},
	} {
		if got, _ := json.Marshal(Predict(c.facts, record.Single).ThreadsLoseRDMA); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestThisNodesOwnLimits(t *testing.T) {
	const found = "#      Transport: tcp\n#         Device: eth0\n"
	for want, change := range map[string]func(*Facts){
		"rdma ucx ucx/rdma":                          func(*Facts) {},
		"rdma ucx ucx/rdma (memlock-low)":            func(f *Facts) { f.Memlock = new(uint64(64 << 20)) },
		"unknown ucx ucx/unknown memlock-low":        func(f *Facts) { f.Memlock = new(uint64(64 << 10)) },
		"tcp ob1 rdma/tcp ucx-declined tcp-fallback": func(f *Facts) { f.UCX = parseUCX(found) },
		"tcp ob1 rdma/tcp ucx-over-tcp tcp-fallback": func(f *Facts) { f.UCX.settings["UCX_TLS"] = "^ib" },
	} {
		f := factsOf(t, "5.0.11", "mtl=^ofi btl=^ofi,uct", nodeWith("mlx5_0:1", "mlx5_core", "infiniband"))
		f.Live, f.UCX = true, parseUCX(found+"#      Transport: dc_mlx5\n#         Device: mlx5_0:1\nUCX_TLS=all\n")
		change(f)
		if got := brief(Predict(f, record.Single)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The answers follow ucp_is_resource_in_device_list of each release.
func TestUCXNetDevices(t *testing.T) {
	versions := []string{"# Version 1.13.1", "# Library version: 1.21.0", "# Library version: 1.22.0", ""}
	for devices, want := range map[string]string{
		"mlx5_2:1":          "rdma rdma rdma rdma",
		"mlx5_2":            "none rdma rdma unknown",
		"mlx5_[0-3]:1":      "none none rdma unknown",
		"mlx5_[2-11]":       "none none rdma unknown",
		"mlx5_[3-9]:1,eth0": "tcp tcp tcp tcp",
		"^mlx5_2":           "none tcp tcp unknown",
		"^eth0":             "none rdma rdma unknown",
	} {
		var got []string
		for _, version := range versions {
			f := factsOf(t, "5.0.11", anyUCX+"pml=ucx UCX_NET_DEVICES="+devices, nodeWith("mlx5_2:1", "mlx5_core", "infiniband"))
			f.Live = true
			f.UCX = parseUCX(version + "\n# Transport: tcp\n# Device: eth0\n# Transport: rc_mlx5\n# Device: mlx5_2:1\n")
			got = append(got, string(Predict(f, record.Single).Path))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", devices, got, want)
		}
	}
}

func TestUCXConfOfThePrefix(t *testing.T) {
	prefix := t.TempDir()
	conf := filepath.Join(prefix, "etc/ucx/ucx.conf")
	if err := errors.Join(os.MkdirAll(filepath.Dir(conf), 0o755), os.WriteFile(conf, []byte("# site\nUCX_TLS=tcp,sm\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	f := factsOf(t, "5.0.11", "mtl=^ofi btl=^ofi,uct", nodeWith("mlx5_0:1", "mlx5_core", "infiniband"))
	f.examineBelow(t.Context(), nil, prefix+"/bin", true)
	p := Predict(f, record.Single)
	if p.Path != record.PathTCP || p.Findings[0].Evidence[0].Text != "UCX_TLS=tcp,sm ("+conf+":2)" ||
		!strings.Contains(*p.Fix.User, "UCX_TLS=all") {
		t.Errorf("got %s with %+v and %s", p.Path, p.Findings, *p.Fix.User)
	}
}

func TestLnxFollowsItsLinks(t *testing.T) {
	for links, want := range map[string]record.Path{
		"shm+cxi:cxi0,cxi1|shm+cxi:cxi2": record.PathRDMA, "shm+tcp": record.PathUnknown, "shm+cxi|shm+tcp": record.PathUnknown, "shm": fails,
	} {
		f := factsOf(t, "6.0.0rc2", "pml=cm mtl_ofi_provider_include=lnx FI_LNX_PROV_LINKS="+links, nodeWith("cxi0", "cxi", ""))
		if p := Predict(f, record.Single); p.Path != want {
			t.Errorf("%s: got %s, want %s", links, brief(p), want)
		}
	}
}

// TestRecordedRuns predicts runs over Soft-RoCE from their command lines, and compares with what nftables counted.
// Where a run used TCP, the first remedy must lead to a prediction of RDMA.
func TestRecordedRuns(t *testing.T) {
	runs, _ := filepath.Glob("../../../testdata/rdma/k*")
	if dir := os.Getenv("JOBWIRE_CORPUS"); dir != "" {
		runs, _ = filepath.Glob(dir + "/rdma/k*")
	}
	if len(runs) == 0 {
		t.Fatal("no runs")
	}
	for _, run := range runs {
		var truth struct {
			Transport string `json:"transport"`
			Rebuilt   bool   `json:"openib_rebuilt_with_rdmacm"`
		}
		if err := json.Unmarshal([]byte(contents(t, run, "truth.json")), &truth); err != nil {
			t.Fatal(err)
		}
		node, err := paste.Read(strings.NewReader(contents(t, run, "node1.before.txt")))
		if err != nil {
			t.Fatal(err)
		}
		words := strings.Fields(contents(t, run, "cmd.txt"))
		version, settings, level := "4.1.4", "", record.Single
		switch {
		case strings.Contains(run, "ompi5"):
			version = "5.0.11"
		case truth.Rebuilt:
			settings = rebuilt
		case !slices.Contains(words, "mca_base_param_files"):
			settings = debian
		}
		for i, word := range words {
			switch word {
			case "--mca":
				settings += words[i+1] + "=" + words[i+2] + " "
			case "-x":
				settings += words[i+1] + " "
			case string(record.Funneled):
				level = record.Funneled
			}
		}
		p := Predict(factsOf(t, version, settings, node), level)
		got := p.Path
		if slices.Contains(words, "put") {
			got = p.OSCPath
		}
		if want, _, _ := strings.Cut(truth.Transport, " "); string(got) != want {
			t.Errorf("%s: got %s, and the run used %s", run, brief(p), truth.Transport)
		}
		if p.Path != record.PathTCP {
			continue
		}
		for line := range strings.Lines(*p.Findings[0].Remedy) {
			if names, ok := strings.CutPrefix(line, "unset "); ok {
				settings += strings.Join(strings.Fields(names), "= ") + "= "
			} else if exports, ok := strings.CutPrefix(line, "export "); ok {
				settings += strings.ReplaceAll(exports, "OMPI_MCA_", "") + " "
			}
		}
		if mended := Predict(factsOf(t, version, settings, node), level); mended.Path != record.PathRDMA {
			t.Errorf("%s: after %q, got %s", run, *p.Findings[0].Remedy, brief(mended))
		}
	}
}
