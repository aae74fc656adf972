package openmpi

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Profile is Open MPI.
var Profile = profile.Profile{
	Name: record.OpenMPI, Title: "Open MPI", Role: profile.MPI,
	Objects: profile.Objects{
		Names: []string{"libmpi"}, Marks: []string{"Open MPI v%"}, VersionSymbols: []string{"ompi_version_string"},
		Version: func(path string) string { return Install{Library: path}.Version() },
	},
	Settings: profile.Settings{Internal: launcherParameters, Harmless: harmlessParameters, Read: readParameters},
	Lines: [][]scan.Entry{
		selectionLines, btlLines, oscLines, ucxLines, settingLines, helpLines, failureLines, failureHelp, launcherLines, summaryLines,
	},
	Advice: &advice.Guide{
		Wording: wording, Option: "-x", ToRDMA: toRDMA, ToPorts: toPorts, ToTCP: toTCP, ShowTransport: showTransport,
		MatchPMI: matchPMI,
	},
}

const pmixName = "pmix"

// PMIx is the library through which its ranks reach their launcher.
var PMIx = profile.Profile{Name: pmixName, Title: "PMIx", Advice: &advice.Guide{Wording: []advice.Message{
	advice.Case("shm-failed", evidence.NoSpace, "{subject} could not use PMIx's store in shared memory.",
		"The temporary folder or /dev/shm is full, or a container does not share it with the launcher.",
		advice.Export("PMIX_MCA_gds=hash"), advice.Comment("that does without; and check: df -h /dev/shm /tmp")),
}}}

// The reasons that only Open MPI's lines give.
const (
	OtherDevices evidence.Reason = "devices"     // of UCXDeclined: the adapter is not in pml_ucx_devices
	Nonexistent  evidence.Reason = "nonexistent" // of DeviceFailed

	ucxVersion evidence.Reason = "version"
	cannotOpen evidence.Reason = "open"
	creating   evidence.Reason = "creating" // the call that failed makes a window
	daemon     evidence.Reason = "daemon"   // it concerns the daemons of mpirun
	security   evidence.Reason = "security" // PMIx lacks the plugin by which its server authenticates
)

// launcherParameters start the parameters that mpirun sets itself.
var launcherParameters = []string{
	"orte_", "prte_", "ess", "plm", "ras", "rmaps", "routed", "pmix", "PREFIXES",
	"cpu_type", "initial_wdir", "mpi_oversubscribe", "num_procs", "shmem_RUNTIME_QUERY_hint", "opal_signal",
}

var harmlessParameters = []profile.Names{
	{Rests: `pml btl mtl osc coll bml io smsc accelerator spml sshmem rcache mpool patcher memory topo vprotocol op threads
		hwloc_base_binding_policy ompi_display_comm`},
	{Prefix: "mca_", Rests: `param_files base_param_files base_param_file_prefix base_envar_file_prefix
		base_component_show_load_errors base_component_path component_show_load_errors`},
	{Prefix: "mpi_", Rests: `yield_when_idle leave_pinned leave_pinned_pipeline warn_on_fork add_procs_cutoff preconnect_mpi
		preconnect_all cuda_support show_mca_params param_check paffinity_alone async_mpi_init async_mpi_finalize`},
	{Prefix: "opal_", Rests: `cuda_support warn_on_missing_libcuda set_max_sys_limits leave_pinned
		common_ofi_provider_include common_ofi_provider_exclude common_ucx_tls common_ucx_devices common_ucx_opal_mem_hooks`},
	{Prefix: "pml_", Rests: `ucx_tls ucx_devices ucx_opal_mem_hooks ucx_multi_send_nb monitoring_enable
		monitoring_enable_output base_check_pml`},
	{Prefix: "mtl_", Rests: `ofi_provider_include ofi_provider_exclude ofi_av ofi_tag_mode ofi_enable_sep psm_ib_unit
		psm2_connect_timeout`},
	{Prefix: "osc_", Rests: `rdma_btls rdma_mtls rdma_alternate_btls rdma_no_locks rdma_acc_single_intrinsic ucx_tls
		ucx_devices`},
	{Prefix: "coll_", Rests: `hcoll_enable ucc_enable fca_enable tuned_use_dynamic_rules tuned_*_algorithm`},
	{Prefix: "oob_", Rests: `tcp_if_include tcp_if_exclude`},
	{Prefix: "btl_", Rests: `base_include base_exclude base_warn_component_unused *_if_include *_if_exclude *_eager_limit
		*_max_send_size *_flags *_exclusivity *_bandwidth *_latency *_single_copy_mechanism *_use_cuda_ipc ofi_mode
		ofi_provider_include ofi_provider_exclude uct_memory_domains uct_transports`},
	{Prefix: "btl_tcp_", Rests: `links sndbuf rcvbuf port_min_v4 port_range_v4 disable_family progress_thread`},
	{Prefix: "btl_openib_", Rests: `allow_ib cpc_include cpc_exclude receive_queues gid_index pkey mtu ib_timeout
		ib_retry_count ib_service_level ipaddr_include ipaddr_exclude device_type max_btls use_eager_rdma want_fork_support
		want_cuda_gdr rroce_enable ignore_locality warn_default_gid_prefix warn_no_device_params_found warn_nonexistent_if`},
	{Rests: `pml_*_verbose btl_*_verbose mtl_*_verbose osc_*_verbose coll_*_verbose bml_*_verbose smsc_*_verbose spml_*_verbose
		mca_*verbose mpi_*_verbose opal_*_verbose pml_*_priority btl_*_priority mtl_*_priority osc_*_priority coll_*_priority
		bml_*_priority smsc_*_priority spml_*_priority`},
}
