package advice

import (
	"slices"
	"strings"
)

// Where a connection is the subject, that is a phrase such as "from n1 to n2" or "to or from n2".
var checkLinks = Admin("Check the cables and switch ports of {nodes}; `jobwire nodes` shows whether other jobs suffered too.")

// The messages about loss and congestion.
var (
	PortLoses = Says("packets-lost", "{subject} on {nodes} lost {detail} of its packets.",
		"The other nodes lost far fewer, and every rank waits while a packet is sent again.", avoidNodes, checkLinks)
	FabricLoses = Says("packets-lost", "The fabric lost {detail} of the packets, on {nodes} alike.",
		"Every rank waits while a packet is sent again.", tellAdmin,
		Admin("Look at the switches and their load before any one link."))
	RoCELoses = FabricLoses.Fix(tellAdmin,
		Admin("Look at flow control, PFC and ECN, on the switches and adapters before any one link."))
	PortTimesOut = Says("packets-lost", "{subject} on {nodes} timed out {detail} times.",
		"Each time, a connection stood still until a lost packet was sent again.", avoidNodes, checkLinks)
	ConnectionLoses = Says("packets-lost", "{detail} of the TCP packets {subject} were lost.",
		"Every rank waits while a packet is sent again, which can take 200 ms.", avoidNodes, checkLinks)

	PortPaused = Says("link-congested", "The switch paused {subject} on {nodes} for {detail} of the time.",
		"Something beyond it could not take the data as fast.", avoidNodes,
		Admin("Look for a slow receiver or a full uplink behind the switch port of {nodes}."))
	FabricPaused = Says("link-congested", "The fabric paused {nodes} alike, for {detail} of the time.",
		"It cannot carry what this job and others send.", askForOneSwitch, Admin("Look for full links between the switches."))
	PortWaited = Says("link-congested", "{subject} on {nodes} often had to wait for the fabric.",
		"That hints at congestion, but port_xmit_wait does not tell for how long.")
	ConnectionHeldBack = Says("link-congested", "Data {subject} was held up for {detail} of the time.",
		"The links were far from full, so something on the way is slower than they claim: a rate limit, a switch or a router.",
		avoidNodes, Admin("Look for traffic shaping, or a slower hop, on the way of {nodes}."))

	// Everywhere amends a message about connections that have no node in common.
	Everywhere = Amendment("", "", tellAdmin,
		Admin("No one node is at fault, so look at the switches."))

	tellAdmin       = Comment("no setting of the job mends this; tell the administrator")
	askForOneSwitch = Comment("ask for nodes under one switch: sbatch --switches=1")
)

// The messages about a job that stands still, or waits for a part of itself.
var (
	Stalled = Says("connection-stalled", "Nothing {subject} has got through for {detail}.",
		"Data is sent again and again, and no answer comes: a link is cut, or a node is down.", avoidNodes, checkLinks)
	seeWhereItWaits = Comment("see where a rank waits, on its node: gdb -batch -ex bt -p PID")

	NoProgress = Says("no-progress", "All ranks wait in MPI, and no message has arrived for {detail}.",
		"No connection was seen to fail, so most likely they wait for each other: a deadlock in the program.",
		seeWhereItWaits).Likely()
	MayWaitForEver = Amendment("",
		"Either they wait for each other, which is a deadlock in the program, or a link is cut. "+
			"Over RDMA that can look the same from outside, where a connection has no time-out.",
		seeWhereItWaits, Run("jobwire check"),
		Comment("on the same nodes, that tells whether their links work"))
	HoldsUp = Says("straggler", "The job waits for {subject}, which is outside MPI while all other ranks wait in it.",
		"That is not the network: it computes, reads or writes a file, or hangs.",
		Comment("see what it does, on its node: gdb -batch -ex bt -p PID"))
	Straggler = Says("straggler", "The other ranks wait for {subject}.", "{detail} It has more work than they have, or is slower.",
		Comment("if the same rank is slow on other nodes, balance the work; otherwise"), avoidNodes)
	LacksProcessors = Amendment("", "{detail} It has to share its processors with other processes.",
		Comment("give each rank a core of its own, or ask for whole nodes: sbatch --exclusive"),
		Admin("Look for stray processes on {nodes}."))
	NodesIdle = Says("nodes-idle", "The job ran nothing on {nodes}.",
		"A program that is not launched across nodes uses only the first.",
		Comment("launch it with srun or mpirun, or ask for fewer nodes: sbatch --nodes=N"))
)

// The messages about capacity.
var (
	OlderCard = Says("link-slow", "{subject} on {nodes} is an older card, which runs at its full {detail}.",
		"The slowest link holds back every rank.", Comment("ask for nodes of one kind: sbatch --constraint=FEATURE"))
	MemberDown = Says("port-down", "{subject} on {nodes} is down, so {detail} has lost a member.",
		"The job has less bandwidth there.", avoidNodes,
		Admin("Check the cable and the switch port of {subject} on {nodes}."))
	PCIeSlow = Says("pcie-slow", "The PCIe link of {subject} on {nodes} carries only {detail}.",
		"It is narrower or slower than it should be, and the slowest node holds back every rank.", avoidNodes,
		Admin("Reseat the card of {subject} on {nodes}, and check its slot, riser and BIOS settings."))
	PCIeSlowEverywhere = Amendment("", "All of the job's nodes are alike, so their slots are slower than the cards.",
		Admin("See whether {nodes} have a faster slot for the card of {subject}."))
	FewErrors = Says("link-errors", "A link on {nodes} had a few errors, too few to cost time.", "")
)

// RailsUnused is the message about a job that filled some of a node's equal ports. The settings that chose them may be unknown.
func RailsUnused(rails, settings []string) Message {
	m := Says("rails-unused", "The job used only {detail} rails, and filled {subject}.", "The others are as fast, and stood idle.",
		Comment("run a rank near each adapter, and remove any setting that names adapters"))
	if settings == nil {
		return m
	}
	return m.With(Amendment("", settings[0]+" keeps it off the others.", func(s Setup) Remedy {
		s.Ports = rails
		if !PlainList(strings.Join(rails, ",")) {
			return Unset(settings...)(s)
		}
		return s.own(func(g *Guide) Step { return g.ToRails }, Unset(settings...))
	}))
}

// RailSettings returns the names of the settings in force that choose among a node's ports, or limit their number.
func (s Setup) RailSettings() (names []string) {
	for _, g := range slices.Concat(s.Below, s.Library.lineage()) {
		for _, name := range g.Rails {
			if s.Setting(name) != nil && s.Value(name) != "all" {
				names = append(names, name)
			}
		}
	}
	return names
}
