package doctor

import (
	"slices"
	"strings"

	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// provider is a libfabric provider that the node's hardware suggests.
type provider struct {
	name    string
	path    record.Path
	maybe   bool
	layered bool // it runs under ofi_rxm, which btl ofi refuses
	broken  bool // mtl ofi picks it and then fails to initialise
}

// providers returns those that a component may use, in libfabric's order of preference.
func (s *selection) providers(framework string) []provider {
	var all []provider
	for _, port := range s.active {
		driver := fabric.Named(port.Driver)
		for _, name := range driver.Providers {
			all = append(all, provider{name: name, path: record.PathRDMA, maybe: driver.MTL != fabric.OFI})
		}
		if broken := driver.Is(fabric.OFIFails); driver.Providers == nil {
			all = append(all, provider{name: fabric.Verbs, path: record.PathRDMA, maybe: true, layered: broken, broken: broken})
		}
	}
	wanted := strings.ReplaceAll(strings.ToLower(s.setup.Value("FI_PROVIDER")), ";", ",")
	if wanted == fabric.PSM3 { // it takes any verbs device, and sockets where there is none
		all = []provider{{name: fabric.PSM3, path: record.PathTCP, maybe: true}}
		if len(s.active) > 0 {
			all[0].path = record.PathRDMA
		}
	}
	is117 := strings.HasPrefix(s.Libfabric, "libfabric.so.1.20.")
	if is117 || s.Libfabric == "" || strings.HasPrefix(s.Libfabric, "libfabric.so.1.19.") {
		all = append(all, provider{name: fabric.Net, path: record.PathTCP, maybe: !is117})
	}
	all = append(all, provider{name: "tcp", path: record.PathTCP, layered: true},
		provider{name: fabric.Sockets, path: record.PathTCP, maybe: true})
	if s.setup.Value(lnxLinks) != "" {
		path := s.linkedPath() // over TCP it does not start in libfabric 2.1
		all = append(all, provider{name: lnx, path: path, maybe: path != record.PathRDMA})
	}
	return slices.DeleteFunc(all, func(p provider) bool {
		return !fabric.Admits(wanted, p.name) || !s.Build.passes(framework+"_ofi_provider", p.name, p.name+";ofi_rxm") ||
			framework == "btl" && p.layered
	})
}

// The provider lnx joins others, and exists only when its variable names them, as in "shm+cxi:cxi0|shm+cxi:cxi1" (fi_lnx(7)).
const (
	lnx      = "lnx"
	lnxLinks = "FI_LNX_PROV_LINKS"
)

// linkedPath returns where the providers under lnx lead between nodes.
func (s *selection) linkedPath() record.Path {
	var offers outcome
	for _, link := range strings.FieldsFunc(s.setup.Value(lnxLinks), func(r rune) bool { return r == '|' || r == '+' }) {
		if name, _, _ := strings.Cut(link, ":"); !fabric.StaysOnNode(name) && name != lnx {
			offers = append(offers, offer{path: s.providerPath(name)})
		}
	}
	if offers == nil {
		return fails
	}
	return offers.path()
}

// ofiOffers returns the bids of mtl ofi or btl ofi.
func (s *selection) ofiOffers(framework string, priority int) (offers []offer) {
	if !s.Build.allowed(framework, "ofi") {
		return nil
	}
	for _, p := range s.providers(framework) {
		if p.broken {
			break
		}
		offers = append(offers, offer{"ofi", priority, p.path, p.name, p.maybe})
	}
	return offers
}
