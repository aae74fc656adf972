package openmpi

import (
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

// withUCX is the first release that has pml ucx.
const withUCX = "1.10.2"

var (
	buildUCX = advice.Steps(advice.Run("ompi_info | grep ucx"),
		advice.Comment("if that prints no pml, load or build an Open MPI configured --with-ucx"))
	showTransport = advice.Steps(advice.Export("OMPI_MCA_pml_base_verbose=10", "OMPI_MCA_btl_base_verbose=10"),
		advice.Export("OMPI_MCA_mtl_base_verbose=10", "OMPI_MCA_osc_base_verbose=40"),
		advice.Since(withUCX, advice.Export("OMPI_MCA_pml_ucx_verbose=2", "OMPI_MCA_opal_common_ofi_verbose=1"), ucx.ShowLanes))
	matchPMI = advice.Steps(advice.Since("2.0", advice.UsePMI("pmix")),
		advice.Comment("if `srun --mpi=list` lacks pmix, launch with mpirun"))
)

func toRDMA(s advice.Setup) advice.Remedy { return toPML(s, !s.Has(fabric.Mellanox)) }

// anyDevice is toRDMA for an adapter that pml ucx refused. Even one of Mellanox's fails the match in 4.1.1.
func anyDevice(s advice.Setup) advice.Remedy {
	if s.CutOff {
		return nil
	}
	return toPML(s, true)
}

// toPML moves a job to the PML that suits its fabric. From 4.0.6, pml ucx steps aside on an adapter that is not listed.
func toPML(s advice.Setup, unlisted bool) advice.Remedy {
	switch d := s.Matching(); {
	case d != nil:
		return toMTL(s, d)
	case s.OlderThan(withUCX):
		return s.Remedy(advice.Export("OMPI_MCA_pml=ob1"), setParameter("btl", "self,sm,openib"))
	case s.NoUCX:
		return buildUCX(s)
	}
	all := []advice.Step{advice.Export("OMPI_MCA_pml=ucx")}
	if unlisted {
		all = append(all, advice.Since("4.0.6", advice.Export("OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any")))
	}
	if s.OneSided && !slices.Contains(s.Lacks, "osc ucx") {
		all = append(all, advice.Since("3.0", advice.Export("OMPI_MCA_osc=ucx,sm")))
	}
	return s.Remedy(append(all, overruling("pml"), ucx.ToRDMA)...)
}

// toMTL moves a job to pml cm. Asking for an MTL that is not built would end it.
func toMTL(s advice.Setup, d *fabric.Driver) advice.Remedy {
	assignments := []string{"OMPI_MCA_pml=cm", "OMPI_MCA_mtl=" + d.MTL}
	switch {
	case !s.Serves(d):
		return buildMTL(s)
	case s.MTLsUnseen: // so cm may win, and need not
		assignments = []string{"OMPI_MCA_pml=^ucx", "OMPI_MCA_mtl="}
	}
	if d.MTL == fabric.OFI {
		assignments = append(assignments, "FI_PROVIDER="+d.Providers[0])
	}
	return s.Remedy(advice.Export(assignments...), overruling("pml", "mtl"))
}

func buildMTL(s advice.Setup) advice.Remedy {
	return s.Remedy(advice.Run("ompi_info | grep 'MCA mtl'"),
		advice.Comment("load or build an Open MPI configured --with-"+s.Matching().MTL))
}

func toPorts(s advice.Setup) advice.Remedy {
	if s.Matching() == nil && slices.Contains(s.Below, ucx.Profile.Advice) {
		return ucx.ToPorts(s)
	}
	return advice.ToRDMA(s)
}

func toTCP(s advice.Setup) advice.Remedy {
	lines := s.Remedy(advice.Export("OMPI_MCA_pml=ob1"), setParameter("btl", "self,"+sharedMemoryBTL(s)+",tcp"))
	if s.Value("btl_tcp_if_include") == "lo" { // as Debian's package of 6.0 has it
		lines = append(lines, setParameter("btl_tcp_if_include", "")(s)...)
	}
	return lines
}

func sharedMemoryBTL(s advice.Setup) string {
	if s.OlderThan("1.8") {
		return "sm"
	}
	return fabric.SharedMemoryBTL(s.Major())
}

// orElse prefers moving to UCX, where that will work, to mending openib, which 5.0 no longer has.
func orElse(mend advice.Step) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		if s.NoUCX {
			return mend(s)
		}
		return advice.ToRDMA(s)
	}
}

// setParameter exports one MCA parameter.
func setParameter(name, value string) advice.Step {
	return advice.Steps(advice.Export(Prefix+name+"="+value), overruling(name))
}

// overruling names what an export of MCA parameters cannot overrule: mpirun's own options and the site's override file. A
// site's own setting is also the administrator's to mend.
func overruling(names ...string) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		var all []advice.Step
		for _, name := range names {
			switch setting := s.Setting(name); {
			case setting == nil:
			case setting.Source == record.FromOverride:
				all = append(all, advice.Admin("Take "+name+" out of openmpi-mca-params-override.conf, which users cannot overrule."))
			case setting.File != nil && !strings.Contains(*setting.File, "/.openmpi/") && strings.Contains(*setting.File, "mca-params"):
				all = append(all, advice.Admin("For all users, take "+name+" out of the installation's openmpi-mca-params.conf."))
			case setting.Source == record.FromEnvironment && s.Launcher != evidence.Srun:
				all = append(all, advice.Comment("and remove any --mca "+name+" from the mpirun line"))
			}
		}
		return s.Remedy(all...)
	}
}

// unchoose takes back the choice of a component. Unsetting the variable does not reach a file.
func unchoose(framework string) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		if setting := s.Setting(framework); setting != nil && setting.Source != record.FromEnvironment {
			return setParameter(framework, "")(s)
		}
		if s.Launcher == evidence.Srun {
			return advice.Unset(Prefix + framework)(s)
		}
		return s.Remedy(advice.Unset(Prefix+framework), advice.Comment("and remove any --mca "+framework+" from the mpirun line"))
	}
}

// ToOSC gives windows a component that works between nodes.
func ToOSC(underUCX bool) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		switch {
		case underUCX && ucx.Restricting(s) == nil:
			return toOSCUCX(s)
		case s.Drivers != nil && s.PML() == "ucx":
			return advice.ToRDMA(s)
		case s.Major() >= 5:
			return setParameter("osc", "sm,rdma")(s)
		}
		return setParameter("osc", "^ucx")(s) // which lets pt2pt in
	}
}

func toOSCUCX(s advice.Setup) advice.Remedy {
	if s.NoUCX || slices.Contains(s.Lacks, "osc ucx") || s.OlderThan("3.0") {
		return buildUCX(s)
	}
	return setParameter("osc", "ucx,sm")(s)
}

// withSharedMemory adds its BTL to those that work. Only names that jobwire knows go into the list.
func withSharedMemory(s advice.Setup) advice.Remedy {
	btls := []string{"self", sharedMemoryBTL(s)}
	for _, name := range s.BTLs {
		if fabric.PathOf(name) == record.PathRDMA && advice.PlainList(name) {
			btls = append(btls, name)
		}
	}
	return setParameter("btl", strings.Join(append(btls, "tcp"), ","))(s)
}

// offSockets takes a job from a provider of libfabric that uses sockets.
func offSockets(s advice.Setup) advice.Remedy {
	if s.Drivers != nil {
		return advice.ToRDMA(s)
	}
	return setParameter("pml", "ob1")(s)
}

// withoutBridges keeps btl tcp off the interfaces that lead nowhere. Open MPI refuses both of its lists at once.
func withoutBridges(s advice.Setup) advice.Remedy {
	if s.Setting("btl_tcp_if_include") != nil {
		return s.Remedy(advice.Run("ip -br address"),
			advice.Comment("btl_tcp_if_include must name only a network that all nodes share"))
	}
	return s.Remedy(advice.Export("OMPI_MCA_btl_tcp_if_exclude=lo,docker0,virbr0"),
		advice.Comment("or name the network in btl_tcp_if_include, but not both"))
}

// OnePML gives all ranks one PML: that of the fabric, or where none is known, ucx if some rank has it, and otherwise ob1.
func OnePML(chosen []string) advice.Step {
	return func(s advice.Setup) advice.Remedy {
		if s.OlderThan(withUCX) || s.Drivers == nil && !slices.Contains(chosen, "ucx") {
			return advice.Export("OMPI_MCA_pml=ob1")(s)
		}
		return s.Remedy(advice.Export("OMPI_MCA_pml="+s.PML()),
			advice.Comment("a node that cannot use it will now say why; ob1 works everywhere"))
	}
}
