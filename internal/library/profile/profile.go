// Package profile is the shape of all that jobwire knows about one library.
package profile

import (
	"jobwire/internal/advice"
	"jobwire/internal/library/scan"
)

// Profile is one library. Nothing outside its folder knows more of it than this.
type Profile struct {
	Name   string // in records and clues
	Title  string // as its makers write it
	Role   Role
	Traits Traits

	Objects  Objects
	Settings Settings
	Lines    [][]scan.Entry // what it prints
	Advice   *advice.Guide
}

// Role is what a library does for a job. A record lists libraries in this order.
type Role int

// The roles. A record lists no library that has another.
const (
	MPI         Role = iota + 1
	Collectives      // it carries a program's data between nodes, beside an MPI or without one
	Transport        // it is below one of those
	Family           // it stands for several MPIs where a line does not tell which
)

// Listed reports whether a record names the library.
func (p *Profile) Listed() bool { return p.Role == MPI || p.Role == Collectives || p.Role == Transport }

// Carries reports whether programs hand their messages to the library.
func (p *Profile) Carries() bool { return p.Role == MPI || p.Role == Collectives || p.Role == Family }

// Traits are the ways of a transport that bear on a verdict.
type Traits uint8

// The traits.
const (
	SpareLanes   Traits = 1 << iota // It lists TCP lanes beside RDMA lanes to the same peers, which are no fallback.
	ChoosesFirst                    // It chooses its network before it knows whether any peer is on another node.
	OnlyVerbs                       // It drives every adapter through verbs.
	AbortsOnLoss                    // It aborts its process when it has lost a peer.
)

// Has reports whether the library has a trait.
func (p *Profile) Has(trait Traits) bool { return p.Traits&trait != 0 }

// Objects tells how a library shows among the shared objects of a process.
type Objects struct {
	Names []string // the starts of the files' names
	// Marks are texts in an object's constants, of which it has one. They tell apart the libraries whose files have one name.
	Marks []string
	// Segments are the starts of the names of the shared memory that it maps once it is in use.
	Segments []string
	// Threads are the names of its own threads, where those make queue pairs.
	Threads []string
	// SocketsOnly says that it has no network but TCP, and that only its sockets show it to be in use.
	SocketsOnly bool
	// Variants are the titles of other makers' builds, by the start of the file's name.
	Variants map[string]string

	// Its version is the first that is found: after one of VersionAfter in its constants, in one of VersionSymbols, which are
	// strings, or after VersionInPath. Where all are empty, it is the only constant that looks like a version.
	VersionAfter   []string
	VersionSymbols []string
	VersionInPath  string
	Version        func(path string) string // replaces those
}
