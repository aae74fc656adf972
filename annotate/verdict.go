package annotate

import "jobwire/internal/record"

// judge hears both witnesses, settles each launch's path and returns the job's verdict without its summary.
func judge(launches []*launch, c counted, oneNode bool) record.Verdict {
	var named, stated classes // by the log; stated are those that needed no inference
	var unseen, networked int
	hidden := false // an unseen launch may have used the network; `srun hostname` beside quiet counters did not
	for _, l := range launches {
		named, stated = named|l.named, stated|l.stated
		switch {
		case l.named != 0:
			networked++
		case l.Path != record.PathLocal:
			unseen++
			hidden = hidden || l.MPI != nil || c.all.quiet != rdma|tcp
		}
	}

	v := record.Verdict{Path: record.PathUnknown, Witnesses: record.NoWitness, Confidence: record.Likely}
	switch {
	case oneNode || named == 0 && !hidden && logged(launches):
		v.Path = record.PathLocal
		if logged(launches) {
			v.Witnesses = record.LogOnly
		}
		if oneNode || c.own.loud == 0 { // else a launch may have gone uncaptured
			v.Confidence = record.Certain
		}
	case named != 0:
		var path classes
		path, v.Witnesses = weigh(named, c)
		if v.Path = path.path(); v.Witnesses == record.Agree || v.Witnesses == record.LogOnly && stated == named {
			v.Confidence = record.Certain
		}
		v.Path = settle(launches, v, c, networked).path()
	case c.own.dominant() != 0:
		v.Path, v.Witnesses = c.own.dominant().path(), record.CountersOnly
		for _, l := range launches {
			if l.Path == record.PathUnknown && unseen == 1 {
				l.Path = v.Path
			}
		}
	}
	return v
}

func logged(launches []*launch) bool {
	for _, l := range launches {
		if l.MPI != nil {
			return true
		}
	}
	return false
}

// weigh holds the classes that a log names against the counters. Extra traffic never contradicts a log.
func weigh(named classes, c counted) (classes, record.Witnesses) {
	left := named &^ c.all.quiet
	switch {
	case left&c.all.loud != 0:
		return left, record.Agree
	case left == 0 && c.own.loud&^named != 0:
		return c.own.loud &^ named, record.Disagree
	}
	return named, record.LogOnly
}

// settle gives each launch that left its node a path, and returns their union: launches that differ make a job mixed.
func settle(launches []*launch, v record.Verdict, job counted, networked int) classes {
	var all classes
	for _, l := range launches {
		if l.named == 0 {
			continue
		}
		path := classesOf(v.Path)
		if networked > 1 && v.Witnesses != record.Disagree {
			heard := counted{all: job.all} // the job's bytes may be any launch's, so they only strike classes out
			if l.heard.loud|l.heard.quiet != 0 {
				heard.all = l.heard
			}
			path, _ = weigh(l.named, heard)
		}
		l.Path, all = path.path(), all|path
	}
	return all
}
