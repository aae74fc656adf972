//go:build lab

package lab

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jobwire/internal/record"
)

// rdmaLab is a cluster of guests in which nftables, which jobwire knows nothing of, counts the RoCE packets.
type rdmaLab struct{ *Cluster }

const (
	rdmaPayload = 8 * mebibyte
	// UCX takes Soft-RoCE's packets for another port's unless this check is off. A printed fix must hold this line itself.
	rdmaQuirk = "export UCX_UD_VERBS_ETH_DGID_CHECK=n\n"
)

var rdmaNodes = []string{"n1", "n2"}

func startRDMA(t *testing.T) rdmaLab {
	t.Helper()
	// The default deadline is meant for real processors.
	c := Start(t, Options{RDMA: true, Hooks: true, Settings: `deadline = "60s"`})
	for _, host := range rdmaNodes {
		c.Run(t, host, `nft 'add table inet witness; add counter inet witness roce
			add chain inet witness out { type filter hook output priority 0; }
			add rule inet witness out udp dport 4791 counter name roce'`)
	}
	return rdmaLab{c}
}

// transfer runs a script that ends in `jobwire run -- mpirun OPTIONS`. It returns the job, and the RoCE bytes that were sent.
func (c rdmaLab) transfer(t *testing.T, prepare, options string) (id string, roce uint64) {
	t.Helper()
	id = c.Batch(t, "-N2 -n2", prepare+"\njobwire run -- mpirun "+options+" xfer send "+strconv.Itoa(rdmaPayload/mebibyte))
	return id, c.sentRoCE(t)
}

// watchedTransfer is transfer with the hooks alone. Its ranks stay for five seconds.
func (c rdmaLab) watchedTransfer(t *testing.T, prepare, options string) (id string, roce uint64) {
	t.Helper()
	id = c.Batch(t, "-N2 -n2", prepare+"\nmpirun "+options+" xfer send "+strconv.Itoa(rdmaPayload/mebibyte)+" single 5")
	return id, c.sentRoCE(t)
}

// sentRoCE returns the RoCE bytes that were sent since it was last asked.
func (c rdmaLab) sentRoCE(t *testing.T) (roce uint64) {
	t.Helper()
	for _, host := range rdmaNodes {
		_, count, _ := strings.Cut(c.Run(t, host, "nft reset counter inet witness roce"), " bytes ")
		bytes, err := strconv.ParseUint(strings.Fields(count)[0], 10, 64)
		must(t, err)
		roce += bytes
	}
	return roce
}

// unrelatedTCP writes twice the job's payload to the head, as to a file server.
const unrelatedTCP = "head -c 16M /dev/zero | socat -u - TCP:head:9000"

// clutter gives each node a second verbs device, on the management network, and starts the far end of unrelatedTCP.
// The first device gets a past, as a cluster's fabric has.
func (c rdmaLab) clutter(t *testing.T) {
	c.Run(t, "head", "setsid -f socat -u TCP-LISTEN:9000,fork /dev/null </dev/null >/dev/null 2>&1")
	c.Each(t, rdmaNodes, `ping="ibv_rc_pingpong -d rxe0 -g 1 -n 1 -e"
		if [[ $HOSTNAME == n1 ]]; then $ping; else until $ping n1; do sleep 0.5; done; fi
		rdma link add rxe1 type rxe netdev eth0; chmod 666 /dev/infiniband/*`)
}

func checkClutter(t *testing.T, r record.Record) {
	t.Helper()
	roles := map[string]record.Role{}
	for _, d := range r.Nodes[0].Devices {
		roles[d.Name] = record.Or(d.Role, "")
	}
	ethernet := record.Or(r.Traffic.Ethernet.TxBytes, 0)
	if roles["rxe0:1"] != record.RoleFabric || roles["rxe1:1"] != record.RoleOther || ethernet < 2*rdmaPayload || !r.Verdict.AllClear {
		t.Errorf("the roles are %v, Ethernet carried %d bytes, and the verdict is %+v with %v", roles, ethernet, r.Verdict, warnings(r))
	}
}

// checkRDMA holds a record against the RoCE bytes that nftables saw.
func checkRDMA(t *testing.T, r record.Record, roce uint64) {
	t.Helper()
	if roce < rdmaPayload {
		t.Errorf("nftables saw only %d RoCE bytes", roce)
	}
	checkVerdict(t, r, record.PathRDMA, record.Agree)
	checkBytes(t, "RDMA sent", r.Traffic.RDMA.TxBytes, roce, 0.001)
	checkBytes(t, "RDMA received", r.Traffic.RDMA.RxBytes, roce, 0.001)
}

func checkFindings(t *testing.T, r record.Record, want ...string) {
	t.Helper()
	for _, id := range want {
		if !slices.Contains(Findings(r), id) {
			t.Errorf("the findings %v lack %s", Findings(r), id)
		}
	}
}

// printedFix matches the lines of a text report's first remedy, as a reader would select them.
var printedFix = regexp.MustCompile(`(?m)^  Fix\b *((?:.+)?\n(?: {8}.*\n?)*)`)

func TestRDMA(t *testing.T) {
	c := startRDMA(t)

	const anyUCX = "export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any\n"
	if everything {
		t.Run("openib fails and the bytes go over RDMA anyway", func(t *testing.T) {
			id, roce := c.transfer(t, rdmaQuirk, "--mca pml ucx --mca btl ^tcp")
			r := c.Record(t, id)
			checkRDMA(t, r, roce)
			checkFindings(t, r, "btl-bypassed")
			if ethernet := record.Or(r.Traffic.Ethernet.TxBytes, rdmaPayload); ethernet > rdmaPayload/20 {
				t.Errorf("%d bytes count as Ethernet, which carried only the launch", ethernet)
			}
		})
		t.Run("check", func(t *testing.T) { checkOverRDMA(t, c) })
		t.Run("MPICH", func(t *testing.T) { checkMPICHOverRDMA(t, c.Cluster) })
		t.Run("require leaves RDMA alone", func(t *testing.T) { checkRequireRDMA(t, c.Cluster, rdmaQuirk+anyUCX) })
	}
	c.clutter(t)
	c.sentRoCE(t)

	const upstream = "export OMPI_MCA_mca_base_param_files=/dev/null\n"
	const file = "/etc/openmpi/openmpi-mca-params.conf"
	excluding := "pml=^ucx (" + file + ":" + c.Run(t, "head", "grep -n '^pml *=' "+file+" | cut -d: -f1") + ")"
	setups := []struct {
		name                   string
		transfer               func(t *testing.T, prepare, options string) (string, uint64)
		settings, cause, named string
	}{
		{"Debian's defaults", c.watchedTransfer, "", "component-excluded", excluding},
		{"Debian's defaults under run", c.transfer, "", "component-excluded", excluding},
		{"upstream's defaults", c.transfer, upstream, "ucx-declined", "pml_ucx_devices"},
		{"upstream's defaults with the hooks alone", c.watchedTransfer, upstream, "ucx-declined", "pml_ucx_devices"},
		{"UCX limited to TCP", c.transfer, anyUCX + "export UCX_TLS=tcp,self\n", "ucx-over-tcp", "UCX_TLS"},
		{"UCX limited to TCP with the hooks alone", c.watchedTransfer, anyUCX + "export UCX_TLS=tcp,self\n", "ucx-over-tcp", "UCX_TLS"},
		{"a restricted CPC list", c.transfer, upstream + "export OMPI_MCA_pml=ob1 OMPI_MCA_btl_openib_cpc_include=udcm\n", "openib-no-cpc", "udcm"},
	}
	if !everything {
		setups = setups[:1]
	}
	for _, tc := range setups {
		t.Run("the remedy for "+tc.name, func(t *testing.T) {
			// The job fails unless doctor, asked first, says no (3) or yes (0).
			predict := func(status string) string { return "jobwire doctor --expect rdma || s=$?; test ${s:-0} = " + status }

			id, roce := tc.transfer(t, tc.settings+predict("3"), "")
			r := c.Record(t, id)
			report := c.Run(t, "alice@head", "jobwire "+id)
			t.Logf("\n%s", report)
			checkVerdict(t, r, record.PathTCP, record.Agree)
			checkFindings(t, r, "tcp-fallback", tc.cause)
			if rdma := record.Or(r.Traffic.RDMA.TxBytes, rdmaPayload); rdma > rdmaPayload/20 {
				t.Errorf("the record has %d RDMA bytes, want next to none", rdma)
			}
			fix := printedFix.FindStringSubmatchIndex(report)
			if roce > rdmaPayload/20 || fix == nil || !strings.Contains(report[:fix[0]], tc.named) {
				t.Fatalf("nftables saw %d RoCE bytes; want next to none, and a report that names %s and then a fix", roce, tc.named)
			}

			needsUCXVerbs(t)
			id, roce = tc.transfer(t, tc.settings+report[fix[2]:fix[3]]+"\n"+predict("0")+"\n"+unrelatedTCP, "")
			r = c.Record(t, id)
			checkRDMA(t, r, roce)
			checkClutter(t, r)
		})
	}

	if everything {
		c.Each(t, rdmaNodes, "rdma link delete rxe1")
		t.Run("a link goes down", func(t *testing.T) { linkDownCase(t, c) })
	}
	c.CheckHealthy(t)
}
