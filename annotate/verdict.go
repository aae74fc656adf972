package annotate

import (
	"slices"

	"jobwire/internal/record"
)

// row is one line of a decision table, which docs/reference/verdict.md repeats. The first row that applies decides, and nothing
// changes its answer afterwards.
type row[Facts any] struct {
	when, then string // in the manual's words
	decide     func(Facts) (v record.Verdict, applies bool)
}

var launchTable = []row[launchFacts]{
	{"No rank had to leave its node", "`local`, `log_only`", func(f launchFacts) (record.Verdict, bool) {
		return says(record.PathLocal, record.LogOnly, true), f.local
	}},
	{"Its libraries logged different classes", "Those that carry bytes", func(f launchFacts) (record.Verdict, bool) {
		if f.busy.has(f.carrying) {
			return says(f.carrying.path(), record.Agree, true), true
		}
		return says(f.carrying.path(), record.LogOnly, false), f.carrying != 0
	}},
	{"Both classes are logged, RDMA is quiet and TCP was exchanged", "`tcp`, `agree`", func(f launchFacts) (record.Verdict, bool) {
		return says(record.PathTCP, record.Agree, !f.provisional), f.logged == both && f.quiet.has(rdma) && f.tcpExchanged
	}},
	{"RDMA is logged and busy, and so is a spare TCP lane", "`mixed`, `agree`", func(f launchFacts) (record.Verdict, bool) {
		return says(record.PathMixed, record.Agree, false), f.logged == rdma && f.busy.has(rdma) && f.spareBusy
	}},
	{"A logged class is busy", "The logged classes, `agree`", func(f launchFacts) (record.Verdict, bool) {
		return says(f.logged.path(), record.Agree, !f.provisional), f.busy.has(f.logged)
	}},
	{"The logged class is quiet, and the other contradicts it", "The other, `disagree`", func(f launchFacts) (record.Verdict, bool) {
		other := both &^ f.logged
		return says(other.path(), record.Disagree, false), f.logged&^f.quiet == 0 && f.logged != 0 && f.contradicting.has(other)
	}},
	{"A class is logged", "The logged classes, `log_only`", func(f launchFacts) (record.Verdict, bool) {
		return says(f.logged.path(), record.LogOnly, f.stated && !f.provisional), f.logged != 0
	}},
	{"A class is dominant in the launch's bytes", "That class, `counters_only`", func(f launchFacts) (record.Verdict, bool) {
		return says(f.dominant.path(), record.CountersOnly, false), f.dominant != 0 && f.ownsBytes
	}},
}

var jobTable = []row[jobFacts]{
	{"Evidence of a very large job was left out", "`unknown`, `none`", func(f jobFacts) (record.Verdict, bool) {
		return undecided, f.evidenceOmitted
	}},
	{"A launch left its node", "The launches' paths, joined", func(f jobFacts) (record.Verdict, bool) {
		return f.joined, classesOf(f.joined.Path) != 0
	}},
	{"Every launch is local, and no bytes look like messages", "`local`, `log_only`", func(f jobFacts) (record.Verdict, bool) {
		return says(record.PathLocal, record.LogOnly, f.stray.maybe == 0), f.allLocal && !f.strayMessages
	}},
	{"The job has one node", "`local`, `none`", func(f jobFacts) (record.Verdict, bool) {
		return says(record.PathLocal, record.NoWitness, true), f.oneNode
	}},
	{"A class is dominant, and is no copied file", "That class, `counters_only`", func(f jobFacts) (record.Verdict, bool) {
		return says(f.dominant.path(), record.CountersOnly, false), f.dominant != 0
	}},
}

// undecided is the verdict where no row applies.
var undecided = says(record.PathUnknown, record.NoWitness, false)

func says(path record.Path, witnesses record.Witnesses, certain bool) record.Verdict {
	v := record.Verdict{Path: path, Witnesses: witnesses, Confidence: record.Likely}
	if certain {
		v.Confidence = record.Certain
	}
	return v
}

func decide[Facts any](table []row[Facts], f Facts) record.Verdict {
	for _, row := range table {
		if v, applies := row.decide(f); applies {
			return v
		}
	}
	return undecided
}

// join returns the verdict on two launches that left their nodes. It is as certain as the less certain one.
func join(a, b record.Verdict) record.Verdict {
	telling := []record.Witnesses{record.NoWitness, record.CountersOnly, record.LogOnly, record.Agree, record.Disagree}
	witnesses := telling[max(slices.Index(telling, a.Witnesses), slices.Index(telling, b.Witnesses))]
	certain := a.Confidence == record.Certain && b.Confidence == record.Certain
	return says((classesOf(a.Path) | classesOf(b.Path)).path(), witnesses, certain)
}
