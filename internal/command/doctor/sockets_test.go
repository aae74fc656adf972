package doctor

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

func running(name, address string) Interface {
	return Interface{name, true, []netip.Addr{netip.MustParseAddr(address)}}
}

// gpuNode has Docker's bridge, a management network that the host's name is on, and two ports with IPoIB on the first.
func gpuNode(library, driver, settings string) *Facts {
	port := func(name string) evidence.Device {
		return evidence.Device{Name: name, Class: record.ClassRDMA, Driver: driver, State: record.Active, LinkLayer: evidence.InfiniBand}
	}
	f := &Facts{
		Library: library, Live: true, HostAddresses: []netip.Addr{netip.MustParseAddr("10.0.0.1")},
		Interfaces: []Interface{running("lo", "127.0.0.1"), running("docker0", "172.17.0.1"), running("eth0", "10.0.0.1"), running("ib0", "10.1.0.1")},
		Node: &evidence.Snapshot{Devices: []evidence.Device{
			port("mlx5_1:1"), port("mlx5_10:1"),
			{Name: "eth0", Class: record.ClassEthernet, State: record.Active}, {Name: "ib0", Class: record.ClassIPoIB, State: record.Active},
		}},
	}
	for word := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(word, "=")
		f.Settings = append(f.Settings, record.Setting{Name: name, Value: value, Source: record.FromEnvironment})
	}
	return f
}

// choice is "PATH NETWORK(DEVICES)", the findings, and the fix's settings.
func choice(p Prediction) string {
	words := []string{string(p.Path), record.Or(p.Network, "?") + "(" + record.Or(p.Devices, "") + ")"}
	for _, f := range p.Findings {
		words = append(words, f.ID)
	}
	for line := range strings.Lines(record.Or(p.Fix.User, "")) {
		if strings.HasPrefix(line, "export ") || strings.HasPrefix(line, "unset ") {
			words = append(words, strings.TrimSpace(line))
		}
	}
	return strings.Join(words, " ")
}

func TestNCCL(t *testing.T) {
	noIPoIB := func(f *Facts) { f.Interfaces = f.Interfaces[:3] }
	plugin := func(f *Facts) { f.Plugin = "/opt/lib/libnccl-net.so" }
	for _, c := range []struct {
		driver, settings string
		change           func(*Facts)
		want             string
	}{
		{"mlx5_core", "", nil, "rdma IB(mlx5_1:1, mlx5_10:1)"},
		{"mlx5_core", "NCCL_IB_HCA=mlx5_1", nil, "rdma IB(mlx5_1:1, mlx5_10:1)"},
		{"mlx5_core", "NCCL_IB_HCA==mlx5_1", nil, "rdma IB(mlx5_1:1)"},
		{"mlx5_core", "NCCL_IB_HCA=^=mlx5_1:1", nil, "rdma IB(mlx5_10:1)"},
		{"mlx5_core", "NCCL_IB_HCA=mlx5:2", nil, "tcp Socket(ib0) component-excluded export NCCL_IB_HCA==mlx5_10:1,mlx5_1:1"},
		{"mlx5_core", "NCCL_IB_DISABLE=1", noIPoIB, "tcp Socket(eth0) component-excluded unset NCCL_IB_DISABLE"},
		{"mlx5_core", "NCCL_IB_DISABLE=true", nil, "rdma IB(mlx5_1:1, mlx5_10:1)"},
		{"mlx5_core", "NCCL_NET=socket NCCL_SOCKET_IFNAME=^lo,docker", nil, "tcp Socket(eth0, ib0) component-excluded unset NCCL_NET"},
		{"mlx5_core", "NCCL_NET=IB NCCL_IB_DISABLE=1", nil, "none ?() component-excluded unset NCCL_IB_DISABLE"},
		{"mlx5_core", "NCCL_NET=Libfabric", nil, "none ?() component-missing unset NCCL_NET"},
		{"mlx5_core", "NCCL_SOCKET_IFNAME=ens", nil, "none ?() fabric-unavailable export NCCL_SOCKET_IFNAME==ib0"},
		{"mlx5_core", "NCCL_SOCKET_IFNAME=^docker", noIPoIB, "none ?() peer-unreachable export NCCL_SOCKET_IFNAME==eth0"},
		{"mlx5_core", "", plugin, "rdma ?()"},
		{"mlx5_core", "NCCL_IB_DISABLE=1", plugin, "unknown ?() component-excluded unset NCCL_IB_DISABLE"},
		{"mlx5_core", "", func(f *Facts) { f.Node.Devices[1].LinkLayer = evidence.Ethernet }, "rdma IB(mlx5_1:1, mlx5_10:1) link-slow export NCCL_IB_HCA==mlx5_1:1"},
		{"mlx5_core", "", func(f *Facts) { f.Node.Devices = f.Node.Devices[2:] }, "tcp Socket(ib0)"},
		{"mlx5_core", "", func(f *Facts) { f.Live, f.Interfaces = false, nil }, "rdma IB(mlx5_1:1, mlx5_10:1)"},

		{"efa", "", noIPoIB, "tcp Socket(eth0) component-missing export FI_PROVIDER=efa"},
		{"efa", "", plugin, "rdma plugin()"},
		{"efa", "FI_PROVIDER=tcp", plugin, "tcp ?() component-excluded unset FI_PROVIDER export FI_PROVIDER=efa"},
		{"efa", "", func(f *Facts) { f.Live, f.Interfaces = false, nil }, "unknown ?()"},

		// Containers.
		{"mlx5_core", "", func(f *Facts) { f.Stack = Stack{NoVerbs: true, NoDeviceFile: []string{"mlx5_1:1", "mlx5_10:1"}} }, "tcp Socket(ib0) fabric-unavailable fabric-unavailable"},
		{"mlx5_core", "", func(f *Facts) { f.Stack.NoProvider = []string{"mlx5_1:1", "mlx5_10:1"}; plugin(f) }, "tcp ?() fabric-unavailable"},
		{"mlx5_core", "", func(f *Facts) { f.Stack.ShmBytes = 64 << 20 }, "rdma IB(mlx5_1:1, mlx5_10:1) shm-failed"},
	} {
		f := gpuNode(record.NCCL, c.driver, c.settings)
		if c.change != nil {
			c.change(f)
		}
		if got := choice(Predict(f, record.Single)); got != c.want {
			t.Errorf("%s %s:\n got %s\nwant %s", c.driver, c.settings, got, c.want)
		}
	}
}

func TestGloo(t *testing.T) {
	const fix = " export GLOO_SOCKET_IFNAME=ib0"
	for _, c := range []struct{ settings, address, want string }{
		{"", "10.0.0.1", "tcp Socket(eth0) link-slow" + fix},
		{"", "10.1.0.1", "tcp Socket(ib0)"},
		{"", "127.0.1.1", "none ?() peer-unreachable" + fix},
		{"", "192.0.2.1", "none ?() peer-unreachable" + fix},
		{"GLOO_SOCKET_IFNAME=ib0", "127.0.1.1", "tcp Socket(ib0)"},
		{"GLOO_SOCKET_IFNAME=ib", "10.0.0.1", "none ?() fabric-unavailable" + fix},
	} {
		f := gpuNode(gloo, "mlx5_core", c.settings)
		f.HostAddresses[0] = netip.MustParseAddr(c.address)
		if got := choice(Predict(f, record.Single)); got != c.want {
			t.Errorf("%s at %s:\n got %s\nwant %s", c.settings, c.address, got, c.want)
		}
	}
}

func TestLibrariesOfAVirtualEnvironment(t *testing.T) {
	venv := t.TempDir()
	for _, file := range []string{"bin/python3", "lib/python3.12/site-packages/torch/lib/libc10.so", "lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2"} {
		path := filepath.Join(venv, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	env := environ.Env{"PATH=" + venv + "/bin"}
	if nccl, torch := findNCCL(env), findGloo(env); !strings.HasPrefix(nccl, venv) || !strings.HasPrefix(torch, venv) {
		t.Errorf("found %q and %q", nccl, torch)
	}
}
