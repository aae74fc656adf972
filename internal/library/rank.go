package library

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// Rank folds the output of one rank, line by line. The zero value is ready.
type Rank struct {
	scanner scan.Scanner
	state   scan.Process
}

// Line reads one line of a library's output, and reports whether the facts changed.
func (r *Rank) Line(line []byte) (changed bool) {
	help := r.scanner.Help
	r.state.Changed, r.scanner.Catalogue, r.scanner.Live = false, catalogue(), true
	r.scanner.Line(line, r)
	return r.state.Changed || help != r.scanner.Help
}

// Facts returns the facts so far. They are valid until the next Line.
func (r *Rank) Facts() evidence.Facts {
	f := r.state.Result()
	if r.scanner.Help.Kind != "" {
		f.Clues = append(slices.Clip(f.Clues), r.scanner.Help)
	}
	return f
}

// Process returns the rank, whatever the prefix.
func (r *Rank) Process(o *scan.Origin) *scan.Process {
	if r.state.Host == "" {
		r.state.Host = string(o.Host)
	}
	return &r.state
}

// Unsigned returns the rank, whose own a help message is.
func (r *Rank) Unsigned(string) *scan.Process { return &r.state }

// Command does nothing: a rank that prints a command has not run it.
func (r *Rank) Command(scan.Command) {}
