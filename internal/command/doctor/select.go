package doctor

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// selectBTL returns what ob1 would use between nodes.
func (s *selection) selectBTL() outcome {
	offers := s.nativeOffers("btl", fabric.BTLs)
	add := func(o offer, there bool) {
		if there && s.Build.allowed("btl", o.name) {
			offers = append(offers, o)
		}
	}
	add(offer{name: fabric.UCT, priority: fabric.NativeExclusivity, path: record.PathRDMA, maybe: true}, s.uctHasDomain())
	add(offer{name: "openib", priority: fabric.VerbsExclusivity, path: record.PathRDMA}, s.openib)
	add(offer{name: "tcp", priority: fabric.TCPExclusivity, path: record.PathTCP}, !s.tcpOnLoopback())
	if mode := s.Build.value("btl_ofi_mode"); mode != "" && mode != "0" { // by default it serves only windows
		offers = append(offers, s.ofiOffers("btl", fabric.OFIExclusivity)...)
	}
	return choose(offers)
}

// tcpOnLoopback reports whether btl tcp is kept to the loopback interface, as in the parameter file of Debian's Open MPI 6.
func (s *selection) tcpOnLoopback() bool {
	interfaces := fabric.Split(s.Build.value("btl_tcp_if_include"))
	leavesNode := func(name string) bool { return name != "lo" && !strings.HasPrefix(name, "127.") }
	return len(interfaces) > 0 && !slices.ContainsFunc(interfaces, leavesNode)
}

func (s *selection) uctHasDomain() bool {
	return slices.ContainsFunc(s.active, func(port evidence.Device) bool {
		return slices.ContainsFunc(fabric.Split(s.Build.value("btl_uct_memory_domains")), func(domain string) bool {
			return domain == "all" || strings.HasPrefix(port.Name, strings.TrimPrefix(domain, "ib/"))
		})
	})
}

// btlNames returns the BTLs that carry point-to-point traffic, or nil if that cannot be told.
func (s *selection) btlNames() []string {
	switch ob1 := agreed(s.pml, func(o offer) bool { return o.name == "ob1" }); {
	case ob1 == nil:
		return nil
	case !*ob1:
		return []string{}
	case len(s.btl) > 1:
		return nil
	}
	local := fabric.SharedMemoryBTL(s.setup.Major())
	if s.Build.allowed("btl", fabric.SMCUDA) && s.Build.value("opal_cuda_support") == "true" {
		local = fabric.SMCUDA
	}
	return slices.DeleteFunc([]string{"self", local, s.btl[0].name}, func(name string) bool { return !s.Build.allowed("btl", name) })
}

// selectMTL returns what cm would run on. Only the MTL of the highest priority is initialised.
func (s *selection) selectMTL() outcome {
	return choose(append(s.ofiOffers("mtl", s.Build.priority("mtl", fabric.OFI, 25)), s.nativeOffers("mtl", fabric.MTLs)...))
}

func (s *selection) nativeOffers(framework string, components []fabric.Component) (offers []offer) {
	for _, c := range components {
		if (c.Serves == nil || s.activeWith(c.Serves)) && s.Build.allowed(framework, c.Name) {
			offers = append(offers, offer{c.Name, s.Build.priority(framework, c.Name, c.Priority), record.PathRDMA, "", !c.Sure})
		}
	}
	return offers
}

func (s *selection) selectPML() outcome {
	if slices.ContainsFunc(s.obstacles, func(o obstacle) bool { return o.concerns == fatal }) {
		return choose(nil)
	}
	var offers []offer
	if s.Build.allowed("pml", "ucx") && s.ucx.level > noSupport && !s.ucxRefusesThreads() {
		priority := s.Build.priority("pml", "ucx", 51)
		if s.ucx.level == transportOnly {
			priority = 19
		}
		offers = s.ucxOffers(priority)
	}
	if s.Build.allowed("pml", "yalla") && s.activeWith(isMellanox) {
		offers = append(offers, offer{"yalla", s.Build.priority("pml", "yalla", 50), record.PathRDMA, fabric.MXM, true})
	}
	if s.Build.allowed("pml", "cm") {
		offers = append(offers, s.mtl.beneath("cm", func(mtl offer) int { return mtl.priority })...)
	}
	if s.Build.allowed("pml", "ob1") {
		priority := s.Build.priority("pml", "ob1", 20)
		offers = append(append(offers, s.btl.beneath("ob1", fixed(priority))...), offer{name: "ob1", priority: priority, path: fails})
	}
	return s.doubt(choose(offers))
}

// doubt withdraws the paths that a fact outside the selection puts in question.
func (s *selection) doubt(o outcome) outcome {
	const kernelDefault = 8 << 20 // since Linux 5.16; before, 64 KiB
	starved := s.Memlock != nil && *s.Memlock <= kernelDefault
	anyMTL := slices.ContainsFunc(s.Build.components["mtl"], func(m string) bool { return s.Build.allowed("mtl", m) })
	mayUseRDMA := s.Build.allowed("pml", "ucx") || s.Build.allowed("btl", "openib") || s.Build.allowed("pml", "cm") && anyMTL
	for i := range o {
		if o[i].path == record.PathRDMA && (starved || s.lockedOut()) || s.blind() && mayUseRDMA {
			o[i].path = record.PathUnknown
		}
	}
	return o
}

// selectOSC returns what would serve a window of MPI_Win_create or MPI_Win_allocate that spans nodes.
func (s *selection) selectOSC() outcome {
	if s.pml.path() == fails {
		return choose(nil)
	}
	var offers []offer
	if s.Build.allowed("osc", "rdma") {
		priority := s.Build.priority("osc", "rdma", 101)
		if record.Or(s.mtl.component(), "") == fabric.PSM2 && record.Or(s.pml.component(), "") == "cm" && !s.Build.atLeast("5") {
			priority = 5
		}
		offers = s.windowBTL().beneath("rdma", fixed(priority))
	}
	// From 4.1.5 osc ucx asks about transports and devices as pml ucx does.
	if filtered := s.Build.atLeast("4.1.5"); s.Build.allowed("osc", "ucx") && (!filtered || s.ucx.level > noSupport) {
		priority := s.Build.priority("osc", "ucx", 60)
		if filtered && s.ucx.level == transportOnly && s.Build.isDefault("osc_ucx_priority") {
			priority = 9
		}
		offers = append(offers, s.ucxOffers(priority)...)
	}
	if s.Build.allowed("osc", "pt2pt") && s.level != record.Multiple {
		offers = append(offers, s.pml.beneath("pt2pt", fixed(10))...)
	}
	return s.doubt(choose(offers))
}

// windowBTL returns what osc rdma would run on. It needs put, get and atomics, which from 5.0 it can emulate over tcp.
func (s *selection) windowBTL() outcome {
	offers := s.ofiOffers("btl", fabric.OFIExclusivity)
	for _, btl := range s.btl {
		if slices.Contains(fabric.WindowBTLs, btl.name) || btl.name != "" && s.Build.atLeast("5") {
			offers = append(offers, btl)
		}
	}
	return choose(offers)
}
