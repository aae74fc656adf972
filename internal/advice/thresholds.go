package advice

// The thresholds of the verdict and the findings. docs/reference/verdict.md gives their reasons. Bytes are for each node.
const (
	QuietBytes       = 1 << 20  // under this, a class carried nothing but the launch
	ExchangedBytes   = 4 << 20  // from this, TCP in balance is more than housekeeping
	LargeBytes       = 16 << 20 // from this, bytes can contradict a log, or be a launch that it lacks
	HousekeepingRate = 10_000   // the bytes that these two grow by in a second, for TCP
	StagingBytes     = 1 << 30  // up to this, bytes that went only one way may be a copied file
	HugeBytes        = 4 << 30  // from this, they matter beside any amount in the other class

	Balance          = 0.8  // the least ratio of sent to received, or the reverse, for bytes that stayed within the job
	Acknowledgements = 0.03 // what flows back against bulk data
	Headers          = 0.05 // what the wire adds to a payload
	Most             = 0.9
	NearlyAll        = 0.99

	SpareLaneRatio = 4 // UCX gives no share to a lane that is slower than the fastest by more than this
	FasterLink     = 2 // from this many times its speed, an unused link is clearly better than the one in use

	LowMemlock = 64 << 20 // the limit on locked memory up to which RDMA is at risk
)
