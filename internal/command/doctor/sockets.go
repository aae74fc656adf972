package doctor

import (
	"cmp"
	"path/filepath"

	"jobwire/internal/advice"
	"jobwire/internal/record"
)

// NCCL and Gloo have no launcher or components, and find each other through sockets of their own. This is what they share.

var (
	noInterface = advice.Says("fabric-unavailable", "{subject} cannot start: {detail} names no interface with an address.", "")
	onLoopback  = advice.Says("peer-unreachable", "{subject} takes the loopback interface, which no other node can reach.",
		"{detail} names it, or else the host's name or the node has no other address.")
)

// badInterface is the obstacle of a variable that leaves no interface, or the loopback. exact is its prefix for a whole name.
func (s *selection) badInterface(title, variable, exact string, none bool) obstacle {
	message := onLoopback
	if none {
		message = noInterface
	}
	return obstacle{
		message: message.Fix(nameInterface(variable+"="+exact, s.wayOut())),
		subject: title, detail: variable, concerns: fatal, settings: []string{variable},
	}
}

func nameInterface(assignment, name string) advice.Step {
	if advice.PlainList(name) {
		return advice.Export(assignment + name)
	}
	return advice.Steps(advice.Run("ip -br address"),
		advice.Comment("then name the interface that reaches the other nodes:\nexport "+assignment+"NAME"))
}

func (s *selection) socketPrediction(name, title string) Prediction {
	library := record.Library{Name: name}
	if s.Object != "" {
		library.Prefix = new(filepath.Dir(s.Object))
	}
	var ofNode []obstacle
	if name != gloo {
		ofNode = s.nodeObstacles()
	}
	p := s.prediction(library, s.socketSummary(name, title), s.findings(ofNode, nil))
	p.MPI, p.title, p.Network, p.Devices = nil, title, s.pml.component(), record.Known(record.Or(agreed(s.pml, offer.devices), ""))
	if p.Path == record.PathRDMA { // an adapter may yet refuse the library
		p.Confidence = record.Likely
	}
	return p
}

func (o offer) devices() string {
	if o.name == ncclPlugin {
		return ""
	}
	return o.via
}

func (s *selection) socketSummary(name, title string) string {
	over := cmp.Or(s.pml[len(s.pml)-1].via, "an interface that only the node can tell")
	switch path := s.pml.path(); {
	case path == fails:
		return title + " will not get from one node to another."
	case path == record.PathRDMA:
		return "RDMA: " + title + " should use " + s.pml.String() + " between nodes."
	case path == record.PathTCP && name == gloo:
		return "TCP: Gloo will use " + over + ". It has no RDMA."
	case path == record.PathTCP && s.fabric != nil:
		return "TCP: " + title + " will use sockets on " + over + ", although " + names(s.fabric) + " could carry RDMA."
	case path == record.PathTCP:
		return "TCP: " + title + " will use sockets on " + over + ", as no RDMA port is active here."
	}
	return "Cannot tell: only a run can show whether " + title + " uses " + s.pml.String() + "."
}
