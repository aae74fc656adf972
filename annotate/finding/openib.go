package finding

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

func hasOpenib(f *evidence.Facts) bool { return slices.Contains(f.BTLAvailable, "openib") }

// aboutOpenib completes a diagnosis: trouble with openib matters only if it failed, and if no other way to RDMA was taken.
func (l *launch) aboutOpenib(d diagnosis) *diagnosis {
	if d.where == nil {
		return nil
	}
	d.severity = l.obstacleSeverity()
	failed := l.has(evidence.OpenibFailed, evidence.NoCPC, evidence.DeviceFailed, evidence.IBNotAllowed, evidence.Unreachable)
	switch {
	case l.ranks(hasOpenib) != nil && !l.has(evidence.OpenibFailed):
		d.severity, d.message = record.Info, d.message.With(openmpi.OpenibStarted)
	case l.bypassed() || d.severity == record.Info || l.setup.Matching() != nil && !l.usesTCP() && !l.failed(evidence.Ordered):
		d.severity, d.message = record.Info, d.message.With(openmpi.OpenibUnused)
	case l.job.hardware.Down: // the port that it tried is not the fabric
		d.severity = record.Info
	case !failed && !l.usesTCP():
		d.amend(openmpi.OnlyOnEthernet)
	case l.pmls == nil && l.Path == record.PathUnknown && !l.has(evidence.Unreachable):
		d.amend(openmpi.PMLNotShown)
	}
	return &d
}

func rdmacmFirstQP(l *launch) *diagnosis {
	return l.aboutOpenib(diagnosis{message: openmpi.FirstQP, where: l.find(evidence.FirstQP)})
}

func rdmacmNoIP(l *launch) *diagnosis {
	return l.aboutOpenib(diagnosis{message: openmpi.NoIP, where: l.find(evidence.NoIP)})
}

func rdmacmThreads(l *launch) *diagnosis {
	d := diagnosis{message: openmpi.Threads, where: l.find(evidence.OpenibThreads)}
	xrc := strings.Contains(strings.ToUpper(l.setup.Value("btl_openib_receive_queues")), "X,") // the other silent reason
	if d.where == nil && !xrc && !l.has(evidence.FirstQP, evidence.NoIP) {
		d.where = filter(l.find(evidence.CPCSkipped), func(s observation) bool { return s.Reason == evidence.Silently })
		d.where = filter(d.where, func(s observation) bool { return threadLevel(s) != record.Single })
		d.subject = cmp.Or(first(d.where, device), "a port")
		if d.where != nil && threadLevel(d.where[0]) == "" {
			d.amend(openmpi.LikelyThreads)
		}
	}
	return l.aboutOpenib(d)
}

func threadLevel(s observation) record.ThreadLevel {
	return record.Or(s.rank.Process, evidence.Process{}).ThreadLevel
}

// failedOn returns the ranks whose openib failed after it had found a device on a link of the given kind.
func (l *launch) failedOn(linkLayer string) []observation {
	if !l.has(evidence.OpenibFailed) {
		return nil
	}
	hosts := map[string]bool{}
	for _, n := range l.job.Nodes {
		hosts[record.Or(n.Name, "")] = slices.ContainsFunc(n.Devices, func(d record.Device) bool {
			return record.Or(d.LinkLayer, "") == linkLayer && record.Or(d.State, "") == record.Active &&
				record.Or(d.Role, "") == record.RoleFabric
		})
	}
	return filter(
		l.find(evidence.OpenibFailed),
		func(s observation) bool { return hosts[s.host] && s.rank.Facts.Has(evidence.OpenibProbed) },
	)
}

func openibNoCPC(l *launch) *diagnosis {
	if !l.has(evidence.NoCPC, evidence.OpenibFailed) {
		return nil
	}
	list, onEthernet := l.setup.Setting("btl_openib_cpc_include", "btl_openib_cpc_exclude"), l.failedOn(evidence.Ethernet)
	d := diagnosis{message: openmpi.NoCPC, where: l.find(evidence.NoCPC)}
	d.subject = cmp.Or(first(l.find(evidence.NoCPC, evidence.CPCSkipped, evidence.OpenibProbed), device), "its port")
	d.quote(list)
	switch cmp.Or(l.setup.Value("btl_openib_cpc_include"), first(d.where, tried)) {
	case "rdmacm":
		d.message = openmpi.OnlyRDMACM
		if onEthernet == nil {
			d.message = d.message.Fix(openmpi.BothCPCs)
		}
	case "udcm":
		d.message = openmpi.OnlyUDCM
	}
	d.where = append(d.where, filter(l.find(evidence.CPCSkipped), func(s observation) bool { return !hasOpenib(&s.rank.Facts) })...)
	if d.where == nil && !l.has(evidence.DeviceFailed, evidence.IBNotAllowed, evidence.Memlock) {
		d.likely, d.where = true, onEthernet
		if onEthernet == nil && list != nil && l.allowsIB() {
			d.where = l.failedOn(evidence.InfiniBand)
		}
	}
	return l.aboutOpenib(d)
}

func (l *launch) allowsIB() bool {
	s := l.setup.Setting("btl_openib_allow_ib")
	return l.setup.Major() != 4 || s != nil && s.Value != "0" && s.Value != "false"
}

func openibNotAllowed(l *launch) *diagnosis {
	d := diagnosis{message: openmpi.NotAllowed, where: l.find(evidence.IBNotAllowed)}
	if d.where == nil && !l.allowsIB() && l.has(evidence.OpenibFailed) { // builds with pml ucx print no help message
		d.likely, d.where = true, l.failedOn(evidence.InfiniBand)
	}
	return l.aboutOpenib(d)
}

func openibDeviceFailed(l *launch) *diagnosis {
	d := diagnosis{message: openmpi.DeviceFailed, where: l.find(evidence.DeviceFailed)}
	d.subject = cmp.Or(first(d.where, device), "a device")
	switch how := first(d.where, reason); {
	case how == openmpi.Nonexistent:
		d.amend(openmpi.NoSuchDevice)
	case how == "" && !l.has(evidence.Memlock, evidence.IBNotAllowed) && (l.setup.Major() == 0 || !l.allowsIB()):
		d.amend(openmpi.LikelyNotAllowed)
	}
	return l.aboutOpenib(d)
}
