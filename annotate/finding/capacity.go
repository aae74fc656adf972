package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// sameLink is what the devices have in common that are compared across a job's nodes.
type sameLink struct{ name, driver string }

func linkOf(d *record.Device) sameLink { return sameLink{d.Name, record.Or(d.Driver, "")} }

// best returns the highest measure of each link on any node.
func (j *Job) best(measure func(*record.Device) float64) map[sameLink]float64 {
	best := map[sameLink]float64{}
	for _, d := range j.devices {
		best[linkOf(d)] = max(best[linkOf(d)], measure(d))
	}
	return best
}

// jobLinks yields the ports of the fabric, and the interfaces that carried the job.
func (j *Job) jobLinks(yield func(*record.Node, *record.Device) bool) {
	if j.Verdict.Path == record.PathLocal {
		return
	}
	for n, d := range j.devices {
		if (record.Or(d.Role, "") == record.RoleFabric || j.carriedTCP(n, d)) && !yield(n, d) {
			return
		}
	}
}

func rateOf(d *record.Device) float64 { return float64(record.Or(d.RateBits, 0)) }

// linkSlow compares each link with its like on the other nodes.
func linkSlow(j *Job) *diagnosis {
	fastest, fastModels := j.best(rateOf), map[sameLink][]string{}
	for _, d := range j.devices {
		if key := linkOf(d); d.Model != nil && rateOf(d) == fastest[key] && !slices.Contains(fastModels[key], *d.Model) {
			fastModels[key] = append(fastModels[key], *d.Model)
		}
	}
	var faulty, older *diagnosis
	for n, d := range j.jobLinks {
		rate, best, model := rateOf(d), fastest[linkOf(d)], record.Or(d.Model, "")
		if rate == 0 || rate == best {
			continue
		}
		found, message := &faulty, advice.LinkSlow
		otherModel := model != "" && fastModels[linkOf(d)] != nil && !slices.Contains(fastModels[linkOf(d)], model)
		if otherModel && rate >= float64(fabric.CardRate(model)) {
			found, message = &older, advice.OlderCard
		}
		if *found == nil {
			*found = &diagnosis{message: message, severity: record.Warning, subject: d.Name}
			(*found).detail = bitRate(rate) + " instead of " + bitRate(best)
		}
		(*found).where = append((*found).where, observedOn(n, d, bitRate(rate)+", and "+bitRate(best)+" on other nodes"))
	}
	return cmp.Or(faulty, older, wrongPort(j))
}

// memberDown finds a dead member in a bond that the job used. One that never carried a byte on any node has no cable.
func memberDown(j *Job) *diagnosis {
	used := map[*record.Node][]string{}
	for n, d := range j.jobLinks {
		if d.Bond != nil && d.Traffic.Fuller() >= advice.QuietBytes {
			used[n] = append(used[n], *d.Bond)
		}
	}
	cabled := j.best(func(d *record.Device) float64 {
		carried := slices.ContainsFunc(d.Counters, func(c record.Counter) bool { return record.Or(c.After, "0") != "0" })
		if carried || record.Or(d.State, "") == record.Active {
			return 1
		}
		return 0
	})
	var where []observation
	var bond string
	for n, d := range j.devices {
		dead := d.Class != record.ClassRDMA && record.Or(d.State, record.Active) != record.Active && cabled[linkOf(d)] > 0
		if dead && d.Bond != nil && slices.Contains(used[n], *d.Bond) {
			where, bond = append(where, observedOn(n, d, *d.State)), cmp.Or(bond, *d.Bond)
		}
	}
	d := diagnose(advice.MemberDown, record.Warning, where)
	if d != nil {
		d.detail = bond
	}
	return d
}

func pcieRate(d *record.Device) float64 {
	return fabric.PCIeRate(record.Or(d.PCIe, record.PCIe{}).Current)
}

// pcieSlow finds an adapter in use whose PCIe link cannot carry its port, and is below what the card or its peers have.
func pcieSlow(j *Job) *diagnosis {
	peers := j.best(pcieRate)
	var found *diagnosis
	belowPeers := false
	for n, d := range j.jobLinks {
		if d.PCIe == nil || d.Traffic.Fuller() < advice.QuietBytes {
			continue
		}
		rate := pcieRate(d)
		if rate >= advice.Most*rateOf(d) || rate >= max(peers[linkOf(d)], fabric.PCIeRate(d.PCIe.Best)) {
			continue
		}
		if found == nil {
			found = &diagnosis{message: advice.PCIeSlow, severity: record.Warning, subject: d.Name}
			found.detail = bitRate(rate) + " of the port's " + bitRate(rateOf(d))
		}
		now, best := d.PCIe.Current, d.PCIe.Best
		text := fmt.Sprintf("PCIe x%d at %g GT/s, where the card can do x%d at %g GT/s",
			now.Lanes, now.Gigatransfers, best.Lanes, best.Gigatransfers)
		found.where, belowPeers = append(found.where, observedOn(n, d, text)), belowPeers || rate < peers[linkOf(d)]
	}
	if found != nil && !belowPeers {
		found.amend(advice.PCIeSlowEverywhere)
	}
	return found
}

// rails divides the ports of a node that equal its fullest into those that carried messages and those that stood idle.
// A port that moved much, and mostly one way, is there for storage.
func (j *Job) rails(n *record.Node) (used, idle []*record.Device) {
	var ports []*record.Device
	for i := range n.Devices {
		if d := &n.Devices[i]; record.Or(d.Role, "") == record.RoleFabric && d.RateBits != nil && d.Traffic.Basis != record.Unknown {
			ports = append(ports, d)
		}
	}
	if len(ports) < 2 {
		return nil, nil
	}
	slices.SortStableFunc(ports, func(a, b *record.Device) int { return cmp.Compare(b.Traffic.Fuller(), a.Traffic.Fuller()) })
	top := ports[0]
	// A second port adds nothing if it shares a PCIe link that the first nearly fills.
	sharesSlot := func(d *record.Device) bool {
		return d.PCIe != nil && pcieRate(d) < 1.5*rateOf(d) &&
			slices.ContainsFunc(used, func(u *record.Device) bool { return u.PCIe != nil && u.PCIe.Card == d.PCIe.Card })
	}
	for _, d := range ports {
		equal := *d.RateBits == *top.RateBits && record.Or(d.LinkLayer, "") == record.Or(top.LinkLayer, "")
		switch share := d.Traffic.Fuller() / max(1, top.Traffic.Fuller()); {
		case !equal:
		case share >= 1-advice.Most:
			used = append(used, d)
		case share < (1-advice.NearlyAll)/10 && !sharesSlot(d):
			idle = append(idle, d)
		}
	}
	return used, idle
}

// railsUnused finds nodes on which idle ports could have saved the job a good part of its time.
func railsUnused(j *Job) *diagnosis {
	const overfull = 1.1 // A link that seems to have carried more shows that the time is wrong.
	if j.Verdict.Path != record.PathRDMA || record.Or(j.Seconds, 0) < advice.ShortestSeconds {
		return nil
	}
	var d *diagnosis
	var rails []string
	for i := range j.Nodes {
		n := &j.Nodes[i]
		used, idle := j.rails(n)
		all := slices.Concat(used, idle)
		if len(idle) < max(1, len(used)) || record.Or(n.SharedJobs, 0) > 0 {
			continue
		}
		load := j.load(used[0])
		if load > overfull || load*float64(len(idle))/float64(len(all)) < advice.RailSaving {
			continue
		}
		if d == nil {
			d = &diagnosis{severity: record.Warning, subject: strings.Join(names(used), ", ")}
			d.detail, rails = fmt.Sprint(len(used), " of ", len(all)), names(all)
		}
		d.where = append(d.where, observedOn(n, used[0], percent(min(1, load))+" busy"))
	}
	if d == nil {
		return nil
	}
	l := j.mainLaunch()
	_, d.library = l.portsOfLanes(j.ports())
	setup := l.setupFor(d.clue())
	d.message = advice.RailsUnused(rails, setup.RailSettings())
	d.quoteSettings(setup, setup.RailSettings()...)
	return d
}

func names(devices []*record.Device) (all []string) {
	for _, d := range devices {
		all = append(all, d.Name)
	}
	slices.Sort(all)
	return all
}
