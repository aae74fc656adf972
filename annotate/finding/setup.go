package finding

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library"
	"jobwire/internal/record"
)

// prepare surveys the hardware, and gives each launch the set-up that its remedies must fit.
func (j *Job) prepare() {
	j.hardware = j.survey()
	site := advice.SetupOf(j.Ports)
	site.Drivers, site.JobID = j.hardware.drivers, record.Or(j.Job, record.Job{}).ID
	for _, d := range site.Drivers {
		site.Families |= d.Family()
	}
	for _, l := range j.launches {
		l.setup = site
		l.fitSetup()
		l.onlyCollectivesOnTCP = l.Path == record.PathMixed && l.MPI != nil && !slices.ContainsFunc(l.Ranks, mpiOverTCP) &&
			slices.ContainsFunc(l.Libraries, func(x record.Library) bool { return isCollectives(x.Name) })
	}
}

// families returns the fabrics of the devices and transports that the launch's lines name.
func (l *launch) families() (all fabric.Family) {
	named := map[string]bool{}
	for _, list := range l.clues {
		for _, o := range list {
			named[o.Device], named[o.Component] = true, true
		}
	}
	for name := range named {
		all |= fabric.FamilyNamed(name)
	}
	return all
}

func (l *launch) fitSetup() {
	s := &l.setup
	s.Settings = library.WithoutSecrets(l.weakestSettings())
	l.library, s.Version = l.carrier()
	s.Library = l.library.Advice
	if s.Families == 0 {
		s.Families = l.families()
	}
	for _, part := range l.Parts {
		s.Launcher = cmp.Or(s.Launcher, part.Launcher)
	}
	if len(l.job.hardware.cutOff) > 0 {
		s.CutOff = slices.ContainsFunc(l.nodes(), func(name string) bool { return l.job.hardware.cutOff[name] })
	}
	s.OneSided = l.has(evidence.WindowServed, evidence.WindowFailed, evidence.PT2PTRefused) || l.diedOfWindow()
	s.NoUCX = l.ucxNotBuilt() != nil

	absent := map[string]bool{}
	for i := range l.all {
		facts := &l.all[i].rank.Facts
		for _, name := range facts.Absent {
			absent[name] = true
		}
		if i == 0 {
			s.BTLs = facts.BTLAvailable
		}
	}
	s.MTLsUnseen = absent["pml cm"]
	for name := range absent {
		// Without the settings, what was not loaded may be excluded. Distributions do that to pml ucx,
		// and not to an MTL that a site needs.
		framework, component, _ := strings.Cut(name, " ")
		if s.Excluding(framework, component) == nil && (l.settingsKnown() || framework == "mtl") {
			s.Lacks = append(s.Lacks, name)
		}
	}
}

// weakestSettings returns the settings of a node that had less than the others, if there is one: parameter files can differ.
func (l *launch) weakestSettings() []record.Setting {
	weakest := l.without(need{"pml", "ucx"})
	if weakest == nil && l.Path == record.PathMixed {
		weakest = l.ranksInRecord(func(r *record.Rank) bool { return r.Path == record.PathTCP })
	}
	for _, part := range l.Parts {
		if weakest != nil && part.Node.Name == weakest[0].host && part.Settings != nil {
			return part.Settings
		}
	}
	return l.Settings
}
