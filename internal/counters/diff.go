package counters

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Usage is what happened between two snapshots.
type Usage struct {
	Traffic record.Traffic
	Devices []record.Device
	Storage []record.Storage
}

// Diff turns two snapshots of one node into bytes. If either is nil, the devices are the other's and their traffic is unknown.
//
// A flow with the caveat saturated, reset or devices_missing is a lower bound. A flow that lacks either direction has the
// basis unknown.
func Diff(before, after *evidence.Snapshot) Usage {
	if before == nil && after == nil {
		return Usage{Traffic: record.UnknownTraffic()}
	}
	meters := pairDevices(before, after)
	rebooted := before != nil && after != nil && differ(before.BootID, after.BootID)
	for _, m := range meters {
		m.measure(rebooted)
	}
	separate(meters)

	seconds := 0.0
	if before != nil && after != nil && !before.Time.IsZero() {
		seconds = after.Time.Sub(before.Time).Seconds()
	}
	usage := Usage{Devices: make([]record.Device, len(meters))}
	for i, m := range meters {
		usage.Devices[i] = m.describe(seconds)
	}
	flow := func(class record.Class) record.Flow {
		unseen := func(s *evidence.Snapshot) bool { return s != nil && slices.Contains(s.Unseen, class) }
		return total(where(meters, func(m *meter) bool { return m.Class == class }), unseen(before) || unseen(after))
	}
	usage.Traffic = record.Traffic{
		RDMA: flow(record.ClassRDMA), Ethernet: flow(record.ClassEthernet), IPoIB: flow(record.ClassIPoIB),
	}
	if before != nil && after != nil && !rebooted {
		usage.Storage = storageUsed(before.Storage, after.Storage)
	}
	return usage
}

// differ reports whether two values are both known, and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// pairDevices finds each device's two readings: by identity, which survives a rename, or else by name.
func pairDevices(before, after *evidence.Snapshot) []*meter {
	var earlier, later []evidence.Device
	if before != nil {
		earlier = before.Devices
	}
	if after != nil {
		later = after.Devices
	}
	meters := make([]*meter, 0, len(later))
	for i := range later {
		meters = append(meters, &meter{Device: &later[i], after: &later[i]})
	}
	taken := make([]bool, len(earlier))
	for _, key := range []func(*evidence.Device) string{
		func(d *evidence.Device) string { return d.Name + " " + d.ID },
		func(d *evidence.Device) string { return d.ID },
		func(d *evidence.Device) string { return d.Name },
	} {
		free := map[deviceKey]int{}
		for i := range earlier {
			if k := key(&earlier[i]); k != "" && !taken[i] {
				free[deviceKey{earlier[i].Class, k}] = i
			}
		}
		for _, m := range meters {
			if len(free) == 0 {
				break
			}
			if i, ok := free[deviceKey{m.Class, key(m.Device)}]; ok && m.before == nil && !taken[i] {
				m.before, taken[i] = &earlier[i], true
			}
		}
	}
	for i := range earlier {
		if taken[i] {
			continue
		}
		// A paste may name its one device of a class only once.
		alone := where(meters, func(m *meter) bool { return m.Class == earlier[i].Class && m.before == nil })
		if len(alone) == 1 && (alone[0].Name == Unnamed || earlier[i].Name == Unnamed) {
			alone[0].before = &earlier[i]
		} else {
			meters = append(meters, &meter{Device: &earlier[i], before: &earlier[i]})
		}
	}
	return meters
}

func where(meters []*meter, keep func(*meter) bool) (kept []*meter) {
	for _, m := range meters {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// total sums one class. A device without a figure does not cost the others theirs: their sum stands as a lower bound,
// unless it is zero and so says nothing.
func total(meters []*meter, unseen bool) record.Flow {
	if len(meters) == 0 && unseen {
		return record.UnknownFlow()
	}
	var sum meter
	var missing [2]bool
	for _, m := range meters {
		for dir := range m.bytes {
			sum.bytes[dir] += m.bytes[dir]
			missing[dir] = missing[dir] || !m.known[dir]
		}
		sum.estimated = sum.estimated || m.estimated
		sum.caveats = append(sum.caveats, m.caveats...)
	}
	moved := slices.ContainsFunc(meters, func(m *meter) bool { return m.complete() && m.bytes != [2]uint64{} })
	for dir := range missing {
		sum.known[dir] = !missing[dir] || sum.bytes[dir] > 0 || moved
		if missing[dir] && sum.known[dir] {
			sum.estimated = true
			sum.caveats = append(sum.caveats, record.DevicesMissing)
		}
	}
	return sum.flow()
}
