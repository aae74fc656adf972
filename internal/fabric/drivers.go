// Package fabric is what is known of networks: their drivers and counters, and the transports that use them.
package fabric

import (
	"slices"
	"strings"
)

// Driver is what is known about one RDMA driver. File names are from Linux 6.12, drivers/infiniband.
type Driver struct {
	Name string

	// How its devices are recognised.
	Modules     []string // what the `device/driver` link names: often the Ethernet driver of the same adapter
	Marks       []string // files below a port that no other driver has
	Models      []string // prefixes of hca_type
	Prefixes    []string // of the kernel's default device names
	Description string   // the start of a software device's node_desc

	// How they are counted.
	Sources []Source  // the best first
	Packets [2]string // in hw_counters, for kernels that count no bytes
	Errors  []ErrorCounter
	Pauses  []ErrorCounter // in `ethtool -S` of a RoCE port's interfaces
	Sent    []string       // the files below a port whose sum is the packets that it sent; nil for counters/port_xmit_packets

	// What uses them.
	MTL       string   // under pml cm; "" where pml ucx serves the fabric
	Providers []string // of libfabric, the best first; nil for verbs
	BTL       string   // one of its own
	UCX       []string // the transports that UCX is known to offer; nil if only a run can tell

	Traits Traits
}

// Traits are the ways in which drivers depart from the rule.
type Traits uint

// The traits.
const (
	Software         Traits = 1 << iota // sends through the IP stack, so the interface below counts its bytes too
	NoVerbs                             // has its own class in sysfs, and one link, whose counter includes the interface
	IWARP                               // speaks nothing else
	InfiniBand                          // its usual link layer
	FlakyReads                          // reads fail now and then, so every source is read and two snapshots have one in common
	PFCountsPort                        // with SR-IOV, the physical function counts the whole port
	UplinkCountsPort                    // in switchdev mode, the uplink's interface counts the whole port
	Mellanox                            // pml ucx takes it by default, and MXM serves it
	NoUCX                               // UCX has no transport for it
	NoRC                                // no reliable connected queue pairs, so no openib
	PerPeerQueue                        // mca-btl-openib-device-params.ini gives it a per-peer first queue
	OFIFails                            // mtl ofi picks the verbs provider and then fails, as measured on 4.1 and 5.0
	SlowVerbs                           // verbs run in the kernel (sw/rdmavt), and only its own library bypasses that
)

// Is reports whether the driver has any of the traits.
func (d *Driver) Is(traits Traits) bool { return d.Traits&traits != 0 }

// Drivers lists every known driver. Those without a byte counter today try the standard files, which newer kernels keep
// adding. mlx4 precedes mlx5, whose model prefix covers it.
var Drivers = []Driver{
	{
		Name: "mlx4_core", Modules: []string{"mlx4_core"}, Prefixes: []string{"mlx4_"},
		Marks: []string{"hw_counters/sq_num_rnr"}, Models: []string{"MT4099", "MT410", "MT26", "MT254"},
		Sources: []Source{{"counters_ext", [2][]string{{"port_xmit_data_64"}, {"port_rcv_data_64"}}, 4, Wide}, PortData},
		Errors:  mlx4Errors, UCX: UCXVerbs, Traits: InfiniBand | Mellanox | PFCountsPort,
	},
	{
		Name: "mlx5_core", Modules: []string{"mlx5_core", "mlx5_core.sf"}, Prefixes: []string{"mlx5_"},
		Marks: []string{"hw_counters/rnr_nak_retry_err"}, Models: []string{"MT41"},
		Sources: []Source{PortData, VportBytes}, Errors: mlx5Errors, Pauses: mlx5Pauses,
		UCX: []string{"rc_verbs", "ud_verbs", "rc_mlx5", "ud_mlx5", "dc_mlx5"}, Traits: InfiniBand | Mellanox | UplinkCountsPort,
	},
	{
		Name: "mthca", Modules: []string{"ib_mthca"}, Prefixes: []string{"mthca"}, Models: []string{"MT231", "MT252"},
		Sources: standard, Traits: InfiniBand,
	},
	{
		Name: "qib", Modules: []string{"ib_qib"}, Prefixes: []string{"qib"}, Models: []string{"InfiniPath"},
		Sources: standard, MTL: "psm", Traits: InfiniBand | SlowVerbs,
	},
	{
		// Omni-Path puts 8-byte flits into the standard files (hw/hfi1/mad.c). Reads of those fail on Cornelis CN5000.
		Name: "hfi1", Modules: []string{"hfi1"}, Prefixes: []string{"hfi1_", "opa"},
		Marks: []string{"hw_counters/TxWords", "hw_counters/RcResend"},
		Sources: []Source{
			{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 8, Wide},
			{"hw_counters", [2][]string{{"TxWords"}, {"RxWords"}}, 4, Wide},
		},
		Errors: hfi1Errors, MTL: "psm2", Providers: []string{"psm2", "opx"}, Traits: InfiniBand | FlakyReads | SlowVerbs,
	},
	{
		Name: "bnxt_re", Modules: []string{"bnxt_en"}, Prefixes: []string{"bnxt_re"},
		Marks:   []string{"hw_counters/to_retransmits", "hw_counters/active_qps"},
		Sources: []Source{hwBytes, PortData}, Errors: bnxtErrors, Sent: hwPackets, Traits: PerPeerQueue,
	},
	{
		Name: "irdma", Modules: []string{"ice", "i40e", "idpf"}, Prefixes: []string{"irdma", "i40iw"},
		Marks: []string{"hw_counters/ip4InOctets"}, Models: []string{"I40IW"},
		Sources: []Source{{"hw_counters", [2][]string{{"ip4OutOctets", "ip6OutOctets"}, {"ip4InOctets", "ip6InOctets"}}, 1, Wide}},
		Errors:  irdmaErrors, Sent: []string{"hw_counters/ip4OutPkts", "hw_counters/ip6OutPkts"},
		Providers: []string{PSM3, Verbs},
	},
	{
		Name: "efa", Modules: []string{"efa"}, Prefixes: []string{"efa"}, Marks: []string{"hw_counters/rdma_read_resp_bytes"},
		Sources: []Source{hwBytes}, Errors: efaErrors, Sent: hwPackets, MTL: OFI, Providers: []string{"efa"}, Traits: NoRC,
	},
	{
		Name: "erdma", Modules: []string{"erdma"}, Prefixes: []string{"erdma"}, Marks: []string{"hw_counters/tx_bytes_cnt"},
		Sources: []Source{{"hw_counters", [2][]string{{"tx_bytes_cnt"}, {"rx_bytes_cnt"}}, 1, Wide}},
	},
	{
		Name: "ocrdma", Modules: []string{"be2net"}, Prefixes: []string{"ocrdma"},
		Sources: []Source{{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 4, Wraps}},
	},
	{
		// Linux 6.18, hw/ionic. The adapter's firmware names the counters, as in struct ionic_lif_stats.
		Name: "ionic", Modules: []string{"ionic"}, Prefixes: []string{"ionic_"}, Marks: []string{"hw_counters/tx_rdma_ucast_bytes"},
		Sources: []Source{{"hw_counters", [2][]string{{"tx_rdma_ucast_bytes"}, {"rx_rdma_ucast_bytes"}}, 1, Wide}},
		Errors:  ionicErrors, Sent: []string{"hw_counters/tx_rdma_ucast_pkts"},
	},
	{Name: "mana", Modules: []string{"mana"}, Prefixes: []string{"mana"}, Sources: []Source{hwBytes}},
	{Name: "qedr", Modules: []string{"qede"}, Prefixes: []string{"qedr"}, Sources: standard, Traits: PerPeerQueue},
	{Name: "hns", Modules: []string{"hns3"}, Prefixes: []string{"hns_"}, Sources: standard},
	{
		Name:     "cxgb4",
		Modules:  []string{"cxgb4"},
		Prefixes: []string{"cxgb4_"},
		Sources:  standard,
		Traits:   IWARP | NoUCX | PerPeerQueue,
	},
	{Name: "usnic", Modules: []string{"enic"}, Prefixes: []string{"usnic_"}, Sources: standard, BTL: "usnic", Traits: NoUCX | NoRC},
	{
		Name: "rxe", Prefixes: []string{"rxe"}, Description: "rxe", Marks: []string{"hw_counters/sent_pkts"},
		Sources: []Source{{"hw_counters", [2][]string{{"sent_bytes"}, {"rcvd_bytes"}}, 1, Wide}, PortData},
		Packets: [2]string{"sent_pkts", "rcvd_pkts"}, Errors: rxeErrors, Sent: []string{"hw_counters/sent_pkts"},
		UCX: UCXVerbs, Traits: Software | OFIFails,
	},
	{Name: "siw", Prefixes: []string{"siw"}, Description: "Software iWARP", Traits: Software | IWARP | NoUCX | PerPeerQueue},
	{
		Name: "cxi", Prefixes: []string{"cxi"}, MTL: OFI, Providers: []string{"cxi"}, Traits: NoVerbs | NoUCX | NoRC,
		Sources: []Source{{"device/telemetry", [2][]string{{"hni_sts_tx_ok_octets"}, {"hni_sts_rx_ok_octets"}}, 1, Wide}},
		Errors:  cxiErrors, Sent: []string{"device/telemetry/hni_pkts_sent_by_tc_0", "device/telemetry/hni_pkts_sent_by_tc_1"},
	},
}

// ManagementDevice starts the name of ConnectX-8's sub-device with per-plane totals, which nothing else in sysfs marks.
const ManagementDevice = "smi"

// unknown is held to the kernel's ABI, or to the commonest vendor names.
var unknown = Driver{Sources: []Source{PortData, hwBytes}}

// Find returns the first driver that passes a test, or an unknown one, which has no name.
func Find(test func(*Driver) bool) *Driver {
	for i := range Drivers {
		if test(&Drivers[i]) {
			return &Drivers[i]
		}
	}
	return &unknown
}

// Named returns a driver by its name or its module's.
func Named(name string) *Driver {
	return Find(func(d *Driver) bool { return d.Name == name || slices.Contains(d.Modules, name) })
}

// Behind returns the driver that a device's default name, a provider or a driver's own name points to.
func Behind(name string) *Driver {
	return Find(func(d *Driver) bool { return d.Name == name || HasPrefix(name, d.Prefixes) })
}

// HasPrefix reports whether a name starts with any of the prefixes.
func HasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}
