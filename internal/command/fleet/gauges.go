package fleet

func newGauge(name, help string, labels ...string) *gauge {
	return &gauge{"jobwire_" + name, help, labels}
}

// The jobs of the period. Time is in seconds, as Prometheus asks; the dashboard shows hours.
var (
	periodGauge = newGauge("period_seconds", "The length of the period that the sums cover.")
	jobsGauge   = newGauge("jobs", "Jobs that ended in the period.", "cluster", "partition", "path")
	timeGauge   = newGauge("node_seconds", "Their nodes times their time in the period.", "cluster", "partition", "path")
	bytesGauge  = newGauge("sent_bytes", "Bytes that their nodes sent, storage included.", "cluster", "partition", "path", "class")

	capturedGauge = newGauge("captured_jobs", "Jobs whose communication library was seen.", "cluster")
	findingGauge  = newGauge("finding_jobs", "Jobs that had a finding as a warning or an error.", "cluster", "finding")

	fallbackJobsGauge = newGauge("fallback_jobs", "Jobs that used TCP although there is a fabric.", "cluster", "partition")
	fallbackTimeGauge = newGauge("fallback_node_seconds", "Node time of the jobs that fell back.", "cluster", "partition")
	causeGauge        = newGauge("cause_fallback_node_seconds", "Node time of fallbacks, by their cause.", "cluster", "cause")
	savableGauge      = newGauge("savable_node_seconds", "The most of the fallbacks' node time that RDMA could save.", "cluster")
	impairedGauge     = newGauge("impaired_node_seconds", "Node time of jobs slowed by loss or congestion.", "cluster", "finding")
	userGauge         = newGauge("user_fallback_node_seconds", "Node time of fallbacks, by user.", "cluster", "user")
)

// The jobs of its last 24 hours.
var (
	recentTimeGauge     = newGauge("recent_node_seconds", "Node time on RDMA or in fallbacks, of the last day's jobs.", "cluster")
	recentFallbackGauge = newGauge("recent_fallback_node_seconds", "The part of that time in fallbacks.", "cluster")
	portGauge           = newGauge("port_impaired_ratio", "The highest share that one of the worst ports lost or was paused.",
		"cluster", "node", "port", "finding")
	reportsGauge = newGauge("expected_nodes", "Nodes of the final records of 24 h, counted for each job.", "cluster")
	missingGauge = newGauge("missing_nodes", "Those of them that delivered no pair of snapshots.", "cluster")
)

// The nodes.
var (
	nodesGauge    = newGauge("nodes", "Nodes that ran a job in the period.", "cluster")
	suspectsGauge = newGauge("suspect_nodes", "Nodes with a fault that is not over.", "cluster")
	suspectGauge  = newGauge("node_suspect", "1 for each fault that is not over.", "cluster", "node", "reason", "port")
)

// jobwire itself.
var (
	writtenGauge = newGauge("metrics_timestamp_seconds", "When these metrics were made.")
	storeGauge   = newGauge("store_readable", "1 if all of the index could be read. If not, there are no sums.")
	damagedGauge = newGauge("damaged_lines", "Lines of the index that were left out.")
	lastJobGauge = newGauge("last_job_timestamp_seconds", "When the newest recorded job of the period ended.", "cluster")
	queueGauge   = newGauge("queue_readable", "1 if the annotator's queue could be read: on the controller, as store_user.")
	backlogGauge = newGauge("queue_jobs", "Jobs that await their final record.", "cluster")
	oldestGauge  = newGauge("queue_oldest_age_seconds", "How long the oldest of them has waited.", "cluster")
)
