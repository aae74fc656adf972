package advice

import "jobwire/internal/record"

// Traits say what kind of finding an entry of the catalogue is.
type Traits uint

// The first five say where the fault lies, as a rule, when the finding ends a job.
const (
	SetUp Traits = 1 << iota
	Network
	Limit
	Program
	Anywhere

	AboutEvidence // It tells what is known of a job, and not what the job did.
	AboutNode     // It hinders every library on a node alike.
	WithinNode    // It matters however little a launch sent to other nodes.
	Slows         // It slows a job down on the path that it has, and never moves it to another.
	JobsOwn       // It tells of an end that neither the network nor the set-up is to blame for.
	Hint          // Even as a note it may have cost time, and so is not to be called harmless.
)

// Is reports whether a finding has any of some traits. One of a later release has none.
func Is(id string, traits Traits) bool { return record.Or(Lookup(id), Entry{}).Traits&traits != 0 }

var blames = map[Traits]record.Blame{
	SetUp: record.BlameSetup, Network: record.BlameNetwork, Limit: record.BlameLimit, Program: record.BlameProgram,
}

func (e *Entry) blame() record.Blame { return blames[e.Traits&(SetUp|Network|Limit|Program)] }
