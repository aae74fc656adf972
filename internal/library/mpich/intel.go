package mpich

import (
	"bytes"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// intelLines are those of I_MPI_DEBUG, and the errors that have the same mark. The "[3]" in front is the rank.
var intelLines = []scan.Entry{
	{Pattern: "Intel(R) MPI Library, Version %", Fold: intelVersion},
	{Pattern: "Intel(R) MPI Library for % OS, Version %", Fold: intelVersion},

	// From 2019, rank 0 speaks for all.
	{Pattern: "MPI startup(): libfabric version: %", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		startupOf(p)
		uses(p, record.Libfabric, m.Word(0))
	}},
	{Pattern: "MPI startup(): libfabric provider: %", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		p.Uses(record.Libfabric, "")
		startupOf(p).choose(evidence.NetworkLane, evidence.Libfabric, m.Word(0), m)
	}},

	// Up to 2018, each rank for itself.
	{Pattern: "MPI startup(): % data transfer mode", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		ownFabric(p, m.Word(0), m)
	}},
	{Pattern: "MPI startup(): % and % data transfer modes", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		ownFabric(p, m.Word(1), m)
	}},
	{Pattern: "TMI provider initialized: %", Unsigned: true, Fold: func(p *scan.Process, m scan.Message) {
		ownFabric(p, fabric.TMI, m)
	}},
	{Pattern: "MPI startup(): % fabric is not available and fallback", Unsigned: true,
		Kind: evidence.FabricFailed, Reason: noFallback, Uses: record.IntelMPI, Takes: scan.Component},

	{Pattern: "MPI startup(): PMI server not found", Unsigned: true, Kind: evidence.Singleton, Uses: record.IntelMPI},
	{Pattern: "MPI startup(): Error: Could not %", Unsigned: true,
		Kind: evidence.PMIMissing, Reason: pmiLibrary, Uses: record.IntelMPI}, // open, auto detect
	{Pattern: "MPI startup(): Error: Unknown PMI version", Unsigned: true,
		Kind: evidence.PMIMissing, Reason: pmiLibrary, Uses: record.IntelMPI},
	{Pattern: "MPI startup(): % CMA is not available", Unsigned: true, Kind: evidence.CMADenied, Uses: record.IntelMPI},
	{Pattern: "DAPL startup: RLIMIT_MEMLOCK too small", Unsigned: true, Kind: evidence.Memlock, Uses: record.IntelMPI},
	{Pattern: "MPIDI_OFI_mpi_init_hook(%: (unknown)(): Other MPI error", Kind: evidence.FabricFailed, Reason: noLibfabric},
	{Pattern: "/etc/tmi.conf: No such file", Unsigned: true, Kind: evidence.FabricFailed, Reason: noTMI, Uses: record.IntelMPI},
	{Pattern: "RETRIES EXHAUSTED (lid port qpn)", Kind: evidence.PeerTimeout}, // DAPL's own
	{Pattern: "MPI startup():", Unsigned: true, Fold: startupLine},
	{Pattern: "fail failed", If: inStack, Uses: record.IntelMPI}, // where the others leave a frame empty
}

// startup is what rank 0 says about a launch. The ranks of its table share it.
type startup struct {
	lane evidence.Lane
	clue evidence.Clue

	host                   string // of the table's first row
	inTable, whole, spread bool
}

type intelRank struct{ *startup }

func startupOf(p *scan.Process) *startup {
	p.Uses(record.IntelMPI, "")
	r := scan.State[intelRank](p)
	if r.startup == nil {
		r.startup = new(startup)
	}
	p.Changed = true
	return r.startup
}

// intelVersion writes "2019 Update 6" as Intel does elsewhere: 2019.6.
func intelVersion(p *scan.Process, m scan.Message) {
	version := m.Word(1)
	if version == "" {
		version = m.Word(0)
	}
	if f, n := scan.Match(m.Text[m.N:], " Update %"); n > 0 {
		version += "." + f.Word(0)
	}
	uses(p, record.IntelMPI, version)
}

func (s *startup) choose(kind evidence.Kind, library, transport string, m scan.Message) {
	s.lane = evidence.Lane{Library: library, Transport: transport, Use: evidence.Tag}
	s.lane.Inferred = transport == fabric.MLX // it hands over to UCX, which may take TCP
	s.clue = evidence.Clue{Kind: kind, Component: transport, Text: m.Quote(), Library: familyName}
}

func ownFabric(p *scan.Process, name string, m scan.Message) {
	if s := startupOf(p); name != fabric.OFI { // which says nothing without its provider
		s.choose(evidence.OwnFabric, record.IntelMPI, name, m)
	}
}

// startupLine reads a row of the table "Rank Pid Node name Pin cpu", a variable, or an error that has no entry.
func startupLine(p *scan.Process, m scan.Message) {
	s, rest := startupOf(p), m.Text[m.N:]
	starts := func(pattern string) bool { _, n := scan.Match(rest, pattern); return n > 0 }
	f, n := scan.Match(rest, " % % %")
	if n > 0 && isNumber(f[0]) && isNumber(f[1]) && (s.inTable || starts(" % % % {")) {
		if s.host == "" {
			s.host = f.Word(2)
		}
		s.spread = s.spread || s.host != f.Word(2)
		rank := m.From(scan.Origin{Host: f[2], PID: f.Int(1), Rank: f.Int(0), Ranked: true})
		rank.Uses(record.IntelMPI, "")
		scan.State[intelRank](rank).startup = s
		return
	}
	s.whole, s.inTable = s.host != "", starts(" Rank Pid Node name")
	if f, n := scan.Match(rest, " %=%"); n > 0 && (bytes.HasPrefix(f[0], []byte("I_MPI_")) || bytes.HasPrefix(f[0], []byte("FI_"))) {
		p.Setting(scan.Fields{f[0], f[1]}, record.FromEnvironment)
	} else if slices.ContainsFunc([]string{" Error:", " unsupported scenario", " failed to load"}, starts) {
		p.Add(m.Clue(evidence.Aftermath, ""))
	}
}

// Finish adds the lane. A provider is chosen on one node too, where shared memory carries the messages.
func (r *intelRank) Finish(_ *scan.Process, f *evidence.Facts) {
	lane := r.lane
	if lane.Transport == "" {
		return
	}
	lane.Inferred = lane.Inferred || r.host != "" && !r.spread // the table may have been cut
	if r.whole && !r.spread || strings.HasPrefix(lane.Transport, "shm") {
		lane.Scope = evidence.IntraNode
	} else {
		f.Clues = append(slices.Clip(f.Clues), r.clue)
	}
	f.Lanes = append(slices.Clip(f.Lanes), lane)
}
