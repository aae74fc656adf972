package openmpi

import (
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// summaryLines are the end of the table that rank 0 prints for ompi_display_comm. Each method is a BTL, an MTL or a PML.
var summaryLines = []scan.Entry{
	{Pattern: "off-host: % connections are %", Fold: func(_ *scan.Process, m scan.Message) {
		p := m.From(scan.Origin{Ranked: true})
		method(p, m.Word(1), m)
		for word := range m.Following { // "Exceptions: host 3: [1x sm] [7x tcp]"
			if name, last := strings.CutSuffix(word, "]"); last && m.Word(0) == "most" {
				method(p, name, m)
			}
		}
	}},
}

func method(p *scan.Process, name string, m scan.Message) {
	isOpenMPI(p)
	switch lanes, listed := strings.CutPrefix(name, "ucx="); {
	case listed: // "ucx=rc_mlx5;mlx5_0:1,tcp;ib0"
		choosePML(p, []byte("ucx"), m)
		for lane := range strings.SplitSeq(lanes, ",") {
			transport, device, _ := strings.Cut(lane, ";")
			p.Lane(evidence.Lane{Library: evidence.UCX, Transport: transport, Device: device, Use: evidence.Tag})
			p.Note(evidence.Clue{Kind: evidence.NetworkLane, Component: transport}, m)
		}
	case name == "ucx":
		choosePML(p, []byte(name), m)
	case name == "ofi", name == "portals4": // a BTL or an MTL
	case slices.Contains(mtls, name):
		choosePML(p, []byte("cm"), m)
		p.Set(&p.Facts.MTL, []byte(name))
	case fabric.PathOf(name) != record.PathUnknown && !fabric.StaysOnNode(name):
		choosePML(p, []byte("ob1"), m)
		routeTo(p, []byte(name), nil, []byte("another node"), m)
	}
}
