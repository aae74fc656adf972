// Package nvshmem knows the lines with which NVSHMEM fails to start, as it does under DeepEP and in some of PyTorch's kernels.
package nvshmem

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
)

// Profile is NVSHMEM 2 and 3.
var Profile = profile.Profile{
	Name: "nvshmem", Title: "NVSHMEM", Lines: [][]scan.Entry{lines}, Advice: &advice.Guide{Wording: wording},
}

const (
	noPeerMemory evidence.Reason = "no-peer-memory"
	noIBGDA      evidence.Reason = "no-ibgda"
)

// lines are from src/modules/transport and src/host. A transport that is skipped is missed only by a job on several nodes.
var lines = []scan.Entry{
	{Pattern: "neither nv_peer_mem, or nvidia_peermem detected", Kind: evidence.FabricFailed, Reason: noPeerMemory, Reported: true},
	{Pattern: "Unable to dlopen libibverbs. Skipping", Kind: evidence.FabricFailed, Reason: evidence.NoLibrary, Reported: true},
	{Pattern: "init failed for transport: IBGDA", Kind: evidence.FabricFailed, Reason: noIBGDA, Reported: true},
	{Pattern: "non-zero status: % ibv_modify_qp failed", Kind: evidence.AddressFailed, Reported: true},
	{Pattern: "Peer GPU % is not accessible, exiting", Kind: evidence.Unreachable, Reported: true},
	{Pattern: "building transport map failed", Kind: evidence.Aftermath, Reported: true},
	{Pattern: "nvshmem setup connections failed", Kind: evidence.Aftermath, Reported: true},
	{Pattern: "nvshmem initialization failed", Kind: evidence.Aftermath, Reported: true},
}

var wording = []advice.Message{
	advice.Case("fabric-unavailable", noPeerMemory, "NVSHMEM passed over the RDMA adapters.",
		"It needs GPUDirect, and the module nvidia_peermem is not loaded.",
		advice.Run("lsmod | grep nvidia_peermem"), advice.Admin("Run `modprobe nvidia_peermem` on every GPU node, and at each boot.")),
	advice.Case("fabric-unavailable", evidence.NoLibrary, "NVSHMEM passed over the RDMA adapters.", "It cannot load libibverbs.",
		advice.On(fabric.VerbsFamily, advice.Comment("install libibverbs and its providers where the job runs, in its container too"))),
	advice.Case("fabric-unavailable", noIBGDA, "NVSHMEM could not start IBGDA, with which GPUs drive the adapter themselves.",
		"IBGDA needs an mlx5 adapter, and either an option of the GPU's driver or GDRCopy.",
		advice.Run("grep PeerMappingOverride /proc/driver/nvidia/params"),
		advice.Comment("a program that can do without runs with NVSHMEM_IB_ENABLE_IBGDA=0")),
	advice.Says("address-failed", "NVSHMEM could not connect a queue pair to its peer.",
		"It took ports that do not reach each other, or on RoCE the wrong GID.", advice.ShowGIDs,
		advice.Comment("name the fabric's ports in NVSHMEM_HCA_LIST, and a RoCE v2 GID in NVSHMEM_IB_GID_INDEX")),
	advice.Says("peer-unreachable", "NVSHMEM has no way from one GPU to another.",
		"Between nodes it needs RDMA with GPUDirect, and does not fall back to TCP.",
		advice.Export("NVSHMEM_DEBUG=INFO"), advice.Comment("that shows why each transport is skipped")),
}
