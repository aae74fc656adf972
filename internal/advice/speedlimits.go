package advice

// The thresholds for what slowed a job. docs/speed.md gives their sources.
const (
	ChatterRate   = 1000 // Up to so many bytes a second, an RDMA port only answers the fabric's management.
	KeepAliveRate = 100  // Up to so many bytes a second, a job's own sockets carry no messages.
	Trace         = 1e-4 // Up to this share of the bytes, RDMA is chatter however short the job.
	SideShare     = 0.25 // Up to this share of the bytes, TCP beside RDMA may be a checkpoint,
	SideTime      = 0.05 // if it kept its links busy for no more than this part of the time.

	RecentSeconds     = 5  // Recent rates are those of at least this many seconds.
	StandstillSeconds = 15 // After so long without a message, a job whose ranks wait in MPI is said to hang.

	FewestSamples = 20   // With fewer, a rank has no share of time in MPI.
	Unaccounted   = 0.1  // With more of its time asleep or unsampled, a rank's share is only a bound.
	Crowded       = 0.25 // So it is with more of its time spent waiting for a processor.
)
