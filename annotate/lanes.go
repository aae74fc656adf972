package annotate

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// rankNode is the node that a rank ran on.
type rankNode struct {
	name     *string
	devices  []evidence.Device
	measured *record.Node // or nil
}

// over returns where the wanted lanes send a rank's bytes. A TCP lane beside an RDMA lane of its library is a spare.
func (n *rankNode) over(lanes []evidence.Lane, wanted func(evidence.Lane) bool) offNode {
	w := offNode{unknown: !slices.ContainsFunc(lanes, wanted)}
	for _, lane := range lanes {
		if !wanted(lane) {
			continue
		}
		path, beside := fabric.LanePathOn(lane, n.devices), -1
		if path == record.PathTCP && !lane.Sole && library.Named(lane.Library).Has(profile.SpareLanes) {
			beside = slices.IndexFunc(lanes, func(l evidence.Lane) bool {
				return wanted(l) && l.Library == lane.Library && fabric.LanePath(l) == record.PathRDMA
			})
		}
		if beside >= 0 {
			w.fastSpare = w.fastSpare || n.mayShare(lane.Device, lanes[beside].Device)
			continue
		}
		w.add(path)
		w.inferred = w.inferred || lane.Inferred
	}
	return w
}

// mayShare reports whether a spare lane's interface is fast enough for a share of a port's messages, and not known to be idle.
// One that is not listed is a bond or a VLAN, and may lie on any that is.
func (n *rankNode) mayShare(spare, port string) bool {
	const bondMembers = 2
	rate := record.Or(n.device(port), evidence.Device{}).RateBits
	carries := func(d *evidence.Device, links uint64) bool {
		return (d.RateBits == 0 || d.RateBits*links*advice.SpareLaneRatio >= rate) && !n.idle(d.Name)
	}
	if d := n.device(spare); d != nil {
		return carries(d, 1)
	}
	isInterface := func(d evidence.Device) bool { return d.Class != record.ClassRDMA }
	return !slices.ContainsFunc(n.devices, isInterface) ||
		slices.ContainsFunc(n.devices, func(d evidence.Device) bool { return isInterface(d) && carries(&d, bondMembers) })
}

func (n *rankNode) device(name string) *evidence.Device {
	if i := slices.IndexFunc(n.devices, func(d evidence.Device) bool { return d.Name == name }); i >= 0 {
		return &n.devices[i]
	}
	return nil
}

// idle reports whether an interface is known to have had next to none of its node's TCP.
func (n *rankNode) idle(name string) bool {
	if n.measured == nil {
		return false
	}
	i := slices.IndexFunc(n.measured.Devices, func(d record.Device) bool { return d.Name == name })
	if i < 0 {
		return false
	}
	v, all := volumeOf(n.measured.Devices[i].Traffic), volumeOf(n.measured.Traffic.Ethernet, n.measured.Traffic.IPoIB)
	return v.complete && v.tx+v.rx < (1-advice.NearlyAll)*(all.tx+all.rx)
}

// lanes lists each lane that a rank may use once.
func (c *rankContext) lanes(f *evidence.Facts, node *rankNode) []record.Lane {
	var lanes []record.Lane
	for i, l := range f.Lanes {
		twin := l
		twin.Sole = !l.Sole
		if openmpi.LostSelection(f, l) || slices.Contains(f.Lanes[:i], twin) {
			continue
		}
		lane := record.Lane{
			Library: l.Library, Transport: l.Transport, Device: record.Known(l.Device), Use: l.Use,
			Scope: record.Known(l.Scope), Path: fabric.LanePathOn(l, node.devices),
		}
		if c.oneNode {
			lane.Path = record.PathLocal
		}
		lanes = append(lanes, lane)
	}
	if lanes == nil && f.PML != "" && openmpi.LaneLibrary(f) == "" {
		return []record.Lane{}
	}
	return lanes
}
