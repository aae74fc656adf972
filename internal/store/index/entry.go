// Package index is the line that stands for a job attempt in the store's index.
package index

import (
	"math"
	"slices"
	"strings"
	"time"

	"jobwire/internal/record"
	"jobwire/internal/slurm/hostlist"
)

// Version is the format of index lines.
const Version = 1

// Entry is one line of the index and of `list --format json`: a job attempt, flat. As in a record, null is unknown.
type Entry struct {
	Version int `json:"version"`
	record.Job
	Generated     time.Time         `json:"generated"`
	Final         bool              `json:"final"`
	Nodes         string            `json:"nodes"` // a host list
	NodeCount     int               `json:"node_count"`
	Path          record.Path       `json:"path"`
	Witnesses     record.Witnesses  `json:"witnesses"`
	Confidence    record.Confidence `json:"confidence"`
	RDMABytes     *uint64           `json:"rdma_bytes"` // sent
	EthernetBytes *uint64           `json:"ethernet_bytes"`
	IPoIBBytes    *uint64           `json:"ipoib_bytes"`
	Estimated     bool              `json:"estimated"`
	Caveats       []record.Caveat   `json:"caveats"`
	Captured      bool              `json:"captured"` // a rank was seen to use a communication library
	Programs      []string          `json:"programs"`
	MPI           []string          `json:"mpi"` // "4.1.4" is Open MPI's; another MPI has its name in front
	PML           []string          `json:"pml"`
	BTL           []string          `json:"btl"`
	OSC           []string          `json:"osc"`
	Settings      []string          `json:"settings"` // name=value, of those that select a transport
	Warnings      []string          `json:"warnings"` // the ids of findings that are errors or warnings, in the record's order
	Notes         []string          `json:"notes"`    // and of the harmless ones
	OddNodes      string            `json:"odd_nodes"`
	Ports         []Port            `json:"ports"`

	NodeHours    *float64         `json:"node_hours"`
	Fallback     bool             `json:"fallback"` // it used TCP between nodes that have a fabric
	Cause        *Cause           `json:"cause"`
	AllClear     *bool            `json:"all_clear"`
	Libraries    []record.Library `json:"libraries"`
	MissingNodes *int             `json:"missing_nodes"` // that owed a pair of snapshots and gave none
	Links        []Link           `json:"links"`

	Failed *bool `json:"failed"`
	Ranks  *int  `json:"ranks"` // It is the size of the largest launch.
	// SavableHours is the most of NodeHours that a faster network could have saved.
	SavableHours *float64   `json:"savable_node_hours"`
	Impaired     []Impaired `json:"impaired"`
}

// The index stays small whatever a job does: a list keeps this many values.
const (
	maxValues = 16
	maxPorts  = 64
	maxLinks  = 64
	maxValue  = 200 // bytes
	maxText   = 600
)

var selectingSettings = []string{
	"pml", "btl", "mtl", "osc", "btl_openib_cpc_include", "btl_openib_allow_ib", "pml_ucx_tls", "pml_ucx_devices",
	"UCX_TLS", "UCX_NET_DEVICES", "FI_PROVIDER",
}

// NewEntry condenses a record.
func NewEntry(r *record.Record) Entry {
	t := r.Traffic
	e := Entry{
		Version: Version, Job: record.Or(r.Job, record.Job{}), Generated: r.Generated, Final: r.Final, NodeCount: len(r.Nodes),
		Path: r.Verdict.Path, Witnesses: r.Verdict.Witnesses, Confidence: r.Verdict.Confidence,
		RDMABytes: t.RDMA.TxBytes, EthernetBytes: t.Ethernet.TxBytes, IPoIBBytes: t.IPoIB.TxBytes,
		Estimated: slices.Contains([]record.Basis{t.RDMA.Basis, t.Ethernet.Basis, t.IPoIB.Basis}, record.Estimated),
		Caveats:   t.RDMA.Plus(t.Ethernet).Plus(t.IPoIB).Caveats,
		Warnings:  []string{}, Notes: []string{}, OddNodes: oddNodes(r), Ports: ports(r.Nodes),
		AllClear: new(r.Verdict.AllClear), MissingNodes: new(missingNodes(r)), Links: links(r.Nodes),
		Failed: r.Verdict.Failed, Impaired: impaired(r),
	}
	var names []string
	for _, node := range r.Nodes {
		if node.Name != nil {
			names = append(names, *node.Name)
		}
	}
	e.Nodes = hostlist.Fold(names)
	for i := range r.Launches {
		e.addLaunch(&r.Launches[i])
	}
	for _, list := range [][]string{e.Programs, e.MPI, e.PML, e.BTL, e.OSC, e.Settings} {
		slices.Sort(list)
	}
	for _, f := range r.Findings {
		if f.Severity == record.Info {
			add(&e.Notes, f.ID)
		} else {
			add(&e.Warnings, f.ID)
		}
	}
	e.NodeHours, e.Fallback = e.nodeHours(), e.fellBack()
	e.Cause = causeOf(r, e.Fallback)
	if r.MPITime != nil && e.NodeHours != nil {
		e.SavableHours = new(min(*e.NodeHours, RoundHours(r.MPITime.SavableSeconds/3600*float64(e.NodeCount))))
	}
	return e
}

// longestJob is past any time limit. A job that seems longer has a wrong clock or an unset time.
const longestJob = 2 * 366 * 24 * time.Hour

func (e *Entry) nodeHours() *float64 {
	if e.Start == nil || e.End == nil || e.NodeCount == 0 {
		return nil
	}
	elapsed := e.End.Sub(*e.Start)
	if elapsed < 0 || elapsed > longestJob {
		return nil
	}
	return new(RoundHours(elapsed.Hours() * float64(e.NodeCount)))
}

// RoundHours drops the digits that stand for less than a second.
func RoundHours(hours float64) float64 { return math.Round(hours*1e6) / 1e6 }

// Ended returns when the job ended or, failing that, when its record was made.
func (e *Entry) Ended() time.Time { return record.Or(e.End, e.Generated) }

// HasWarning reports whether the job had a finding as a warning or an error.
func (e *Entry) HasWarning(id string) bool { return slices.Contains(e.Warnings, id) }

// missingNodes leaves out the nodes of a job that is too small for the site to count, of which node-missing is only a note.
func missingNodes(r *record.Record) (missing int) {
	excused := slices.ContainsFunc(r.Findings, func(f record.Finding) bool {
		return f.ID == "node-missing" && f.Severity == record.Info
	})
	for i := range r.Nodes {
		if status := r.Nodes[i].Status; !excused && (status == record.Missing || status == record.NoBaseline) {
			missing++
		}
	}
	return missing
}

func (e *Entry) addLaunch(l *record.Launch) {
	add(&e.Programs, record.Or(l.Program, ""))
	e.addLibraries(l)
	e.Ranks = record.Known(max(record.Or(e.Ranks, 0), record.Or(l.Size, 0)))
	known(&e.Settings, l.Settings)
	for _, s := range l.Settings {
		if slices.Contains(selectingSettings, s.Name) {
			add(&e.Settings, s.Name+"="+s.Value)
		}
	}
	for i := range l.Ranks {
		rank := &l.Ranks[i]
		add(&e.PML, record.Or(rank.PML, ""))
		known(&e.BTL, rank.BTL)
		for _, btl := range rank.BTL {
			add(&e.BTL, btl.Name)
		}
		known(&e.OSC, rank.OSC)
		for _, osc := range rank.OSC {
			add(&e.OSC, osc.Name)
		}
	}
}

func (e *Entry) addLibraries(l *record.Launch) {
	if l.MPI != nil && slices.Contains(record.MPIs, l.MPI.Name) && l.MPI.Name != record.OpenMPI {
		add(&e.MPI, Build(record.Library{Name: l.MPI.Name, Version: l.MPI.Version}))
	} else if l.MPI != nil {
		add(&e.MPI, record.Or(l.MPI.Version, ""))
	}
	for _, library := range l.Libraries {
		e.Captured = true
		library.Version, library.Prefix = clipped(library.Version, maxValue), clipped(library.Prefix, maxValue)
		listed := slices.ContainsFunc(e.Libraries, func(other record.Library) bool { return Build(other) == Build(library) })
		if !listed && len(e.Libraries) < maxValues {
			e.Libraries = append(e.Libraries, library)
		}
	}
}

// Build names one installation of a library, such as "openmpi 4.1.4 /opt/openmpi".
func Build(l record.Library) string {
	return strings.Join(strings.Fields(l.Name+" "+record.Or(l.Version, "")+" "+record.Or(l.Prefix, "")), " ")
}

// Builds names the job's libraries, and is nil where they are unknown.
func (e *Entry) Builds() (names []string) {
	for _, library := range e.Libraries {
		names = append(names, Build(library))
	}
	return names
}

func clipped(text *string, limit int) *string {
	if text == nil || len(*text) <= limit {
		return text
	}
	return new(strings.ToValidUTF8((*text)[:limit], "") + "…")
}

func add(list *[]string, value string) {
	value = value[:min(len(value), maxValue)]
	if value != "" && len(*list) < maxValues && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

// known turns an unknown list into an empty one once its source is known.
func known[T any](list *[]string, source []T) {
	if *list == nil && source != nil {
		*list = []string{}
	}
}

// Likely reports whether there is a path, and it was deduced rather than shown.
func (e *Entry) Likely() bool { return e.Confidence == record.Likely && e.Path != record.PathUnknown }
