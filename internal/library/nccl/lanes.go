package nccl

import (
	"cmp"
	"slices"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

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
		return quoted{fabric.Verbs, n.adapters.text}
	case n.interfaces.names != nil && (n.ownBootstrap || f.Has(evidence.RDMASkipped)):
		return quoted{fabric.NCCLSocket, n.interfaces.text}
	}
	return quoted{}
}

// Finish adds the lanes between nodes. NCCL chooses a network on a single node too, so the choice alone is only an inference.
func (n *network) Finish(_ *scan.Process, f *evidence.Facts) {
	f.Lanes, f.Clues = slices.Clip(f.Lanes), slices.Clip(f.Clues)
	add := func(c evidence.Clue) {
		c.Library = record.NCCL
		if !slices.ContainsFunc(f.Clues, func(o evidence.Clue) bool { return o.Kind == c.Kind && o.Component == c.Component }) {
			f.Clues = append(f.Clues, c)
		}
	}
	choice := n.choice(f)
	if n.wantsPlugin && n.noPlugin != "" && choice.value == fabric.NCCLSocket {
		device := append(slices.Clip(n.interfaces.names), "")[0]
		add(evidence.Clue{Kind: evidence.ComponentMissing, Reason: noPlugin, Device: device, Text: n.noPlugin})
	}
	overNVLink := cmp.Or(n.overNVLink, n.clique) != ""
	oneNode := n.nodes == 1 && !overNVLink || n.ranks > 0 && len(n.own) == n.ranks
	switch {
	case oneNode:
		add(evidence.Clue{Kind: evidence.SingleNode})
	case n.overNVLink != "", overNVLink && n.nodes == 1:
		f.Lanes = append(f.Lanes, evidence.Lane{Library: record.NCCL, Transport: fabric.NVLinkLane, Use: evidence.Tag})
	}

	channels, needed := n.channels, n.nodes > 1 || n.nodes == 0 && n.ranks > mostGPUs && !overNVLink || n.channels != nil
	if channels == nil {
		channels = []netChannel{{choice, -1}}
	}
	if channels[0].name.value == "" || !needed && (oneNode || overNVLink || n.local) {
		return
	}
	for _, c := range channels {
		lane, text := n.lane(c)
		lane.Inferred = !needed
		if oneNode { // it was told to use the network within the node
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
	case fabric.Verbs:
		names, lane.Transport = n.adapters.names, n.adapters.layer(c.device)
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
