package fabric

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Port is one RDMA port as all the nodes of a job show it. One node is not enough: it may just have rebooted, or be at fault.
type Port struct {
	Name     string
	Driver   *Driver
	Role     record.Role
	RateBits uint64 // the highest
	Cabled   bool   // it has a link on some node, or may have had one

	ethernet, iWARP bool
	linkLayer       string
	internal        bool // it manages the node's own NVLink switches
	counted         bool // its bytes since boot are known
	used            bool // and were more than probing for devices takes
}

// Ports holds the ports of a job's nodes.
type Ports map[portKey]*Port

type portKey struct{ name, driver, linkLayer string }

// Of returns the entry of one node's port, or nil for another kind of device.
func (all Ports) Of(d *evidence.Device) *Port {
	if d.Class != record.ClassRDMA {
		return nil
	}
	return all[portKey{d.Name, d.Driver, d.LinkLayer}]
}

// Described is Of for a device of a record.
func (all Ports) Described(d *record.Device) *Port {
	return all.Of(
		&evidence.Device{Name: d.Name, Class: d.Class, Driver: record.Or(d.Driver, ""), LinkLayer: record.Or(d.LinkLayer, "")},
	)
}

// Works reports whether a device can carry traffic. Pasted counters often show no state.
func Works(d *evidence.Device) bool { return d.State == record.Active || d.State == "" }

// Survey finds the ports of some nodes and their roles. Patterns, which are the setting fabric_devices, replace the guess.
func Survey(nodes []*evidence.Snapshot, patterns []string) Ports {
	all := Ports{}
	for _, node := range nodes {
		for i := range node.Devices {
			if d := &node.Devices[i]; d.Class == record.ClassRDMA {
				all.add(d)
			}
		}
	}
	for _, p := range all {
		p.internal = p.internal || all.besideRails(p)
	}
	for _, p := range all {
		p.Role = record.RoleOther
		if p.matches(patterns) || len(patterns) == 0 && all.guess(p) {
			p.Role = record.RoleFabric
		}
		p.Cabled = p.Cabled || p.matches(patterns)
	}
	return all
}

func (all Ports) add(d *evidence.Device) {
	const probing = 64 << 20
	p := all.Of(d)
	if p == nil {
		p = &Port{Name: d.Name, Driver: Behind(cmp.Or(d.Driver, d.Name)), ethernet: d.LinkLayer == evidence.Ethernet}
		p.linkLayer = d.LinkLayer
		p.iWARP = d.IWARP || p.Driver.Is(IWARP)
		all[portKey{d.Name, d.Driver, d.LinkLayer}] = p
	}
	bytes, counted := sinceBoot(d)
	p.counted, p.used = p.counted || counted, p.used || bytes >= probing || bytes > 0 && p.Driver.Is(Software)
	p.Cabled = p.Cabled || d.State != record.Down || bytes > 0 || !counted
	p.RateBits, p.internal = max(p.RateBits, d.RateBits), p.internal || d.Internal
}

// sinceBoot returns the bytes that a port has sent, or where it counts only packets, those.
func sinceBoot(d *evidence.Device) (uint64, bool) {
	driver := Named(d.Driver)
	for _, s := range driver.Sources {
		if s.Directions(d.Counters) == 2 {
			var n uint64
			for _, name := range s.Names[0] {
				n = max(n, d.Counters[name])
			}
			return min(n, math.MaxUint64/s.Unit) * s.Unit, true
		}
	}
	n, counted := d.Counters[driver.Packets[0]]
	return n, counted
}

func (p *Port) matches(patterns []string) bool {
	adapter, _, _ := strings.Cut(p.Name, ":")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		whole, _ := path.Match(pattern, p.Name)
		part, _ := path.Match(pattern, adapter)
		return whole || part
	})
}

// besideRails reports whether an InfiniBand port stands beside several of another kind that are four times as fast. So do the
// ports of NVLink switches on a node whose rails are RoCE or EFA, where nothing else marks them.
func (all Ports) besideRails(p *Port) bool {
	rails := 0
	for _, other := range all {
		if p.linkLayer == evidence.InfiniBand && other.linkLayer != p.linkLayer && p.RateBits > 0 && other.RateBits >= 4*p.RateBits {
			rails++
		}
	}
	return rails >= 4
}

// guess reports whether a port is there for jobs. Most Ethernet cards speak verbs, whatever they were bought for.
func (all Ports) guess(p *Port) bool {
	const gigabit = 1_000_000_000
	var native, usedBeside, twinUsed bool
	var fastest, fastestNative uint64
	for _, other := range all {
		if !other.ethernet && other.Cabled && !other.internal {
			native, fastestNative = true, max(fastestNative, other.RateBits)
		}
		fastest, usedBeside = max(fastest, other.RateBits), usedBeside || other.used
		twinUsed = twinUsed || other.used && other.Driver == p.Driver && other.RateBits == p.RateBits && !p.Driver.Is(Software)
	}
	switch {
	case !p.ethernet:
		return !p.internal
	case native:
		return p.used && p.RateBits >= max(fastestNative, 100*gigabit)
	case p.RateBits != 0 && 4*p.RateBits <= fastest:
		return false
	case usedBeside:
		return p.used || twinUsed
	case p.iWARP || !p.Cabled:
		return false
	case p.Driver.Is(Software):
		return true // someone made it on purpose
	case p.counted && p.RateBits != 0:
		return p.RateBits >= 40*gigabit
	}
	return p.RateBits == 0 || p.RateBits >= 25*gigabit
}

// iWARP stands for any adapter that speaks it. UCX skips those, and libfabric's verbs provider serves them.
var iWARP = Driver{MTL: OFI, Providers: []string{Verbs}}

// ServedAs returns the driver that says which components suit the port.
func (p *Port) ServedAs() *Driver {
	if p.iWARP {
		return &iWARP
	}
	return p.Driver
}
