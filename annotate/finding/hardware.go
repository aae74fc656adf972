package finding

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// Hardware is what is known of the job's fabric.
type Hardware struct {
	Active  int  // nodes with an active port
	Absent  bool // every node was looked at, and none has a cabled port
	Guessed bool // Absent rests on a guess about some port
	Down    bool // there is a fabric, and no node can use it

	drivers []*fabric.Driver
	dead    map[string][]observation // the ports that have lost their link, by node
	cutOff  map[string]bool          // the nodes that are left with none
}

// Present reports whether there is a working fabric, by the counters or by the log.
func (h Hardware) Present() bool { return len(h.drivers) > 0 }

func (h *Hardware) add(driver *fabric.Driver) {
	if !slices.Contains(h.drivers, driver) {
		h.drivers = append(h.drivers, driver)
	}
}

// survey asks the counters, and the logs unless the counters have shown ports.
func (j *Job) survey() Hardware {
	h := Hardware{dead: map[string][]observation{}, cutOff: map[string]bool{}}
	counted := len(j.Nodes) > 0
	for _, n := range j.Nodes {
		h.addNode(&n, j.Ports)
		counted = counted && (n.Traffic.RDMA.TxBytes != nil || slices.ContainsFunc(n.Devices, isPort) || n.Status == record.SameHost)
	}
	if len(j.Ports) == 0 {
		for _, l := range j.launches {
			h.addLogged(l)
		}
	}
	h.Down = !h.Present() && len(h.cutOff) > 0
	h.Absent, h.Guessed = counted && !h.Present() && !h.Down, len(j.Ports) > 0 && !j.RolesSet
	return h
}

func isPort(d record.Device) bool { return d.Class == record.ClassRDMA }

func (h *Hardware) addNode(n *record.Node, ports fabric.Ports) {
	name, works, active := record.Or(n.Name, ""), false, false
	for i := range n.Devices {
		d := &n.Devices[i]
		switch port := ports.Described(d); {
		case port == nil || port.Role != record.RoleFabric || !port.Cabled:
		case record.Or(d.State, record.Active) == record.Active: // pasted counters have no state
			works, active = true, active || d.State != nil
			h.add(port.ServedAs())
		default:
			o := observed(name, d.Name+" is "+*d.State)
			o.Device = d.Name
			h.dead[name] = append(h.dead[name], o)
		}
	}
	if active {
		h.Active++
	}
	if !works && h.dead[name] != nil {
		h.cutOff[name] = true
	}
}

// addLogged adds the devices behind the messages that only a node with an RDMA device prints.
func (h *Hardware) addLogged(l *launch) {
	for _, s := range l.find(evidence.OpenibProbed, evidence.CPCSkipped, evidence.NoCPC, evidence.DeviceFailed,
		evidence.IBNotAllowed, evidence.UCXDeviceFound) {
		h.add(fabric.Behind(s.Device))
	}
	for _, port := range filter(l.find(evidence.PortListed), isActive) {
		h.add(fabric.Behind(port.Device))
	}
	for i := range l.Ranks {
		rank := &l.Ranks[i]
		if rank.Path == record.PathRDMA || rank.Path == record.PathMixed {
			h.add(driverOf(rank))
		}
	}
	printed := func(o observation) bool { return o.Reason != evidence.Listed }
	if !h.Present() && slices.ContainsFunc(l.find(evidence.Memlock, evidence.OutOfMemory, evidence.IPoIBLane), printed) {
		h.add(fabric.Behind(""))
	}
}

// driverOf returns the driver behind the lane or the MTL of a rank on RDMA.
func driverOf(rank *record.Rank) *fabric.Driver {
	if i := slices.IndexFunc(rank.Lanes, func(l record.Lane) bool { return l.Path == record.PathRDMA }); i >= 0 {
		lane := rank.Lanes[i]
		return fabric.Behind(cmp.Or(fabric.Behind(record.Or(lane.Device, "")).Name, lane.Transport))
	}
	return fabric.Find(func(d *fabric.Driver) bool {
		return d.MTL != "" && d.MTL != fabric.OFI && d.MTL == record.Or(rank.MTL, "")
	})
}
