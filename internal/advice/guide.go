package advice

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/record"
)

// Guide is how one library is advised. Whatever it leaves out comes from the guide that it is Like, and then from this package.
type Guide struct {
	Title   string // for {library}
	Like    *Guide
	Wording []Message // by finding and reason

	Option       string // by which its launcher passes a variable, and so overrules an export, such as "-x"
	Restrictions []Restriction

	ToRDMA        Step
	ToPorts       Step     // moves it to Setup.Ports, which are a PlainList
	Rails         []string // the variables that choose among a node's ports, or limit their number
	ToRails       Step     // spreads it over Setup.Ports, which are a PlainList
	ToTCP         Step
	ToInterface   Step // is set if it has only TCP, and moves it to Setup.Interface
	ShowTransport Step // makes it print its choice
	MatchPMI      Step // launches it through a process management interface that it speaks

	Sockets        string   // is its own network of sockets, where it has others too
	OverSockets    ID       // is the finding for its use of sockets between nodes
	Choosers       []string // are the settings that name its network, the strongest first
	NoSharedMemory []Restriction
	NoGPUDirect    []Restriction
}

// Restriction is a variable that can keep a library from the best that it could do.
type Restriction struct {
	Variable  string
	Restricts func(s Setup, value string) bool
	Default   string // overrules a file that sets the variable
}

// OneOf returns a test for Restriction.Restricts.
func OneOf(values ...string) func(Setup, string) bool {
	return func(_ Setup, value string) bool {
		return slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, value) })
	}
}

// OnlySockets is a test for Restriction.Restricts: each name in the list is a transport over sockets.
func OnlySockets(_ Setup, list string) bool {
	names := strings.Split(strings.ToLower(list), ",")
	return !slices.ContainsFunc(names, func(name string) bool { return fabric.PathOf(name) != record.PathTCP })
}

// lineage returns the guide and those that it is like, its own first. A nil guide has none.
func (g *Guide) lineage() (all []*Guide) {
	for ; g != nil; g = g.Like {
		all = append(all, g)
	}
	return all
}

// Is reports whether the guide is another or like it.
func (g *Guide) Is(other *Guide) bool { return slices.Contains(g.lineage(), other) }

// Message looks up how a finding is told for a reason. The neutral words come first, then those of the library, and last those
// of the libraries below it. A reason that nobody words counts as none: facts come from a user's process, and may hold any.
func (s Setup) Message(id ID, reason evidence.Reason) Message {
	guides := append(slices.Concat(s.Below, s.Library.lineage()), &neutral)
	m := Message{ID: id}
	if general := neutral.row(id, ""); general != nil {
		m = *general
	}
	if !slices.ContainsFunc(guides, func(g *Guide) bool { return g.row(id, reason) != nil }) {
		reason = ""
	}
	for _, g := range slices.Backward(guides) {
		if row := g.row(id, reason); row != nil {
			m = m.With(*row)
		}
	}
	return m
}

func (g *Guide) row(id ID, reason evidence.Reason) *Message {
	if i := slices.IndexFunc(g.Wording, func(m Message) bool { return m.ID == id && m.Reason == reason }); i >= 0 {
		return &g.Wording[i]
	}
	return nil
}

// own returns the lines of the first guide that has a step, or else of the fallback.
func (s Setup) own(step func(*Guide) Step, fallback ...Step) Remedy {
	for _, g := range slices.Concat(s.Library.lineage(), s.Below) {
		if step(g) != nil {
			return step(g)(s)
		}
	}
	return s.Remedy(fallback...)
}

var askDoctor = Steps(Run("jobwire doctor"), Comment("on a compute node, with the job's modules loaded"))

// ToRDMA moves a job to RDMA.
func ToRDMA(s Setup) Remedy {
	if s.CutOff {
		return nil // port-down has the remedy
	}
	return s.own(func(g *Guide) Step { return g.ToRDMA }, askDoctor)
}

// ToTCP moves a job to TCP, which works everywhere.
func ToTCP(s Setup) Remedy { return s.own(func(g *Guide) Step { return g.ToTCP }, askDoctor) }

// ShowTransport makes a job tell which transport it takes.
func ShowTransport(s Setup) Remedy {
	return s.own(func(g *Guide) Step { return g.ShowTransport }, Comment("put this in front of mpirun or srun: jobwire run --"))
}

// MatchPMI gives ranks a process management interface that they speak.
func MatchPMI(s Setup) Remedy {
	return s.own(func(g *Guide) Step { return g.MatchPMI },
		Run("srun --mpi=list"), Comment("launch with the --mpi=TYPE that this MPI speaks, or with its own mpirun"))
}

// ToFabricPorts keeps a job on the ports of the fabric.
func ToFabricPorts(s Setup) Remedy { return toPorts(s.Ports)(s) }

// toPorts moves a job to some ports. The library whose lanes took the others is the one below.
func toPorts(ports []string) Step {
	return func(s Setup) Remedy {
		s.Ports, s.OtherPorts = ports, true
		if !PlainList(strings.Join(ports, ",")) {
			return ToRDMA(s)
		}
		return s.own(func(g *Guide) Step { return g.ToPorts }, ToRDMA)
	}
}

// Restricting returns the variables whose values restrict.
func (s Setup) Restricting(restrictions []Restriction) (names []string) {
	for _, r := range restrictions {
		if setting := s.Setting(r.Variable); setting != nil && r.Restricts(s, setting.Value) {
			names = append(names, r.Variable)
		}
	}
	return names
}

// Lift takes back the restrictions that are in force.
func Lift(restrictions ...Restriction) Step {
	return func(s Setup) Remedy {
		var names []string
		var defaults Remedy
		for i, r := range restrictions {
			switch {
			case s.Restricting(restrictions[i:i+1]) == nil:
			case s.Setting(r.Variable).File != nil:
				defaults = append(defaults, Export(r.Variable+"="+r.Default)(s)...)
			default:
				names = append(names, r.Variable)
			}
		}
		if names == nil {
			return defaults
		}
		return slices.Concat(Unset(names...)(s), defaults)
	}
}

// Overruling says that the launcher's own line may set variables too, where that could be so.
func Overruling(names ...string) Step {
	return func(s Setup) (lines Remedy) {
		guides := s.Library.lineage()
		i := slices.IndexFunc(guides, func(g *Guide) bool { return g.Option != "" })
		for _, name := range names {
			if setting := s.Setting(name); i >= 0 && setting != nil && setting.File == nil && s.Launcher != evidence.Srun {
				lines = append(lines, Comment("and remove any "+guides[i].Option+" "+name+" from the mpirun line")(s)...)
			}
		}
		return lines
	}
}
