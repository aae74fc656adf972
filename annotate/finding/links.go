package finding

import (
	"cmp"
	"fmt"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"

	"github.com/dustin/go-humanize"
)

func portDown(l *launch) *diagnosis {
	if where := l.find(evidence.PortDown); where != nil && len(l.job.hardware.dead) == 0 {
		return l.explainClues("port-down", l.obstacleSeverity(), where)
	}
	if l.Path == record.PathLocal ||
		l.Path == record.PathUnknown && l.MPI == nil && len(l.job.Nodes) < 2 && !l.has(evidence.PortDown) {
		return nil
	}
	var cutOff, rails []observation
	for _, name := range l.nodes() {
		if l.job.hardware.cutOff[name] {
			cutOff = append(cutOff, l.job.hardware.dead[name]...)
		} else {
			rails = append(rails, l.job.hardware.dead[name]...)
		}
	}
	return cmp.Or(diagnose(advice.PortDown, record.Warning, cutOff), diagnose(advice.RailDown, record.Warning, rails))
}

// linkSlow compares each port of the fabric, and each interface that carried the job, with its like on the other nodes.
func linkSlow(j *Job) *diagnosis {
	if j.Verdict.Path == record.PathLocal {
		return nil
	}
	type link struct{ name, driver string }
	fastest := map[link]uint64{}
	for _, d := range j.devices {
		key := link{d.Name, record.Or(d.Driver, "")}
		fastest[key] = max(fastest[key], record.Or(d.RateBits, 0))
	}
	var where []observation
	var rates string
	for n, d := range j.devices {
		rate, best := record.Or(d.RateBits, 0), fastest[link{d.Name, record.Or(d.Driver, "")}]
		if rate != 0 && rate < best && (record.Or(d.Role, "") == record.RoleFabric || j.carriedTCP(n, d)) {
			o := observed(record.Or(n.Name, ""), fmt.Sprintf("%s: %s, and %s on other nodes", d.Name, bitRate(rate), bitRate(best)))
			o.Device, rates = d.Name, cmp.Or(rates, bitRate(rate)+" instead of "+bitRate(best))
			where = append(where, o)
		}
	}
	if where == nil {
		return wrongPort(j)
	}
	return &diagnosis{message: advice.LinkSlow, severity: record.Warning, where: where, subject: where[0].Device, detail: rates}
}

func bitRate(bits uint64) string { return humanize.SIWithDigits(float64(bits), 1, "b/s") }

// devices yields every device of every node.
func (j *Job) devices(yield func(*record.Node, *record.Device) bool) {
	for i := range j.Nodes {
		for d := range j.Nodes[i].Devices {
			if !yield(&j.Nodes[i], &j.Nodes[i].Devices[d]) {
				return
			}
		}
	}
}

func bytesOf(f record.Flow) float64 {
	return float64(record.Or(f.TxBytes, 0)) + float64(record.Or(f.RxBytes, 0))
}

func (j *Job) carriedTCP(n *record.Node, d *record.Device) bool {
	return (j.Verdict.Path == record.PathTCP || j.Verdict.Path == record.PathMixed) && d.Class == record.ClassEthernet &&
		bytesOf(d.Traffic) >= max(advice.QuietBytes, (1-advice.Most)*bytesOf(n.Traffic.Ethernet))
}

func linkErrors(j *Job) *diagnosis {
	rose := func(kind record.ErrorKind) (where []observation) {
		for n, d := range j.devices {
			for _, e := range d.Errors {
				if e.Kind == kind && (kind == record.LinkError || d.Class == record.ClassRDMA) {
					where = append(where, observed(record.Or(n.Name, ""), fmt.Sprintf("%s: %s rose by %d", d.Name, e.Name, e.Count)))
				}
			}
		}
		return where
	}
	return cmp.Or(diagnose(advice.LinkErrors, record.Warning, rose(record.LinkError)),
		diagnose(advice.Losses, record.Info, rose(record.Loss)))
}
