package counters

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// linkPackets are those of the interfaces below a software device, which say how much of their bytes is RDMA.
var linkPackets = [2]string{"tx_packets", "rx_packets"}

const linkMTU = "mtu"

// readPort reads one port of an RDMA device. It publishes what it has before each read that may go to firmware, since such
// a read can hang.
func readPort(t Tree, device, number string, publish func(evidence.Device)) {
	dir := "class/infiniband/" + device
	portDir := dir + "/ports/" + number
	port := evidence.Device{Name: device + ":" + number, Class: record.ClassRDMA}
	port.Driver = identify(t, dir, device, portDir)
	publish(port)

	if guid := t.Read(dir + "/node_guid"); strings.Trim(guid, "0:") != "" {
		port.ID = guid + "/" + number
	}
	state := t.Read(portDir + "/state") // "4: ACTIVE"
	port.State = strings.ToLower(state[strings.LastIndexByte(state, ' ')+1:])
	port.LinkLayer = strings.ToLower(t.Read(portDir + "/link_layer"))
	if port.State == record.Active { // one that is down shows a rate too
		gigabits, _, _ := strings.Cut(t.Read(portDir+"/rate"), " ") // "2.5 Gb/sec (1X SDR)"
		port.RateBits = rate(gigabits, 1e9)
	}
	port.IWARP = isIWARP(t, dir)
	port.Netdevs = portNetdevs(t, dir, number, port.LinkLayer)
	port.InNetdev = inNetdev(t, dir, &port)
	publish(port)

	port.Counters = readBytes(t, portDir, &port)
	publish(port)

	port.Model, port.PCIe = t.Read(dir+"/hca_type"), readPCIe(t, dir)
	port.Internal = managesNVSwitch(t, dir, &port)
	readBond(t, &port)
	publish(port)

	readErrors(t, portDir, "hw_counters", &port)
	publish(port)
}

// repeatsAnother reports whether a port's bytes are already in another port's counter.
func repeatsAnother(t Tree, device, number string) bool {
	dir := "class/infiniband/" + device
	return strings.HasPrefix(device, fabric.ManagementDevice) ||
		len(t.List(dir+"/device/physfn/infiniband")) > 0 && fabric.Named(module(t, dir)).Is(fabric.PFCountsPort) &&
			strings.EqualFold(t.Read(dir+"/ports/"+number+"/link_layer"), evidence.InfiniBand)
}

// readAdapter reads an adapter that is no verbs device.
func readAdapter(t Tree, driver, device string, publish func(evidence.Device)) {
	dir := "class/" + driver + "/" + device
	port := evidence.Device{Name: device, Class: record.ClassRDMA, Driver: driver, Netdevs: t.List(dir + "/device/net")}
	if len(port.Netdevs) > 0 {
		port.State, port.RateBits = netdevState(t, port.Netdevs[0]), netdevRate(t, port.Netdevs[0])
	}
	publish(port)
	port.Counters = readBytes(t, dir, &port)
	publish(port)
	port.PCIe = readPCIe(t, dir)
	readErrors(t, dir, fabric.Named(driver).Sources[0].Dir, &port)
	publish(port)
}

// readBytes reads the driver's sources until one answers in both directions.
func readBytes(t Tree, dir string, port *evidence.Device) map[string]uint64 {
	values, driver := map[string]uint64{}, fabric.Named(port.Driver)
	for _, s := range driver.Sources {
		if s.Dir == "" {
			ReadVport(values, t, port.Netdevs)
		} else {
			readInto(values, t, dir+"/"+s.Dir, s.Names)
		}
		if s.Directions(values) == 2 && !driver.Is(fabric.FlakyReads) {
			break
		}
	}
	if driver.Packets[tx] != "" {
		readInto(values, t, dir+"/hw_counters", [2][]string{driver.Packets[:]})
		readLinkPackets(values, t, port.Netdevs)
	}
	return values
}

// ReadVport adds the RDMA bytes that `ethtool -S` shows for some interfaces.
func ReadVport(values map[string]uint64, t Tree, netdevs []string) {
	for _, netdev := range netdevs {
		stats := t.Ethtool(netdev)
		for _, name := range slices.Concat(fabric.VportBytes.Names[tx], fabric.VportBytes.Names[rx]) {
			if n, ok := stats[name]; ok {
				values[name] += n
			}
		}
	}
}

func readLinkPackets(values map[string]uint64, t Tree, netdevs []string) {
	for _, netdev := range netdevs {
		for _, name := range linkPackets {
			if n, ok := Number(t.Read("class/net/" + netdev + "/statistics/" + name)); ok {
				values[name] += n
			}
		}
		if n, ok := Number(t.Read("class/net/" + netdev + "/mtu")); ok {
			values[linkMTU] = n
		}
	}
}

// portNetdevs returns the bottom-level interfaces on a port's link.
func portNetdevs(t Tree, dir, number, linkLayer string) []string {
	if linkLayer != evidence.InfiniBand {
		// The first GID names the interface that a RoCE port is bound to, which may be a bond or a VLAN.
		if top := cmp.Or(t.Read(dir+"/parent"), t.Read(dir+"/ports/"+number+"/gid_attrs/ndevs/0")); top != "" {
			return lowest(t, top)
		}
	}
	port, _ := strconv.ParseUint(number, 10, 8)
	return slices.DeleteFunc(t.List(dir+"/device/net"), func(netdev string) bool {
		// Ports of one PCI function differ in dev_port or, on old kernels, in dev_id.
		devPort, _ := strconv.ParseUint(t.Read("class/net/"+netdev+"/dev_port"), 10, 16)
		devID, _ := strconv.ParseUint(t.Read("class/net/"+netdev+"/dev_id"), 0, 16)
		return cmp.Or(devPort, devID)+1 != port
	})
}

// inNetdev reports whether the statistics of a port's interfaces include its RDMA traffic. Besides software devices, that
// is so where the Ethernet driver reports the physical port.
func inNetdev(t Tree, dir string, port *evidence.Device) bool {
	driver := fabric.Named(port.Driver)
	switch {
	case port.LinkLayer == evidence.Ethernet && driver.Is(fabric.PFCountsPort):
		return t.Link(dir+"/device/virtfn0") != ""
	case port.LinkLayer == evidence.Ethernet && driver.Is(fabric.UplinkCountsPort):
		netdevs := t.List(dir + "/device/net")
		return len(netdevs) > 1 && slices.ContainsFunc(netdevs, func(netdev string) bool { return isRepresentor(t, netdev) })
	}
	return driver.Is(fabric.Software)
}
