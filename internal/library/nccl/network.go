package nccl

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// networkLines tell which network a process chose (init.cc, net.cc) and what its channels use (transport/*.cc).
var networkLines = []scan.Entry{
	{Pattern: "NCCL INFO Using network %", Fold: chosen},
	{Pattern: "NCCL INFO Using internal Network %", Fold: chosen}, // 2.3
	{Pattern: "NCCL INFO Bootstrap", Fold: func(p *scan.Process, _ scan.Message) { networkOf(p).ownBootstrap = true }},
	{Pattern: "NET/IB : Using", Fold: func(p *scan.Process, m scan.Message) { networkOf(p).adapters.read(m, "/") }},
	{Pattern: "NET/Socket : Using", Fold: func(p *scan.Process, m scan.Message) { networkOf(p).interfaces.read(m, ":") }},
	{Pattern: "NET/OFI Selected Provider is %", Fold: provider},
	{Pattern: "NET/OFI Selected provider is %", Fold: provider},

	{Pattern: "NET/IB : No device found", Kind: evidence.RDMASkipped, Reason: evidence.NoDevice},
	{Pattern: "Failed to open libibverbs.so[.1]", Kind: evidence.RDMASkipped, Reason: noVerbs},

	{Pattern: "comm 0x% rank % nranks %", Fold: communicator},
	{Pattern: "comm 0x% rank % nRanks % nNodes %", Fold: communicator},
	{Pattern: "[receive] via NET/*/%", Fold: func(p *scan.Process, m scan.Message) { channel(p, m, true) }},
	{Pattern: "via NET/*/%", Fold: func(p *scan.Process, m scan.Message) { channel(p, m, false) }},
	{Pattern: "] via P2P/MNNVL", Fold: overNVLink},
	{Pattern: "] via P2P/", Fold: func(p *scan.Process, _ scan.Message) { local(p, "p2p") }},
	{Pattern: "] via SHM/", Fold: func(p *scan.Process, _ scan.Message) { local(p, "shm") }},
	{Pattern: "] via direct shared memory", Fold: func(p *scan.Process, _ scan.Message) { local(p, "shm") }},

	{Pattern: "use ring PXN % GDR 0", Fold: func(p *scan.Process, m scan.Message) { quoteOnce(&networkOf(p).staged, m) }},
	{Pattern: "GPU Direct RDMA Enabled for", Fold: func(p *scan.Process, _ scan.Message) { networkOf(p).capable = true }},
	{Pattern: "GPU Direct RDMA Disabled for HCA % '%'", Fold: func(p *scan.Process, m scan.Message) {
		quoteOnce(&networkOf(p).incapable, m)
	}},
	{Pattern: "GPU Direct RDMA Disabled for GPU % / HCA % (distance *)", Fold: func(p *scan.Process, m scan.Message) {
		quoteOnce(&networkOf(p).distant, m)
	}},
}

// The transports that stand in where the log does not name libfabric's provider, and the two of NCCL's own verbs.
const (
	ofi    = "ofi"
	gdrdma = "gdrdma"
	ib     = "ib"
	ibext  = "ibext"
)

// mostGPUs is how many the largest nodes have.
const mostGPUs = 16

// network is what one process has said about its network so far.
type network struct {
	name, provider       quoted
	adapters, interfaces devices
	ownBootstrap         bool // from 2.4.7; earlier, the socket network started in any case, to serve as bootstrap
	channels             []netChannel
	local                bool // it has a channel within the node
	ranks, nodes         int  // of its largest communicator

	// GPUDirect. Sending goes without it on older GPUs, and the distance is printed for every pair of GPU and adapter, used or not.
	capable                                   bool
	direct, staged, sends, incapable, distant string // the first line of each kind
}

type quoted struct{ value, text string }

type netChannel struct {
	name   quoted
	device int
}

type devices struct {
	names []string
	text  string
}

// read takes " [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE" or " [0]eth0:10.0.0.1<0>", each name up to a mark.
func (d *devices) read(m scan.Message, mark string) {
	d.names = nil
	for len(d.names) < scan.MaxNames {
		f, n := scan.Match(m.Text[m.N:], " [%]%")
		name, _, found := strings.Cut(f.Word(1), mark)
		if n == 0 || !found || f.Int(0) != len(d.names) {
			break
		}
		d.names, m.N = append(d.names, name), m.N+n
	}
	d.text = m.Quote()
}

func networkOf(p *scan.Process) *network {
	p.Uses(record.NCCL, "")
	p.Changed = true
	return scan.State[network](p)
}

func quoteOnce(text *string, m scan.Message) {
	if *text == "" {
		*text = m.Quote()
	}
}

// transport shortens a network's name, such as "IBext_v8" or "AWS Libfabric".
func transport(name string) string {
	name, _, _ = strings.Cut(strings.ToLower(name), " ")
	name, _, _ = strings.Cut(name, "_v")
	switch name {
	case "aws", "libfabric":
		return ofi
	case "nccl": // "NCCL RDMA Plugin v8"
		return ibext
	}
	return name
}

func chosen(p *scan.Process, m scan.Message) {
	networkOf(p).name = quoted{transport(m.Word(0)), m.Quote()}
}

func provider(p *scan.Process, m scan.Message) {
	networkOf(p).provider = quoted{strings.TrimSuffix(m.Word(0), ","), m.Quote()}
}

// communicator takes the rank in the largest communicator for the process's own, unless an MPI has named one.
func communicator(p *scan.Process, m scan.Message) {
	n := networkOf(p)
	if m.Int(2) > n.ranks {
		if p.Rank == nil || n.ranks > 0 {
			p.Rank = new(m.Int(1))
		}
		n.ranks = m.Int(2)
	}
	n.nodes = max(n.nodes, m.Int(3))
}

func channel(p *scan.Process, m scan.Message, receives bool) {
	n := networkOf(p)
	switch {
	case strings.Contains(m.Word(1), "/GDRDMA"):
		quoteOnce(&n.direct, m)
	case receives:
		quoteOnce(&n.staged, m)
	default:
		quoteOnce(&n.sends, m)
	}
	name, device := transport(m.Word(0)), m.Int(1)
	known := slices.ContainsFunc(n.channels, func(c netChannel) bool { return c.name.value == name && c.device == device })
	if !known && len(n.channels) < scan.MaxNames {
		n.channels = append(n.channels, netChannel{quoted{name, m.Quote()}, device})
	}
}

// overNVLink notes NVLink between nodes, which NCCL takes for one node. It enables that only for a job that has several.
func overNVLink(p *scan.Process, _ scan.Message) {
	networkOf(p).local = true
	p.Lane(evidence.Lane{Library: record.NCCL, Transport: "mnnvl", Use: evidence.Tag})
}

func local(p *scan.Process, transport string) {
	networkOf(p).local = true
	p.Lane(evidence.Lane{Library: record.NCCL, Transport: transport, Use: evidence.Tag, Scope: evidence.IntraNode})
}

// choice returns the network that the process would use between nodes. NCCL takes the first that starts: a plugin, verbs,
// sockets.
func (n *network) choice(f *evidence.Facts) quoted {
	pluginFailed := slices.ContainsFunc(f.Clues, func(c evidence.Clue) bool { return c.Reason == noPlugin })
	switch {
	case n.name.value != "":
		return n.name
	case n.provider.value != "" && !pluginFailed:
		return quoted{ofi, n.provider.text}
	case n.adapters.names != nil:
		return quoted{ib, n.adapters.text}
	case n.interfaces.names != nil && (n.ownBootstrap || f.Has(evidence.RDMASkipped)):
		return quoted{fabric.NCCLSocket, n.interfaces.text}
	}
	return quoted{}
}

// Finish adds the lanes between nodes. NCCL chooses a network on a single node too, so the choice alone is only an inference.
func (n *network) Finish(_ *scan.Process, f *evidence.Facts) {
	channels, needed := n.channels, n.nodes > 1 || n.nodes == 0 && n.ranks > mostGPUs || n.channels != nil
	if channels == nil {
		channels = []netChannel{{n.choice(f), -1}}
	}
	if channels[0].name.value == "" || n.nodes == 1 && n.channels == nil || !needed && (n.local || n.ranks == 1) {
		return
	}
	f.Lanes, f.Clues = slices.Clip(f.Lanes), slices.Clip(f.Clues)
	add := func(c evidence.Clue) {
		c.Library = record.NCCL
		if !slices.ContainsFunc(f.Clues, func(o evidence.Clue) bool { return o.Kind == c.Kind && o.Component == c.Component }) {
			f.Clues = append(f.Clues, c)
		}
	}
	for _, c := range channels {
		lane, text := n.lane(c)
		lane.Inferred = !needed
		if n.nodes == 1 { // it was told to use the network within the node
			lane.Scope = evidence.IntraNode
		}
		if !slices.Contains(f.Lanes, lane) {
			f.Lanes = append(f.Lanes, lane)
		}
		path := fabric.LanePath(lane)
		if path == record.PathLocal {
			continue
		}
		clue := evidence.Clue{Kind: evidence.NetworkChosen, Component: lane.Transport, Device: lane.Device, Text: text}
		if needed {
			clue.Reason = evidence.BetweenNodes
		}
		add(clue)
		switch staging := n.staging(); {
		case staging.Text == "":
		case path == record.PathRDMA:
			add(staging)
		case lane.Transport == ofi && staging.Kind == evidence.HostStaged: // its provider may not be one of RDMA
			staging.Reason = overPlugin
			add(staging)
		}
	}
}

// lane returns a channel's lane, and the line that shows it best.
func (n *network) lane(c netChannel) (lane evidence.Lane, text string) {
	lane, text = evidence.Lane{Library: record.NCCL, Transport: c.name.value, Use: evidence.Tag}, c.name.text
	var names []string
	switch lane.Transport {
	case fabric.NCCLSocket:
		names = n.interfaces.names
	case ib, ibext:
		names = n.adapters.names
	case ofi:
		if n.direct != "" {
			lane.Transport = gdrdma
		}
		lane.Transport, text = cmp.Or(n.provider.value, lane.Transport), cmp.Or(n.provider.text, text)
	}
	if len(names) == 1 {
		lane.Device = names[0]
	} else if c.device >= 0 && c.device < len(names) {
		lane.Device = names[c.device]
	}
	return lane, text
}

// staging returns the clue whether data passes through host memory, which has no text if nothing shows that.
func (n *network) staging() evidence.Clue {
	c := evidence.Clue{Kind: evidence.HostStaged}
	switch {
	case n.direct != "":
		c.Kind, c.Text = evidence.GPUDirect, n.direct
	case n.incapable != "" && !n.capable:
		c.Reason, c.Text = noPeerMemory, n.incapable
	case n.staged != "" && n.distant != "":
		c.Reason, c.Text = distance, n.distant
	case n.staged != "":
		c.Text = n.staged
	default:
		c.Kind, c.Text = evidence.SendsStaged, n.sends
	}
	return c
}
