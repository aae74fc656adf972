package doctor

import (
	"fmt"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/openmpi"
)

// obstacle is something that stands between the job and RDMA. Whether it matters depends on the outcome.
type obstacle struct {
	message         advice.Message
	subject, detail string   // for the message
	settings        []string // the names of those that bear on it
	causes          []string
	concerns        concern
}

// concern says when an obstacle is worth telling.
type concern int

const (
	unlessRDMA concern = iota // another component may carry the job all the same
	threads                   // the same, and the thread level is why
	printed                   // the same, but Open MPI prints a warning that is then worth calling harmless
	risk                      // worth a note even when RDMA is chosen
	always
	fatal // MPI_Init fails
)

// note keeps the first obstacle of each kind, so that eight ports do not give eight findings.
func (s *selection) note(o obstacle) {
	if !slices.ContainsFunc(s.obstacles, func(x obstacle) bool { return x.message.ID == o.message.ID && x.concerns == o.concerns }) {
		s.obstacles = append(s.obstacles, o)
	}
}

// checkLists notes the components that are asked for and absent.
func (s *selection) checkLists() {
	for _, framework := range fabric.Frameworks {
		requested, negated := s.Build.requested(framework)
		for _, name := range requested {
			// The mtl framework is opened by pml cm, which then merely drops out.
			if !negated && !s.Build.has(framework, name) && framework != "mtl" {
				s.note(obstacle{
					message:  openmpi.NotAvailable(framework, name),
					subject:  name,
					detail:   framework,
					concerns: fatal,
					settings: []string{framework},
				})
			}
		}
	}
}

type component struct{ framework, name string }

// checkNeeds notes the components that the node's fabric needs, and that are not built or are excluded.
func (s *selection) checkNeeds() {
	if s.fabric == nil {
		return
	}
	needed := []component{{"pml", "ucx"}}
	if s.Build.allowed("pml", "ob1") {
		needed = append(needed, component{"btl", "openib"})
	}
	notBuilt := openmpi.NotBuilt
	if d := s.setup.Matching(); d != nil {
		needed, notBuilt = []component{{"mtl", d.MTL}, {"pml", "cm"}}, openmpi.MTLNotBuilt
	}
	if c := needed[0]; !s.Build.has(c.framework, c.name) {
		s.note(obstacle{message: notBuilt, subject: c.framework + " " + c.name})
	}
	excluded := obstacle{message: openmpi.Excluded.Fix(advice.ToRDMA)}
	var ruledOut []string
	for _, c := range needed {
		if s.Build.has(c.framework, c.name) && !s.Build.allowed(c.framework, c.name) {
			excluded.settings, ruledOut = append(excluded.settings, c.framework), append(ruledOut, c.framework+" "+c.name)
			if c.name == "openib" && slices.ContainsFunc(s.active, s.openibCouldServe) {
				excluded.message = openmpi.Excluded.Fix(openmpi.ReadmitOpenib)
			}
		}
	}
	if ruledOut != nil {
		excluded.subject = strings.Join(ruledOut, " and ")
		s.note(excluded)
	}
}

// names lists ports in a sentence.
func names(ports []evidence.Device) string {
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
