package library

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/library/openmpi"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// Run is what the commands in a paste tell about one of the runs whose output it holds.
type Run struct {
	Settings []record.Setting
	Size     int // 0 if no command gave it

	commands int
}

// Runs returns the runs so far. There is always one.
func (l *Log) Runs() []Run {
	if l.runs == nil {
		l.runs = make([]Run, 1)
	}
	return l.runs
}

// Command starts another run if the last one has printed anything. Of several launches without output between them, as in a
// script, it is not known which printed what follows, so only the exported variables count.
func (l *Log) Command(c scan.Command) {
	const most = 256
	run := &l.Runs()[len(l.Runs())-1]
	if !c.Launches {
		l.exported = assign(l.exported, c.Assignments)
		if run.commands == 0 && !l.printed() {
			run.Settings = l.exported
		}
		return
	}
	if len(l.runs) < most && l.printed() {
		l.runs, l.last = append(l.runs, Run{}), nil
		run = &l.runs[len(l.runs)-1]
	}
	if run.commands++; run.commands == 1 {
		run.Settings, run.Size = assign(l.exported, c.Assignments), c.Size
	} else {
		run.Settings, run.Size = l.exported, 0
	}
}

// printed reports whether the last run has shown a choice, a failure or a result. What tools list is no run's.
func (l *Log) printed() bool {
	ofRun := func(c evidence.Clue) bool {
		return c.Kind != evidence.PortListed && c.Kind != evidence.Offered && c.Reason != evidence.Listed
	}
	for _, p := range slices.Backward(l.processes) {
		if p.name.run != l.run() {
			break
		}
		if f := p.Result(); f.OpenMPI || f.Lanes != nil || slices.ContainsFunc(f.Clues, ofRun) {
			return true
		}
	}
	return false
}

// assign returns settings with some variables changed. One whose value only the shell knew is unset.
func assign(settings []record.Setting, assignments []scan.Assignment) []record.Setting {
	const most = 256
	for _, a := range assignments {
		name, isParameter := strings.CutPrefix(a.Name, openmpi.Prefix)
		settings = slices.DeleteFunc(slices.Clone(settings), func(s record.Setting) bool { return s.Name == name })
		if (isParameter || IsVariable(name)) && a.Value != "" && !strings.ContainsAny(a.Value, "$`") && len(settings) < most {
			settings = append(settings, record.Setting{Name: name, Value: a.Value, Source: record.FromEnvironment})
		}
	}
	return settings
}
