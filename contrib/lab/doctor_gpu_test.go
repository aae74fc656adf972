//go:build lab

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"

	"jobwire/internal/command/doctor"
	"jobwire/internal/record"
)

func askDoctor(t *testing.T, c *Cluster, setup, library string) (p doctor.Prediction) {
	t.Helper()
	must(t, json.Unmarshal([]byte(c.Run(t, "alice@n1", setup+" jobwire doctor --json --library "+library)), &p))
	return p
}

var (
	ncclNetwork = regexp.MustCompile(`NCCL INFO Using network (\w+)`)
	ncclDevices = regexp.MustCompile(`NET/(\w+) : Using ([^;\n]*)`)
	ncclDevice  = regexp.MustCompile(`\]([a-z0-9]+(?::\d/)?)`)
)

// ncclChoice starts one rank on n1, and returns from the library's log "NETWORK DEVICES", or "none" where that reaches no other
// node. setup ends where a command can follow.
func ncclChoice(t *testing.T, c *Cluster, setup string) string {
	t.Helper()
	r := c.Try(t, "alice@n1", "export NCCL_DEBUG=INFO SLURM_PROCID=0 SLURM_NTASKS=1; cd "+c.TempDir(t)+"\n"+setup+" $(command -v ring) 0 0")
	log := r.Stdout + r.Stderr
	network := ncclNetwork.FindStringSubmatch(log)
	if !strings.Contains(log, "NCCL ") {
		t.Fatalf("the library did not run:\n%s", log)
	} else if network == nil || strings.Contains(log, "Using lo:") {
		return "none"
	}
	var devices []string
	for _, line := range ncclDevices.FindAllStringSubmatch(log, -1) {
		for _, device := range ncclDevice.FindAllStringSubmatch(line[2], -1) {
			if line[1] == network[1] {
				devices = append(devices, strings.TrimSuffix(device[1], "/"))
			}
		}
	}
	return network[1] + " " + strings.Join(devices, ", ")
}

func predictedChoice(p doctor.Prediction) string {
	if p.Path == "none" {
		return "none"
	}
	return record.Or(p.Network, "?") + " " + record.Or(p.Devices, "?")
}

// checkNCCLDoctor holds doctor against the library, and then its fix too, if that is one to paste. It returns the prediction.
func checkNCCLDoctor(t *testing.T, c *Cluster, settings, container, mended string) doctor.Prediction {
	t.Helper()
	p := askDoctor(t, c, settings+"\n"+container, "nccl")
	if got, want := predictedChoice(p), ncclChoice(t, c, settings+"\n"+container); got != want {
		t.Errorf("doctor says %s, and the library %s", got, want)
	}
	if mended != "" {
		if got := ncclChoice(t, c, settings+"\n"+record.Or(p.Fix.User, "")+"\n"); got != mended {
			t.Errorf("after %q the library takes %s, want %s", record.Or(p.Fix.User, ""), got, mended)
		}
	}
	return p
}

// TestDoctorPredictsSockets asks doctor and then the real libraries, on a node with eth0, docker0 and ib0.
func TestDoctorPredictsSockets(t *testing.T) {
	c := Start(t, Options{Nodes: 1, NoSlurm: true})
	c.Run(t, "n1", `ip link add docker0 type veth peer name ib0; ip link set docker0 up; ip link set ib0 up
		ip address add 172.17.0.1/24 dev docker0; ip address add 10.79.0.1/24 dev ib0`)
	conf := filepath.Join(c.TempDir(t), "nccl.conf")
	must(t, os.WriteFile(conf, []byte("NCCL_SOCKET_IFNAME=eth\n"), 0o644))
	libraries := []string{RCCL}
	if everything {
		libraries = append(libraries, NCCL)
	}
	for _, library := range libraries {
		for i, tc := range []struct{ settings, mended string }{
			{"NCCL_CROSS_NIC=0", ""},
			{"NCCL_SOCKET_IFNAME=^lo,docker", ""},
			{"NCCL_SOCKET_IFNAME==eth", "Socket eth0"},
			{"NCCL_SOCKET_IFNAME=^docker", "Socket eth0"},
			{"NCCL_NET=IB", "Socket ib0"},
			{"NCCL_CONF_FILE=" + conf, ""},
		} {
			if sampled(i) && (library == NCCL || !strings.Contains(tc.settings, "CONF_FILE")) { // RCCL 2.13 has no such variable
				t.Run(fmt.Sprint(library, " ", i), func(t *testing.T) {
					checkNCCLDoctor(t, c, c.UseGPULibrary(t, library)+"export "+tc.settings, "", tc.mended)
				})
			}
		}
	}

	// A group of one listens on the address that it would give its peers.
	const listener = `python -c 'import os, torch.distributed as d
d.init_process_group("gloo", store=d.HashStore(), rank=0, world_size=1)
os.system("ss -ltnHp | grep python")'`
	addresses := map[string]string{"Socket eth0": "10.77.0.1:", "Socket ib0": "10.79.0.1:"}
	for i, tc := range []struct{ name, settings, hosts string }{
		{"the host's name", "", "10.77.0.1 n1"},
		{"a name on the loopback", "", "127.0.1.1 n1"},
		{"a chosen interface", "GLOO_SOCKET_IFNAME=ib0", "10.77.0.1 n1"},
		{"a prefix", "GLOO_SOCKET_IFNAME=eth", "10.77.0.1 n1"},
		{"another node's address", "", "10.77.0.9 n1"},
	} {
		if !everything && (i > 1 || !sampled(i)) {
			continue
		}
		t.Run("gloo with "+tc.name, func(t *testing.T) {
			c.Run(t, "n1", "echo "+tc.hosts+" >/run/hosts; mount --bind /run/hosts /etc/hosts")
			defer c.Run(t, "n1", "umount /etc/hosts")
			setup := c.UsePyTorch(t) + tc.settings
			got, r := predictedChoice(askDoctor(t, c, setup, "gloo")), c.Try(t, "alice@n1", setup+" "+listener)
			stuck := strings.Contains(r.Stdout, " 127.") || strings.Contains(r.Stderr, "Unable to find address")
			if stuck != (got == "none") || !stuck && !strings.Contains(r.Stdout, " "+record.Or(record.Known(addresses[got]), "?")) {
				t.Errorf("doctor says %s, and Gloo:\n%s%s", got, r.Stdout, r.Stderr)
			}
		})
	}

	t.Run("a plain doctor finds PyTorch", func(t *testing.T) {
		if text := c.Run(t, "alice@n1", c.UsePyTorch(t)+"jobwire doctor"); !strings.Contains(text, "Gloo will use eth0") {
			t.Error(text)
		}
	})
}

// TestDoctorOverRDMA does the same on Soft-RoCE, where settings and containers can keep NCCL from the port.
func TestDoctorOverRDMA(t *testing.T) {
	if !everything {
		t.Skip("only with JOBWIRE_LAB_ALL")
	}
	c := Start(t, Options{RDMA: true, NoSlurm: true, Nodes: 1})
	const overRoCE = "IB rxe0:1"
	use := c.UseGPULibrary(t, NCCL) + "export APPTAINER_BIND=/opt," + c.Dir
	for settings, mended := range map[string]string{"": "", "NCCL_IB_DISABLE=1": overRoCE, "NCCL_IB_HCA=mlx5": overRoCE} {
		t.Run("with "+settings, func(t *testing.T) { checkNCCLDoctor(t, c, use+" "+settings, "", mended) })
	}
	whole := c.Container(t, "")
	for _, tc := range []struct{ name, container, lacks string }{
		{"a whole image", whole, ""},
		{"no provider", c.Container(t, "rm -r etc/libibverbs.d"), "no provider for rxe0:1"},
		{"no device files", strings.Replace(whole, " exec ", " exec --contain ", 1), "device file of rxe0:1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := checkNCCLDoctor(t, c, use, tc.container, "")
			named := slices.ContainsFunc(p.Findings, func(f record.Finding) bool { return strings.Contains(f.Summary, tc.lacks) })
			if (p.Path == record.PathRDMA) != (tc.lacks == "") || tc.lacks != "" && !named {
				t.Errorf("the path is %s, with %+v", p.Path, p.Findings)
			}
		})
	}
	t.Run("no libibverbs", func(t *testing.T) {
		c.Run(t, "n1", "mkdir /run/hidden; mv /usr/lib/*/libibverbs.so* /run/hidden")
		defer c.Run(t, "n1", "mv /run/hidden/* /usr/lib/x86_64-linux-gnu/")
		if p := checkNCCLDoctor(t, c, use, "", ""); len(p.Findings) == 0 || !strings.Contains(p.Findings[0].Summary, "no libibverbs") {
			t.Errorf("the findings are %+v", p.Findings)
		}
	})
	t.Run("Gloo passes over the fabric", func(t *testing.T) {
		if p := askDoctor(t, c, "", "gloo"); record.Or(p.Fix.User, "") != "export GLOO_SOCKET_IFNAME=eth1" {
			t.Errorf("%s, with %+v", p.Summary, p.Findings)
		}
	})
}
