package nccl

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	libfabric "jobwire/internal/library/ofi"
	"jobwire/internal/record"
)

const (
	overSockets = "{library} uses TCP sockets between nodes, not RDMA."
	onOneNode   = "{library} chose TCP sockets. That matters only between nodes, and no line shows a second one."
	staged      = "{library} uses RDMA without GPUDirect, so GPU data is copied through host memory."
)

var (
	onlyVerbs    = advice.Since(choosesNet, advice.Export("NCCL_NET=IB"))
	listAdapters = advice.Steps(advice.ShowPorts,
		advice.Comment("where the job runs, in its container too, that must show an active port"))
	peerMemory = advice.Steps(advice.Run("lsmod | grep -E 'nvidia_peermem|nv_peer_mem'"),
		advice.Comment("GPUDirect needs that module, built for the running RDMA stack, or else\n"+
			"DMA-BUF: the open GPU driver and Linux 5.12"))
	chooseInterface = advice.Steps(advice.Run("ip -br addr"),
		advice.Comment("then, on every node, export NCCL_SOCKET_IFNAME with the interface that\nreaches the others"))
	largerShm = advice.Steps(advice.Run("df -h /dev/shm"),
		advice.Comment("in a container, use --shm-size=1g or --ipc=host; NCCL_SHM_DISABLE=1 does without"))
)

// overVerbs is advice on {library}'s own verbs transport, which EFA and Slingshot do not use.
func overVerbs(command, comment string) advice.Step {
	return advice.Steps(advice.On(fabric.VerbsFamily|fabric.OmniPath, advice.Run(command), advice.Comment(comment)),
		advice.OnlyOn(fabric.EFA|fabric.Slingshot, showNetwork))
}

const listGIDs = "ibv_devinfo -v | grep -E 'hca_id|GID'"

var wording = []advice.Message{
	advice.Says("nccl-over-sockets", overSockets, "A setting turns its verbs transport off, or it finds no adapter.", toRDMA),
	advice.Case("nccl-over-sockets", evidence.NoDevice, overSockets, "It finds no RDMA device: NCCL_IB_HCA names none, a "+
		"container hides it, no port is active, or the node has none.", toRDMA),
	advice.Case("nccl-over-sockets", noVerbs, overSockets, "It cannot load libibverbs, so it does not look for an adapter.",
		advice.On(^fabric.Slingshot, advice.Run("ldconfig -p | grep libibverbs"),
			advice.Comment("if the nodes have RDMA, install libibverbs and its providers, in the container too")),
		advice.OnlyOn(fabric.Slingshot, toRDMA)),
	advice.Case("nccl-over-sockets", noPlugin, overSockets,
		"Its libfabric plugin failed to start, and it finds no device for verbs.",
		advice.On(fabric.EFA|fabric.Slingshot, libfabric.ListProviders,
			advice.Comment("where the job runs, that must list the adapter's provider")),
		advice.On(fabric.VerbsFamily,
			advice.Comment("on InfiniBand and RoCE the plugin is not needed, and `ibv_devinfo` must list a port"))),
	advice.Case("nccl-over-sockets", advice.BySetting, overSockets, "", toRDMA),
	advice.Case("nccl-over-sockets", advice.NoFabric, "{library} uses TCP sockets, as there is no RDMA device.", ""),
	advice.Case("nccl-over-sockets", advice.OneNode, onOneNode, ""),
	advice.Says("ofi-over-tcp", "{library}'s libfabric plugin runs over the provider {subject}, which uses sockets.",
		"FI_PROVIDER asks for it, or libfabric finds no adapter that the plugin is meant for.",
		advice.On(fabric.EFA|fabric.Slingshot, libfabric.ChooseProvider),
		advice.OnlyOn(fabric.VerbsFamily, onlyVerbs)),
	advice.Case("ofi-over-tcp", advice.OneNode, onOneNode, advice.NoCause),

	advice.Says("gpudirect-off", staged,
		"No peer-memory module is loaded, the adapter is too far from the GPU, or NCCL_NET_GDR_LEVEL forbids it.",
		showNetwork, advice.Comment(`the lines with "GPU Direct RDMA" then say which`)),
	advice.Case("gpudirect-off", overPlugin,
		"{library}'s plugin works without GPUDirect, so GPU data is copied through host memory.",
		"libfabric chose a provider for TCP, or the adapter or its driver lacks GPUDirect.",
		showNetwork, advice.Comment(`the lines with "Selected Provider" and "GPU Direct RDMA" then say which`)),
	advice.Case("gpudirect-off", noPeerMemory, staged,
		"The adapter cannot register GPU memory, by a peer-memory module or by DMA-BUF.", peerMemory),
	advice.Case("gpudirect-off", distance, staged, "The adapter is further from the GPU than NCCL_NET_GDR_LEVEL allows.",
		advice.Run("nvidia-smi topo -m"), advice.Comment("take an adapter at PIX or PXB; with none so near, measure\n"+
			"NCCL_NET_GDR_LEVEL=SYS, which can be slower")),
	advice.Case("gpudirect-off", advice.BySetting, staged, "NCCL_NET_GDR_LEVEL turns it off.", advice.Unset("NCCL_NET_GDR_LEVEL")),

	advice.Says("ranks-disagree", "", "{library} cannot connect a rank on sockets with one on RDMA.", listAdapters,
		advice.Comment("and the NCCL_ settings must be the same on every node")),
	advice.Case("ranks-disagree", advice.Mixed, "Some ranks of {library} chose sockets and others RDMA, which ends the job.",
		"Each node chooses alone, and one of them has no working adapter, or other NCCL_ settings.",
		onlyVerbs, advice.Export("NCCL_DEBUG=INFO"),
		advice.Comment("the node without RDMA will now say so; NCCL_IB_DISABLE=1 runs anywhere, slowly")),
	advice.Case("ranks-disagree", evidence.LinkLayers, "{library} paired an InfiniBand port with a RoCE port, which ends the job.",
		"It takes every active port, whatever its link layer.",
		overVerbs("ibv_devinfo | grep -E 'hca_id|link_layer'", "then name the ports of one kind in NCCL_IB_HCA")),

	advice.Says("peer-timeout", "", "Right after the start, the adapters cannot reach each other: on RoCE, a wrong GID index, or "+
		"rails that are not routed. Later on, the peer died or a link is faulty or congested.",
		overVerbs(listGIDs, "test the two ports with ib_write_bw; give it what works there, in\n"+
			"NCCL_IB_GID_INDEX and NCCL_IB_HCA; if it fails only under load, try NCCL_IB_TIMEOUT=22")),
	advice.Case("peer-timeout", evidence.Watchdog, "PyTorch gave up waiting for a collective operation of {library}.",
		"That does not show a network fault. Most often a rank was slow, had died or had called another collective; "+
			"if it was the very first one, the ranks may be unable to reach each other.",
		advice.Export("NCCL_DEBUG=INFO", "TORCH_DISTRIBUTED_DEBUG=DETAIL"),
		advice.Comment("then read the output of the rank that did not time out")).Likely().Blaming(advice.Nothing),
	advice.Says("address-failed", "", "There is no route from the port's GID to the peer's, or the peer does not answer there.",
		overVerbs(listGIDs, "choose a RoCE v2 GID with an IPv4 address in NCCL_IB_GID_INDEX, and name\nin NCCL_IB_HCA only ports "+
			"that reach the peer's;\nwhere rails are not routed, NCCL_CROSS_NIC=0")),
	advice.Case("address-failed", evidence.BadGID, "",
		"NCCL_IB_GID_INDEX names a GID that the port lacks, or InfiniBand and RoCE ports are mixed.",
		overVerbs(listGIDs, "from NCCL 2.21, unset NCCL_IB_GID_INDEX; before, name a RoCE v2 GID there.\n"+
			"Name ports of one kind in NCCL_IB_HCA")),
	advice.Says("tcp-connect-failed", "", "{library} took an interface that does not reach the peer, such as a container's veth; "+
		"or a firewall is in the way, or the peer had died.", chooseInterface),

	advice.Case("registration-failed", evidence.BadAddress, "", "If the buffer is on the GPU, the adapter's driver cannot map it.",
		peerMemory, advice.Comment("NCCL_NET_GDR_LEVEL=LOC goes through host memory instead")),
	advice.Case("registration-failed", gpuMemory, "{library}'s libfabric plugin could not register GPU memory.",
		"libfabric or the adapter's driver is too old for this {library}, or lacks GPUDirect.", advice.Run("fi_info --version"),
		advice.Comment("update libfabric, the driver and aws-ofi-nccl together"),
		advice.On(fabric.EFA, advice.Comment("on EFA, FI_EFA_SET_CUDA_SYNC_MEMOPS=0 helps a libfabric before 1.19"))),
	advice.Case("registration-failed", evidence.Protection, "",
		"With GPUDirect, PCIe ACS or the IOMMU is in the way; or a buffer was freed too early.",
		advice.Export("NCCL_NET_GDR_LEVEL=LOC"), advice.Comment("if it then runs, the administrator turns ACS off")),
	advice.Case("memlock-low", evidence.NoMemory, "", "").As(record.Error),
	advice.Case("library-too-old", evidence.Mismatch, "The ranks run different versions of {library}.",
		"The nodes or their containers differ.",
		advice.Export("NCCL_DEBUG=VERSION"), advice.Comment("then install the same version everywhere")),

	advice.Says("shm-failed", "",
		"/dev/shm is full, or the ranks do not share it, or something removed the file, as systemd's RemoveIPC does.", largerShm),
	advice.Case("shm-failed", evidence.NoSpace, "", "/dev/shm is too small for {library}'s buffers, as Docker's 64 MB are.",
		largerShm),
	advice.Case("shm-failed", evidence.NoAccess, "{subject} may not use /dev/shm.",
		"It is not writable for this user, or the ranks run as different users.", advice.Run("ls -ld /dev/shm"),
		advice.Comment("its mode must be drwxrwxrwt; NCCL_SHM_DISABLE=1 does without")),

	advice.Says("fabric-unavailable", "{library} could not set up the RDMA adapter.", advice.NoCause, listAdapters),
	advice.Case("fabric-unavailable", evidence.NoAccess, "{library} sees an RDMA adapter but cannot open it.",
		"Its device file is missing or forbidden, as in a container.", listAdapters,
		advice.On(^fabric.Slingshot, advice.Comment("for Docker: --device=/dev/infiniband --ulimit memlock=-1"))),
	advice.Case("fabric-unavailable", noInterface,
		"{library} finds no network interface for its set-up, which it needs under RDMA too.",
		"NCCL_SOCKET_IFNAME names none that is up on this node.", chooseInterface).As(record.Error),
	advice.Case("fabric-unavailable", noIMEX, "{library} found NVLink between the nodes, and may not use it.",
		"The job has no IMEX channel, or the nodes' IMEX service is down.", advice.Export("NCCL_MNNVL_ENABLE=0"),
		advice.Comment("that takes the network instead, which is slower"),
		advice.Admin("Check `nvidia-imex-ctl -N` and /dev/nvidia-caps-imex-channels on {nodes}.")).As(record.Error),
	libfabric.NoEndpoint,
	advice.Case("component-missing", noNetwork, "{library} has no network that it may use.",
		"NCCL_NET names a plugin that is not installed, or a network that finds no device.", advice.Unset("NCCL_NET"), showNetwork,
		advice.Comment(`the lines with "NET/" then show what it loads and finds`)),

	advice.Case("component-missing", noPlugin,
		"{library} cannot find the network plugin that it was told to load, and takes TCP sockets.",
		"The file that NCCL_NET_PLUGIN names is not in LD_LIBRARY_PATH, or not in the container.", addPlugin).As(record.Warning),
	advice.Case("pmi-missing", withoutMPI, "Each process of nccl-tests ran alone as rank 0, so the test measured no network.",
		"It was built without MPI, or was launched without a PMI that its MPI speaks.",
		advice.Comment("build it with: make MPI=1\nand launch it with: srun --mpi=pmix")),

	advice.Case("unrecognised-error", wrongResults, "nccl-tests got wrong results.",
		"Data was corrupted on its way, or by a GPU.",
		advice.Comment("run it on each node alone, then on pairs, and give the administrator those that fail")),
	advice.Says("unrecognised-error", "", "", advice.Export("NCCL_DEBUG=INFO"),
		advice.Comment(`the first "NCCL WARN" on any rank names the cause`)),
	advice.Case("gpu-failed", multicast, "{library} could not set up multicast over NVLink (NVLS).",
		"It is not about the network. The node's fabric manager or NVSwitch may be at fault, or the GPU out of memory.",
		advice.Export("NCCL_NVLS_ENABLE=0"), advice.Comment("that does without, more slowly; if it helps, tell the administrator")),
	advice.Case("unrecognised-error", topology, "{library} cannot work out how the node's GPUs are connected.",
		"It is not about the network. A virtual machine, WSL or a container may hide the PCI tree in /sys.",
		advice.Run("nvidia-smi topo -m"),
		advice.Comment("or rocm-smi --showtopo; try a newer version, or the provider's NCCL_TOPO_FILE")),
	advice.Case("unrecognised-error", sizesDiffer, "A rank of {library} received a message of another size than it expected.",
		"The ranks call a collective with different sizes, differ in {library}'s version or settings, or a stranger connected.",
		showNetwork, advice.Comment("then compare the ranks' version and settings")),
}
