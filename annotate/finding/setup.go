package finding

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"jobwire/internal/mca"
	"jobwire/internal/record"
	"jobwire/internal/remedy"
)

var setupRules = []rule{
	{
		id: "component-excluded", launch: componentExcluded,
		when: "A setting keeps out the component that the job needed. Likely when a log shows the gap but not the settings.",
	},
	{
		id: "component-missing", launch: componentMissing, causes: []string{"ucx-declined", "fabric-unavailable", "port-down"},
		when: "A component that was asked for is not installed or declined, or an Open MPI without UCX fell back to TCP.",
	},
	{
		id: "memlock-low", launch: memlockLow,
		when: "A library could not lock memory. Likely when verbs ran out of memory, or ranks with a limit of 64 MiB or less did not get RDMA.",
	},
	{id: "port-down", launch: portDown, when: "A node has RDMA ports and none is active."},
	{id: "tcp-connect-failed", launch: tcpConnectFailed, when: "A TCP connection between ranks failed or reached the wrong process."},
	{id: "cma-denied", launch: cmaDenied, when: "Ranks on one node may not read each other's memory, as in many containers."},
	{id: "harmless-message", launch: harmlessMessage, when: "A message that looks like trouble and is none."},
}

// need is a component that would have helped a launch.
type need struct{ framework, component string }

// needs lists what could have spared the launch the trouble that it had, with the remedy for that trouble.
func (l *launch) needs() (needs []need, fix string) {
	present := l.job.hardware.Present()
	if l.windowFailures() != nil && !l.has(mca.PT2PTRefused) {
		needs, fix = append(needs, need{"osc", "ucx"}, need{"osc", "pt2pt"}), l.oscRemedy()
	} else if present && l.setup.PML() == "ucx" && l.Path != record.PathLocal && (l.windows("pt2pt") != nil || l.setup.OneSided && l.usesTCP()) {
		needs, fix = append(needs, need{"osc", "ucx"}), l.oscRemedy()
	}
	if (l.has(mca.Unreachable) || l.stranded() != nil) && !l.bypassed() && !l.has(mca.PMLMismatch) {
		needs, fix = append(needs, need{"btl", "tcp"}), l.setup.WithNotes(l.setup.TCP(), "btl")
	}
	if l.lacksRDMA() {
		needs, fix = slices.Insert(needs, 0, need{"pml", l.setup.PML()}), l.rdmaRemedy()
		if l.setup.PML() == "cm" {
			needs = append(needs, need{"mtl", "psm2"}, need{"mtl", "ofi"})
		}
	}
	return needs, fix
}

// lacksRDMA reports whether ranks that had an RDMA device were left with neither a PML nor a BTL to use it.
func (l *launch) lacksRDMA() bool {
	other := func(pml string) bool { return pml != l.setup.PML() }
	return l.job.hardware.Present() && (l.Path != record.PathRDMA || len(l.pmls) > 1) && slices.ContainsFunc(l.pmls, other) &&
		(l.usesTCP() || !l.bypassed() && l.ranks(hasOpenib) == nil)
}

func (l *launch) without(n need) []sighting {
	name := n.framework + " " + n.component
	return l.ranks(func(f *mca.Facts) bool { return slices.Contains(f.Absent, name) })
}

func componentExcluded(l *launch) *hit {
	needs, fix := l.needs()
	h := &hit{severity: record.Warning, remedy: fix}
	var names []string
	for _, n := range needs {
		absent := l.without(n)
		if s := l.setup.Excluding(n.framework, n.component); s != nil {
			if e := said(s); !slices.Contains(h.quotes, e) {
				h.quotes = append(h.quotes, e)
			}
		} else if absent == nil || l.settingsKnown() {
			continue
		}
		if names = append(names, n.framework+" "+n.component); h.where == nil {
			h.where = absent
		}
	}
	switch {
	case names == nil:
		return nil
	case h.quotes == nil:
		h.likely, h.summary = true, "Open MPI did not load "+list(names)+"."
		h.cause = "That means excluded (by --mca, or by openmpi-mca-params.conf as on Debian), or else not installed."
		h.quotes = []record.Evidence{{Text: `no "found loaded component" line for ` + list(names)}}
	default:
		h.summary = "A setting excludes " + list(names) + "."
	}
	return h
}

func list(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// ucxNotBuilt returns the ranks that did not load pml ucx although nothing excludes it.
func (l *launch) ucxNotBuilt() []sighting {
	if !l.settingsKnown() || l.setup.PML() != "ucx" || l.setup.Excluding("pml", "ucx") != nil {
		return nil
	}
	return l.without(need{"pml", "ucx"})
}

func componentMissing(l *launch) *hit {
	where := filter(l.find(mca.ComponentMissing), func(s sighting) bool { return slices.Contains(mca.Frameworks, s.Detail) })
	if where == nil {
		return componentNotLoaded(l)
	}
	framework, component := where[0].Detail, subject(where, "component")
	h := &hit{
		severity: record.Error, where: where,
		summary: "The " + framework + " " + component + " that was asked for is not available, so MPI_Init failed.",
		cause:   "It is not in this Open MPI, or its libraries are not found; `ompi_info` lists what is there.",
		remedy:  "unset OMPI_MCA_" + framework + "\n# and remove any --mca " + framework + " from the mpirun line",
	}
	switch framework + " " + component {
	case "pml ucx":
		h.cause = "UCX declines on a node without an RDMA device that it knows, even when forced; or it is not in this Open MPI."
		h.remedy += "\n# or, to insist: export OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
	case "btl openib":
		h.cause = "It is not in this Open MPI: 5.0 removed it, and pml ucx took its place."
	case "btl ofi":
		h.remedy += "\n# libfabric is usually reached through: --mca pml cm --mca mtl ofi"
	}
	return h
}

// componentNotLoaded is for a component that nobody asked for by name.
func componentNotLoaded(l *launch) *hit {
	if where := l.find(mca.LoadFailed); where != nil {
		name := where[0].Detail + " " + where[0].Subject
		if l.usesTCP() && l.job.hardware.Present() {
			return &hit{
				severity: record.Warning, where: where, summary: "Open MPI could not load " + name + ".",
				cause:  "A library that it needs is missing on the node, or it is left over from another version.",
				remedy: "ompi_info --mca mca_base_component_show_load_errors 1 >/dev/null\n# then install or load the library that this names",
			}
		}
		return &hit{severity: record.Info, where: where, summary: name + " could not be loaded, which is harmless unless the node has that network."}
	}
	if !l.lacksRDMA() || l.ucxNotBuilt() == nil {
		return nil
	}
	return &hit{
		severity: record.Warning, where: l.ucxNotBuilt(), remedy: remedy.BuildUCX,
		summary: "This Open MPI has no pml ucx.", cause: "It was built without UCX, or UCX's libraries are not found.",
		quotes: []record.Evidence{{Text: `no "found loaded component" line for pml ucx`}},
	}
}

func memlockLow(l *launch) *hit {
	const low = 64 << 20
	h := &hit{
		severity: l.loss(), where: l.find(mca.Memlock), remedy: remedy.Memlock,
		summary: "The limit on locked memory is too low for RDMA.", cause: "An adapter can use only memory that is locked.",
	}
	if subject(h.where, "") == mca.DriverLimit {
		h.cause, h.remedy = "The adapter's driver can register only part of the memory.", "# have the administrator raise mlx4_core's log_num_mtt"
	}
	if h.where == nil {
		h.likely, h.where = true, l.find(mca.OutOfMemory)
	}
	if h.where == nil && l.job.hardware.Present() && l.MPI != nil && l.Path != record.PathRDMA {
		for _, part := range l.Parts {
			if limit := record.Or(part.Memlock, low+1); limit <= low {
				h.where = append(h.where, remark(part.Node.Name, "ulimit -l in the ranks: "+humanize.IBytes(limit)))
			}
		}
	}
	if h.where == nil {
		return nil
	}
	return h
}

func portDown(l *launch) *hit {
	h := &hit{severity: l.loss(), where: l.find(mca.PortDown), remedy: remedy.CheckPorts}
	if l.Path != record.PathLocal && l.Path != record.PathRDMA && (l.MPI != nil || l.usesTCP()) {
		ranHere := map[string]bool{}
		for _, part := range l.Parts {
			ranHere[part.Node.Name] = true
		}
		for _, n := range l.job.Nodes {
			name := record.Or(n.Name, "")
			if port := deadPort(n); port != nil && (ranHere[name] || l.Parts == nil) {
				h.where = append(h.where, remark(name, port.Name+" is "+*port.State))
			}
		}
	}
	if h.where == nil {
		return nil
	}
	h.summary = "No RDMA port is active on " + nodesNamed(h.where) + "."
	return h
}

// deadPort returns a port of a node whose ports are all down. A second port without a cable is usual.
func deadPort(n record.Node) (port *record.Device) {
	for i, d := range n.Devices {
		if d.Class == record.ClassRDMA {
			if port = &n.Devices[i]; record.Or(d.State, record.Active) == record.Active {
				return nil
			}
		}
	}
	return port
}

func tcpConnectFailed(l *launch) *hit {
	where := l.find(mca.ConnectFailed)
	if where == nil {
		return nil
	}
	h := &hit{
		severity: record.Error, where: where,
		summary: "A TCP connection to " + subject(where, "a peer") + " failed.",
		cause:   "Open MPI tries every interface, also bridges such as docker0 and virbr0 that lead nowhere; or a firewall is in the way.",
		remedy: "export OMPI_MCA_btl_tcp_if_exclude=lo,docker0,virbr0\n" +
			"# better, name the cluster's network in OMPI_MCA_btl_tcp_if_include instead",
	}
	switch detail(where) {
	case mca.UCX:
		h.cause = "UCX tries every interface, also bridges such as docker0 that lead nowhere; or the peer had already died."
		h.remedy = "ucx_info -d | grep Device\n# then name the RDMA port, or the cluster's interface, in UCX_NET_DEVICES"
	case mca.WrongPeer:
		h.summary = "A TCP connection reached the wrong process."
		h.cause = "Several nodes have the same address, usually on a bridge such as docker0 or virbr0."
	}
	return h
}

func cmaDenied(l *launch) *hit {
	where := l.find(mca.CMADenied)
	if where == nil {
		return nil
	}
	const old, current = "export OMPI_MCA_btl_vader_single_copy_mechanism=none", "export OMPI_MCA_smsc=^cma"
	h := &hit{
		severity: record.Warning, where: where, remedy: old,
		summary: "Ranks on one node may not read each other's memory (cross-memory attach).",
		cause:   "A container without SYS_PTRACE or a ptrace policy forbids it. This is not about the network.",
	}
	switch major := l.setup.Major(); {
	case detail(where) == mca.UCX:
		h.remedy = "export UCX_TLS=^cma"
	case major >= 5:
		h.remedy = current
	case major == 0:
		h.remedy = old + "\n" + current
	}
	return h
}

var noise = map[string]string{
	"osc-ucx-priority": `"OSC UCX component priority set inside component query failed" only says that osc ucx declined.`,
	"no-preset":        `"No preset parameters" only says that openib uses its defaults for this adapter.`,
	"rd-win":           `"rd_win specification is non optimal" is tuning advice for openib's receive queues.`,
	"oob-ud":           `The message about UD-capable devices concerns mpirun's own channel, not MPI traffic.`,
}

func harmlessMessage(l *launch) *hit {
	h := &hit{severity: record.Info, where: l.find(mca.Noise)}
	var texts []string
	for _, s := range h.where {
		if text := noise[s.Subject]; !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	if slices.Sort(texts); texts == nil {
		return nil
	}
	h.summary = strings.Join(texts, " ")
	return h
}
