package counters

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// level says how close to the wire an interface is. Only the lowest level present is counted, because the others repeat
// its traffic or never leave the node.
type level int

const (
	physical level = iota
	plain          // no hardware in sight: a container's eth0, or any interface of a paste
	peer           // a host's end of a container's or guest's link
	stacked        // a bond, VLAN, bridge or tunnel
	never
)

// Default names, for trees and pastes that show nothing better.
var (
	peerNames    = []string{"veth", "vnet", "tap", "cali", "lxc"}
	stackedNames = []string{
		"bond", "team", "vlan", "br", "virbr", "vmbr", "docker", "podman", "cni", "flannel", "vxlan", "tun", "wg", "ovs-",
	}
	neverNames = []string{"ifb", "dummy", "sit", "tunl", "gre", "erspan", "ip6", "ip_vti"}
)

// The values of an interface's `type` file (include/uapi/linux/if_arp.h).
const (
	typeEthernet   = "1"
	TypeInfiniBand = "32"
	typeLoopback   = "772"
)

// classify returns an interface's class and level.
func classify(t Tree, name string) (record.Class, level) {
	dir := "class/net/" + name
	kind, class := t.Read(dir+"/type"), record.ClassEthernet
	if kind == TypeInfiniBand || kind == "" && strings.HasPrefix(name, "ib") {
		class = record.ClassIPoIB
	}
	if name == "lo" || kind == typeLoopback {
		return class, never
	}
	files := t.List(dir)
	switch {
	case len(files) == 0: // such as the file bonding_masters
		return class, never
	case slices.Contains(files, "device"):
		// A master with hardware of its own, such as netvsc, counts its virtual function's bytes and those that bypass it.
		enslaved := slices.Contains(files, "master") && hasHardware(t, name+"/master")
		if enslaved || len(t.List(dir+"/device/net")) > 1 && isRepresentor(t, name) {
			return class, never
		}
		return class, physical
	case slices.ContainsFunc(files, marksStack):
		return class, stacked
	case fabric.HasPrefix(name, neverNames) || strings.Contains(name, ":"): // eth0:1 is an address, not an interface
		return class, never
	case class == record.ClassIPoIB && !fabric.HasPrefix(name, stackedNames): // a partition, ib0.8001, has statistics of its own
		return class, plain
	case fabric.HasPrefix(name, stackedNames) || isVLANName(name) || kind != "" && kind != typeEthernet,
		slices.Contains([]string{"vlan", "bond", "bridge", "vxlan"}, ueventValue(t.Read(dir+"/uevent"), "DEVTYPE")):
		return class, stacked
	case fabric.HasPrefix(name, peerNames):
		return class, peer
	}
	return class, plain
}

func hasHardware(t Tree, netdev string) bool {
	return slices.Contains(t.List("class/net/"+netdev), "device")
}

func marksStack(file string) bool {
	return file == "bonding" || file == "bridge" || strings.HasPrefix(file, "lower_")
}

// isRepresentor recognises the switch's end of a virtual function, named pf0vf1 or c1pf0sf2.
func isRepresentor(t Tree, netdev string) bool {
	return strings.Contains(t.Read("class/net/"+netdev+"/phys_port_name"), "pf")
}

// bottomLevel returns the interfaces to count, without their counters.
func bottomLevel(t Tree, names []string) []evidence.Device {
	// A host may have a thousand veths, and their links tell them from hardware at one system call each.
	hardware := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return strings.Contains(t.Link("class/net/"+name), "/virtual/")
	})
	devices, lowest := lowestLevel(t, hardware)
	if lowest != physical && len(hardware) < len(names) {
		devices, _ = lowestLevel(t, names)
	}
	return withPartitions(t, devices, names)
}

// withPartitions adds the children of IPoIB interfaces. They are virtual, but their parent does not count their bytes.
func withPartitions(t Tree, devices []evidence.Device, names []string) []evidence.Device {
	parents := slices.DeleteFunc(slices.Clone(devices), func(d evidence.Device) bool { return d.Class != record.ClassIPoIB })
	for _, name := range names {
		if len(parents) == 0 || fabric.HasPrefix(name, peerNames) {
			continue
		}
		i := slices.IndexFunc(devices, func(d evidence.Device) bool { return d.Name == name })
		if i >= 0 && !isVLANName(name) {
			continue
		}
		if class, level := classify(t, name); class != record.ClassIPoIB || level > plain {
			continue
		}
		if i < 0 {
			i, devices = len(devices), append(devices, evidence.Device{Name: name, Class: record.ClassIPoIB})
		}
		link := t.Read("class/net/" + name + "/iflink")
		for _, parent := range parents {
			if strings.HasPrefix(name, parent.Name+".") || link != "" && link == t.Read("class/net/"+parent.Name+"/ifindex") {
				devices[i].Parent = parent.Name
			}
		}
	}
	return devices
}

// lowestLevel picks the lowest level of each class, and returns the lowest of all.
func lowestLevel(t Tree, names []string) ([]evidence.Device, level) {
	found := map[record.Class][]evidence.Device{}
	lowest := map[record.Class]level{record.ClassEthernet: stacked, record.ClassIPoIB: stacked}
	for _, name := range names {
		class, l := classify(t, name)
		if l < lowest[class] {
			lowest[class], found[class] = l, nil
		}
		if l == lowest[class] {
			found[class] = append(found[class], evidence.Device{Name: name, Class: class})
		}
	}
	return slices.Concat(found[record.ClassEthernet], found[record.ClassIPoIB]),
		min(lowest[record.ClassEthernet], lowest[record.ClassIPoIB])
}

// lowest returns the interfaces at the bottom of a bond, VLAN or bridge.
func lowest(t Tree, netdev string) (bottom []string) {
	for queue, seen := []string{netdev}, map[string]bool{netdev: true}; len(queue) > 0; queue = queue[1:] {
		leaf := true
		for _, file := range t.List("class/net/" + queue[0]) {
			lower, ok := strings.CutPrefix(file, "lower_")
			ok = ok && !hasHardware(t, queue[0])
			leaf = leaf && !ok
			if ok && !seen[lower] {
				queue, seen[lower] = append(queue, lower), true
			}
		}
		if leaf {
			bottom = append(bottom, queue[0])
		}
	}
	return bottom
}

// readNetdev completes an interface that bottomLevel found.
func readNetdev(t Tree, netdev evidence.Device) evidence.Device {
	dir := "class/net/" + netdev.Name
	netdev.ID = t.Read(dir + "/ifindex")
	netdev.Driver = module(t, dir)
	netdev.State = netdevState(t, netdev.Name)
	netdev.Bond = bondOf(t, netdev.Name)
	netdev.Counters = map[string]uint64{}
	readInto(netdev.Counters, t, dir+"/"+fabric.NetBytes.Dir, fabric.NetBytes.Names)
	return netdev
}

func netdevRate(t Tree, netdev string) uint64 { return rate(t.Read("class/net/"+netdev+"/speed"), 1e6) }

func netdevState(t Tree, netdev string) string {
	state := strings.ToLower(t.Read("class/net/" + netdev + "/operstate"))
	if state == "up" {
		return record.Active
	}
	return state
}

func isVLANName(name string) bool { return strings.Contains(name, ".") }
