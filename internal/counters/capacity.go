package counters

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// readPCIe returns the link of the PCI device behind a class device. A virtual function shows a width of 0 or 255, and no speed.
func readPCIe(t Tree, dir string) *record.PCIe {
	const widest = 32
	read := func(which string) (link record.PCIeLink, ok bool) {
		link.Lanes, _ = strconv.Atoi(t.Read(dir + "/device/" + which + "_link_width"))
		if link.Lanes < 1 || link.Lanes > widest {
			return link, false
		}
		speed, _, _ := strings.Cut(t.Read(dir+"/device/"+which+"_link_speed"), " ") // "16.0 GT/s PCIe"
		link.Gigatransfers = float64(rate(speed, 1e9)) / 1e9
		return link, link.Gigatransfers > 0
	}
	current, ok := read("current")
	if !ok {
		return nil
	}
	best, ok := read("max")
	if !ok {
		best = current
	}
	address := path.Base(t.Link(dir + "/device")) // "0000:41:00.1"
	return &record.PCIe{Card: strings.TrimSuffix(address, path.Ext(address)), Current: current, Best: best}
}

// bondOf returns the bond that an interface is a member of, or "".
func bondOf(t Tree, netdev string) string {
	link := t.Link("class/net/" + netdev + "/master")
	if link == "" || !slices.Contains(t.List("class/net/"+path.Base(link)), "bonding") {
		return ""
	}
	return path.Base(link)
}

// readBond gives a port that runs on a bond the rate of the members that send. The port itself shows that of one. A member
// that stands by is left out of the bond's own speed (drivers/net/bonding/bond_main.c).
func readBond(t Tree, port *evidence.Device) {
	if len(port.Netdevs) < 2 || port.LinkLayer != evidence.Ethernet {
		return
	}
	port.Bond = bondOf(t, port.Netdevs[0])
	if port.Bond == "" || port.State != record.Active {
		return
	}
	var working uint64
	for _, member := range port.Netdevs {
		if netdevState(t, member) == record.Active {
			working += netdevRate(t, member)
		}
	}
	if sum := min(working, netdevRate(t, port.Bond)); sum > 0 {
		port.RateBits = sum
	}
}

// managesNVSwitch recognises the InfiniBand ports through which a node reaches its own NVLink switches. Only root can read the
// mark in the card's product data, and that is slow, so only a card like theirs is asked.
func managesNVSwitch(t Tree, dir string, port *evidence.Device) bool {
	alike := port.LinkLayer == evidence.InfiniBand && port.Model == fabric.NVSwitchBridge && port.RateBits <= 100e9
	return alike && port.State != record.Down && strings.Contains(t.Read(dir+"/device/vpd"), "SW_MNG")
}
