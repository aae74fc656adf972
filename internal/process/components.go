package process

import (
	"slices"
	"time"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

// components are those that Open MPI has chosen.
type components struct {
	pml, mtl string
	btls     []string // that have initialised
	routes   []evidence.Route
	routed   ranges.Set // the peers in routes
	// routesAt is when every peer was last looked at, and routesFinal says that this was in MPI_Finalize.
	routesAt    time.Time
	routesFinal bool
}

// Offsets that have been the same from Open MPI 3.1 to 6.0.
const (
	componentFramework = 40 // mca_base_component_t.mca_type_name
	componentName      = 84 // mca_base_component_t.mca_component_name
	listNext           = 16 // opal_list_item_t.opal_list_next
	listItemSize       = 40
	groupProcs         = 32 // ompi_group_t.grp_proc_pointers
	procFlags          = 52 // opal_proc_t.proc_flags
	procOnNode         = 4  // OPAL_PROC_ON_HOST among those
	arraySize          = 16 // mca_bml_base_btl_array_t.arr_size
	arrayEntries       = 40 // mca_bml_base_btl_array_t.bml_btls
	entryWords         = 3  // of an mca_bml_base_btl_t, whose second is the BTL's module
)

// maxWorld is the most peers that are looked at, and maxBTLs the most modules for one of them.
const (
	maxWorld = 1 << 20
	maxBTLs  = 16
)

// component returns the name of a component, if it says that it is of the framework.
func (m memory) component(address uint64, framework string) string {
	if m.name(address+componentFramework) != framework {
		return ""
	}
	return m.name(address + componentName)
}

func (r *openMPI) readComponents(state int) {
	c := &r.components
	if c.pml == "" {
		if c.pml = r.mem.component(r.pml, "pml"); c.pml == "" {
			return
		}
		if c.pml == evidence.UCX {
			r.netmod = record.UCX
		}
		r.advance(starting)
	}
	if c.pml == "cm" && c.mtl == "" {
		c.mtl = r.mem.component(r.mem.pointer(r.mtl), "mtl")
	}
	if c.mtl == fabric.OFI && r.provider == "" {
		const moduleWords = 32
		r.netmod, r.provider = record.Libfabric, openedProvider(r.mem, r.mem.pointers(r.ofi, moduleWords))
	}
	if c.btls == nil {
		c.btls = r.initialisedBTLs()
	}
	if state >= ompiInitCompleted && r.readRoutes() {
		c.routesAt, c.routesFinal = time.Now(), state > ompiInitCompleted
	}
}

// initialisedBTLs walks a list whose items go on with a component. The list itself starts with an item that ends it.
func (r *openMPI) initialisedBTLs() (names []string) {
	const most = 64
	sentinel := r.btls + objectHeader
	item := r.mem.pointer(sentinel + listNext)
	for range most {
		name := r.mem.component(r.mem.pointer(item+listItemSize), "btl")
		if item == sentinel || name == "" {
			break
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		item = r.mem.pointer(item + listNext)
	}
	return names
}

// readRoutes adds the peers that have got their BTLs since the last sample, and reports whether it saw them all. A peer on
// another node gets them with the first message, and until then its entry in the group is an odd number.
func (r *openMPI) readRoutes() bool {
	const batch = 4096
	whole := func() bool { return isClass(r.mem, r.group, "ompi_group_t") }
	if r.worldSize > maxWorld || !whole() {
		return false
	}
	procs := r.mem.pointer(r.group + groupProcs)
	for first := 0; first < r.worldSize; first += batch {
		for i, proc := range r.mem.pointers(procs+uint64(first)*word, min(batch, r.worldSize-first)) {
			if proc%2 == 0 && !r.components.routed.Has(first+i) {
				r.readPeer(first+i, proc)
			}
		}
	}
	return whole() // or else MPI_Finalize has freed it meanwhile
}

func (r *openMPI) readPeer(peer int, proc uint64) {
	const procWords = 14
	fields := r.mem.pointers(proc, procWords)
	if len(fields) < procWords || r.className(fields[0]) != "ompi_proc_t" {
		return
	}
	remote := fields[procFlags/word]>>(procFlags%word*8)&procOnNode == 0
	for _, endpoint := range fields[procFlags/word+1:] {
		if r.className(r.mem.pointer(endpoint)) != "mca_bml_base_endpoint_t" {
			continue
		}
		for _, btl := range r.sendBTLs(endpoint) {
			r.components.add(btl, peer, remote)
			r.version++
		}
	}
}

// sendBTLs reads the second of an endpoint's three arrays of BTLs, which are for eager sends, sends and RDMA.
func (r *openMPI) sendBTLs(endpoint uint64) (names []string) {
	const endpointWords = 40
	fields, arrays := r.mem.pointers(endpoint, endpointWords), 0
	for i := 1; i+arrayEntries/word < len(fields); i++ {
		if r.className(fields[i]) != "mca_bml_base_btl_array_t" {
			continue
		}
		if arrays++; arrays < 2 {
			continue
		}
		entries := r.mem.pointers(fields[i+arrayEntries/word], entryWords*int(min(fields[i+arraySize/word], maxBTLs)))
		for entry := range slices.Chunk(entries[:len(entries)/entryWords*entryWords], entryWords) {
			if name := r.mem.component(r.mem.pointer(entry[1]), "btl"); name != "" {
				names = append(names, name)
			}
		}
		break
	}
	return names
}

func (c *components) add(btl string, peer int, remote bool) {
	i := slices.IndexFunc(c.routes, func(r evidence.Route) bool { return r.BTL == btl })
	if i < 0 && len(c.routes) == maxBTLs {
		return
	} else if i < 0 {
		i, c.routes = len(c.routes), append(c.routes, evidence.Route{BTL: btl})
	}
	c.routes[i].Peers.Add(peer)
	c.routes[i].Remote = c.routes[i].Remote || remote && !fabric.StaysOnNode(btl)
	c.routed.Add(peer)
}
