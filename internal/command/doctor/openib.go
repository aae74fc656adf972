package doctor

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// openibWorks reports whether the openib BTL keeps a port, and notes why it drops the others.
func (s *selection) openibWorks() bool {
	if !s.Build.allowed("btl", "openib") {
		return false
	}
	works, noted := false, len(s.obstacles)
	for _, port := range s.active {
		device, _, _ := strings.Cut(port.Name, ":")
		if fabric.Named(port.Driver).Is(fabric.NoRC) || !s.Build.passes("btl_openib_if", device, port.Name) {
			continue
		}
		allowed := !isInfiniBand(port) || s.Build.value("btl_openib_allow_ib") != "false" // the parameter came with 4.0
		if !allowed {
			s.note(obstacle{message: openmpi.NotAllowed, concerns: printed})
		}
		works = s.connects(port) && allowed || works
	}
	if works {
		s.obstacles = s.obstacles[:noted]
	}
	return works
}

// isInfiniBand goes by the driver where a paste does not show the link layer.
func isInfiniBand(port evidence.Device) bool {
	if port.LinkLayer == "" {
		return fabric.Named(port.Driver).Is(fabric.InfiniBand)
	}
	return port.LinkLayer == evidence.InfiniBand && !port.IWARP
}

// builtCPCs returns the connection managers that were compiled in, which only a help text tells.
func (s *selection) builtCPCs() []string {
	_, list, _ := strings.Cut(s.Build.params["btl_openib_cpc_include"].help, "valid values: ")
	return fabric.Split(strings.TrimSuffix(list, ")"))
}

// openibCouldServe reports whether this build has a connection manager for a port's link.
func (s *selection) openibCouldServe(port evidence.Device) bool {
	return isInfiniBand(port) || slices.Contains(s.builtCPCs(), "rdmacm")
}

// connects reports whether a connection manager accepts a port (opal/mca/btl/openib/connect).
func (s *selection) connects(port evidence.Device) bool {
	const list = "btl_openib_cpc"
	built := s.builtCPCs()
	refusals := s.rdmacmRefusals(port)
	accepts := func(cpc string) bool {
		return cpc == "udcm" && isInfiniBand(port) || cpc == "rdmacm" && len(refusals) == 0
	}
	// One name that was not built makes the whole list an error.
	unbuilt := slices.DeleteFunc(
		fabric.Split(s.Build.value(list+"_include")),
		func(cpc string) bool { return slices.Contains(built, cpc) },
	)
	tried := slices.DeleteFunc(slices.Clone(built), func(cpc string) bool { return len(unbuilt) > 0 || !s.Build.passes(list, cpc) })
	if slices.ContainsFunc(tried, accepts) {
		return true
	}

	o := obstacle{
		message:  openmpi.NoCPC,
		subject:  port.Name,
		concerns: printed,
		settings: []string{list + "_include", list + "_exclude"},
	}
	switch {
	case slices.ContainsFunc(built, accepts) && isInfiniBand(port) && slices.Contains(built, "rdmacm"):
		o.message = openmpi.OnlyRDMACM.Fix(openmpi.BothCPCs)
	case slices.ContainsFunc(built, accepts) && isInfiniBand(port):
		o.message = openmpi.OnlyRDMACM.Fix(openmpi.AnyCPC)
	case !slices.Contains(tried, "rdmacm"):
		o.message = openmpi.OnlyUDCM
	default:
		for _, refusal := range refusals {
			s.note(refusal)
			o.causes = append(o.causes, string(refusal.message.ID))
		}
	}
	s.note(o)
	return false
}

// rdmacmRefusals returns every check of rdmacm_component_query that a port fails.
func (s *selection) rdmacmRefusals(port evidence.Device) (refusals []obstacle) {
	const name = "btl_openib_receive_queues"
	if s.level != record.Single {
		refusals = append(refusals, obstacle{message: openmpi.Threads, concerns: threads})
	}
	queues := s.Build.value(name)
	if (!s.Build.isDefault(name) || !fabric.Named(port.Driver).Is(fabric.PerPeerQueue)) &&
		(!strings.HasPrefix(queues, "P") || strings.Contains(queues, "X")) {
		refusals = append(refusals, obstacle{message: openmpi.FirstQP, settings: []string{name}})
	}
	hasIPoIB := slices.ContainsFunc(s.Node.Devices, func(d evidence.Device) bool {
		return d.Class == record.ClassIPoIB && d.State != "down" && (len(port.Netdevs) == 0 || slices.Contains(port.Netdevs, d.Name))
	})
	if isInfiniBand(port) && !hasIPoIB && !slices.Contains(s.Node.Unseen, record.ClassIPoIB) {
		refusals = append(refusals, obstacle{message: openmpi.NoIP})
	}
	return refusals
}
