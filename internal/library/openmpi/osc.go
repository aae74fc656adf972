package openmpi

import (
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
)

// oscLines are the messages of the one-sided components. Up to 4.1, osc sm and osc ucx print nothing.
var oscLines = []scan.Entry{
	{
		Pattern: "pt2pt component destroying window with id %",
		Fold:    func(p *scan.Process, m scan.Message) { window(p, "pt2pt", m).freed++ },
	},
	{
		Pattern: "rdma component destroying window with id %",
		Fold:    func(p *scan.Process, m scan.Message) { window(p, "rdma", m).freed++ },
	},
	{Pattern: "finished creating osc/rdma window"},
	{
		Pattern: "creating osc/rdma window of flavor % with id %",
		Fold:    func(p *scan.Process, m scan.Message) { window(p, "rdma", m).created++ },
	},
	{Pattern: "accelerated_query: selected btl: %", Fold: underWindows},
	{Pattern: "found alternate btl %", Fold: underWindows},
}

// windowCount counts one component's windows by each of the lines that some version prints for them.
type windowCount struct {
	osc                      string
	selected, created, freed int
	via                      []string
}

func window(p *scan.Process, osc string, m scan.Message) *windowCount {
	isOpenMPI(p)
	p.Changed = true
	if osc != "monitoring" {
		p.Note(evidence.Clue{Kind: evidence.WindowServed, Component: osc}, m)
	}
	return count(p, osc)
}

func count(p *scan.Process, osc string) *windowCount {
	s := stateOf(p)
	i := slices.IndexFunc(s.windows, func(w windowCount) bool { return w.osc == osc })
	if i < 0 {
		i, s.windows = len(s.windows), append(s.windows, windowCount{osc: osc})
	}
	return &s.windows[i]
}

func underWindows(p *scan.Process, m scan.Message) { p.Include(&count(p, "rdma").via, m.Word(0)) }

func servedWindows(windows []windowCount) []evidence.Window {
	var served []evidence.Window
	wrapped := 0 // windows that osc monitoring was selected for, and that then showed their real component
	for _, w := range windows {
		if n := max(w.selected, w.created, w.freed); n > 0 {
			served = append(served, evidence.Window{OSC: w.osc, Count: n, Via: w.via})
			wrapped += n - w.selected
		}
	}
	if i := slices.IndexFunc(served, func(w evidence.Window) bool { return w.OSC == "monitoring" }); i >= 0 {
		if served[i].Count -= wrapped; served[i].Count <= 0 {
			served = slices.Delete(served, i, i+1)
		}
	}
	return served
}
