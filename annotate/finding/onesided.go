package finding

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// oscRemedy gives windows a component that works between nodes.
func (l *launch) oscRemedy() advice.Step {
	return openmpi.ToOSC(slices.Equal(l.pmls, []string{"ucx"}))
}

func (l *launch) windows(osc string) []observation {
	return filter(l.find(evidence.WindowServed), func(s observation) bool { return s.Component == osc })
}

func oscPT2PT(l *launch) *diagnosis {
	switch where := l.windows("pt2pt"); {
	case l.has(evidence.PT2PTRefused):
		return diagnose(openmpi.PT2PTRefused, record.Error, l.find(evidence.PT2PTRefused))
	case !l.job.hardware.Present() || l.Path == record.PathLocal:
		return diagnose(openmpi.PT2PTWithoutRDMA, record.Info, where)
	case l.setup.PML() == "cm":
		return diagnose(openmpi.PT2PTUnderCM, record.Info, where)
	default:
		return diagnose(openmpi.PT2PT.Fix(l.oscRemedy()), record.Warning, where)
	}
}

func oscOverTCP(l *launch) *diagnosis {
	if !l.usesTCP() || !l.job.hardware.Present() || !l.setup.OneSided && !l.has(evidence.NetworkLane) {
		return nil
	}
	name, inferred := "", false
	where := l.ranksInRecord(func(r *record.Rank) bool {
		i := slices.IndexFunc(r.OSC, func(o record.OSC) bool { return o.Path == record.PathTCP })
		if i >= 0 {
			name, inferred = r.OSC[i].Name, slices.Contains(r.Inferred, "osc")
		}
		return i >= 0
	})
	d := diagnose(openmpi.WindowsOverTCP.Fix(l.oscRemedy()), record.Warning, where)
	if d == nil {
		return nil
	}
	d.subject, d.likely, d.quotes = name, inferred, quote(l.windows(name), 1)
	if name == "rdma" && l.bypassed() {
		d.detail = l.pmls[0]
		d.amend(openmpi.WindowsOverBTLs)
	}
	return d
}

// diedOfWindow stands in for the fatal error's text, which goes to mpirun and not to the capture. Its code is the exit status.
func (l *launch) diedOfWindow() bool {
	const errWin = 53 // MPI_ERR_WIN in mpi.h
	return l.last && l.job.status == errWin && l.MPI != nil && l.setup.Major() < 5 &&
		!l.has(evidence.WindowServed, evidence.PT2PTRefused) &&
		l.without(need{"osc", "pt2pt"}) != nil
}

// windowFailures returns the calls that could not make a window.
func (l *launch) windowFailures() []observation {
	if !l.has(evidence.WindowFailed) && l.diedOfWindow() {
		return []observation{observed("", "exit status 53, which is MPI_ERR_WIN")}
	}
	return filter(l.find(evidence.WindowFailed), func(s observation) bool { return s.Reason == evidence.NoOSC })
}

func oscNoneAvailable(l *launch) *diagnosis {
	where := l.windowFailures()
	if where == nil {
		return nil
	}
	return &diagnosis{
		message:  openmpi.NoOSC.Fix(l.oscRemedy()),
		severity: record.Error,
		where:    where,
		likely:   !l.has(evidence.WindowFailed),
	}
}

func oscNotShown(l *launch) *diagnosis {
	if !l.job.pasted() || l.Path != record.PathUnknown || !l.has(evidence.OSCLoaded) || l.setup.OneSided ||
		l.failed(evidence.Ordered) ||
		slices.ContainsFunc(l.Ranks, func(r record.Rank) bool { return r.OSC != nil }) {
		return nil
	}
	return &diagnosis{message: openmpi.OSCNotShown, severity: record.Info}
}
