package doctor

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

func (s *selection) summary() string {
	switch path := s.pml.path(); {
	case path == fails && s.pml[0].name == "":
		return "MPI_Init will fail: no PML can be selected."
	case path == fails:
		return "Ranks on different nodes will not reach each other."
	case path == record.PathRDMA:
		return "RDMA: jobs will use pml " + s.pml.String() + " between nodes."
	case path == record.PathTCP && s.fabric != nil:
		return "TCP: jobs will use TCP between nodes, although " + names(s.fabric) + " could carry RDMA."
	case path == record.PathTCP && s.blind():
		return "TCP: no component that could use RDMA is allowed."
	case path == record.PathTCP && s.dead != nil:
		return "TCP: no port of the fabric is active."
	case path == record.PathTCP && s.ports != nil:
		return "TCP: " + names(s.ports) + " is not taken for a fabric. The setting fabric_devices can say otherwise."
	case path == record.PathTCP:
		return "TCP: the node has no RDMA port. For another node, give --snapshot."
	case s.blind():
		return "Cannot tell: the snapshot does not show whether the node has RDMA ports."
	case s.lockedOut():
		return "Cannot tell: pml " + s.pml.String() + " cannot open the adapter here, and may fall back or fail."
	case len(s.pml) == 1:
		return "Cannot tell: pml " + s.pml.String() + " will be chosen, but may fail to register memory."
	}
	return "Cannot tell: only a run can show whether pml " + s.pml.String() + " is chosen. Try `jobwire run`."
}

// findings judges the obstacles so far, and some more, by the outcome. effect is what they add up to, or nil.
func (s *selection) findings(more []obstacle, effect *obstacle) (findings []advice.Finding) {
	rdma := record.Or(s.pml.rdma(), false)
	severity := record.Warning
	if s.pml.path() == fails {
		severity = record.Error
	}
	var causes []string
	for _, o := range slices.Concat(s.obstacles, more) {
		switch {
		case rdma && o.concerns == printed:
			o.message = o.message.With(openmpi.OpenibUnused)
			findings = append(findings, s.finding(o, record.Info))
		case rdma && o.concerns == risk, s.fabric == nil && o.concerns == printed:
			findings = append(findings, s.finding(o, record.Info))
		case o.concerns == always:
			findings = append(findings, s.finding(o, record.Warning))
		case !rdma:
			findings, causes = append(findings, s.finding(o, severity)), append(causes, string(o.message.ID))
		}
	}
	if effect != nil {
		effect.causes = causes
		findings = append(findings, s.finding(*effect, severity))
	}
	if o, windowSeverity := s.windowObstacle(); o != nil {
		o.settings = []string{"osc"}
		findings = append(findings, s.finding(*o, windowSeverity))
	}
	slices.SortStableFunc(findings, advice.BySeverity)
	return findings
}

// nodeObstacles are those that show only once the choice is made, or that no choice can get round.
func (s *selection) nodeObstacles() []obstacle {
	all := s.stackObstacles()
	if s.setup.CutOff {
		all = append(all, obstacle{message: advice.PortDown, concerns: always})
	} else if s.dead != nil {
		all = append(all, obstacle{message: advice.RailDown, subject: names(s.dead), concerns: always})
	}
	if s.fabric != nil && s.Memlock != nil && *s.Memlock <= advice.LowMemlock {
		all = append(all, obstacle{message: advice.Memlock, concerns: risk})
	}
	if record.Or(s.pml.component(), "") == "cm" && s.pml.path() == record.PathTCP && s.fabric != nil {
		all = append(all, obstacle{
			message:  s.setup.Message("ofi-over-tcp", "").Fix(advice.ToRDMA),
			subject:  s.mtl[0].via,
			settings: []string{"FI_PROVIDER", "mtl_ofi_provider_include"},
		})
	}
	return all
}

func (s *selection) fallback() *obstacle {
	if s.pml.path() != record.PathTCP || s.fabric == nil {
		return nil
	}
	return &obstacle{message: advice.Fallback}
}

// effect is the finding that Open MPI's obstacles add up to, or nil.
func (s *selection) effect() *obstacle {
	fix := advice.Step(advice.ToTCP)
	if s.fabric != nil {
		fix = advice.ToRDMA
	}
	switch {
	case s.pml.path() != fails || slices.ContainsFunc(s.obstacles, func(o obstacle) bool { return o.concerns == fatal }):
		return s.fallback()
	case s.pml[0].name == "":
		return &obstacle{message: openmpi.NoPML.Fix(fix), settings: []string{"pml", "mtl"}}
	}
	if s.tcpOnLoopback() {
		fix = advice.Steps(advice.Export(openmpi.Prefix+"btl_tcp_if_include="), fix)
	}
	return &obstacle{
		message: openmpi.NothingCrosses.Fix(fix), subject: s.pml[0].name,
		settings: []string{"btl", "btl_tcp_if_include", "UCX_TLS", "UCX_NET_DEVICES"},
	}
}

// windowObstacle says what is wrong for programs that use one-sided communication. Most do not, so it is never an error.
func (s *selection) windowObstacle() (*obstacle, record.Severity) {
	rdma := record.Or(s.pml.rdma(), false)
	fix := openmpi.ToOSC(record.Or(s.pml.component(), "") == "ucx")
	switch {
	case s.pml.path() == fails, s.osc == nil:
	case s.osc.path() == fails:
		return &obstacle{message: openmpi.NoOSC.Fix(fix)}, record.Warning
	case rdma && s.osc.path() == record.PathTCP:
		return &obstacle{message: openmpi.WindowsOverTCP.Fix(fix), subject: s.osc.String()}, record.Warning
	case rdma && record.Or(s.osc.component(), "") == "pt2pt":
		return &obstacle{message: openmpi.PT2PT.Fix(fix)}, record.Info
	}
	return nil, ""
}

func (s *selection) finding(o obstacle, severity record.Severity) advice.Finding {
	setup := s.setup
	setup.OneSided = slices.Contains(o.settings, "osc")
	f := o.message.Tell(
		setup,
		advice.Terms{Subject: o.subject, Detail: o.detail, Nodes: s.Node.Host, Hosts: s.Node.Host},
		severity,
		!s.Live,
	)
	f.Hosts, f.CausedBy = record.Known(s.Node.Host), append(f.CausedBy, o.causes...)
	for _, name := range o.settings {
		if setting := s.setup.Setting(name); setting != nil {
			f.Evidence = append(f.Evidence, advice.Quote(setting))
		}
	}
	return f
}
