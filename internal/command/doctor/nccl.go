package doctor

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/environ"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/nccl"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// findNCCL returns the path of NCCL or RCCL, or "". PyTorch's wheels bring their own, which they prefer.
func findNCCL(env environ.Env) string {
	return cmp.Or(pythonPackage(env, "nvidia/nccl/lib/libnccl.so.2"), pythonPackage(env, "torch/lib/librccl.so*"),
		newLoader(env, env.Get("CONDA_PREFIX")+"/lib", "/opt/rocm/lib").find("libnccl.so.2", "librccl.so.1"))
}

func (f *Facts) examineNCCL(env environ.Env, object string) {
	f.Settings = library.Settings(env, profile.ReadFile, map[string]string{record.NCCL: object})
	if !f.Live {
		return
	}
	libraries := newLoader(env)
	if object != "" {
		libraries.dirs = append(libraries.dirs, filepath.Dir(object))
	}
	f.Stack = examineStack(env, f.Node, libraries)
	f.Stack.NoVerbs = f.Stack.NoVerbs && env.Get("NCCL_IBVERBS_LIB") == ""

	// The plugin's names are those of openPluginLib in src/plugin/plugin_open.cc.
	files := []string{"libnccl-net.so", "librccl-net.so"}
	if asked := (advice.Setup{Settings: f.Settings}).Value("NCCL_NET_PLUGIN"); asked != "" {
		files = nil
		for _, name := range fabric.Split(asked) {
			files = append(files, name, "libnccl-net-"+name+".so", "librccl-net-"+name+".so")
		}
	}
	f.Plugin = libraries.find(files...)
}

// ncclInterfaces returns those that NCCL's sockets take. The first carries its set-up (ncclFindInterfaces in src/misc/socket.cc).
func (s *selection) ncclInterfaces() (taken []Interface) {
	lists := []string{"ib", "^docker,lo,virbr", "docker", "lo", "virbr"}
	if list := s.setup.Value("NCCL_SOCKET_IFNAME"); len(list) > 1 {
		lists = []string{list}
	}
	for _, list := range lists {
		for _, i := range s.Interfaces {
			if i.Running && nccl.Admits(list, i.Name) {
				taken = append(taken, i)
			}
		}
		if taken != nil {
			break
		}
	}
	return taken
}

// ncclPorts returns those that its verbs transport would take (ncclIbInitDevices in src/transport/net_ib/init.cc).
func (s *selection) ncclPorts() []evidence.Device {
	return slices.DeleteFunc(slices.Clone(s.active), func(port evidence.Device) bool {
		return needsPlugin(port) || !s.Stack.opens(port) || !nccl.Admits(s.setup.Value("NCCL_IB_HCA"), port.Name)
	})
}

// needsPlugin reports whether a port is neither InfiniBand nor Ethernet to libibverbs.
func needsPlugin(port evidence.Device) bool {
	return fabric.Named(port.Driver).Family()&(fabric.EFA|fabric.Slingshot) != 0
}

// The networks that are built in, and any other.
const (
	ncclVerbs  = "IB"
	ncclSocket = "Socket"
	ncclPlugin = "plugin"
)

// selectNetwork follows ncclNetInit: the first of plugin, verbs and sockets that NCCL_NET allows and that finds a device.
func (s *selection) selectNetwork(interfaces []Interface) outcome {
	asked := s.setup.Value("NCCL_NET")
	allows := func(name string) bool { return asked == "" || strings.EqualFold(asked, name) }
	disabled, _ := strconv.ParseInt(s.setup.Value("NCCL_IB_DISABLE"), 0, 64) // as strtoll, NCCL reads anything else as 0
	ports := s.ncclPorts()
	var offers []offer
	if asked == "" || !allows(ncclVerbs) && !allows(ncclSocket) {
		offers = s.pluginOffers(ports)
	}
	if allows(ncclVerbs) && disabled == 0 {
		switch {
		case s.blind(), slices.ContainsFunc(ports, func(port evidence.Device) bool { return port.IWARP }):
			offers = append(offers, offer{name: ncclVerbs, path: record.PathUnknown, maybe: true})
		case len(ports) > 0:
			offers = append(offers, offer{name: ncclVerbs, path: record.PathRDMA, via: names(ports)})
		}
	}
	if allows(ncclSocket) {
		offers = append(offers, offer{name: ncclSocket, path: record.PathTCP, via: interfaceNames(interfaces)})
	}
	return choose(offers)
}

// pluginOffers knows the two kinds of plugin: aws-ofi-nccl, and vendors' over verbs, of which some ignore NCCL_IB_DISABLE.
func (s *selection) pluginOffers(ports []evidence.Device) []offer {
	served := slices.ContainsFunc(s.fabric, func(port evidence.Device) bool {
		own := fabric.Named(port.Driver).Is(fabric.NoVerbs) && !slices.Contains(s.Stack.NoDeviceFile, port.Name)
		return needsPlugin(port) && (own || s.Stack.opens(port))
	})
	file := filepath.Base(cmp.Or(s.Plugin, "if installed"))
	bid := offer{name: ncclPlugin, path: record.PathRDMA, via: file, maybe: !served || !s.Live}
	switch provider := s.setup.Value("FI_PROVIDER"); {
	case s.Live && s.Plugin == "", !s.Live && !served:
		return nil
	case served && provider != "" && advice.OnlySockets(s.setup, provider), !served && len(ports) == 0:
		bid.path, bid.maybe = record.PathTCP, true
	}
	return []offer{bid}
}

func interfaceNames(interfaces []Interface) string {
	var list []string
	for _, i := range interfaces {
		list = append(list, i.Name)
	}
	return strings.Join(list, ", ")
}

func predictNCCL(f *Facts) Prediction {
	s := surveyAt(f, record.Single)
	s.setup.Library = library.Named(record.NCCL).Advice
	interfaces := s.ncclInterfaces()
	s.pml = s.selectNetwork(interfaces)
	title := "NCCL"
	if strings.HasPrefix(filepath.Base(f.Object), "librccl") {
		title = "RCCL"
	}
	switch {
	case f.Live && (interfaces == nil || interfaces[0].isLoopback()):
		s.pml = choose(nil)
		s.note(s.badInterface(title, "NCCL_SOCKET_IFNAME", "=", interfaces == nil))
	case s.pml.path() == fails && (s.fabric == nil || !strings.EqualFold(s.setup.Value("NCCL_NET"), ncclVerbs)):
		usable := advice.Restriction{Variable: "NCCL_NET", Restricts: anyValue, Default: ncclSocket}
		if len(s.ncclPorts()) > 0 {
			usable.Default = ncclVerbs
		}
		s.note(obstacle{message: ncclNoNetwork.Fix(advice.Lift(usable)), concerns: fatal, settings: []string{"NCCL_NET"}})
	case s.pml.path() != record.PathRDMA && s.fabric != nil:
		s.explainSockets()
	}
	s.checkNCCLPorts()
	if shm := s.Stack.ShmBytes; shm > 0 && shm <= 64<<20 {
		s.note(obstacle{message: smallShm, concerns: always})
	}
	p := s.socketPrediction(record.NCCL, title)
	if len(interfaces) > 0 && p.Path == record.PathRDMA {
		p.setUp = "the ranks find each other over " + interfaces[0].Name
	}
	return p
}

var (
	ncclNoNetwork  = advice.Says("component-missing", "NCCL_NET asks for a network that is not here, or finds no device.", "")
	ncclRestricted = advice.Says("component-excluded", "{subject} keeps it from RDMA.", "", advice.ToRDMA)
	ncclNoPlugin   = advice.Says("component-missing", "It lacks the network plugin that {subject} needs.", "", advice.ToRDMA)
	ncclOtherPorts = advice.Says("link-slow", "It may also take {subject}, which is not of the fabric.",
		"That is slower, and beside another link layer it ends the job.", advice.ToFabricPorts)
	smallShm = advice.Says("shm-failed", "/dev/shm holds 64 MiB or less, which is too little for several ranks on a node.",
		"That is Docker's default.", advice.Comment("start the container with --shm-size=1g or --ipc=host"))
)

func anyValue(advice.Setup, string) bool { return true }

// explainSockets notes what keeps NCCL off a fabric, beside what the node lacks.
func (s *selection) explainSockets() {
	if variables := s.setup.Restricting(s.setup.Library.Restrictions); variables != nil {
		s.note(obstacle{message: ncclRestricted, subject: strings.Join(variables, " and "), settings: variables})
	}
	if slices.ContainsFunc(s.fabric, needsPlugin) && s.Live && s.Plugin == "" {
		s.note(obstacle{message: ncclNoPlugin, subject: names(s.fabric), settings: []string{"NCCL_NET_PLUGIN"}})
	}
}

// checkNCCLPorts notes the ports outside the fabric that NCCL would use, since it takes every one that is active.
func (s *selection) checkNCCLPorts() {
	isFabric := func(port evidence.Device) bool { return s.roles.Of(&port).Role == record.RoleFabric }
	others := slices.DeleteFunc(s.ncclPorts(), isFabric)
	if s.fabric != nil && len(others) > 0 && s.pml.path() == record.PathRDMA && !slices.ContainsFunc(s.fabric, needsPlugin) {
		s.note(obstacle{message: ncclOtherPorts, subject: names(others), concerns: always, settings: []string{"NCCL_IB_HCA"}})
	}
}
