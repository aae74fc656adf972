package openmpi

import (
	"strings"
	"testing"
)

const verbosePrefix = "[n1.example.org:00412] "

// Each line that capture causes is paired with the most similar one that Open MPI prints anyway.
var verboseCases = []struct{ caused, shown string }{
	{"mca: base: components_open: found loaded component tcp", "mca: base: component_find: unable to open x: no file (ignored)"},
	{"selected ob1 best priority 20", "[[7,1],0] selected pml ob1, but peer [[7,1],1] on n2 selected pml ucx"},
	{"select: component cm selected", "PML cm cannot be selected"},
	{"mca: bml: Using tcp btl for send to [[7,1],2] on node (null)", "mca_bml_r2_add_procs: unable to allocate resources"},
	{"btl:tcp: 0x55d0: if eth0 kidx 2 cnt 0 addr 10.0.0.1 IPv4 bw 1 lt 1", "btl: tcp: a message from a later release"},
	{"btl: tcp: matching peer_is_local=0 local_proc_is_left=1 num_matched=1", "btl: tcp: no matching interface"},
	{"btl: tcp: pairing local btl 0 <-> remote kindex 2 port 1024", "Unable to find reachable pairing between local and remote interfaces"},
	{"openib BTL: rdmacm CPC unavailable for use on mlx5_0:1; skipped", "Read -1, expected 4096, errno = 1"},
	{"Process is not bound: distance to device is 0.000000", "*** Process received signal ***"},
	{"pml_ucx.c:197 mca_pml_ucx_open: UCX version 1.15.0", "pml_ucx.c:309  Error: Failed to create UCP worker"},
	{"../pml/ucx/pml_ucx.c:40 connecting to proc. 3", "../pml/ucx/pml_ucx.c:44 Error: ucp_ep_create failed"},
	{"common_ucx.h:150 ucp_ep_flush failed: -1, no", "common_ucx.c:156  Warning: UCX is unable to handle VM_UNMAP event"},
	{"/build/mtl_ofi.h:512:fi_tsend failed: no memory", "/build/mtl_ofi.h:130: Error returned from fi_cq_read: it failed(-5)."},
	{"mtl_ofi.c:9: OFI provider x does not support FI_REMOTE_CQ_DATA", "mtl_ofi.c:9: OFI provider: x does not have enough bits"},
	{`btl_ofi_component.c:9: btl:ofi: "shm" in exclude list`, "btl_ofi_context.c:9: Error returned from fi_cq_readerr: no(5)"},
	{"osc_rdma_component.c:9: opal_free_list_init failed: -2", "coll_hcoll_module.c:9: opal_free_list_init failed: -2"},
	{"pt2pt component destroying window with id 3", "*** An error occurred in MPI_Win_create"},
	{"max_msg_size=1024", "pml=ob1 (environment)"},
}

func TestVerbose(t *testing.T) {
	for _, c := range verboseCases {
		for line, want := range map[string]bool{
			verbosePrefix + c.caused:        true,
			verbosePrefix + c.caused + "\n": true,
			verbosePrefix + c.shown + "\n":  false,
			c.caused + "\n":                 false, // as it might stand in a help text
		} {
			if got := Verbose([]byte(line)); got != want {
				t.Errorf("Verbose(%q) = %v, want %v", line, got, want)
			}
		}
	}
}

func FuzzVerbose(f *testing.F) {
	for _, c := range verboseCases {
		f.Add(c.caused)
	}
	f.Add("")
	f.Add("a/.c")
	f.Fuzz(func(t *testing.T, text string) {
		Verbose([]byte(verbosePrefix + text)) // must not panic
		if !strings.HasPrefix(text, "[") && Verbose([]byte(text)) {
			t.Errorf("%q has no prefix but was hidden", text)
		}
		if line := verbosePrefix + "pml_ucx.c:9  Error: " + text; Verbose([]byte(line)) {
			t.Errorf("the error %q was hidden", line)
		}
	})
}

func BenchmarkVerbose(b *testing.B) {
	line := []byte(verbosePrefix + "mca: bml: Using tcp btl for send to [[7,1],2] on node n2\n")
	for b.Loop() {
		Verbose(line)
	}
}
