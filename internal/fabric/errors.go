package fabric

import (
	"slices"

	"jobwire/internal/record"
)

// ErrorCounter is an error or congestion counter.
type ErrorCounter struct {
	Name   string
	Counts Event
}

// Event is what an error counter counts.
type Event int

// The events.
const (
	Damage     Event = iota // A symbol or a packet arrived damaged.
	Retraining              // The link was trained anew, or passed a threshold of errors.
	Outage                  // The link went down.

	Gap     // A packet was missing, and all that follow it are sent again.
	Drop    // The port itself dropped a packet. No drops do not show that nothing was lost.
	Timeout // A connection stood still until its timer ran out.
	Resend  // A packet was sent again.
	GiveUp  // The retries were used up, which ends the job.

	Signal       // Congestion control or flow control was at work.
	Wait         // The port had data and sent none for one tick, whose length depends on the chip.
	PausedMicros // The switch held the port back for a microsecond.
	PausedNanos  // The switch held the port back for a nanosecond.
)

// Kind returns the group of an event in the record.
func (e Event) Kind() record.ErrorKind {
	switch {
	case e <= Outage:
		return record.LinkError
	case e <= GiveUp:
		return record.Loss
	}
	return record.Congestion
}

// LosesPacket reports whether each event stands for a packet that was lost or sent again.
func (e Event) LosesPacket() bool { return e.Kind() == record.Loss && e != GiveUp }

// PausedSeconds returns the length of an event that is a pause, or else 0.
func (e Event) PausedSeconds() float64 {
	switch e {
	case PausedMicros:
		return 1e-6
	case PausedNanos:
		return 1e-9
	default:
		return 0
	}
}

// ErrorCounters returns all the counters that a driver's ports may have.
func (d *Driver) ErrorCounters() []ErrorCounter {
	return slices.Concat(StandardErrors, d.Errors, d.Pauses)
}

// StandardErrors are in a port's `counters` folder (Documentation/ABI/stable/sysfs-class-infiniband).
var StandardErrors = []ErrorCounter{
	{"link_downed", Outage},
	{"link_error_recovery", Retraining},
	{"symbol_error", Damage},
	{"local_link_integrity_errors", Retraining},
	{"port_rcv_errors", Damage},
	{"port_rcv_remote_physical_errors", Damage},
	{"excessive_buffer_overrun_errors", Retraining},
	{"port_xmit_discards", Drop},
	{"port_xmit_wait", Wait},
}

// A driver's own are in `hw_counters`, and Slingshot's in `device/telemetry`.
var (
	mlx4Errors = []ErrorCounter{{"sq_num_to", Timeout}, {"rq_num_oos", Gap}, {"sq_num_rnr", Signal}}
	mlx5Errors = []ErrorCounter{
		{"local_ack_timeout_err", Timeout},
		{"roce_adp_retrans", Resend},
		{"out_of_sequence", Gap},
		{"packet_seq_err", Gap},
		{"rnr_nak_retry_err", GiveUp},
		{"req_transport_retries_exceeded", GiveUp},
		{"out_of_buffer", Signal},
		{"np_ecn_marked_roce_packets", Signal},
		{"np_cnp_sent", Signal},
		{"rp_cnp_handled", Signal},
	}
	// These are in `ethtool -S`, for the priorities that have flow control (net/ethernet/mellanox/mlx5/core/en_stats.c).
	mlx5Pauses = []ErrorCounter{
		{"rx_global_pause_duration", PausedMicros},
		{"rx_prio0_pause_duration", PausedMicros},
		{"rx_prio1_pause_duration", PausedMicros},
		{"rx_prio2_pause_duration", PausedMicros},
		{"rx_prio3_pause_duration", PausedMicros},
		{"rx_prio4_pause_duration", PausedMicros},
		{"rx_prio5_pause_duration", PausedMicros},
		{"rx_prio6_pause_duration", PausedMicros},
		{"rx_prio7_pause_duration", PausedMicros},
	}
	bnxtErrors = []ErrorCounter{
		{"to_retransmits", Timeout},
		{"seq_err_naks_rcvd", Gap},
		{"oos_drop_count", Drop},
		{"max_retry_exceeded", GiveUp},
		{"rx_out_of_buffer", Signal},
		{"rnr_naks_rcvd", Signal},
		{"rx_ecn_marked_pkts", Signal},
		{"tx_cnp_pkts", Signal},
		{"rx_cnp_pkts", Signal},
	}
	irdmaErrors = []ErrorCounter{{"tcpRetransSegs", Resend}, {"RxECNMrkd", Signal}, {"cnpSent", Signal}, {"cnpHandled", Signal}}
	hfi1Errors  = []ErrorCounter{{"RcResend", Resend}}
	// EFA's timers run for microseconds, so a time-out costs no more than its packet.
	efaErrors   = []ErrorCounter{{"rx_drops", Drop}, {"retrans_pkts", Resend}, {"retrans_timeout_events", Resend}}
	ionicErrors = []ErrorCounter{
		{"tx_rdma_retx_pkts", Resend},
		{"tx_rdma_ack_timeout", Timeout},
		{"req_rx_pkt_seq_err", Gap},
		{"resp_rx_outouf_seq", Drop},
		{"req_tx_retry_excd_err", GiveUp},
	}
	rxeErrors = []ErrorCounter{
		{"retry_exceeded_err", GiveUp}, {"out_of_seq_request", Gap}, {"rcvd_seq_err", Gap}, {"completer_retry_err", Resend},
	}
	// Pauses are in cycles of 1 GHz. Adapters of 400 Gb/s run at 1.1 GHz, which overstates theirs by a tenth.
	cxiErrors = []ErrorCounter{
		{"hni_pcs_uncorrected_cw", Damage},
		{"pct_sct_timeouts", Timeout},
		{"pct_spt_timeouts", Timeout},
		{"hni_tx_paused_0", PausedNanos},
		{"hni_tx_paused_1", PausedNanos},
	}
)
