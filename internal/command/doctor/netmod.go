package doctor

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/mpich"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

var netmodVariables = []string{"MVP_CH4_NETMOD", "MPIR_CVAR_CH4_NETMOD", "MPICH_CH4_NETMOD"}

// values returns the different values that some variables have.
func (s *selection) values(names ...string) (values []string) {
	for _, name := range names {
		if value := strings.ToLower(s.setup.Value(name)); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func only(name string, path record.Path) outcome {
	return outcome{{name: name, path: path}}
}

// selectNetmod returns every network module that may carry messages between nodes.
func (s *selection) selectNetmod() (all outcome) {
	device, library := s.MPICH.Device, s.MPICH.Library.Name
	built, isCH4 := strings.CutPrefix(device, "ch4:")
	asked := s.values(netmodVariables...)
	switch {
	case library == record.IntelMPI && s.setup.Major() < 2019: // it had fabrics of its own
		return only("its own fabric", record.PathUnknown)
	case library == record.IntelMPI && s.setup.Value("I_MPI_FABRICS") == fabric.SharedMemory:
		return only(fabric.SharedMemory, fails)
	case library == record.IntelMPI:
		built, asked = fabric.OFI, nil
	case device == "ch3:nemesis", device == "ch3:nemesis:tcp", device == "ch3:sock":
		return only(device, record.PathTCP)
	case library == record.CrayMPICH && !strings.Contains(*s.MPICH.Library.Prefix, "/"+evidence.UCX+"/"):
		built, asked = fabric.OFI, nil
	case library == record.CrayMPICH:
		built, asked = evidence.UCX, nil
	case !isCH4:
		return only(cmp.Or(device, "an unknown device"), record.PathUnknown)
	}
	modules := strings.FieldsFunc(built, func(r rune) bool { return r == ' ' || r == ',' })
	if asked == nil {
		asked = modules[:min(1, len(modules))]
	}
	for _, module := range asked {
		switch known := slices.Contains(modules, module); {
		case known && module == evidence.UCX:
			all = append(all, s.overUCX()...)
		case known && module == fabric.OFI:
			all = append(all, s.overOFI()...)
		default:
			all = append(all, offer{name: module, path: record.PathUnknown})
		}
	}
	if all == nil {
		return only(device, record.PathUnknown)
	}
	return all
}

func (s *selection) overUCX() (all outcome) {
	if s.blind() && fabric.UCXAdmitsRDMA(s.setup.Value("UCX_TLS"), fabric.Named("")) {
		return only(evidence.UCX, record.PathUnknown)
	}
	for _, lane := range s.ucx.lanes {
		all = append(all, offer{name: evidence.UCX, path: lane.path, via: lane.name})
	}
	if record.Or(all.rdma(), true) || s.fabric == nil {
		return all
	}
	if names := ucx.Restricting(s.setup); names != nil {
		s.note(obstacle{message: ucx.Message("ucx-over-tcp", advice.BySetting), subject: names[0], settings: names})
	} else {
		s.note(obstacle{message: ucx.Message("ucx-over-tcp", evidence.NoDevice)})
	}
	return all
}

func (s *selection) overOFI() (all outcome) {
	variables := mpich.ProviderVariables(s.setup.Library)
	for _, list := range s.values(variables...) {
		if strings.HasPrefix(list, "^") {
			list = ""
		}
		for name := range strings.SplitSeq(list, ",") {
			all = append(all, offer{name: fabric.OFI, path: s.providerPath(name), via: name})
		}
	}
	if all == nil {
		return only(fabric.OFI, s.defaultPath())
	}
	if all.path() == record.PathTCP && s.fabric != nil {
		name := s.setup.Setting(variables...).Name
		s.note(obstacle{message: advice.Restricted, subject: name, settings: variables})
	}
	return all
}

// providerPath returns where a provider that is asked for by name leads. An empty name stands for any.
func (s *selection) providerPath(name string) record.Path {
	core, _, _ := strings.Cut(name, ";")
	serves := func(d *fabric.Driver) bool {
		return slices.Contains(d.Providers, core) || core == fabric.Verbs && d.Providers == nil && d.MTL == "" && !d.Is(fabric.OFIFails)
	}
	switch path := fabric.PathOf(core); {
	case core == lnx:
		return s.linkedPath()
	case path == record.PathTCP:
		return path
	case name == "" && s.active == nil && !s.blind():
		return record.PathTCP
	case core == fabric.MLX && s.UCX != nil && s.activeWith(isMellanox) && record.Or(s.ucx.lanes.rdma(), false):
		return record.PathRDMA
	case path != record.PathRDMA || s.blind() || s.lockedOut(),
		core == fabric.PSM3, core == fabric.MLX: // those two can run over sockets
		return record.PathUnknown
	case s.active == nil:
		return fails
	case s.activeWith(serves):
		return record.PathRDMA
	}
	return record.PathUnknown
}

func isMellanox(d *fabric.Driver) bool { return d.Is(fabric.Mellanox) }

// defaultPath is known only without a port, or where a vendor's MPI meets the adapter that it is made for. MPICH scores the
// providers by what they can do, and TCP's may win.
func (s *selection) defaultPath() record.Path {
	switch library := s.MPICH.Library.Name; {
	case library == record.IntelMPI && s.activeWith(isMellanox):
		return s.providerPath(fabric.MLX)
	case library == record.CrayMPICH && s.activeWith(func(d *fabric.Driver) bool { return d.Is(fabric.NoVerbs) }):
		return record.PathRDMA
	}
	return s.providerPath("")
}
