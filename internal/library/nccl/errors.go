package nccl

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/library/verbs"
	"jobwire/internal/record"
)

var errorLines = []scan.Entry{
	{Pattern: "NCCL WARN", Kind: evidence.Warned, Errors: warnings},

	{Pattern: "nvls.cc:% NCCL WARN Cuda failure", Kind: evidence.GPUFailed, Reason: multicast},

	// These are often quoted without their mark. The status is "error 12", "status=12" or "status=IBV_WC_RETRY_EXC_ERR(12)".
	{Pattern: "NET/IB : Got completion *with %", Fold: completion},
	{Pattern: "NET/IB: Got completion *with %", Fold: completion},

	{Pattern: "Init COMPLETE", If: usesNCCL, Fold: wentOn},
	{Pattern: "NCCL INFO Connected all trees", Fold: wentOn},
	{Pattern: "NCCL INFO Connected all rings", Fold: wentOn},

	// Where NCCL only probes, it prints its warnings as INFO.
	{Pattern: "NCCL INFO Call to % failed"},
	{Pattern: "NCCL INFO Call to connect returned", Fold: retrying},
	{Pattern: "NCCL INFO socket%: connect *returned", Fold: retrying},
	{Pattern: "NCCL INFO ncclOs%: connect *returned", Fold: retrying},
}

// warnings is what follows "NCCL WARN". Not all of them end the run.
var warnings = []scan.Entry{
	// misc/ibvwrap.cc and transport/net_ib.cc
	{Pattern: "Call to ibv_% failed", Fold: call},
	{Pattern: "Call to mlx5dv_% failed", Fold: call},
	{Pattern: "Unable to open device %", Kind: evidence.FabricFailed, Reason: evidence.NoAccess, Takes: scan.Device},
	{Pattern: "Got async *: %", Fold: event},
	{Pattern: "Got non-fatal async *: %", Fold: event},
	{Pattern: "GID table changed"},
	{Pattern: "async fatal event", Kind: evidence.Aftermath},
	{Pattern: "communicator encountered a fatal error", Kind: evidence.Aftermath},
	{Pattern: "Attempted to % incompatible devices", Kind: evidence.NetsDiffer, Reason: evidence.LinkLayers},
	{Pattern: "Remote % device is incompatible", Kind: evidence.NetsDiffer, Reason: evidence.LinkLayers},
	{Pattern: "collective mismatch error", Kind: evidence.Unrecognised, Reason: sizesDiffer},

	// misc/socket.cc, bootstrap.cc and transport/net_socket.cc. The types of socket are 3 for NET/Socket and 4 for NET/IB.
	{Pattern: "wrong type 3 != 4", Kind: evidence.NetsDiffer},
	{Pattern: "wrong type 4 != 3", Kind: evidence.NetsDiffer},
	{Pattern: "Connect to % failed", Fold: connectFailed},
	{Pattern: "Connect to % returned", Fold: connectFailed},
	{Pattern: "connect to % failed", Fold: connectFailed},
	{Pattern: "connect to % returned", Fold: connectFailed},
	{Pattern: "connect returned", Fold: connectFailed},
	{Pattern: "Call to connect failed", Fold: connectFailed},
	{Pattern: "exceeded retries", Fold: connectFailed},
	{Pattern: "exceeded timeouts", Fold: connectFailed},
	{Pattern: "socketPollConnect *error", Fold: connectFailed},
	{Pattern: "Connection closed by remote peer", Fold: socketFailed},
	{Pattern: "Call to recv *failed", Fold: socketFailed},
	{Pattern: "Call to send *failed", Fold: socketFailed},
	{Pattern: "no socket interface found", Kind: evidence.FabricFailed, Reason: noInterface},
	{Pattern: "no interface found", Kind: evidence.FabricFailed, Reason: noInterface},
	{Pattern: "No IP interface found", Kind: evidence.FabricFailed, Reason: noInterface},
	{Pattern: "No usable listening interface found", Kind: evidence.FabricFailed, Reason: noInterface},
	{Pattern: "%essage truncated :", Kind: evidence.Unrecognised, Reason: sizesDiffer},
	{Pattern: "socket progress error", Kind: evidence.Aftermath},

	// net.cc, init.cc and proxy.cc
	{Pattern: "Error: network * not found", Kind: evidence.ComponentMissing, Reason: noNetwork, Takes: scan.Component},
	{Pattern: "Failed to initialize any NET plugin", Kind: evidence.ComponentMissing, Reason: noNetwork},
	{Pattern: "Mismatched NCCL version detected", Kind: evidence.TooOld, Reason: evidence.Mismatch},
	{Pattern: "Duplicate GPU detected", Kind: evidence.GPUFailed, Reason: evidence.SharedGPU},
	{Pattern: "Cuda failure", Fold: gpuFailed},
	{Pattern: "HIP failure", Fold: gpuFailed},
	{Pattern: "Failed to CUDA %alloc", Kind: evidence.GPUFailed, Reason: evidence.NoMemory},
	{Pattern: "Socket recv failed while polling", Kind: evidence.Aftermath},
	{Pattern: "Proxy Call to rank", Kind: evidence.Aftermath},

	// graph/*.cc and transport/nvls.cc
	{Pattern: "Could not find real path of /", Kind: evidence.Warned, Reason: topology},
	{Pattern: "Failed to find reverse path", Kind: evidence.Warned, Reason: topology},
	{Pattern: "Failed to bind NVLink SHARP", Kind: evidence.GPUFailed, Reason: multicast},

	{Pattern: "is available but not working on this system. Check the IMEX", Kind: evidence.FabricFailed, Reason: noIMEX},

	// misc/shmutils.cc
	{Pattern: "Error: failed to extend", Kind: evidence.ShmFailed, Reason: evidence.NoSpace},
	{Pattern: "Call to posix_fallocate failed", Kind: evidence.ShmFailed, Reason: evidence.NoSpace},
	{Pattern: "Call to shm_open failed", Fold: shmFailed},
	{Pattern: "failed to create shared memory file", Fold: shmFailed},
	{Pattern: "Error while * shared memory segment", Fold: shmFailed},

	// aws-ofi-nccl. Images carry it to clusters without its fabric, where it fails to start and NCCL goes on.
	{Pattern: "NET/OFI % initialization failed", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Initializing plugin failed", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Only EFA provider is supported", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI No eligible providers", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Couldn't find any optimal provider", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Failed to initialize % protocol", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Unable to find a protocol that worked", Kind: evidence.RDMASkipped, Reason: noPlugin},
	{Pattern: "NET/OFI Couldn't open", Kind: evidence.FabricFailed, Reason: evidence.NoEndpoint},
	{Pattern: "NET/OFI Couldn't % endpoint", Kind: evidence.FabricFailed, Reason: evidence.NoEndpoint},
	{Pattern: "NET/OFI Creating new endpoint", Kind: evidence.FabricFailed, Reason: evidence.NoEndpoint},
	{Pattern: "Unable to register memory (type = %)", Fold: registration},
	{Pattern: "Could not register", Kind: evidence.Aftermath},
	{Pattern: "completed with error", Fold: request},

	// After these NCCL goes on.
	{Pattern: "Could not find a path for pattern", Uses: record.NCCL},
	{Pattern: "Cannot initialize CollNet", Uses: record.NCCL},
	{Pattern: "CollNet currently only supports", Uses: record.NCCL},
	{Pattern: "CollNet is not supported or fails", Uses: record.NCCL},
	{Pattern: "No NVML", Uses: record.NCCL},
	{Pattern: "is greater than the maximum allowed, setting", Uses: record.NCCL},
	{Pattern: "is being ignored because", Uses: record.NCCL},
	{Pattern: "Ignoring SHM locality", Uses: record.NCCL},
	{Pattern: "Profiler init failed", Uses: record.NCCL},
	{Pattern: "remote FLID configured as zero", Uses: record.NCCL},
	{Pattern: "Unable to create thread context", Uses: record.NCCL},
	{Pattern: "Could not find real path of % (/sys/class/infiniband/", Uses: record.NCCL},
	{Pattern: "rma_socket requires GDRCopy", Uses: record.NCCL},
	{Pattern: "lib wrapper not initialized", Uses: record.NCCL},
	{Pattern: "Cannot enable MSCCL++", Uses: record.NCCL},

	// The proxy thread reports its peers' exits in these words, after a good run too. They never name a cause.
	{Pattern: "Failed to execute operation", Uses: record.NCCL},
	{Pattern: "[Service thread]", Uses: record.NCCL},

	// RCCL's advice on the node's set-up, which it gives at every start.
	{Pattern: `Missing "%" from`, Uses: record.NCCL},
	{Pattern: "NUMA auto balancing enabled", Uses: record.NCCL},
}

// peer returns the address in "10.0.0.2<4711>" that follows some words.
func peer(m scan.Message, after string) string {
	f, _ := m.Find(after + " %<")
	address, _, _ := strings.Cut(strings.TrimPrefix(f.Word(0), "["), "](") // an editor may have made a link of it
	return address
}

func completion(p *scan.Process, m scan.Message) {
	c := verbs.StatusNamed(m.Word(1))
	for _, form := range []string{"with error %,", "with status=% "} {
		if f, found := m.Find(form); found && f.Int(0) > 0 {
			c = verbs.Status(f.Int(0))
		}
	}
	device, _ := m.Find(" hca %")
	c.Peer = peer(m, "from peer")
	verbs.Add(p, m, c, device.Word(0))
}

// call reads a failed call of verbs. Up to 2.11 many have no errno.
func call(p *scan.Process, m scan.Message) {
	name, errno := m.Word(0), m.Errno()
	c := verbs.Call(name, errno)
	switch {
	case name == "modify_qp" && errno == "Invalid argument": // NCCL sets little but the address that the kernel could refuse
		c = evidence.Clue{Kind: evidence.AddressFailed, Reason: evidence.BadGID}
	case (name == "create_qp" || name == "create_cq") && errno == "": // its manual names the limit on locked memory
		c = evidence.Clue{Kind: evidence.OutOfMemory}
	}
	device, _ := m.Find("on dev %,")
	verbs.Add(p, m, c, device.Word(0))
}

// event reads the words of ibv_event_type_str. Those that only report a change by the subnet manager do no harm.
func event(p *scan.Process, m scan.Message) {
	switch _, down := m.Find(": port error"); {
	case down:
		p.Add(m.Clue(evidence.PortDown, evidence.WentDown))
	case !slices.Contains([]string{"port", "client", "GID", "LID", "P_Key", "SM", "communication"}, m.Word(1)):
		p.Add(m.Clue(evidence.Aftermath, ""))
	}
}

// gpuFailed passes over what a process says that exits without having destroyed its communicators.
func gpuFailed(p *scan.Process, m scan.Message) {
	if _, exiting := m.Find("driver shutting down"); !exiting {
		p.Add(scan.GPUError(m))
	}
}

// wentOn follows a line that NCCL prints only if all has gone well so far.
func wentOn(p *scan.Process, _ scan.Message) {
	p.Uses(record.NCCL, "")
	p.WentOn(record.NCCL, evidence.Warned, evidence.ConnectFailed, evidence.GPUFailed, evidence.Echo)
}

func connectFailed(p *scan.Process, m scan.Message) {
	p.Add(evidence.Clue{Kind: evidence.ConnectFailed, Peer: peer(m, " to"), Text: m.Rest()})
}

// retrying passes over a refusal, which is usual while the peer is still starting.
func retrying(p *scan.Process, m scan.Message) {
	if errno := m.Errno(); errno != "" && errno != "Connection refused" {
		connectFailed(p, m)
	}
}

func socketFailed(p *scan.Process, m scan.Message) {
	c := scan.SocketError(m)
	c.Peer = peer(m, "peer") + peer(m, "from") + peer(m, "send to")
	p.Add(c)
}

func shmFailed(p *scan.Process, m scan.Message) {
	c := m.Clue(evidence.ShmFailed, "")
	switch m.Errno() {
	case "No space left on device":
		c.Reason = evidence.NoSpace
	case "Permission denied":
		c.Reason = evidence.NoAccess
	}
	p.Add(c)
}

func registration(p *scan.Process, m scan.Message) {
	const ptrCUDA = 2
	c := verbs.Call("reg_mr", m.Errno())
	if m.Int(0) == ptrCUDA {
		c.Reason = gpuMemory
	}
	verbs.Add(p, m, c, "")
}

// requestErrors are the words of the efa and cxi providers for a failed request.
var requestErrors = []scan.Entry{
	{Pattern: "Unresponsive receiver", Kind: evidence.PeerTimeout, Reason: evidence.Undeliverable, Component: "efa"},
	{Pattern: "Unreachable remote", Kind: evidence.PeerTimeout, Reason: evidence.Undeliverable, Component: "efa"},
	{Pattern: "UNDELIVERABLE", Kind: evidence.PeerTimeout, Reason: evidence.Undeliverable, Component: "cxi"},
	{Pattern: "VNI_NOT_FOUND", Kind: evidence.FabricFailed, Reason: evidence.NoVNI, Component: "cxi"},
	{Pattern: "PTLTE_NOT_FOUND", Kind: evidence.Echo, Component: "cxi"},
	{Pattern: "Invalid receiver queue pair", Kind: evidence.Echo, Component: "efa"},
	{Pattern: "CANCELED", Kind: evidence.Echo},
}

func request(p *scan.Process, m scan.Message) { p.Add(m.Among(requestErrors, evidence.Unrecognised)) }
