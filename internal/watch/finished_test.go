package watch

import (
	"fmt"
	"testing"

	"jobwire/internal/evidence"
)

func step(number int, program, pml string, ranks int) evidence.Launch {
	l := evidence.Launch{ID: fmt.Sprint("7.", number), Program: program, Size: ranks, Ranks: make([]evidence.Rank, ranks)}
	for i := range l.Ranks {
		l.Ranks[i].Facts.PML = pml
	}
	return l
}

func TestManyStepsAreCountedAndAnOddOneIsKept(t *testing.T) {
	const steps, odd = 10_000, 9_000
	var f finished
	for i := range steps {
		f.add(step(i, "app", map[bool]string{false: "ucx", true: "ob1"}[i == odd], 64), nil)
	}
	counted := 0
	for _, l := range f.launches {
		counted += 1 + l.Repeats
	}
	last := f.launches[len(f.launches)-1]
	if len(f.launches) > 60 || counted != steps || f.dropped || last.ID != fmt.Sprint("7.", odd) || last.Repeats != 0 {
		t.Errorf("%d launches stand for %d, the last is %s, and dropped is %v", len(f.launches), counted, last.ID, f.dropped)
	}
}

func TestStepsThatAllDifferAreBounded(t *testing.T) {
	var f finished
	for i := range 10_000 {
		f.add(step(i, fmt.Sprint("app", i), "ucx", 1), nil)
	}
	if len(f.launches) != 512 || !f.dropped {
		t.Errorf("%d launches are kept, and dropped is %v", len(f.launches), f.dropped)
	}
}

func TestTasksOfAStepThatDidNotOverlapAreOneLaunch(t *testing.T) {
	var f finished
	for _, number := range []int{0, 1, 0} {
		f.add(step(number, "app", "ucx", 1), nil)
	}
	if len(f.launches) != 2 || len(f.launches[0].Ranks) != 2 {
		t.Errorf("got %+v", f.launches)
	}
}
