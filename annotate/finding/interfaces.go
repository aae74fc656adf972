package finding

import (
	"cmp"
	"maps"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

func hasOnlySockets(name string) bool { return library.Named(name).Objects.SocketsOnly }

// netdev is an interface that is up on every node of a launch.
type netdev struct {
	onFabric bool
	rate     uint64 // the lowest
}

// netdevs returns the interfaces that all nodes of a launch have. A bond stands for its members.
func (l *launch) netdevs() map[string]netdev {
	all, nodes := map[string]netdev{}, map[string]int{}
	for _, part := range l.Parts {
		devices := record.Or(cmp.Or(part.Node.After, part.Node.Before, part.After), evidence.Snapshot{}).Devices
		onNode := map[string]netdev{}
		for _, d := range devices {
			if d.Class == record.ClassRDMA || d.State != record.Active {
				continue
			}
			isItsPort := func(port evidence.Device) bool {
				p := l.job.Ports.Of(&port)
				return p != nil && p.Role == record.RoleFabric && slices.Contains(port.Netdevs, d.Name)
			}
			name := cmp.Or(d.Bond, d.Name)
			fabric := onNode[name].onFabric || d.Class == record.ClassIPoIB || slices.ContainsFunc(devices, isItsPort)
			onNode[name] = netdev{fabric, onNode[name].rate + d.RateBits}
		}
		for name, d := range onNode {
			if nodes[name]++; nodes[name] > 1 {
				d = netdev{d.onFabric && all[name].onFabric, min(d.rate, all[name].rate)}
			}
			all[name] = d
		}
	}
	maps.DeleteFunc(all, func(name string, _ netdev) bool { return nodes[name] < len(l.Parts) || !advice.PlainList(name) })
	return all
}

// socketsOnly judges the interface of a library that has only TCP.
func socketsOnly(l *launch) *diagnosis {
	where := l.collectivesOnTCP()
	if where == nil || !hasOnlySockets(where[0].Library) {
		return nil
	}
	name := l.interfaceOf(where[0].Library)
	all := l.netdevs()
	used, known := all[name]
	best := name
	for _, other := range slices.Sorted(maps.Keys(all)) {
		a, b := all[other], all[best]
		if a.onFabric && !b.onFabric || a.onFabric == b.onFabric && b.rate > 0 && a.rate >= advice.FasterLink*b.rate {
			best = other
		}
	}
	var d *diagnosis
	switch {
	case !known: // a VLAN, or a container's
		d = diagnose(advice.SocketsOnly.With(advice.UnknownInterface), record.Info, where)
	case best == name && l.job.hardware.Present():
		d = diagnose(advice.SocketsOnly, record.Info, where)
	case best == name:
		return nil
	case all[best].onFabric && !used.onFabric:
		d = diagnose(advice.OffFabric.OnInterface(best), record.Warning, where)
	default:
		d = diagnose(advice.SlowInterface.OnInterface(best), record.Warning, where)
	}
	d.subject, d.detail = cmp.Or(name, "an unknown interface"), best
	return d
}

// interfaceOf returns the first interface that a library's lanes name, or "".
func (l *launch) interfaceOf(name string) string {
	for i := range l.Ranks {
		for _, lane := range l.Ranks[i].Lanes {
			if lane.Library == name && lane.Path == record.PathTCP && lane.Device != nil {
				return *lane.Device
			}
		}
	}
	return ""
}
