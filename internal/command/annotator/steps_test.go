package annotator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm"
	"jobwire/internal/store"
)

func TestTheStatesOfStepsReachTheRecordAndOutlastARebuild(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.finished(1)
	start, end := at(-5).Unix(), yesterday.Unix()
	s.program("sacct", fmt.Sprintf(`for word; do case $word in --delimiter=*) d=${word#*=};; esac; done
		case $* in
		*--allocations*) echo "1|%[1]d|1|sim|FAILED|1:0|%[2]d|%[3]d||";;
		*) echo "1|sim|FAILED|1:0|n[1-2]|%[2]d|%[3]d|"; echo "1.0|app|OUT_OF_MEMORY|0:125|n[1-2]|%[2]d|%[3]d|";;
		esac | sed "s/|/$d/g"`, uid, start, end))
	s.cfg.SacctField = "off"
	s.run()
	s.program("sacct", "exit 1")
	s.rebuildAll()
	if r := s.records(1)[0]; !slices.ContainsFunc(r.Findings, func(f record.Finding) bool { return f.ID == "out-of-memory" }) {
		t.Errorf("the findings are %+v", r.Findings)
	}
}

func TestWhichStepsAreKept(t *testing.T) {
	a := attempt{Manifest: store.Manifest{Job: record.Job{Start: new(at(0)), End: new(at(10))}}}
	steps := []slurm.Step{{ID: "earlier attempt", State: "FAILED", Start: at(0).Add(-time.Hour)}, {ID: "batch", State: "COMPLETED", Start: at(0)}}
	for i := range 1000 {
		steps = append(steps, slurm.Step{ID: fmt.Sprint(i), State: map[bool]string{true: "FAILED", false: "COMPLETED"}[i == 500], Start: at(1)})
	}
	if kept := a.ownSteps(steps); len(kept) != 34 || kept[0].ID != "batch" || kept[1].ID != "500" || kept[33].ID != "999" {
		t.Errorf("kept %v", kept)
	}
}
