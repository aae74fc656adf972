package openmpi

// verboseStarts holds the starts of the lines that a release build of Open MPI prints at capture's levels: pml, btl and mtl 10,
// osc 40, UCX 2 and OFI 1. They are patterns for scan.Match, read from the source of every release from 3.1.0 to 5.0.10 and of
// the 6.0 branch. A group without versions applies to all.
//
// Many read like errors, but a framework's stream is closed at verbosity 0, so nobody sees them without capture. A new entry
// must not fit anything that Open MPI prints on stream 0 or at level 0.
var verboseStarts = []string{
	// Loading and selection, in every framework.
	"mca: base: components_register: ",
	"mca: base: components_open: ",
	"mca: base: components_filter: ",
	"mca: base: close: ",
	"mca:base:select:",
	"select: ",
	"selected % best priority ",
	"check:select: ",
	"pml:select: ", // to 4.1

	// bml r2 and pml ob1, which follow the BTL level.
	"mca: bml: Using ",
	"BTL % rank=% enabling % IPC ",

	// btl tcp, smcuda and usnic. self, vader, sm, uct and ugni are silent in release builds.
	"btl: tcp: attempting to connect() ",
	"btl: tcp: exchange: ",              // from 5.0
	"btl:tcp: % if % kidx ",             // from 5.0
	"btl: tcp: matching peer_is_local=", // from 6.0
	"btl: tcp: pairing local btl ",      // from 6.0
	"btl:tcp: connect() to % completed",
	"btl:tcp: now connected to ",
	"btl:tcp: host % process % UNREACHABLE",
	"btl: smcuda: ",
	"btl:smcuda: ",
	"btl:usnic:",

	// btl openib and common/verbs, to 4.1.
	"[rank=%] openib: ",
	"openib BTL: % CPC ",
	"openib BTL: rdmacm IP address not found ",
	"openib BTL: could not create rdmacm event thread",
	"rdmacm CPC only supported ",
	"There is no IB_AF addressing support ",
	"Checking distance from this process ",
	"Process is *bound: distance to device ",
	"hwloc_distances->",
	"ibv_obj->",
	"my_obj->",
	"examining verbs interface: ",
	"finding verbs interfaces, ",
	"found % verbs interface",
	"no verbs interfaces found",
	"verbs interface ",

	// pml ucx, osc ucx and common/ucx name their source file in every line. See errorStarts.
	"pml_ucx% ",
	"osc_ucx% ",
	"common_ucx% ",

	// mtl ofi, btl ofi and common/ofi. Their errors name the source file too.
	"mtl_ofi% mtl:ofi:",
	"mtl_ofi% *fi_getinfo(): ",
	"mtl_ofi% *failed",
	"mtl_ofi% *not allocate ",
	"mtl_ofi% select_ofi_provider: ",
	"mtl_ofi% OFI provider % does not support ",   // from 4.0
	"mtl_ofi% Scalable EP supported ",             // from 4.1
	"btl_ofi% btl:ofi:",                           // from 4.1
	"common_ofi% ",                                // from 4.1
	"Failed to inject Libfabric memory monitor: ", // from 4.1
	"truncate %: ",
	// From 5.0.
	"creating rcache failed",
	"ompi_mtl_ofi%: error unpinning memory ",
	"Cannot % PCI % of provider ",
	"Reusing existing domain: ",
	"Reusing existing fabric: ",
	"provider: % dist: ",

	// mtl psm2, from 4.1. psm is silent, and mxm has a level of its own.
	"This version of the PSM2 MTL needs ",

	// osc pt2pt (to 4.1) and rdma. sm is silent.
	"% component destroying window with id ",
	"WARNING: There were % Windows created but not freed",
	"osc_pt2pt% % failed: ",
	"osc_rdma% % failed: ",
	// osc rdma, from 5.0. Before, only debug builds have these.
	"osc_rdma_component_query: ",
	"creating osc/rdma window ",
	"finished creating osc/rdma window ",
	"accelerated_query: ",
	"could not find an accelerated btl",
	"found alternate btl ",
	"no BTL available for RMA window",
	"rank %: failed peer search ",
	"leader allgather failed ",
	"failed to allocate internal state",
	"failed to attach to the shared memory segment",
	"failed to broadcast local data",
	"failed to create shared memory segment",
	"failed to create * communicator. error code ",
	"failed to share window data ",

	// Portals 4: btl, mtl and osc.
	"btl_portals4% ",
	"mtl_portals4% ",
	"osc_portals4% ",
	"btl portals4 ",
	"mtl portals4 ",
	"btl/portals4: ",
	"mca_btl_portals",
	"The btl portals4 component ",
	"portals4 component creating window ",
	"Portals 4 % does not support heterogeneous ",
	"Proc % architecture % mine ",
	"Error in %portals4_",
	"Error returned from PtlEQ",
	"Error returned from target event callback: ",
	"% Ptl% failed with return value ",
	"PTL_EVENT_REPLY with ",
	"Warning : PTL_EVENT_REPLY with ",
	"Unexpected event of type ",
	"Unhandled receive callback ",
	"Entering flowctl_start_recover ",
	"Flow control",
	"Eager limit: ",
	"Short limit: ",
	"Short receive blocks: ",
	"Long protocol: ",
	"Max message size: ",
	"Recv queue size: ",
	"Send queue size: ",
	"features=",
	"max_%=",
	"logical mapping OK",
	"setting frag timeout ",
	"timeout retrying GET",
	"MPI_%: % is not currently supported",
	"datatype is not currently supported",
	"operation is not currently supported",
}

// errorStarts are the exceptions to verboseStarts: lines that are printed at any level.
var errorStarts = []string{
	"% Error",     // MCA_COMMON_UCX_ERROR, and mtl ofi's fatal errors
	"% Warning: ", // MCA_COMMON_UCX_WARN
}
