// Package mca turns the verbose output of Open MPI and UCX into facts about one rank.
package mca

import "jobwire/internal/ranges"

// Facts is what one rank's output showed. It is stored in node reports, so keys may be added but not changed.
type Facts struct {
	OpenMPI      bool     `json:"openmpi,omitempty"` // a line was seen that only Open MPI prints
	World        string   `json:"world,omitempty"`   // Open MPI's name for the rank's launch, such as "22274,1"
	PML          string   `json:"pml,omitempty"`
	MTL          string   `json:"mtl,omitempty"`
	BTLAvailable []string `json:"btl_available,omitempty"`
	BTLFailed    []string `json:"btl_failed,omitempty"`
	Routes       []Route  `json:"routes,omitempty"`
}

// Route is the ranks of one world that a BTL reaches.
type Route struct {
	BTL   string     `json:"btl"`
	World string     `json:"world"`
	Peers ranges.Set `json:"peers"`
}
