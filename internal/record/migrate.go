package record

import (
	"slices"
	"strings"
)

// migrate brings a record of the first release to today's shape. No other code needs to know that release's records.
func (r *Record) migrate() {
	r.OwnTraffic.migrate()
	for i := range r.Launches {
		l := &r.Launches[i]
		l.OwnTraffic.migrate()
		if l.Libraries == nil && l.MPI != nil {
			l.Libraries = []Library{{Name: OpenMPI, Version: l.MPI.Version}}
			if slices.Contains(MPIs, l.MPI.Name) {
				l.Libraries[0].Name = l.MPI.Name
			}
		}
	}
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Launches == nil {
			f.Launches = r.launchesOf(f)
		}
	}
	if r.Fix.User == nil && r.Fix.Admin == nil && !slices.Contains(r.Omitted, OmittedPrivate) {
		r.Fix = FirstFix(r.Findings)
	}
	if r.Omitted == nil { // That release left nothing out.
		r.Omitted = []Omission{}
	}
}

func (t *OwnTraffic) migrate() {
	if t.TCP.Basis == "" {
		t.TCP = UnknownFlow()
	}
	if t.RDMA == "" {
		t.RDMA = ShareUnknown
	}
}

// launchesOf guesses which launches share a finding that names none: those that were slow.
func (r *Record) launchesOf(f *Finding) []string {
	if f.Launch != nil {
		return []string{*f.Launch}
	}
	aboutEvidence := strings.Fields(`shared-node node-missing counter-unreliable capture-incomplete no-evidence osc-not-shown
		traffic-unexplained`)
	ids := []string{}
	for _, l := range r.Launches {
		if (l.Path == PathTCP || l.Path == PathMixed) && !slices.Contains(aboutEvidence, f.ID) {
			ids = append(ids, l.ID)
		}
	}
	return ids
}
