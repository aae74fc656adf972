package openmpi

import (
	"jobwire/internal/evidence"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// settingLines are the output of mpi_show_mca_params.
var settingLines = []scan.Entry{
	{Pattern: "%=% (environment)", Fold: func(p *scan.Process, m scan.Message) { p.Setting(m.Fields, record.FromEnvironment) }},
	{
		Pattern: "%=% (environment or cmdline)",
		Fold:    func(p *scan.Process, m scan.Message) { p.Setting(m.Fields, record.FromEnvironment) },
	},
	{Pattern: "%=% (file (%:%))", Fold: func(p *scan.Process, m scan.Message) { p.Setting(m.Fields, record.FromFile) }},
	{Pattern: "%=% (file)", Fold: func(p *scan.Process, m scan.Message) { p.Setting(m.Fields, record.FromFile) }},
}

// state is what one process's later messages depend on.
type state struct {
	selection selection
	nodes     []peerNodes // beside Facts.Routes
	ownNode   string      // as its own route names it
	cpcReason cpcReason
	windows   []windowCount
}

func stateOf(p *scan.Process) *state { return scan.State[state](p) }

// Finish adds what only all the messages together show.
func (s *state) Finish(p *scan.Process, f *evidence.Facts) {
	f.Routes, f.Windows = routes(p), servedWindows(s.windows)
}

func isOpenMPI(p *scan.Process) {
	p.Changed = p.Changed || !p.Facts.OpenMPI
	p.Facts.OpenMPI = true
}
