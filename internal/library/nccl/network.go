package nccl

import (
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
	{Pattern: "Plugin name set by env to %", Fold: func(p *scan.Process, m scan.Message) { pluginAsked(p, m.Word(0)) }},
	{Pattern: "No plugin found (%)", Fold: pluginMissing},
	{Pattern: "NET/Plugin: Could not find: %", Fold: pluginMissing},
	{Pattern: "NET/Socket : Using", Fold: func(p *scan.Process, m scan.Message) { networkOf(p).interfaces.read(m, ":") }},
	{Pattern: "NET/OFI Selected Provider is %", Fold: provider},
	{Pattern: "NET/OFI Selected provider is %", Fold: provider},

	{Pattern: "NET/IB : No device found", Kind: evidence.RDMASkipped, Reason: evidence.NoDevice},
	{Pattern: "Failed to open libibverbs.so[.1]", Kind: evidence.RDMASkipped, Reason: noVerbs},

	{Pattern: "NCCL INFO % not open libibverbs.so", Kind: evidence.RDMASkipped, Reason: noVerbs}, // 2.30 spells it "Count"

	{Pattern: "comm 0x% rank % nranks %", Fold: communicator},
	{Pattern: "localRank % MNNVL 1", Fold: func(p *scan.Process, m scan.Message) { quoteOnce(&networkOf(p).clique, m) }},
	{Pattern: "comm 0x% rank % nRanks % nNodes %", Fold: communicator},
	{Pattern: "[receive] via NET/*/%", Fold: func(p *scan.Process, m scan.Message) { channel(p, m, true) }},
	{Pattern: "via NET/*/%", Fold: func(p *scan.Process, m scan.Message) { channel(p, m, false) }},
	{Pattern: "] via P2P/MNNVL", Fold: func(p *scan.Process, m scan.Message) { quoteOnce(&networkOf(p).overNVLink, m) }},
	{Pattern: "] via P2P/", Fold: func(p *scan.Process, _ scan.Message) { local(p, "p2p") }},
	{Pattern: "] via SHM/", Fold: func(p *scan.Process, _ scan.Message) { local(p, "shm") }},
	{Pattern: "] via direct shared memory", Fold: func(p *scan.Process, _ scan.Message) { local(p, "shm") }},

	{Pattern: "use ring PXN % GDR 0", Fold: func(p *scan.Process, m scan.Message) { quoteOnce(&networkOf(p).staged, m) }},
	{Pattern: "for HMEM, disabling GDR", Fold: func(p *scan.Process, m scan.Message) { quoteOnce(&networkOf(p).staged, m) }},
	{Pattern: "GPU Direct RDMA Enabled for", Fold: func(p *scan.Process, _ scan.Message) { networkOf(p).capable = true }},
	{Pattern: "GPU Direct RDMA Disabled for HCA % '%'", Fold: func(p *scan.Process, m scan.Message) {
		quoteOnce(&networkOf(p).incapable, m)
	}},
	{Pattern: "GPU Direct RDMA Disabled for GPU *(distance *)", Fold: func(p *scan.Process, m scan.Message) {
		quoteOnce(&networkOf(p).distant, m)
	}},
}

// The transports that stand in where the log does not name libfabric's provider.
const (
	ofi    = "ofi"
	gdrdma = "gdrdma"
)

// mostGPUs is how many the largest nodes have.
const mostGPUs = 16

// network is what one process has said about its network so far.
type network struct {
	name, provider       quoted
	adapters, interfaces devices
	ownBootstrap         bool // from 2.4.7; earlier, the socket network started in any case, to serve as bootstrap
	channels             []netChannel
	local                bool  // it has a channel within the node
	ranks, nodes         int   // of its largest communicator
	own                  []int // the ranks that it has in that: one for each GPU that it drives

	// NVLink between nodes. NCCL counts the nodes of one NVLink domain as one.
	clique, overNVLink string

	wantsPlugin bool   // a setting names one
	noPlugin    string // the line that says that it was not found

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
	names  []string
	layers []string // of adapters
	text   string
}

// read takes " [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE" or " [0]eth0:10.0.0.1<0>", each name up to a mark.
func (d *devices) read(m scan.Message, mark string) {
	d.names, d.layers = nil, nil
	for len(d.names) < scan.MaxNames {
		f, n := scan.Match(m.Text[m.N:], " [%]%")
		name, rest, found := strings.Cut(f.Word(1), mark)
		if n == 0 || !found || f.Int(0) != len(d.names) {
			break
		}
		d.names, m.N = append(d.names, name), m.N+n
		if mark == "/" {
			d.layers = append(d.layers, linkLayer(rest))
		}
	}
	d.text = m.Quote()
}

// linkLayer reads what follows an adapter's port, as in "IB/SHARP".
func linkLayer(text string) string {
	switch {
	case strings.HasPrefix(text, "IB"):
		return fabric.InfiniBandLane
	case strings.HasPrefix(text, "RoCE"):
		return fabric.RoCELane
	}
	return fabric.Verbs
}

// layer returns the link layer of the adapter with a number, or else the one that all have. Merged adapters have higher numbers.
func (d *devices) layer(number int) string {
	switch {
	case number >= 0 && number < len(d.layers):
		return d.layers[number]
	case len(slices.Compact(slices.Clone(d.layers))) == 1:
		return d.layers[0]
	}
	return fabric.Verbs
}

func pluginAsked(p *scan.Process, name string) {
	networkOf(p).wantsPlugin = !strings.Contains(name, "none")
}

func pluginMissing(p *scan.Process, m scan.Message) {
	quoteOnce(&networkOf(p).noPlugin, m)
	if strings.HasPrefix(m.Word(0), "librccl") {
		isRCCL(p, m)
	}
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
	case "ib", "ibext", "nccl", "spcx": // "NCCL RDMA Plugin v8"
		return fabric.Verbs
	}
	return name
}

// spliced reports whether another rank's prefix has cut into a word.
func spliced(word string) bool { return strings.Contains(word, ":") }

func chosen(p *scan.Process, m scan.Message) {
	if !spliced(m.Word(0)) {
		networkOf(p).name = quoted{transport(m.Word(0)), m.Quote()}
	}
}

func provider(p *scan.Process, m scan.Message) {
	if !spliced(m.Word(0)) {
		networkOf(p).provider = quoted{strings.TrimSuffix(m.Word(0), ","), m.Quote()}
	}
}

// communicator takes the rank in the largest communicator for the process's own, unless an MPI has named one.
func communicator(p *scan.Process, m scan.Message) {
	n := networkOf(p)
	rank, size := m.Int(1), m.Int(2)
	if spliced(m.Word(2)) || spliced(m.Word(3)) || rank >= size {
		return
	}
	if size > n.ranks {
		if p.Rank == nil || n.ranks > 0 {
			p.Rank = &rank
		}
		n.ranks, n.own, p.Size = size, nil, size
	}
	if size == n.ranks && size <= mostGPUs && !slices.Contains(n.own, rank) {
		n.own = append(n.own, rank)
	}
	n.nodes = max(n.nodes, m.Int(3))
}

func channel(p *scan.Process, m scan.Message, receives bool) {
	n := networkOf(p)
	switch {
	case spliced(m.Word(0)), spliced(m.Word(1)), strings.Contains(m.Word(0), "NCCL"):
		return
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

func local(p *scan.Process, transport string) {
	networkOf(p).local = true
	p.Lane(evidence.Lane{Library: record.NCCL, Transport: transport, Use: evidence.Tag, Scope: evidence.IntraNode})
}
