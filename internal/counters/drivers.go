package counters

import (
	"slices"
	"strings"
)

// source is one place where a device's bytes are counted. A device uses exactly one.
type source struct {
	dir   string      // below the port's folder
	names [2][]string // summed per direction; only the first of each must exist
	unit  uint64      // bytes per count
	width width
}

// width is what a counter does when it runs out of bits.
type width int

const (
	wide     width = iota
	mayStick       // 32 bits on old adapters, under the same name as 64, and then it stays at all ones
	wraps          // truncated to 32 bits
)

// driver is what is known about one RDMA driver. File names are from Linux 6.12, drivers/infiniband.
type driver struct {
	name     string
	modules  []string // what the `device/driver` link names: often the Ethernet driver of the same adapter
	marks    []string // files below a port that no other driver has
	models   []string // prefixes of hca_type
	prefixes []string // of the kernel's default device names
	sources  []source // the best first
	errors   []errorCounter
	software bool // sends through the IP stack, so the interface below counts its bytes too
}

var (
	// The factor 4 is a fixed shift of the octet count, whatever the link's width (hw/mlx5/mad.c).
	portData = source{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 4, mayStick}
	hwBytes  = source{"hw_counters", [2][]string{{"tx_bytes"}, {"rx_bytes"}}, 1, wide}
	netBytes = source{"statistics", [2][]string{{"tx_bytes"}, {"rx_bytes"}}, 1, wide}
	// vportBytes are not files but `ethtool -S` of the port's interfaces.
	vportBytes = source{"", [2][]string{
		{"tx_vport_rdma_unicast_bytes", "tx_vport_rdma_multicast_bytes"},
		{"rx_vport_rdma_unicast_bytes", "rx_vport_rdma_multicast_bytes"},
	}, 1, wide}
)

// The drivers that need more than their row.
const (
	mlx4 = "mlx4_core"
	mlx5 = "mlx5_core"
	hfi1 = "hfi1"
	rxe  = "rxe"
	siw  = "siw"
	cxi  = "cxi"
)

// drivers lists every known driver. Those without a byte counter today try the standard files, which newer kernels keep
// adding. mlx4 precedes mlx5, whose model prefix covers it.
var drivers = []driver{
	{
		name: mlx4, modules: []string{mlx4}, prefixes: []string{"mlx4_"},
		marks: []string{"hw_counters/sq_num_rnr"}, models: []string{"MT4099", "MT410", "MT26", "MT254"},
		sources: []source{{"counters_ext", [2][]string{{"port_xmit_data_64"}, {"port_rcv_data_64"}}, 4, wide}, portData},
		errors:  mlx4Errors,
	},
	{
		name: mlx5, modules: []string{mlx5, "mlx5_core.sf"}, prefixes: []string{"mlx5_"},
		marks: []string{"hw_counters/rnr_nak_retry_err"}, models: []string{"MT41"},
		sources: []source{portData, vportBytes}, errors: mlx5Errors,
	},
	{
		name: "mthca", modules: []string{"ib_mthca"}, prefixes: []string{"mthca"}, models: []string{"MT231", "MT252"},
		sources: []source{portData},
	},
	{
		name: "qib", modules: []string{"ib_qib"}, prefixes: []string{"qib"}, models: []string{"InfiniPath"},
		sources: []source{portData},
	},
	{
		// Omni-Path puts 8-byte flits into the standard files (hw/hfi1/mad.c).
		name: hfi1, modules: []string{hfi1}, prefixes: []string{"hfi1_", "opa"},
		marks: []string{"hw_counters/TxWords", "hw_counters/RcResend"},
		sources: []source{
			{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 8, wide},
			{"hw_counters", [2][]string{{"TxWords"}, {"RxWords"}}, 4, wide},
		},
		errors: hfi1Errors,
	},
	{
		name: "bnxt_re", modules: []string{"bnxt_en"}, prefixes: []string{"bnxt_re"},
		marks:   []string{"hw_counters/to_retransmits", "hw_counters/active_qps"},
		sources: []source{hwBytes, portData}, errors: bnxtErrors,
	},
	{
		name: "irdma", modules: []string{"ice", "i40e", "idpf"}, prefixes: []string{"irdma", "i40iw"},
		marks: []string{"hw_counters/ip4InOctets"}, models: []string{"I40IW"},
		sources: []source{{"hw_counters", [2][]string{{"ip4OutOctets", "ip6OutOctets"}, {"ip4InOctets", "ip6InOctets"}}, 1, wide}},
		errors:  irdmaErrors,
	},
	{
		name: "efa", modules: []string{"efa"}, prefixes: []string{"efa"}, marks: []string{"hw_counters/rdma_read_resp_bytes"},
		sources: []source{hwBytes}, errors: efaErrors,
	},
	{
		name: "erdma", modules: []string{"erdma"}, prefixes: []string{"erdma"}, marks: []string{"hw_counters/tx_bytes_cnt"},
		sources: []source{{"hw_counters", [2][]string{{"tx_bytes_cnt"}, {"rx_bytes_cnt"}}, 1, wide}},
	},
	{
		name: "ocrdma", modules: []string{"be2net"}, prefixes: []string{"ocrdma"},
		sources: []source{{"counters", [2][]string{{"port_xmit_data"}, {"port_rcv_data"}}, 4, wraps}},
	},
	{name: "mana", modules: []string{"mana"}, prefixes: []string{"mana"}, sources: []source{hwBytes}},
	{name: "qedr", modules: []string{"qede"}, prefixes: []string{"qedr"}, sources: []source{portData}},
	{name: "hns", modules: []string{"hns3"}, prefixes: []string{"hns_"}, sources: []source{portData}},
	{name: "cxgb4", modules: []string{"cxgb4"}, prefixes: []string{"cxgb4_"}, sources: []source{portData}},
	{name: "usnic", modules: []string{"enic"}, prefixes: []string{"usnic_"}, sources: []source{portData}},
	{
		name: rxe, prefixes: []string{rxe}, marks: []string{"hw_counters/sent_pkts"}, software: true,
		sources: []source{{"hw_counters", [2][]string{{"sent_bytes"}, {"rcvd_bytes"}}, 1, wide}, portData},
		errors:  rxeErrors,
	},
	{name: siw, prefixes: []string{siw}, software: true},
	{
		name:    cxi,
		sources: []source{{"device/telemetry", [2][]string{{"hni_sts_tx_ok_octets"}, {"hni_sts_rx_ok_octets"}}, 1, wide}},
	},
}

// driverNamed returns a driver's row. An unknown driver is held to the kernel's ABI, or to the commonest vendor names.
func driverNamed(name string) driver {
	if i := slices.IndexFunc(drivers, func(d driver) bool { return d.name == name }); i >= 0 {
		return drivers[i]
	}
	return driver{name: name, sources: []source{portData, hwBytes}}
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// Modules returns what the `device/driver` link of a driver's adapters may name.
func Modules(driver string) []string { return driverNamed(driver).modules }
