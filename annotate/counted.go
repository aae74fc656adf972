package annotate

import (
	"cmp"
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// counted is what counters show of a job or of one launch.
type counted struct {
	all  volumes // as counted: may confirm a log, or show that a class was quiet
	rest volumes // less storage's payload: the most that may have been the job's
	own  volumes // less storage, on unshared nodes or from the job's own sockets: may contradict a log, or stand in for one

	tcpSeconds float64 // for how long TCP must have kept the busiest interface busy, at its full speed
	split      bool    // some nodes have a working port of the fabric and some have none, so RDMA cannot have served them all
}

// count sums the nodes that were measured.
func count(nodes []record.Node, seconds float64) (c counted) {
	hosts, connected := len(nodes), map[bool]bool{}
	for i := range nodes {
		n := &nodes[i]
		if n.Status == record.SameHost {
			hosts--
		}
		if n.Status != record.Complete {
			continue
		}
		connected[slices.ContainsFunc(n.Devices, workingPort)] = true
		c.tcpSeconds = max(c.tcpSeconds, interfaceSeconds(n))
		all := volumes{rdma: volumeOf(fabricFlow(n)), tcp: volumeOf(n.Traffic.Ethernet, n.Traffic.IPoIB)}
		apart := lessOverlap(all, n.Traffic)
		rest, own := lessStorage(apart, n.Storage, volume.less), lessStorage(apart, n.Storage, volume.lessWire)
		for _, class := range []classes{rdma, tcp} {
			c.all[class].add(all[class].tx, all[class].rx, all[class].complete)
			c.rest[class].add(rest[class].tx, rest[class].rx, rest[class].complete)
			if !shared(n) {
				c.own[class].add(own[class].tx, own[class].rx, own[class].complete)
			}
		}
	}
	for _, set := range []*volumes{&c.all, &c.rest, &c.own} {
		set[tcp].seconds = seconds
		for class := range set {
			set[class].whole = int(set[class].nodes) == hosts && hosts > 1
		}
	}
	c.split, c.own[tcp].copied = len(connected) > 1, c.own[tcp].broadcast()
	for _, class := range []classes{rdma, tcp} {
		if v := &c.own[class]; v.whole {
			v.paired = paired(nodes, class)
		}
	}
	return c
}

// paired sums what passed between the nodes on each link of a class that is in balance by itself.
func paired(nodes []record.Node, class classes) (sum float64) {
	links := map[string]volume{}
	for i := range nodes {
		for _, d := range nodes[i].Devices {
			if (d.Class == record.ClassRDMA) == (class == rdma) {
				link, v := links[d.Name], volumeOf(d.Traffic)
				link.add(v.tx, v.rx, v.complete)
				link.whole = true
				links[d.Name] = link
			}
		}
	}
	for _, link := range links {
		if link.balanced() {
			sum += link.matched()
		}
	}
	return sum
}

// interfaceSeconds returns how long the busiest of a node's interfaces needed for its bytes. One of unknown speed needs for ever.
func interfaceSeconds(n *record.Node) (seconds float64) {
	for _, d := range n.Devices {
		if d.Class != record.ClassRDMA && d.Traffic.Fuller() >= advice.QuietBytes {
			seconds = max(seconds, 8*d.Traffic.Fuller()/float64(record.Or(d.RateBits, 0)))
		}
	}
	return seconds
}

// withHistory takes off the bytes that the timeline shows to be no messages, as far as file systems have not owned up to them.
func (c counted) withHistory(h *history) counted {
	apart := [both]float64{rdma: h.apart(record.ClassRDMA), tcp: h.apart(record.ClassEthernet, record.ClassIPoIB)}
	for _, class := range []classes{rdma, tcp} {
		all := c.all[class].matched()
		for _, v := range []*volume{&c.rest[class], &c.own[class]} {
			v.apart = max(0, apart[class]-(all-v.matched()))
		}
	}
	return c
}

func workingPort(d record.Device) bool {
	return record.Or(d.Role, "") == record.RoleFabric && record.Or(d.State, record.Active) == record.Active
}

// withOwn prefers what is known to be the job's own to what its nodes counted.
func (c counted) withOwn(own record.OwnTraffic, nodes int) counted {
	if own.TCP.TxBytes != nil {
		v := volume{tx: float64(*own.TCP.TxBytes), rx: float64(*own.TCP.RxBytes), nodes: float64(nodes), complete: true}
		v.whole, v.twoWay = nodes > 1, true // sbcast is not the job's process
		c.all[tcp], c.rest[tcp], c.own[tcp] = v, v, v
	}
	if own.RDMA == record.ShareNone {
		v := volume{nodes: float64(nodes), complete: true}
		c.all[rdma], c.rest[rdma], c.own[rdma] = v, v, v
	}
	return c
}

func volumeOf(flows ...record.Flow) volume {
	v := volume{complete: flows[0].Basis != record.Unknown} // people who paste their interfaces leave out IPoIB when they have none
	for _, f := range flows {
		v.tx, v.rx = v.tx+float64(record.Or(f.TxBytes, 0)), v.rx+float64(record.Or(f.RxBytes, 0))
		v.complete = v.complete && !slices.ContainsFunc(f.Caveats, lowerBound)
	}
	return v
}

func lowerBound(c record.Caveat) bool {
	return c == record.Saturated || c == record.DevicesMissing
}

// fabricFlow returns a node's RDMA bytes without the doubt that a management card without counters puts on them.
func fabricFlow(n *record.Node) record.Flow {
	uncounted := func(d record.Device) bool {
		return record.Or(d.Role, "") == record.RoleOther && d.Traffic.Basis == record.Unknown
	}
	if !slices.ContainsFunc(n.Devices, uncounted) {
		return n.Traffic.RDMA
	}
	sum := record.NewFlow(0, 0, record.Measured)
	for _, d := range n.Devices {
		if d.Class == record.ClassRDMA && !uncounted(d) {
			sum = sum.Plus(d.Traffic)
		}
	}
	return sum
}

func (v volume) less(tx, rx float64) volume {
	v.tx, v.rx = max(0, v.tx-tx), max(0, v.rx-rx)
	return v
}

// lessWire takes off a payload with its headers and the acknowledgements that flow against it.
func (v volume) lessWire(tx, rx float64) volume {
	return v.less(tx*(1+advice.Headers)+rx*advice.Acknowledgements, rx*(1+advice.Headers)+tx*advice.Acknowledgements)
}

// lessOverlap takes off the headers that stay behind where one counter was subtracted from another, as IPoIB's from its port's.
func lessOverlap(all volumes, t record.Traffic) volumes {
	rest, overPort := all, volumeOf(t.IPoIB)
	if overPort.tx+overPort.rx == 0 {
		overPort = all[tcp] // as on Slingshot
	}
	if t.RDMA.Basis == record.Estimated {
		rest[rdma] = all[rdma].lessHeadersOf(overPort)
	}
	if t.Ethernet.Basis == record.Estimated {
		rest[tcp] = all[tcp].lessHeadersOf(all[rdma])
	}
	return rest
}

// lessHeadersOf takes off the most that headers can be, but no more than leaves one direction level with the other.
func (v volume) lessHeadersOf(other volume) volume {
	least := v.less(other.tx*advice.Headers, other.rx*advice.Headers)
	level := max(least.tx, least.rx)
	v.tx, v.rx = min(v.tx, level), min(v.rx, level)
	return v
}

// lessStorage takes off what file systems counted. Where their network is not known, that is every class that could hold it.
func lessStorage(v volumes, storage []record.Storage, less func(volume, float64, float64) volume) volumes {
	for _, s := range storage {
		tx, rx := float64(s.TxBytes), float64(s.RxBytes)
		holds := where(func(c classes) bool { return v[c].tx >= advice.Balance*tx && v[c].rx >= advice.Balance*rx })
		from := cmp.Or(classesOf(record.Or(s.Path, "")), holds, both)
		for _, class := range []classes{rdma, tcp} {
			if from&class != 0 {
				v[class] = less(v[class], tx, rx)
			}
		}
	}
	return v
}

// inBulk returns the classes in which the job's nodes sent each other much, and which storage cannot explain.
func (c *counted) inBulk() classes {
	return where(func(class classes) bool { return c.own[class].balanced() && c.own[class].large() })
}

// dominant returns the class that the counters alone point to, or none.
func (c *counted) dominant() classes {
	switch {
	case c.split && !c.rdmaIsChatter():
		return 0
	case c.rdmaDominates():
		return rdma
	case c.tcpDominates():
		return tcp
	}
	return 0
}

func (c *counted) rdmaDominates() bool {
	share, other := c.own.share(rdma), c.own[tcp]
	switch {
	case !c.own[rdma].balanced():
		return false
	case !other.balanced():
		return share >= 1-advice.Most
	}
	return share >= advice.NearlyAll || share >= advice.Most && !other.large() || c.tcpIsSideline(rdma)
}

// tcpDominates asks more than rdmaDominates, since storage often runs over TCP. Beside a port without counters it proves nothing.
func (c *counted) tcpDominates() bool {
	other := c.own[rdma]
	mayBeMessages := other.balanced() && !c.rdmaIsChatter()
	return c.own[tcp].exchanged() && other.complete && !mayBeMessages && c.own.share(tcp) >= 1-advice.Most
}

// rdmaIsChatter reports whether the ports moved no more than an idle fabric does, which grows with time, or a trace beside TCP.
func (c *counted) rdmaIsChatter() bool {
	share, idle := c.rest.share(rdma), advice.QuietBytes+advice.ChatterRate*c.all[tcp].seconds
	return c.all[rdma].quiet() || share < advice.Trace || share < 1-advice.NearlyAll && !c.rest[rdma].atLeast(idle)
}

// tcpIsSideline reports whether TCP had a small share of the bytes, and can have taken only a small part of the time.
// Beside NVLink its share is not known.
func (c *counted) tcpIsSideline(beside classes) bool {
	return (c.own.share(tcp) < advice.SideShare || beside.has(nvlink)) && c.tcpSeconds < advice.SideTime*c.own[tcp].seconds
}

// staged returns TCP if its bytes look like a file that sbcast or scp copied to the nodes.
func (c *counted) staged() classes {
	if v := c.own[tcp]; v.twoWay || v.atLeast(advice.StagingBytes) {
		return 0
	}
	return tcp
}

// stray is the classes outside a path in which the nodes surely exchanged much, and those in which they may have.
type stray struct{ surely, maybe classes }

func (c *counted) outside(path classes) stray {
	surely := c.inBulk() & where(func(class classes) bool {
		sideline := class == tcp && c.tcpIsSideline(path)
		return !sideline && (c.own.share(class) > 1-advice.NearlyAll || c.own[class].atLeast(advice.HugeBytes))
	})
	maybe := where(func(class classes) bool {
		// A small share proves little where the other class may be mostly storage or other jobs.
		onlyBalanced := c.rest[class].balanced() && !c.rest[both&^class].balanced()
		return c.rest[class].large() && (c.rest.share(class) > 1-advice.Most || c.shared(class) || onlyBalanced)
	})
	return stray{surely &^ path, (surely | maybe) &^ path}
}

func (c *counted) shared(class classes) bool { return c.own[class].nodes < c.rest[class].nodes }
