package health

import (
	"slices"
	"strconv"
	"strings"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
	"jobwire/internal/store/index"
)

// condition is how a port was found at the end of a job.
type condition struct {
	state  string
	rate   uint64 // 0 is unknown
	fabric bool   // it was not taken for an Ethernet card that merely speaks verbs
	ports  int    // how many the node had then
	alone  bool   // the node had no active fabric port
}

const missing = "missing"

func (c condition) active() bool { return c.state == record.Active }

// profile is the conditions of a node's ports, by name.
type profile map[string]condition

// anyPort stands for a node's ports where a job's outcome shows their state, but no counter names them.
const anyPort = ""

// The profiles that such a job can show.
const (
	unseen int32 = iota
	someActive
	noneActive
)

// profiles numbers the distinct profiles, of which a cluster has few.
type profiles struct {
	all     []profile
	numbers map[string]int32
	key     []byte
}

func newProfiles() profiles {
	return profiles{numbers: map[string]int32{}, all: []profile{
		unseen:     nil,
		someActive: {anyPort: {state: record.Active, fabric: true}},
		noneActive: {anyPort: {state: record.Down, fabric: true, alone: true}},
	}}
}

// of returns the profile of a job's nodes, and of those that have another.
func (p *profiles) of(e *index.Entry) (usual int32, others map[string]int32) {
	if len(e.Links) == 0 && e.Path == record.PathRDMA && !e.HasWarning("port-down") {
		return someActive, nil
	}
	usual, others = p.read(e)
	if !e.Fallback || e.Cause == nil || e.Cause.ID != "port-down" || e.Cause.Nodes == nil {
		return usual, others
	}
	// The ranks' logs can show a port that the counters do not: it was not read, or it was back by the end of the job.
	if others == nil {
		others = map[string]int32{}
	}
	for _, name := range hostlist.Names(*e.Cause.Nodes) {
		if !p.all[others[name]].some(func(c condition) bool { return c.state != "" }) {
			others[name] = noneActive
		}
	}
	return usual, others
}

func (p *profiles) read(e *index.Entry) (usual int32, others map[string]int32) {
	for _, link := range e.Links {
		number := p.number(link.Ports)
		if link.Nodes == nil {
			return number, nil
		}
		if others == nil {
			others = make(map[string]int32, min(e.NodeCount, chunk))
		}
		for _, name := range hostlist.Names(*link.Nodes) {
			others[name] = number
		}
	}
	return unseen, others
}

func (p *profiles) number(rails []index.Rail) int32 {
	p.key = p.key[:0]
	for _, r := range rails {
		p.key = append(append(append(append(p.key, r.Names...), 0), r.State...), r.Role...)
		p.key = append(strconv.AppendUint(p.key, r.RateBits, 10), 0)
	}
	number := p.numbers[string(p.key)]
	if number == unseen {
		number = int32(len(p.all))
		p.numbers[string(p.key)], p.all = number, append(p.all, newProfile(rails))
	}
	return number
}

func newProfile(rails []index.Rail) profile {
	ports := 0
	for _, r := range rails {
		ports += len(strings.Fields(r.Names))
	}
	alone, made := !hasFabric(rails), profile{}
	for _, r := range rails {
		for name := range strings.FieldsSeq(strings.Clone(r.Names)) {
			made[name] = condition{strings.Clone(r.State), r.RateBits, r.Role != record.RoleOther, ports, alone}
		}
	}
	return made
}

// hasFabric reports whether a fabric port was active, or may have been.
func hasFabric(rails []index.Rail) bool {
	return slices.ContainsFunc(rails, func(r index.Rail) bool {
		return r.Role != record.RoleOther && (r.State == record.Active || r.State == "")
	})
}

// dead reports whether there are fabric ports, and none is active.
func (p profile) dead() bool { return p.some(func(c condition) bool { return c.fabric && c.alone }) }

func (p profile) some(is func(condition) bool) bool {
	for _, c := range p {
		if is(c) {
			return true
		}
	}
	return false
}

// condition returns what a profile shows of a port, if anything.
func (p profile) condition(port string) (c condition, known bool) {
	c, listed := p[port]
	_, old := p[anyPort]
	if listed || old || p == nil {
		return c, c.state != ""
	}
	c = condition{state: missing, ports: len(p), alone: true}
	for _, other := range p {
		c.alone = other.alone
	}
	if port == anyPort { // a job with counters ends what one without them began
		return condition{state: record.Active, fabric: true}, !c.alone
	}
	return c, true
}
