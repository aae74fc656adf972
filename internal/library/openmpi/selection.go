package openmpi

import (
	"bytes"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
)

// selectionLines are the messages of the MCA base and of the PML and MTL frameworks.
var selectionLines = []scan.Entry{
	{Pattern: "mca: base: close:"},
	{Pattern: "mca: base: components_register: component"},
	{Pattern: "mca: base: components_register: found loaded component %", Fold: loaded},
	{Pattern: "mca: base: components_register: registering framework % components", Fold: registering},
	{Pattern: "mca: base: components_register: registering % components", Fold: registering}, // 1.8 and 1.10
	{Pattern: "mca: base: components_open: opening % components", Fold: opening},
	{Pattern: "mca: base: components_open:"},
	{Pattern: "select: init of component % returned %", Fold: btlInitialised},
	{Pattern: "select: initializing % component %", Fold: initialising},
	{
		Pattern: "select: init returned priority",
		Fold:    func(p *scan.Process, _ scan.Message) { stateOf(p).selection.pmlTraced = true },
	},
	{Pattern: "select: init returned failure for component ucx", Kind: evidence.UCXDeclined},
	{
		Pattern: "select: init returned success",
		Fold:    func(p *scan.Process, _ scan.Message) { p.Set(&p.Facts.MTL, []byte(stateOf(p).selection.mtl)) },
	},
	{Pattern: "select: component % selected", Fold: selected},
	{Pattern: "selected % best priority %", Fold: func(p *scan.Process, m scan.Message) {
		choosePML(p, m.Fields[0], m)
		stateOf(p).selection.echo = true
	}},
	{Pattern: "checking my pml % against", Fold: func(p *scan.Process, m scan.Message) { choosePML(p, m.Fields[0], m) }},
	{Pattern: "[[%],%] selected pml %, but peer [* selected pml %", Fold: func(p *scan.Process, m scan.Message) {
		identify(p, m.Fields[0], m.Int(1))
		choosePML(p, m.Fields[2], m)
		p.Add(evidence.Clue{Kind: evidence.PMLMismatch, Component: m.Word(2), Others: m.Word(4), Text: m.Quote()})
	}},
	{Pattern: "unable to open *mca_%_%:", Fold: func(p *scan.Process, m scan.Message) {
		if framework := m.Word(1); slices.Contains(fabric.Frameworks, framework) {
			p.Add(evidence.Clue{Kind: evidence.LoadFailed, Component: m.Word(2), Framework: framework, Text: m.Quote()})
		}
	}},
	{Pattern: "% cannot be selected", Fold: func(p *scan.Process, m scan.Message) { // "PML ucx cannot be selected"
		if name := m.Word(0); slices.Contains(pmls, name) {
			p.Add(evidence.Clue{Kind: evidence.ComponentMissing, Component: name, Framework: "pml", Text: "PML " + m.Quote()})
		}
	}},
}

var (
	pmls = []string{"ob1", "cm", "ucx", "yalla", "csum", "bfo", "dr", "pami"}
	mtls = []string{"ofi", "psm", "psm2", "mxm", "mx", "portals4"}
	oscs = []string{"rdma", "sm", "ucx", "pt2pt", "portals4", "monitoring"}

	// wanted are the components whose absence can keep a job off RDMA. An excluded component leaves no line of its own.
	wanted = [][2]string{
		{"btl", "openib"},
		{"mtl", "ofi"},
		{"mtl", "psm"},
		{"mtl", "psm2"},
		{"osc", "pt2pt"},
		{"osc", "ucx"},
		{"pml", "cm"},
		{"pml", "ucx"},
	}
)

// selection is the context that ambiguous messages need.
type selection struct {
	registering string // the framework whose components are being listed
	loaded      uint   // a bit for each of wanted, and one more for any component
	mtl         string // the MTL being initialised
	pmlTraced   bool
	oscTraced   bool
	echo        bool // the PML is about to be named a second time
}

func registering(p *scan.Process, m scan.Message) {
	stateOf(p).selection.registering, stateOf(p).selection.loaded = m.Word(0), 0
}

func loaded(p *scan.Process, m scan.Message) {
	s := &stateOf(p).selection
	s.loaded |= 1 << len(wanted)
	for i, w := range wanted {
		if w[0] == s.registering && w[1] == string(m.Fields[0]) {
			s.loaded |= 1 << i
		}
	}
}

func opening(p *scan.Process, m scan.Message) {
	s, framework := &stateOf(p).selection, string(m.Fields[0])
	for i, w := range wanted {
		if w[0] == framework && framework == s.registering && s.loaded != 0 && s.loaded&(1<<i) == 0 {
			p.Include(&p.Facts.Absent, w[0]+" "+w[1])
		}
	}
	s.registering, s.loaded = "", 0
	switch framework { // mpirun opens frameworks too, but not these
	case "osc":
		s.oscTraced = true
		p.Add(evidence.Clue{Kind: evidence.OSCLoaded})
		isOpenMPI(p)
	case "pml", "btl", "mtl":
		isOpenMPI(p)
	}
}

func initialising(p *scan.Process, m scan.Message) {
	isOpenMPI(p)
	switch name := string(m.Fields[1]); string(m.Fields[0]) {
	case "pml":
		stateOf(p).selection.pmlTraced = true
	case "mtl":
		stateOf(p).selection.mtl = name
	case "btl":
		if name == "openib" {
			stateOf(p).cpcReason = noReasonYet
		}
	}
}

// selected resolves "select: component X selected", which the MTL, the PML and, from 5.0, every window print.
func selected(p *scan.Process, m scan.Message) {
	s, name := &stateOf(p).selection, string(m.Fields[0])
	isOpenMPI(p)
	switch {
	case s.echo && name == p.Facts.PML:
		s.echo = false
	case slices.Contains(mtls, name) && (p.Facts.PML == "" || name != "portals4"):
		p.Set(&p.Facts.MTL, m.Fields[0])
	case name == "ucx" && p.Facts.PML == "" && !s.pmlTraced && !s.oscTraced:
		inferPML(p, m)
	case name == "ucx" && p.Facts.PML == "" && s.pmlTraced, !slices.Contains(oscs, name) && slices.Contains(pmls, name):
		choosePML(p, m.Fields[0], m)
	case slices.Contains(oscs, name):
		window(p, name, m).selected++
	}
}

func choosePML(p *scan.Process, name []byte, m scan.Message) {
	if bytes.Equal(name, []byte("monitoring")) { // it only wraps the winner
		return
	}
	isOpenMPI(p)
	p.Changed = p.Changed || p.Facts.PMLInferred
	p.Facts.PMLInferred = false
	p.Set(&p.Facts.PML, name)
	p.Note(evidence.Clue{Kind: evidence.PMLChosen, Component: p.Facts.PML}, m)
}

// inferPML is for the messages that point to pml ucx without saying that it won.
func inferPML(p *scan.Process, m scan.Message) {
	if p.Facts.PML == "" {
		choosePML(p, []byte("ucx"), m)
		p.Facts.PMLInferred = true
	}
}

func identify(p *scan.Process, world []byte, rank int) {
	p.Set(&p.Facts.World, world)
	p.Rank = &rank
}
