// Package doctor predicts what an MPI, NCCL or Gloo will choose between nodes like a given one, without running a job.
//
// Examine asks the installation about itself; Predict replays Open MPI's selection (3.0 to 6.0) on the answers, and is pure.
package doctor

import (
	"slices"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/record"
)

// Prediction is the public result. As in a record, null means "cannot tell".
type Prediction struct {
	Schema      int                `json:"schema"`
	Host        *string            `json:"host"`
	MPI         *record.MPI        `json:"mpi"`       // null for NCCL and Gloo
	Libraries   []record.Library   `json:"libraries"` // the one that this is about, with its prefix
	ThreadLevel record.ThreadLevel `json:"thread_level"`
	Path        record.Path        `json:"path"` // of point-to-point traffic
	RDMA        *bool              `json:"rdma"`
	Confidence  record.Confidence  `json:"confidence"`
	Summary     string             `json:"summary"`
	PML         *string            `json:"pml"`
	MTL         *string            `json:"mtl"`
	BTL         []string           `json:"btl"`
	OSC         *string            `json:"osc"` // for a window that spans nodes
	OSCPath     record.Path        `json:"osc_path"`
	// ThreadsLoseRDMA says that MPI_Init gets RDMA and MPI_Init_thread, at some level, does not.
	ThreadsLoseRDMA *bool            `json:"threads_lose_rdma"`
	Ports           []Port           `json:"ports"`
	Fix             record.Fix       `json:"fix"`
	Findings        []record.Finding `json:"findings"`
	Settings        []record.Setting `json:"settings"`
	Network         *string          `json:"network"` // of NCCL or Gloo: IB, Socket or plugin
	Devices         *string          `json:"devices"` // the ports or interfaces that it takes
	Others          []Prediction     `json:"others"`  // of the further libraries that are installed

	pointToPoint, oneSided outcome
	title, setUp           string // of a library that is no MPI: its name, and how its ranks meet
}

// Port is an RDMA port of the node.
type Port struct {
	Name      string      `json:"name"`
	Driver    *string     `json:"driver"`
	State     *string     `json:"state"`
	LinkLayer *string     `json:"link_layer"`
	Role      record.Role `json:"role"`
}

// fails is the path of a job, or a window, for which Open MPI has no component.
const fails record.Path = "none"

// Predict says what a program that asks for the given level will get.
func Predict(f *Facts, level record.ThreadLevel) Prediction {
	switch {
	case f.Library == record.NCCL:
		return predictNCCL(f)
	case f.Library == gloo:
		return predictGloo(f)
	case f.MPICH != nil:
		return predictMPICH(f, level)
	}
	s := selectAt(f, level)
	lose := s.compareThreadLevels() // which may add an obstacle
	library := record.Library{Name: record.OpenMPI, Version: &f.Build.Version, Prefix: record.Known(f.Build.paths["prefix"])}
	p := s.prediction(library, s.summary(), s.findings(s.nodeObstacles(), s.effect()))
	p.PML, p.BTL, p.ThreadsLoseRDMA = s.pml.component(), s.btlNames(), lose
	p.OSC, p.OSCPath, p.oneSided = s.osc.component(), s.osc.path(), s.osc
	if record.Or(p.PML, "") == "cm" {
		p.MTL = s.mtl.component()
	}
	return p
}

// prediction holds what every MPI has.
func (s *selection) prediction(mpi record.Library, summary string, findings []advice.Finding) Prediction {
	p := Prediction{
		Schema: 1, Host: record.Known(s.Node.Host), ThreadLevel: s.level, Settings: append([]record.Setting{}, s.Settings...),
		MPI: &record.MPI{Name: mpi.Name, Version: mpi.Version}, Libraries: []record.Library{mpi},
		Path: s.pml.path(), RDMA: s.pml.rdma(), OSCPath: record.PathUnknown, Confidence: record.Likely, pointToPoint: s.pml,
		Summary: summary, Findings: advice.Records(findings), Fix: advice.Fix(findings), Ports: []Port{}, Others: []Prediction{},
	}
	if p.Path != record.PathUnknown && s.Live {
		p.Confidence = record.Certain
	}
	for _, d := range s.ports {
		role := s.roles.Of(&d).Role
		p.Ports = append(p.Ports, Port{d.Name, record.Known(d.Driver), record.Known(d.State), record.Known(d.LinkLayer), role})
	}
	return p
}

// selection is one replay of Open MPI's choices.
type selection struct {
	*Facts
	level     record.ThreadLevel
	ports     []evidence.Device // all RDMA ports
	active    []evidence.Device // those that are up, or may be
	fabric    []evidence.Device // of these, the ones that jobs are meant to use
	dead      []evidence.Device // the fabric's ports that have lost their link
	roles     fabric.Ports
	setup     advice.Setup
	obstacles []obstacle

	ucx                ucxSupport
	openib             bool
	btl, mtl, pml, osc outcome
}

// surveyAt returns a selection in which nothing is chosen yet.
func surveyAt(f *Facts, level record.ThreadLevel) *selection {
	s := &selection{Facts: f, level: level, roles: fabric.Survey([]*evidence.Snapshot{f.Node}, f.FabricDevices)}
	s.setup = advice.SetupOf(s.roles)
	s.setup.Library, s.setup.Version, s.setup.Settings = openmpi.Profile.Advice, f.Build.Version, f.Settings
	for _, d := range f.Node.Devices {
		port := s.roles.Of(&d)
		if port == nil {
			continue
		}
		s.ports = append(s.ports, d)
		if fabric.Works(&d) {
			s.active = append(s.active, d)
		}
		switch {
		case port.Role != record.RoleFabric || !port.Cabled:
		case fabric.Works(&d):
			s.fabric, s.setup.Drivers = append(s.fabric, d), append(s.setup.Drivers, port.ServedAs())
		default:
			s.dead = append(s.dead, d)
		}
	}
	s.setup.CutOff = s.fabric == nil && s.dead != nil
	return s
}

func selectAt(f *Facts, level record.ThreadLevel) *selection {
	s := surveyAt(f, level)
	for _, c := range []component{{"mtl", fabric.OFI}, {"mtl", fabric.PSM}, {"mtl", fabric.PSM2}, {"osc", "ucx"}} {
		if !f.Build.has(c.framework, c.name) {
			s.setup.Lacks = append(s.setup.Lacks, c.framework+" "+c.name)
		}
	}
	s.setup.NoUCX = !f.Build.has("pml", "ucx") || !slices.ContainsFunc(s.resources(), resource.rdma)
	s.ucx, s.openib = s.probeUCX(), s.openibWorks()
	s.checkLists()
	s.checkNeeds()
	s.btl, s.mtl = s.selectBTL(), s.selectMTL()
	s.pml = s.selectPML()
	s.osc = s.selectOSC()
	return s
}

// compareThreadLevels reports whether threads cost RDMA, and if they would, warns a program that does not use them yet.
func (s *selection) compareThreadLevels() *bool {
	plain, lose := selectAt(s.Facts, record.Single).pml, new(false)
	if !record.Or(plain.rdma(), true) {
		return lose
	}
	for _, level := range []record.ThreadLevel{record.Funneled, record.Multiple} {
		threaded := selectAt(s.Facts, level)
		switch {
		case slices.Equal(threaded.pml, plain) || record.Or(threaded.pml.rdma(), false):
			continue
		case plain.rdma() == nil || threaded.pml.rdma() == nil:
			lose = nil
			continue
		}
		for _, o := range threaded.obstacles {
			if o.concerns == threads && record.Or(s.pml.rdma(), false) {
				o.concerns = always
				s.obstacles = append(s.obstacles, o)
			}
		}
		return new(true)
	}
	return lose
}

func (s *selection) activeWith(test func(*fabric.Driver) bool) bool {
	return slices.ContainsFunc(s.active, func(d evidence.Device) bool { return test(fabric.Named(d.Driver)) })
}

// blind reports whether the node may have ports that the snapshot does not show.
func (s *selection) blind() bool {
	return len(s.ports) == 0 && slices.Contains(s.Node.Unseen, record.ClassRDMA)
}
