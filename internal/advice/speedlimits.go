package advice

// The thresholds for what slowed a job. docs/reference/speed.md gives their sources.
const (
	ChatterRate   = 1000 // Up to so many bytes a second, an RDMA port only answers the fabric's management.
	KeepAliveRate = 100  // Up to so many bytes a second, a job's own sockets carry no messages.
	Trace         = 1e-4 // Up to this share of the bytes, RDMA is chatter however short the job.
	SideShare     = 0.25 // Up to this share of the bytes, TCP beside RDMA may be a checkpoint,
	SideTime      = 0.05 // if it kept its links busy for no more than this part of the time.

	RecentSeconds     = 5   // Recent rates are those of at least this many seconds.
	StandstillSeconds = 15  // After so long without a message, a job whose ranks wait in MPI is said to hang.
	StaleSeconds      = 900 // A running job has no all-clear once a watcher has been silent for longer than any pauses.

	LostShare    = 0.001 // From this share of its packets, an RDMA port's losses cost time, since all that follow are sent again.
	ResentShare  = 0.005 // So do packets that were sent again from this share, over TCP too.
	FewestLosses = 20    // Fewer are chance,
	LossSeconds  = 600   // and so are fewer than one in so many seconds.
	AlikeLosses  = 1.75  // Ports are alike if the worst has no more than so many times the losses of most.

	PausedShare  = 0.1   // From this share of the time, a port's pauses cost time.
	WaitRate     = 1e5   // From so many ticks a second, and one for each packet, port_xmit_wait earns a note.
	BacklogShare = 0.5   // From this share of the looks at it, a connection with waiting data is held up,
	FewestLooks  = 5     // if there were so many,
	FreeLink     = 0.1   // and its link was never fuller than this.
	BitErrorRate = 1e-12 // Up to this share of its bits, a link's errors are normal,
	FewestErrors = 10    // and so are fewer than this.

	RailSaving = 0.25 // From this share of the job's time, what idle rails could save is a warning.

	StragglerGap    = 0.25 // By this share of the time, all other ranks wait longer in MPI than a straggler,
	StragglerWork   = 1.3  // which spends so many times as long outside MPI,
	StragglerQueued = 0.4  // or this share of its time without a processor, while the others have theirs.
	ShortestSeconds = 3    // A shorter time tells nothing about rates, waiting or idleness.
	IdleNodeSeconds = 20   // In a shorter job an idle node is only a note.

	FewestSamples = 20   // With fewer, a rank has no share of time in MPI.
	Unaccounted   = 0.1  // With more of its time asleep or unsampled, a rank's share is only a bound.
	Crowded       = 0.25 // So it is with more of it spent waiting for a processor, and the rank then answers its peers late.
)
