package process

import (
	"jobwire/internal/object"
	"jobwire/internal/record"
)

// mpich reads the variables of MPICH and its descendants. None is exported, so a stripped library gives nothing.
type mpich struct {
	*mpi
	mem                     memory
	process, model, threads uint64
	chosen, ofi, ucx        uint64 // the pointer to the network module's functions, and what it may point to
	ofiState, ucxState      uint64
}

// The values of MPIR_Process.mpich_state and of MPIR_world_model_state (src/include/mpir_process.h).
const (
	mpichInitialized = 2
	mpichFinalized   = 3 // up to 3.4; later it goes back to 0
	modelFinalized   = 2
)

const mpichProcess = "MPIR_Process"

var mpichVariables = []string{
	mpichProcess, "MPIR_world_model_state", "MPIR_ThreadInfo", "MPIDI_NM_func", "MPIDI_NM_ofi_funcs", "MPIDI_NM_ucx_funcs",
	"MPIDI_OFI_global", "MPIDI_UCX_global",
}

func newMPICH(m *mpi, mem memory, images []loadedImage) *mpich {
	at := func(variable string) uint64 { return locate(images, variable) }
	m.stateAt = at(mpichProcess)
	return &mpich{
		mpi: m, mem: mem, process: m.stateAt, model: at("MPIR_world_model_state"), threads: at("MPIR_ThreadInfo"),
		chosen: at("MPIDI_NM_func"), ofi: at("MPIDI_NM_ofi_funcs"), ucx: at("MPIDI_NM_ucx_funcs"),
		ofiState: at("MPIDI_OFI_global"), ucxState: at("MPIDI_UCX_global"),
	}
}

func (r *mpich) read() {
	state := r.mem.integer(r.process)
	switch {
	case state == mpichFinalized || r.mem.integer(r.model) == modelFinalized:
		r.advance(finalized)
	case state == mpichInitialized:
		r.readNetwork()
		r.advance(running)
	case state >= 0 && r.phase < running:
		r.readNetwork()
	}
	if state >= 0 {
		r.readable, r.idle = true, state == 0 && r.phase == loaded
	}
	if r.phase >= running && state >= 0 {
		r.setThreadLevel(r.mem.integer(r.threads))
	}
	if r.phase >= starting && r.worldSize == 0 {
		r.readSizes()
	}
}

// readSizes reads the numbers that MPIR_Process starts with from 3.4 on. Where pointers stand instead, they do not fit together.
func (r *mpich) readSizes() {
	fields := object.Table[int32](r.mem.bytes(r.process, make([]byte, 8*4)))
	if len(fields) < 8 {
		return
	}
	hasParent, rank, size, nodeRank, nodeSize, nodes := fields[1], fields[3], fields[4], fields[5], fields[6], fields[7]
	ranksFit := 0 <= nodeRank && nodeRank < nodeSize && nodeRank <= rank && rank < size
	if (hasParent == 0 || hasParent == 1) && ranksFit && nodes > 0 && nodes-1+nodeSize <= size {
		r.worldSize, r.nodeSize, r.nodes = int(size), int(nodeSize), int(nodes)
	}
}

// readNetwork finds the network module. A build with only one calls it directly, and leaves the pointer to it unset.
func (r *mpich) readNetwork() {
	if r.ran && (r.netmod == record.UCX || r.provider != "") {
		return
	}
	switch chosen := r.mem.pointer(r.chosen); {
	case chosen != 0 && chosen == r.ucx, r.ucxState != 0 && r.ofiState == 0 && r.mem.integer(r.process) > 0:
		r.netmod = record.UCX
		r.advance(starting)
	case chosen != 0 && chosen == r.ofi, r.ofiState != 0 && r.ucxState == 0:
		const stateWords = 64
		var provider, domain string
		if state := r.mem.pointers(r.ofiState, stateWords); r.library.Name == record.IntelMPI { // which frees its fi_info
			provider = openedProvider(r.mem, state)
		} else {
			provider, domain = chosenProvider(r.mem, state)
		}
		if provider != "" {
			r.provider, r.domain = provider, domain
			r.advance(starting)
		}
		if r.phase >= starting || r.mem.integer(r.process) > 0 {
			r.netmod = record.Libfabric
		}
	}
}
