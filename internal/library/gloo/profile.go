// Package gloo knows Gloo, with which PyTorch moves tensors that are not on a GPU.
package gloo

import (
	"jobwire/internal/advice"
	"jobwire/internal/evidence"
	"jobwire/internal/library/profile"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

const name = "gloo"

// Profile is Gloo over TCP, which is how PyTorch builds it.
var Profile = profile.Profile{
	Name: name, Title: "Gloo", Role: profile.Collectives,
	Objects: profile.Objects{
		Names: []string{"libgloo.", "libtorch_cpu."}, SocketsOnly: true, // PyTorch has it linked in
		Version: func(string) string { return "" }, // it has no releases
	},
	Settings: profile.Settings{
		Prefixes: []string{"GLOO_"}, Harmless: []profile.Names{{Prefix: "GLOO_", Rests: "SOCKET_IFNAME DEVICE_TRANSPORT"}},
	},
	Lines:  [][]scan.Entry{lines},
	Advice: &advice.Guide{Title: "Gloo", Wording: wording, ToInterface: toInterface, ToRDMA: chooseInterface},
}

func toInterface(s advice.Setup) advice.Remedy {
	return s.Remedy(advice.Export("GLOO_SOCKET_IFNAME="+s.Interface),
		advice.Comment("that interface needs an IP address on every node"))
}

var chooseInterface = advice.Steps(advice.Run("ip -br addr"),
	advice.Comment("then, on every node, export GLOO_SOCKET_IFNAME with the interface that\nreaches the others"))

var wording = []advice.Message{
	advice.Says("tcp-connect-failed", "Gloo could not connect its ranks.",
		"It takes the interface of the host's name, which the others may not reach; or a firewall is in the way, or a rank had died.",
		chooseInterface),
	advice.Case("tcp-connect-failed", loopback, "Gloo could not connect its ranks, because one listens on loopback.",
		"It takes the address of the host's name, which on that node is unknown or in /etc/hosts as 127.0.1.1.", chooseInterface).
		Blaming(record.BlameSetup),
	advice.Case("fabric-unavailable", noInterface, "Gloo finds no address to listen on.",
		"GLOO_SOCKET_IFNAME names an interface that this node lacks, or that has no address.", chooseInterface).As(record.Error),
	advice.Case("peer-timeout", evidence.Watchdog, "Gloo gave up waiting for another rank.",
		"That does not show a network fault. Most often a rank was slow, had died or had called another collective.",
		advice.Export("TORCH_DISTRIBUTED_DEBUG=DETAIL"), advice.Comment("then read the output of the rank that did not time out")).
		Likely().Blaming(advice.Nothing),
	advice.Case("straggler", advice.Awaited, "The other ranks gave up waiting for {subject} at a barrier of Gloo.",
		"It was slow, had died or had called another collective. Nothing here points at the network.",
		advice.Comment("read what that rank printed last")),
}
