package counters

import (
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// readErrors fills in the error counters of the port whose folder is dir. The driver's own are in a folder below it.
func readErrors(t Tree, dir, driverDir string, port *evidence.Device) {
	driver := fabric.Named(port.Driver)
	port.Errors = map[string]uint64{}
	note := func(c fabric.ErrorCounter, n uint64) {
		port.Checked++
		if n > 0 || zeroTells(c.Counts) {
			port.Errors[c.Name] = n
		}
	}
	read := func(dir string, counters []fabric.ErrorCounter) {
		for _, c := range counters {
			if n, ok := Number(t.Read(dir + "/" + c.Name)); ok {
				note(c, n)
			}
		}
	}
	read(dir+"/counters", fabric.StandardErrors)
	read(dir+"/"+driverDir, driver.Errors)

	if driver.Pauses != nil && port.LinkLayer == evidence.Ethernet && port.State == record.Active {
		for _, netdev := range port.Netdevs {
			stats := t.Ethtool(netdev)
			for _, c := range driver.Pauses {
				if n, ok := stats[c.Name]; ok { // A bond's pauses are the mean of its members'.
					note(c, port.Errors[c.Name]+n/uint64(len(port.Netdevs)))
				}
			}
		}
	}

	sent := driver.Sent
	if sent == nil {
		sent = []string{"counters/port_xmit_packets"}
	}
	for _, file := range sent {
		if n, ok := Number(t.Read(dir + "/" + file)); ok {
			port.Packets = new(record.Or(port.Packets, 0) + n)
		}
	}
}

// zeroTells reports whether a counter that stands at zero shows that nothing was lost, or that nothing was paused.
func zeroTells(e fabric.Event) bool {
	return e.LosesPacket() && e != fabric.Drop || e.PausedSeconds() > 0
}

// describeErrors adds the counters that rose, and what they are as a share of the packets and of the time.
func (m *meter) describeErrors(d *record.Device, seconds float64) {
	if m.before.Checked == 0 || m.after.Checked == 0 {
		return
	}
	d.Errors = []record.PortError{}
	if len(m.after.Errors) == 0 {
		return
	}
	packets := m.packetsMoved()
	for _, c := range fabric.Named(m.Driver).ErrorCounters() {
		was, had := m.before.Errors[c.Name]
		now, has := m.after.Errors[c.Name]
		// When fewer were read before, an unlisted counter may have been unreadable and not zero.
		if !has || now < was || !had && m.before.Checked < m.after.Checked {
			continue
		}
		if now > was {
			d.Errors = append(d.Errors, record.PortError{Name: c.Name, Kind: c.Counts.Kind(), Count: now - was})
		}
		// One loss raises several counters, so the highest stands for all.
		switch rise := float64(now - was); {
		case c.Counts.LosesPacket() && packets > 0:
			d.LostShare = new(max(record.Or(d.LostShare, 0), min(1, rise/packets)))
		case c.Counts.PausedSeconds() > 0 && seconds > 0:
			d.PausedShare = new(max(record.Or(d.PausedShare, 0), min(1, rise*c.Counts.PausedSeconds()/seconds)))
		}
	}
}

// packetsMoved returns the packets of a port's fuller direction. Those that were not counted are taken to be of full size.
func (m *meter) packetsMoved() float64 {
	const fullSize = 4096
	packets := max(m.bytes[tx], m.bytes[rx]) / fullSize
	if was, now := m.before.Packets, m.after.Packets; was != nil && now != nil && *now > *was {
		packets = max(*now-*was, m.bytes[rx]/fullSize)
	}
	return float64(packets)
}
