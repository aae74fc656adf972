package doctor

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/counters"
	"jobwire/internal/record"
	"jobwire/internal/remedy"
)

// obstacle is something that stands between the job and RDMA. Whether it matters depends on the outcome.
type obstacle struct {
	id       string // of the finding
	summary  string
	remedy   string
	settings []string // the names of those that bear on it
	causes   []string
	concerns concern
}

// concern says when an obstacle is worth telling.
type concern int

const (
	unlessRDMA concern = iota // another component may carry the job all the same
	threads                   // the same, and the thread level is why
	loud                      // the same, but Open MPI prints a warning that is then worth calling harmless
	always
	fatal // MPI_Init fails
)

func (o obstacle) concerning(c concern) obstacle {
	o.concerns = c
	return o
}

// note keeps the first obstacle of each kind, so that eight ports do not give eight findings.
func (s *selection) note(o obstacle) {
	if !slices.ContainsFunc(s.obstacles, func(x obstacle) bool { return x.id == o.id && x.concerns == o.concerns }) {
		s.obstacles = append(s.obstacles, o)
	}
}

// checkLists notes the components that are asked for and absent, and those that the fabric needs and cannot have.
func (s *selection) checkLists() {
	for _, framework := range []string{"pml", "btl", "mtl", "osc"} {
		requested, negated := s.Build.requested(framework)
		for _, name := range requested {
			// The mtl framework is opened by pml cm, which then merely drops out.
			if !negated && !s.Build.has(framework, name) && framework != "mtl" {
				s.note(obstacle{id: "component-missing", concerns: fatal, settings: []string{framework},
					summary: fmt.Sprintf("%s %s is asked for, and this Open MPI does not have it.", framework, name),
					remedy:  s.setup().WithNotes("export OMPI_MCA_"+framework+"=", framework)})
			}
		}
	}
	if len(s.active) == 0 {
		return
	}
	needed := [][2]string{{"pml", "ucx"}, {"btl", "openib"}}
	for driver, mtl := range map[string]string{"hfi1": "psm2", "qib": "psm", "efa": "ofi", "cxi": "ofi"} {
		if s.activeWith(driver) && s.setup().PML() == "cm" {
			needed = [][2]string{{"mtl", mtl}, {"pml", "cm"}}
		}
	}
	if first := needed[0]; !s.Build.has(first[0], first[1]) {
		s.note(obstacle{id: "component-missing", remedy: "# load or build an Open MPI configured --with-" + first[1],
			summary: fmt.Sprintf("This Open MPI was built without %s %s, which %s needs.", first[0], first[1], names(s.active))})
	}
	for _, c := range needed {
		if framework, name := c[0], c[1]; s.Build.has(framework, name) && !s.Build.allowed(framework, name) {
			fix := s.setup().RDMA()
			if name == "openib" {
				fix = s.orUCX(s.setup().WithNotes("export OMPI_MCA_btl=", "btl"))
			}
			s.note(obstacle{id: "component-excluded", settings: []string{framework}, remedy: fix,
				summary: fmt.Sprintf("The setting %s=%s rules out %s %s.", framework, s.Build.value(framework), framework, name)})
		}
	}
}

func (s *selection) setup() remedy.Setup {
	setup := remedy.Setup{Version: s.Build.Version, Settings: s.Settings}
	for _, port := range s.active {
		setup.Drivers = append(setup.Drivers, port.Driver)
	}
	return setup
}

// setting returns the value of a variable of UCX or libfabric.
func (s *selection) setting(name string) string {
	return record.Or(s.setup().Setting(name), record.Setting{}).Value
}

// orUCX prefers moving to UCX, where that will work, to mending openib, which 5.0 no longer has.
func (s *selection) orUCX(mend string) string {
	switch works := s.Build.has("pml", "ucx") && slices.ContainsFunc(s.resources(), func(r resource) bool {
		return r.rdma() && (!r.maybe || mend == "")
	}); {
	case works:
		return s.setup().RDMA()
	case mend == "":
		return remedy.BuildUCX
	}
	return mend
}

// names lists ports in a sentence.
func names(ports []counters.Device) string {
	const most = 4
	var list []string
	for _, port := range ports[:min(len(ports), most)] {
		list = append(list, port.Name)
	}
	if len(ports) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list, ", "), len(ports)-most)
	}
	return strings.Join(list, ", ")
}
