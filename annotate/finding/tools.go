package finding

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// These rules read what people paste beside a log: the output of tools and benchmarks, and their commands.

func isActive(o observation) bool { return o.Reason == "" }

// listedPorts returns the ports that a tool listed anywhere in a paste.
func (j *Job) listedPorts() (ports []observation) {
	for _, l := range j.launches {
		if j.pasted() {
			ports = append(ports, l.find(evidence.PortListed)...)
		}
	}
	return ports
}

// noActivePort tells of a port with a link before one without, which may never have had a cable.
func noActivePort(l *launch) *diagnosis {
	if slices.ContainsFunc(l.job.listedPorts(), isActive) || !l.job.pasted() {
		return nil
	}
	ports := l.find(evidence.PortListed)
	unmanaged := filter(ports, func(o observation) bool { return o.Reason == evidence.NoManager })
	return cmp.Or(l.explainClues("port-down", record.Warning, unmanaged), l.explainClues("port-down", record.Warning, ports))
}

// nothingOffered finds a library whose own tool lists no way to RDMA, on a node with an active port. The list may have been cut.
func nothingOffered(l *launch) *diagnosis {
	active := filter(l.job.listedPorts(), isActive)
	if active == nil || l.Path == record.PathRDMA {
		return nil
	}
	for _, p := range library.Profiles {
		offered := filter(l.find(evidence.Offered), func(o observation) bool { return o.Library == p.Name })
		if offered == nil || slices.ContainsFunc(offered, reachesRDMA) {
			continue
		}
		d := l.explain("component-missing", evidence.Listed, record.Warning, offered)
		if d.subject, d.likely = active[0].Device, true; p.Name == record.OpenMPI {
			if !slices.ContainsFunc(offered, func(o observation) bool { return o.Framework == "pml" }) {
				continue
			}
			d.message, d.subject = openmpi.NotBuilt, "pml ucx"
		}
		return d
	}
	return nil
}

func reachesRDMA(o observation) bool {
	return fabric.PathOf(o.Component) == record.PathRDMA || o.Framework == "pml" && o.Component == "ucx"
}

func showsChoice(f *evidence.Facts) bool { return f.PML != "" || f.Lanes != nil }

// typedRestriction finds a setting in a pasted command that keeps a run off RDMA, where the output does not show the path.
func typedRestriction(l *launch) *diagnosis {
	if !l.job.pasted() || l.Path != record.PathUnknown || l.failed(evidence.AnyFailure) || l.ranks(showsChoice) != nil {
		return nil
	}
	forOneNode := func(name string) bool {
		leaves := func(transport string) bool { return !fabric.StaysOnNode(transport) }
		return !slices.ContainsFunc(fabric.Split(l.setup.Value(name)), leaves)
	}
	for _, p := range library.Profiles {
		names := slices.DeleteFunc(l.restricting(p.Name), forOneNode)
		if len(names) > 0 && (l.setup.Library == nil || p == l.library || !p.Carries()) {
			message := advice.Restricted.Fix(advice.Lift(p.Advice.Restrictions...), advice.Overruling(names...))
			d := &diagnosis{message: message, severity: record.Warning, likely: true, subject: english.WordSeries(names, "with")}
			d.quoteSettings(l.setup, names...)
			return d
		}
	}
	if l.setup.Excluding("pml", "ucx") == nil || l.setup.Excluding("pml", "cm") == nil || l.setup.Excluding("btl", "openib") == nil {
		return nil
	}
	d := &diagnosis{message: openmpi.Excluded.Fix(advice.ToRDMA), severity: record.Warning, library: record.OpenMPI}
	d.subject = "every PML and BTL that could use RDMA"
	d.quoteSettings(l.setup, "pml", "btl")
	return d
}

func bandwidth(l *launch) *diagnosis {
	where := l.find(evidence.Bandwidth)
	if where == nil || !l.job.pasted() {
		return nil
	}
	slowest := slices.MinFunc(where, func(a, b observation) int { return cmp.Compare(a.Megabytes, b.Megabytes) })
	message, severity := advice.Bandwidth(slowest.Megabytes)
	return diagnose(message, severity, []observation{slowest})
}

func passedOver(j *Job) *diagnosis {
	var commands []string
	for _, l := range j.launches {
		for _, o := range l.find(evidence.PassedOver) {
			commands = append(commands, "`"+o.Text+"`")
		}
	}
	if commands == nil {
		return nil
	}
	return &diagnosis{message: advice.PassedOver, severity: record.Info, subject: english.WordSeries(commands, "and")}
}
