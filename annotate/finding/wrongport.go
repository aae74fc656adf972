package finding

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/profile"
	"jobwire/internal/record"
)

// jobPort is an active RDMA port, summed over the nodes that have it.
type jobPort struct {
	*record.Device
	hosts []string
	rate  uint64 // the highest
	bytes float64
}

func (j *Job) ports() (ports []*jobPort) {
	byName := map[string]*jobPort{}
	for n, d := range j.devices {
		if d.Class != record.ClassRDMA || record.Or(d.State, record.Active) != record.Active {
			continue
		}
		p := byName[d.Name]
		if p == nil {
			p = &jobPort{Device: d}
			byName[d.Name], ports = p, append(ports, p)
		}
		p.hosts, p.bytes = append(p.hosts, record.Or(n.Name, "")), p.bytes+bytesOf(d.Traffic)
		p.rate = max(p.rate, record.Or(d.RateBits, 0))
	}
	return ports
}

func (p *jobPort) isFabric() bool { return record.Or(p.Role, "") == record.RoleFabric }

// outranks reports whether messages would clearly be better off on p than on another port.
func (p *jobPort) outranks(other *jobPort) bool {
	if p.isFabric() != other.isFabric() {
		return p.isFabric()
	}
	return len(p.hosts) >= len(other.hosts) && record.Or(p.LinkLayer, "") == record.Or(other.LinkLayer, "") &&
		other.rate != 0 && p.rate >= advice.FasterLink*other.rate
}

func (p *jobPort) idle() bool {
	return p.Traffic.Basis != record.Unknown && p.bytes < advice.QuietBytes*float64(len(p.hosts))
}

// wrongPort finds RDMA that did not take the best way that the nodes have. Lanes say which ports it took. Without them the bytes
// do, unless they may be storage.
func wrongPort(j *Job) *diagnosis {
	if j.Verdict.Path != record.PathRDMA {
		return nil
	}
	ports, named := j.ports(), false
	for _, l := range j.launches {
		used, library := l.portsOfLanes(ports)
		if d := outranked(used, ports, library); d != nil {
			return d
		}
		named = named || used != nil
	}
	if named || !j.RDMAInBulk {
		return nil
	}
	return outranked(slices.DeleteFunc(slices.Clone(ports), (*jobPort).idle), ports, "")
}

// portsOfLanes returns the ports that a launch's RDMA lanes name, and the library of one such lane.
func (l *launch) portsOfLanes(ports []*jobPort) (used []*jobPort, library string) {
	if l.Negligible || l.Path != record.PathRDMA || ports == nil {
		return nil, ""
	}
	seen := map[string]bool{}
	for i := range l.Ranks {
		for _, lane := range l.Ranks[i].Lanes {
			if lane.Path != record.PathRDMA || lane.Device == nil || seen[*lane.Device] {
				continue
			}
			seen[*lane.Device] = true
			for _, p := range ports {
				if fabric.NamesPort(*lane.Device, p.Name) {
					used, library = append(used, p), lane.Library
				}
			}
		}
	}
	return used, library
}

// outranked diagnoses ports in use if another outranks them all, or if verbs drove only ports that have a better way.
func outranked(used, ports []*jobPort, name string) *diagnosis {
	if len(used) == 0 {
		return nil
	}
	var better []string
	for _, p := range ports {
		if !slices.ContainsFunc(used, func(u *jobPort) bool { return !p.outranks(u) }) {
			better = append(better, p.Name)
		}
	}
	suitsVerbs := func(p *jobPort) bool { return !fabric.Named(record.Or(p.Driver, "")).Is(fabric.SlowVerbs) }
	var message advice.Message
	switch p := used[0]; {
	case better == nil && library.Named(name).Has(profile.OnlyVerbs) && !slices.ContainsFunc(used, suitsVerbs):
		message = advice.Setup{Library: library.Named(name).Advice}.Message("link-slow", advice.ThroughVerbs)
	case better == nil:
		return nil
	case p.isFabric():
		message = advice.SlowerPort(better)
	default:
		message = advice.WrongPort(better)
	}
	d := &diagnosis{message: message, severity: record.Warning, subject: used[0].Name, detail: strings.Join(better, ", "),
		library: name}
	text := d.subject + " carried " + humanize.IBytes(uint64(used[0].bytes/2))
	for _, host := range used[0].hosts {
		d.where = append(d.where, observed(host, text))
	}
	return d
}
