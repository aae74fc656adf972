package openmpi

import "jobwire/internal/advice"

const leftToUCX = "Open MPI 4 leaves InfiniBand to UCX, unless btl_openib_allow_ib is set."

// The messages about openib.
var (
	FirstQP = advice.Says("rdmacm-first-qp", "rdmacm is skipped because the first receive queue is not a per-peer (PP) queue.",
		"The default queues start with a shared one, and rdmacm is the only connection manager for RoCE.",
		advice.Export("OMPI_MCA_btl_openib_cpc_include=rdmacm"),
		advice.Export("OMPI_MCA_btl_openib_receive_queues=P,128,256,192,128:S,65536,1024,1008,64"))
	NoIP = advice.Says("rdmacm-no-ip", "rdmacm is skipped because the port has no IP address.", "It finds its peers by IP address.",
		advice.ToRDMA, advice.Admin("For openib, give the port's interface an IP address."))

	Threads = advice.Says("rdmacm-threads", "openib refuses this program's thread level.",
		"rdmacm refuses any thread level above MPI_THREAD_SINGLE.",
		advice.ToRDMA, advice.Comment("or call MPI_Init in place of MPI_Init_thread"))
	LikelyThreads = advice.Amendment("rdmacm skips {subject} for a thread level above MPI_THREAD_SINGLE, as from MPI_Init_thread.",
		"Only then does it give no reason.").Likely()

	NoCPC = advice.Says("openib-no-cpc", "openib finds no connection manager (CPC) for {subject}.",
		"RoCE and iWARP need rdmacm, which is skipped or is not in this build.", advice.ToRDMA)
	OnlyRDMACM = NoCPC.With(advice.Amendment("",
		"Only rdmacm is tried, as btl_openib_cpc_include=rdmacm demands, and it does not work there. InfiniBand can use udcm."))
	OnlyUDCM = NoCPC.With(advice.Amendment("",
		"Only udcm is tried, and RoCE needs rdmacm: btl_openib_cpc_include or this build leaves it out."))

	NotAllowed = advice.Says("openib-ib-not-allowed", "openib leaves the InfiniBand port unused.", leftToUCX,
		orElse(advice.Export("OMPI_MCA_btl_openib_allow_ib=1")))

	DeviceFailed = advice.Says("openib-device-failed", "openib could not initialise {subject}.", "", advice.ToRDMA)
	NoSuchDevice = advice.Amendment("", "btl_openib_if_include or _exclude names it, and the node lacks it.",
		advice.Unset("OMPI_MCA_btl_openib_if_include"), advice.Comment("or name what `ibv_devices` lists"))
	LikelyNotAllowed = advice.Amendment("", leftToUCX, advice.ToRDMA,
		advice.Comment("or, in an Open MPI without UCX: export OMPI_MCA_btl_openib_allow_ib=1")).Likely()

	OpenibNoDevice = advice.Says("fabric-unavailable", "btl openib found no device.",
		"The adapter's libibverbs provider is missing, or a container hides it.", advice.ShowPorts)
)

// The remedies that keep a job on openib.
var (
	BothCPCs      = setParameter("btl_openib_cpc_include", "rdmacm,udcm")
	AnyCPC        = setParameter("btl_openib_cpc_include", "")
	ReadmitOpenib = orElse(setParameter("btl", ""))
)

// The amendments that say what came of trouble with openib.
var (
	OpenibStarted = advice.Amendment("{summary}, but openib started anyway.", "")
	OpenibUnused  = advice.Amendment("{summary}, but the job does not need openib.",
		"{cause} Adding openib to what btl excludes silences it.")
	OnlyOnEthernet = advice.Amendment("", "{cause} This matters only on RoCE and iWARP; on InfiniBand udcm takes over.")
	PMLNotShown    = advice.Amendment("", "{cause} Harmless if pml ucx or cm carried the job.")
)
