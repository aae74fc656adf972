package finding

import (
	"cmp"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/record"

	"github.com/dustin/go-humanize"
)

func portDown(l *launch) *diagnosis {
	if where := l.find(evidence.PortDown); where != nil && len(l.job.hardware.dead) == 0 {
		if l.has(evidence.PeerTimeout) { // otherwise a job on RDMA did without the port
			return l.explainClues("port-down", record.Warning, where)
		}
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

func bitRate(bits float64) string { return humanize.SIWithDigits(bits, 1, "b/s") }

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
