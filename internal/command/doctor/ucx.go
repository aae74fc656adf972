package doctor

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/ucx"
	"jobwire/internal/record"
)

// UCX is what `ucx_info -v -b -c -d` says.
type UCX struct {
	release   int // 21 for 1.21; 0 if unknown
	resources []resource
	settings  map[string]string // also from ucx.conf
	noVerbs   bool
	noThreads bool
}

// resource is a transport on a device, such as rc_mlx5 on mlx5_0:1.
type resource struct {
	transport, device string
	maybe             bool
}

func parseUCX(text string) *UCX {
	u, transport := &UCX{settings: map[string]string{}}, ""
	for line := range strings.Lines(text) {
		switch f := strings.Fields(strings.Replace(line, "=", " ", 1)); {
		case len(f) == 2 && strings.HasPrefix(f[0], "UCX_"):
			u.settings[f[0]] = f[1]
		case strings.HasPrefix(line, "# Library version:"), strings.HasPrefix(line, "# Version"):
			_, _ = fmt.Sscanf(f[len(f)-1], "1.%d", &u.release) // it stays unknown
		case len(f) != 3:
		case f[1] == "Transport:":
			transport = f[2]
		case f[1] == "Device:":
			u.resources = append(u.resources, resource{transport: transport, device: f[2]})
		case f[1] == "uct_MODULES":
			u.noVerbs = !slices.Contains(strings.Split(strings.Trim(f[2], `"`), ":"), "ib")
		case f[1] == "ENABLE_MT":
			u.noThreads = f[2] == "0"
		}
	}
	return u
}

func (r resource) rdma() bool { return fabric.PathOf(r.transport) == record.PathRDMA }

// resources returns what UCX finds before its own settings apply.
func (s *selection) resources() []resource {
	if s.Live && s.UCX != nil {
		return slices.Clone(s.UCX.resources)
	}
	var found []resource
	for _, port := range s.active {
		driver := fabric.Named(port.Driver)
		transports, known := driver.UCX, driver.UCX != nil || driver.Is(fabric.NoUCX)
		if !known && !port.IWARP {
			transports = fabric.UCXVerbs
		}
		for _, transport := range transports {
			if s.UCX == nil || !s.UCX.noVerbs {
				found = append(found, resource{transport, port.Name, !known})
			}
		}
	}
	return append(found, resource{transport: "tcp"})
}

// ucxSupport is what UCX would use between nodes, and how keen on it Open MPI is.
type ucxSupport struct {
	lanes outcome
	level supportLevel
}

// supportLevel is opal_common_ucx_support_level's answer (opal/mca/common/ucx/common_ucx.c).
type supportLevel int

const (
	noSupport supportLevel = iota
	transportOnly
	transportAndDevice
)

func (s *selection) probeUCX() ucxSupport {
	tls, devices := s.ucxValue("UCX_TLS"), s.ucxValue("UCX_NET_DEVICES")
	all := s.resources()
	var usable []resource
	for _, r := range all {
		taken := new(true)
		switch {
		case r.device == "": // another node's TCP; any name that is not a port's may be one of its interfaces
			*taken = devices == "" || strings.HasPrefix(devices, "^") || slices.ContainsFunc(fabric.Split(devices), s.mayNameInterface)
		case r.rdma() || r.transport == "tcp":
			taken = s.ucxTakes(devices, r.device)
		}
		if fabric.UCXAdmits(tls, r.transport) && record.Or(taken, true) {
			r.maybe = r.maybe || taken == nil
			usable = append(usable, r)
		}
	}

	var support ucxSupport
	var offers []offer
	for _, r := range usable {
		support.level = max(support.level, s.supportFor(r))
		switch {
		case r.rdma():
			offers = append(offers, offer{r.device, 1, record.PathRDMA, "", r.maybe})
		case r.transport == "tcp" && r.device != "lo":
			offers = append(offers, offer{name: "tcp", path: record.PathTCP, maybe: r.maybe})
		}
	}
	support.lanes = choose(offers)
	if s.Build.allowed("pml", "ucx") && s.fabric != nil && s.setup.PML() == "ucx" {
		s.explainUCX(support, slices.ContainsFunc(all, resource.rdma), devices)
	}
	return support
}

func (s *selection) mayNameInterface(name string) bool {
	isAdapter := func(port evidence.Device) bool { return deviceListed(ucxRanges, name, port.Name) }
	return name == "all" || !strings.Contains(name, ":") && !slices.ContainsFunc(s.ports, isAdapter)
}

// supportFor applies pml_ucx_tls and pml_ucx_devices, which exist from 4.0.6 and 4.1.1.
func (s *selection) supportFor(r resource) supportLevel {
	tls, devices := cmp.Or(s.Build.value("pml_ucx_tls"), "any"), cmp.Or(s.Build.value("pml_ucx_devices"), "any")
	if tls != "any" && !fabric.Admits(tls, r.transport) {
		return noSupport
	}
	// The patterns are matched with the adapter's PCI driver, not with its name.
	var modules []string
	if i := slices.IndexFunc(s.ports, func(d evidence.Device) bool { return d.Name == r.device }); i >= 0 {
		modules = fabric.Named(s.ports[i].Driver).Modules
	}
	for _, pattern := range fabric.Split(devices) {
		if devices == "any" || slices.ContainsFunc(modules, func(module string) bool {
			matched, _ := path.Match(pattern, module)
			return matched
		}) {
			return transportAndDevice
		}
	}
	return transportOnly
}

// explainUCX notes why UCX will not carry the job over RDMA.
func (s *selection) explainUCX(support ucxSupport, foundRDMA bool, devices string) {
	noRDMA := !record.Or(support.lanes.rdma(), true)
	portListed := slices.ContainsFunc(s.active, func(d evidence.Device) bool { return record.Or(s.ucxTakes(devices, d.Name), true) })
	switch {
	case !foundRDMA:
		s.note(obstacle{message: s.setup.Message("ucx-declined", evidence.NoTransport)})
	case noRDMA && !portListed && strings.Contains(devices, ":"):
		s.note(obstacle{message: ucx.Message("ucx-device-missing", ""), subject: devices, settings: []string{"UCX_NET_DEVICES"}})
	case noRDMA:
		name, message := "UCX_TLS", ucx.Message("ucx-over-tcp", advice.BySetting)
		if !portListed {
			name = "UCX_NET_DEVICES"
		}
		if ucx.Restricting(s.setup) == nil { // they come from ucx.conf, or name what this adapter lacks
			message = message.Fix(ucx.NoRestriction, advice.ToRDMA)
		}
		s.note(obstacle{message: message, subject: name, settings: []string{name}})
	case support.level < transportAndDevice:
		message := s.setup.Message("ucx-declined", openmpi.OtherDevices)
		s.note(obstacle{message: message, settings: []string{"pml_ucx_tls", "pml_ucx_devices"}})
	}
}

// ucxOffers returns the bids of pml ucx or osc ucx.
func (s *selection) ucxOffers(priority int) []offer {
	offers := s.ucx.lanes.beneath("ucx", fixed(priority))
	if last := s.ucx.lanes[len(s.ucx.lanes)-1]; last.path == fails { // it initialises on shared memory alone
		offers = append(offers, offer{name: "ucx", priority: priority, path: fails})
	}
	return offers
}

// ucxRefusesThreads reports, and notes, that this UCX cannot serve MPI_THREAD_MULTIPLE.
func (s *selection) ucxRefusesThreads() bool {
	if s.level != record.Multiple || s.UCX == nil || !s.UCX.noThreads {
		return false
	}
	s.note(obstacle{message: s.setup.Message("ucx-declined", evidence.Threads), concerns: threads})
	return true
}
