package counters

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// ethernetHeader is what an interface counts for each packet on top of Soft-RoCE's own figure.
const ethernetHeader = 14

// separate takes off the bytes that two devices both counted, so that the classes do not overlap.
func separate(meters []*meter) {
	ports := where(meters, func(m *meter) bool { return m.Class == record.ClassRDMA })
	for _, m := range meters {
		switch {
		case m.InNetdev || mirrored(m, meters):
			links := linksOf(m, meters)
			if m.packets()[tx] != "" && m.source == nil {
				estimateFromPackets(m, links)
			}
			deduct(m, links)
		case m.Class != record.ClassRDMA:
			deduct(m, portsThatCount(m, ports))
		}
	}
}

// mirrored reports whether the interfaces of a port repeat its bytes. An uplink in switchdev mode counts the whole port, and
// without representors nothing else in sysfs tells that mode.
func mirrored(port *meter, meters []*meter) bool {
	if port.LinkLayer != evidence.Ethernet || port.Netdevs == nil || !fabric.Named(port.Driver).Is(fabric.UplinkCountsPort) {
		return false
	}
	const least, framing = 1 << 30, 1.05
	for dir, bytes := range port.bytes {
		var linkBytes uint64
		for _, link := range linksOf(port, meters) {
			linkBytes += link.bytes[dir]
		}
		if bytes < least || linkBytes < bytes || float64(linkBytes) > framing*float64(bytes) {
			return false
		}
	}
	return true
}

// linksOf returns the Ethernet interfaces that may carry a port. A paste seldom shows which, and then all may.
func linksOf(port *meter, meters []*meter) []*meter {
	ethernet := where(meters, func(m *meter) bool { return m.Class == record.ClassEthernet })
	named := where(ethernet, func(m *meter) bool { return slices.Contains(port.Netdevs, m.Name) })
	stackedOnUnknown := func(name string) bool { return fabric.HasPrefix(name, stackedNames) || isVLANName(name) }
	if named == nil && (len(port.Netdevs) == 0 || slices.ContainsFunc(port.Netdevs, stackedOnUnknown)) {
		return ethernet
	}
	return named
}

// portsThatCount returns the ports whose counter includes an interface's traffic: IPoIB is ordinary traffic to an
// InfiniBand port, and Slingshot counts the whole link.
func portsThatCount(netdev *meter, ports []*meter) []*meter {
	named := where(ports, func(port *meter) bool {
		return (netdev.Class == record.ClassIPoIB || fabric.Named(port.Driver).Is(fabric.NoVerbs)) &&
			(slices.Contains(port.Netdevs, netdev.Name) || slices.Contains(port.Netdevs, netdev.Parent))
	})
	if named != nil || netdev.Class != record.ClassIPoIB {
		return named
	}
	return where(ports, func(port *meter) bool {
		return (port.LinkLayer == evidence.InfiniBand || port.LinkLayer == "") && len(port.Netdevs) == 0 && !port.InNetdev &&
			!fabric.Named(port.Driver).Is(fabric.NoVerbs)
	})
}

// deduct takes a device's bytes off those that counted them too, the busiest first.
func deduct(part *meter, wholes []*meter) {
	for dir, bytes := range part.bytes {
		if packets, ok := part.rise(part.packets()[dir]); ok && bytes > 0 {
			bytes += packets * ethernetHeader
		}
		slices.SortStableFunc(wholes, func(a, b *meter) int { return cmp.Compare(b.bytes[dir], a.bytes[dir]) })
		for _, whole := range wholes {
			share := min(bytes, whole.bytes[dir])
			// When the part is unknown, the whole holds some of it that cannot be taken off.
			whole.estimated = whole.estimated || share > 0 || !part.known[dir] && whole.bytes[dir] > 0
			whole.bytes[dir] -= share
			bytes -= share
		}
	}
}

// estimateFromPackets gives bytes to Soft-RoCE on kernels that count only its packets: its share of the link's packets
// is taken as its share of the link's bytes.
func estimateFromPackets(port *meter, links []*meter) {
	for dir := range port.bytes {
		packets, ok := port.rise(port.packets()[dir])
		all, haveAll := port.rise(linkPackets[dir])
		var linkBytes uint64
		for _, link := range links {
			linkBytes += link.bytes[dir]
			haveAll = haveAll && link.known[dir]
		}
		switch {
		case ok && packets == 0:
			port.known[dir] = true
		case ok && haveAll && links != nil:
			packets = min(packets, all) // loopback raises the port's count and not the link's
			size := float64(linkBytes)/float64(max(all, 1)) - ethernetHeader
			port.bytes[dir], port.known[dir] = uint64(min(max(size, 0), largestPacket(port))*float64(packets)), true
		}
	}
	port.estimated = true
}

// largestPacket bounds the estimate where TCP's offloaded segments raise the link's average: a payload is a power of two
// that fits the link, and 4096 at most.
func largestPacket(port *meter) float64 {
	const headers = 60 // IPv4, UDP, base and RDMA transport headers, and the checksum
	payload := uint64(4096)
	for mtu, ok := port.Counters[linkMTU]; ok && payload > 256 && payload+headers > mtu; {
		payload /= 2
	}
	return float64(payload + headers)
}
