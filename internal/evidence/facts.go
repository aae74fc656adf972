package evidence

import (
	"cmp"
	"hash/maphash"
	"slices"

	"jobwire/internal/ranges"
	"jobwire/internal/record"
)

// Facts is what one rank's output showed. It is stored in node reports, so keys may be added but not changed.
type Facts struct {
	OpenMPI      bool             `json:"openmpi,omitempty"` // a line was seen that only Open MPI prints
	PMLInferred  bool             `json:"pml_inferred,omitempty"`
	Libraries    []record.Library `json:"libraries,omitempty"` // the others that a line gave away
	World        string           `json:"world,omitempty"`     // Open MPI's name for the rank's launch, such as "22274,1"
	PML          string           `json:"pml,omitempty"`
	MTL          string           `json:"mtl,omitempty"`
	Absent       []string         `json:"absent,omitempty"` // components that matter and were not loaded, such as "pml ucx"
	BTLAvailable []string         `json:"btl_available,omitempty"`
	BTLFailed    []string         `json:"btl_failed,omitempty"`
	Routes       []Route          `json:"routes,omitempty"`
	Lanes        []Lane           `json:"lanes,omitempty"`
	Windows      []Window         `json:"windows,omitempty"`
	Clues        []Clue           `json:"clues,omitempty"`
}

// Has reports whether there is a clue of a kind.
func (f *Facts) Has(kind Kind) bool {
	return slices.ContainsFunc(f.Clues, func(c Clue) bool { return c.Kind == kind })
}

// Absorb adds what the same process showed elsewhere. It changes none of the memory that f shared before.
func (f *Facts) Absorb(more *Facts) {
	f.OpenMPI, f.MTL = f.OpenMPI || more.OpenMPI, cmp.Or(f.MTL, more.MTL)
	if f.PML == "" || f.PMLInferred && more.PML != "" && !more.PMLInferred {
		f.PML, f.PMLInferred = more.PML, more.PMLInferred
	}
	f.Absent, f.BTLAvailable = union(f.Absent, more.Absent), union(f.BTLAvailable, more.BTLAvailable)
	f.BTLFailed, f.Libraries = union(f.BTLFailed, more.BTLFailed), slices.Concat(f.Libraries, more.Libraries)
	repeated := func(c Clue) bool {
		return slices.ContainsFunc(more.Clues, func(other Clue) bool { return other.Kind == c.Kind && other.Text == c.Text })
	}
	f.Clues = append(slices.DeleteFunc(slices.Clone(f.Clues), repeated), more.Clues...)
	if f.Routes == nil {
		f.Routes = more.Routes
	}
	if f.Windows == nil {
		f.Windows = more.Windows
	}
	stated := func(old Lane) bool {
		return old.Inferred && slices.ContainsFunc(more.Lanes, func(l Lane) bool {
			return !l.Inferred && l.Library == old.Library && (l.Scope == IntraNode) == (old.Scope == IntraNode)
		})
	}
	f.Lanes = slices.DeleteFunc(slices.Clone(f.Lanes), stated)
	for _, lane := range more.Lanes {
		if !slices.ContainsFunc(f.Lanes, func(l Lane) bool { return l == lane || lane.Inferred && l.Library == lane.Library }) {
			f.Lanes = append(slices.Clip(f.Lanes), lane)
		}
	}
}

// Kind is the same, within one process, for ranks that made the same choices and met the same failures, whoever their peers were.
func (f *Facts) Kind() uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	maphash.WriteComparable(&h, [...]string{f.PML, f.MTL})
	for _, lane := range f.Lanes {
		maphash.WriteComparable(&h, lane)
	}
	for _, route := range f.Routes {
		maphash.WriteComparable(&h, [...]any{route.BTL, route.Remote})
	}
	for _, window := range f.Windows {
		maphash.WriteComparable(&h, window.OSC)
	}
	for _, c := range f.Clues {
		maphash.WriteComparable(&h, Clue{Kind: c.Kind, Reason: c.Reason, Device: c.Device, Component: c.Component, Signal: c.Signal})
	}
	return h.Sum64()
}

var seed = maphash.MakeSeed()

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// Route is the ranks of one world that a BTL reaches.
type Route struct {
	BTL    string     `json:"btl"`
	World  string     `json:"world,omitempty"` // empty for the rank's own
	Peers  ranges.Set `json:"peers"`
	Remote bool       `json:"remote,omitempty"` // at least one peer is on another node
}

// Lane is a transport and device that UCX or libfabric set up.
type Lane struct {
	Library   string `json:"library"`
	Transport string `json:"transport"`
	Device    string `json:"device,omitempty"`
	Use       string `json:"use"`
	Scope     string `json:"scope,omitempty"`
	Inferred  bool   `json:"inferred,omitempty"` // from a setting
	Sole      bool   `json:"sole,omitempty"`     // a TCP lane with no RDMA lane beside it
}

// The libraries, the use and the scopes of a lane that mean something to the annotator.
const (
	UCX       = "ucx"
	Libfabric = "libfabric"
	Tag       = "tag"
	Self      = "self"
	IntraNode = "intra-node"
)

// Window is the windows that one OSC component served.
type Window struct {
	OSC   string   `json:"osc"`
	Count int      `json:"count,omitempty"` // 0 when the component was only inferred
	Via   []string `json:"via,omitempty"`   // the BTLs that osc rdma named, from 5.0 on
}
