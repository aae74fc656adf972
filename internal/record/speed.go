package record

import "time"

// ShareBasis says how far a sampled share of time can be trusted.
type ShareBasis string

// The bases of a share.
const (
	ShareMeasured ShareBasis = "measured"
	UpperBound    ShareBasis = "at_most"  // it includes time that could not be sampled, such as the kernel's
	LowerBound    ShareBasis = "at_least" // the rank also slept, perhaps in MPI
)

// MPITime is how much of their time a job's ranks spent in MPI. The shares are those of the launch that ran longest.
type MPITime struct {
	LeastShare  float64    `json:"least_share" jsonschema:"of the rank that waited least, which sets the pace"`
	MedianShare float64    `json:"median_share"`
	MostShare   float64    `json:"most_share"`
	Basis       ShareBasis `json:"basis" jsonschema:"of the least share: measured, at_most or at_least"`
	// SavableSeconds sums each launch's least share of its time.
	SavableSeconds float64 `json:"savable_seconds" jsonschema:"the most that a faster network could take off the job's time"`
}

// Timeline is the bytes that a job's nodes sent, in steps of equal length. A class that was not counted is nil.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds float64   `json:"step_seconds"`
	RDMA        []uint64  `json:"rdma"`
	Ethernet    []uint64  `json:"ethernet"`
	IPoIB       []uint64  `json:"ipoib"`
	Recent      *Rates    `json:"recent" jsonschema:"the rates at its end"`
	IdleSeconds *float64  `json:"idle_seconds" jsonschema:"for how long, at its end, no more than chatter had moved"`
}

// Rates is what a job's nodes sent in a short time, in bytes a second.
type Rates struct {
	Seconds  float64  `json:"seconds" jsonschema:"the length of that time"`
	RDMA     *float64 `json:"rdma"`
	Ethernet *float64 `json:"ethernet"`
	IPoIB    *float64 `json:"ipoib"`
	OwnTCP   *float64 `json:"own_tcp"`
}
