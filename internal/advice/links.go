package advice

import "strings"

// The messages about links.
var (
	PortDown = Says("port-down", "No port of the fabric is active on {nodes}.", "", avoidNodes,
		Admin("Check the cable, the switch and the fabric manager for {nodes}."))
	RailDown = Says("port-down", "One rail is dead: {subject} is not active on {nodes}.",
		"The job has less bandwidth there.",
		avoidNodes,
		Admin("Check the cable and the switch port of {subject} on {nodes}."),
	)
	LinkSlow = Says("link-slow", "{subject} on {nodes} runs at {detail}.", "The slowest link holds back every rank.", avoidNodes,
		Admin("Check the cable and the switch port of {subject} on {nodes}."))

	LinkErrors = Says("link-errors", "A link had errors on {nodes}.", "That points to a cable, a port or a switch.", avoidNodes,
		Admin("Check the links of {nodes}; `jobwire nodes` shows whether other jobs saw errors too."))
)

// WrongPort is the message about a library's RDMA on a management card, beside the ports of the fabric.
func WrongPort(ports []string) Message {
	return Says("link-slow", "RDMA went over {subject}, which is not the fabric.", "", toPorts(ports),
		Admin("If {subject} is meant for jobs, list it in jobwire's setting fabric_devices."))
}

// SlowerPort is the message about a library's RDMA on a slow port of the fabric, beside faster ones.
func SlowerPort(ports []string) Message {
	return Says("link-slow", "RDMA went over {subject}, although there are faster ports: {detail}.", "", toPorts(ports),
		Admin("If only {subject} is meant for jobs, list it in jobwire's setting fabric_devices."))
}

// avoidNodes keeps the next job off the nodes of a finding.
func avoidNodes(s Setup) Remedy {
	if !PlainList(strings.NewReplacer("[", "", "]", "").Replace(s.hosts)) {
		return Comment("run on other nodes: sbatch --exclude=NODES")(s)
	}
	return Comment("run on other nodes: sbatch --exclude='" + s.hosts + "'")(s)
}
