package counters

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// meter is one device between two snapshots.
type meter struct {
	*evidence.Device                  // the later reading, if there is one
	before, after    *evidence.Device // either may be nil

	source    *fabric.Source // nil if the device counts no bytes
	bytes     [2]uint64
	known     [2]bool
	estimated bool
	caveats   []record.Caveat
	restarted bool // the two readings are of different lives of the device
}

func (m *meter) complete() bool { return m.known[tx] && m.known[rx] }

// measure computes the device's own bytes, before any that another device also counted are taken off.
func (m *meter) measure(rebooted bool) {
	m.source = m.chooseSource()
	if m.before == nil || m.after == nil {
		return
	}
	m.restarted = rebooted || differ(m.before.ID, m.after.ID)
	switch {
	case m.restarted:
		m.caveats = append(m.caveats, record.Reset)
	case m.source != nil:
		for dir := range m.bytes {
			m.bytes[dir], m.known[dir] = m.count(m.source.Names[dir])
		}
	case m.before.State == record.Down && m.after.State == record.Down: // an unused second adapter needs no counter
		m.known = [2]bool{true, true}
	}
}

// chooseSource returns the best source that both readings have.
func (m *meter) chooseSource() (best *fabric.Source) {
	if m.Class != record.ClassRDMA {
		if fabric.NetBytes.Directions(m.Counters) == 0 {
			return nil
		}
		return &fabric.NetBytes
	}
	most := 0
	sources := fabric.Named(m.driver()).Sources
	for i, s := range sources {
		if n := min(s.Directions(m.Counters), s.Directions(cmp.Or(m.before, m.after).Counters)); n > most {
			best, most = &sources[i], n
		}
	}
	return best
}

// driver looks at both readings, since a read that hung leaves little more than a name.
func (m *meter) driver() string { return cmp.Or(m.Driver, cmp.Or(m.before, m.after).Driver) }

// packets returns the names of a software device's counters of packets.
func (m *meter) packets() []string { return fabric.Named(m.Driver).Packets[:] }

// count returns the bytes of one direction.
func (m *meter) count(names []string) (bytes uint64, known bool) {
	for i, name := range names {
		was, had := m.before.Counters[name]
		now, has := m.after.Counters[name]
		full := now == math.MaxUint64 || now == math.MaxUint32 && was <= now && m.source.Width == fabric.MayStick
		switch {
		case !had || !has:
			if i == 0 {
				return 0, false
			}
			continue
		case full:
			m.caveats, m.estimated = append(m.caveats, record.Saturated), true
			if was == now || now == math.MaxUint64 {
				return 0, false
			}
		case now < was && m.source.Width == fabric.Wraps && was <= math.MaxUint32:
			now += 1 << 32
			m.estimated = true // it may have gone round more than once
		case now < was:
			m.caveats = append(m.caveats, record.Reset)
			return 0, false
		}
		bytes += (now - was) * m.source.Unit
	}
	return bytes, true
}

// rise returns by how much a counter of packets grew.
func (m *meter) rise(name string) (uint64, bool) {
	if m.before == nil || m.after == nil || m.restarted {
		return 0, false
	}
	was, had := m.before.Counters[name]
	now, has := m.after.Counters[name]
	if !had || !has || now < was {
		return 0, false
	}
	return now - was, true
}

func (m *meter) flow() record.Flow {
	flow := record.UnknownFlow()
	if m.known[tx] {
		flow.TxBytes = new(m.bytes[tx])
	}
	if m.known[rx] {
		flow.RxBytes = new(m.bytes[rx])
	}
	switch {
	case m.complete() && m.estimated:
		flow.Basis = record.Estimated
	case m.complete():
		flow.Basis = record.Measured
	}
	return flow.With(m.caveats...)
}

// describe returns the device as the record shows it.
func (m *meter) describe(seconds float64) record.Device {
	earlier := cmp.Or(m.before, m.after)
	d := record.Device{
		Name: m.Name, Class: m.Class, Driver: record.Known(m.driver()), Traffic: m.flow(), Counters: []record.Counter{},
		State: record.Known(cmp.Or(m.State, earlier.State)), LinkLayer: record.Known(cmp.Or(m.LinkLayer, earlier.LinkLayer)),
		RateBits: record.Known(m.RateBits), Model: record.Known(m.Model), Bond: record.Known(m.Bond), PCIe: m.PCIe,
	}
	add := func(names []string, unit *int) {
		for _, name := range names {
			c := record.Counter{Name: name, UnitBytes: unit, Before: raw(m.before, name), After: raw(m.after, name)}
			if c.Before != nil || c.After != nil {
				d.Counters = append(d.Counters, c)
			}
		}
	}
	if m.source != nil {
		add(slices.Concat(m.source.Names[:]...), new(int(m.source.Unit)))
	}
	add(slices.Concat(m.packets(), linkPackets[:]), nil)
	if m.before != nil && m.after != nil && !m.restarted {
		m.describeErrors(&d, seconds)
	}
	return d
}

func raw(d *evidence.Device, name string) *string {
	if d == nil {
		return nil
	}
	if n, ok := d.Counters[name]; ok {
		return new(strconv.FormatUint(n, 10))
	}
	return nil
}
