package scan

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/record"
)

// Limits that keep one rank's facts small, whatever it prints.
const (
	MaxNames    = 32  // components, and clues of one kind
	MaxEntries  = 256 // routes and lanes
	maxSettings = 2048
)

// Process folds the messages of one process into facts.
type Process struct {
	Facts    evidence.Facts
	Changed  bool   // whoever changes the facts sets it
	Host     string // in its prefix
	Rank     *int
	Size     int // how many ranks it knows of, or 0
	Settings Settings

	states  []any
	scanner *Scanner
}

// State returns what a library keeps about a process between messages, and makes it on first use.
func State[T any](p *Process) *T {
	for _, state := range p.states {
		if s, ok := state.(*T); ok {
			return s
		}
	}
	s := new(T)
	p.states = append(p.states, s)
	return s
}

// Finisher is a state that holds facts back until they are asked for. Finish may be called often, and changes only f.
type Finisher interface {
	Finish(p *Process, f *evidence.Facts)
}

// Result returns the facts so far. They share memory with the process.
func (p *Process) Result() evidence.Facts {
	f := p.Facts
	for _, state := range p.states {
		if s, ok := state.(Finisher); ok {
			s.Finish(p, &f)
		}
	}
	p.judgeWarnings(&f)
	return f
}

// Add keeps the first clue of each kind about each thing.
func (p *Process) Add(c evidence.Clue) {
	if !p.wants(&c) {
		return
	}
	if p.scanner != nil {
		c = p.scanner.complete(c)
	}
	if n := len(p.Facts.Clues); n == cap(p.Facts.Clues) { // append would double the room, for each of a million ranks
		p.Facts.Clues = append(make([]evidence.Clue, 0, n+1+min(n, 1)+n/4), p.Facts.Clues...)
	}
	p.Facts.Clues, p.Changed = append(p.Facts.Clues, c), true
}

func (p *Process) wants(c *evidence.Clue) bool {
	n := 0
	for i := range p.Facts.Clues {
		if old := &p.Facts.Clues[i]; old.Kind == c.Kind {
			same := old.Reason == c.Reason && old.Device == c.Device && old.Component == c.Component && old.Ranks == c.Ranks &&
				old.Framework == c.Framework && (c.Library == "" || old.Library == c.Library) && old.Megabytes == c.Megabytes
			if n++; same || n == MaxNames {
				return false
			}
		}
	}
	return true
}

// Note is Add for the messages that repeat, which are quoted only once.
func (p *Process) Note(c evidence.Clue, m Message) {
	if p.wants(&c) {
		c.Text = m.Quote()
		p.Add(c)
	}
}

// Uses notes a library, and its version if that is not empty.
func (p *Process) Uses(name, version string) {
	all := &p.Facts.Libraries
	i := slices.IndexFunc(*all, func(l record.Library) bool { return l.Name == name })
	if i < 0 {
		i, *all, p.Changed = len(*all), append(*all, record.Library{Name: name}), true
	}
	if version != "" && (*all)[i].Version == nil {
		(*all)[i].Version, p.Changed = &version, true
	}
}

// UsesVariant notes a library in another maker's build, which has a title of its own.
func (p *Process) UsesVariant(name, title string) {
	p.Uses(name, "")
	l := &p.Facts.Libraries[slices.IndexFunc(p.Facts.Libraries, func(l record.Library) bool { return l.Name == name })]
	if l.Variant == nil {
		l.Variant, p.Changed = &title, true
	}
}

// Lane keeps a lane, once.
func (p *Process) Lane(lane evidence.Lane) {
	if !slices.Contains(p.Facts.Lanes, lane) && len(p.Facts.Lanes) < MaxEntries {
		p.Facts.Lanes, p.Changed = append(p.Facts.Lanes, lane), true
	}
}

// Set gives a fact the value of a field.
func (p *Process) Set(field *string, value []byte) {
	if *field != string(value) {
		*field, p.Changed = words(value), true
	}
}

// Include adds a name to a sorted list.
func (p *Process) Include(list *[]string, name string) {
	if i, found := slices.BinarySearch(*list, name); !found && len(*list) < MaxNames {
		*list, p.Changed = slices.Insert(*list, i, name), true
	}
}
