package openmpi

import (
	"cmp"
	"slices"
	"strings"

	"jobwire/internal/evidence"
	"jobwire/internal/fabric"
	"jobwire/internal/library/scan"
	"jobwire/internal/record"
)

// helpLines are Open MPI's help messages and other text that no process signs. Each pattern lies within one line of the
// original, since the relay reads line by line.
var helpLines = []scan.Entry{
	{Help: true, Kind: evidence.NoCPC, Pattern: "No OpenFabrics connection schemes reported that they were able to be"},
	{Help: true, Kind: evidence.DeviceFailed, Pattern: "WARNING: There was an error initializing an OpenFabrics device"},
	{Help: true, Kind: evidence.IBNotAllowed, Pattern: "By default, for Open MPI 4.0 and later, infiniband ports on a device"},
	{Help: true, Kind: evidence.OpenibNoDevice, Pattern: "unable to find any relevant network interfaces"},
	{Help: true, Kind: evidence.PortDown, Pattern: "there are no active ports detected"},
	{Help: true, Kind: evidence.Memlock, Pattern: "BTL failed to initialize while trying to allocate some locked memory"},
	{Help: true, Kind: evidence.Memlock, Pattern: "allocate some locked memory"},
	{Help: true, Kind: evidence.Memlock, Pattern: "OpenFabrics subsystem is configured to only", Reason: evidence.DriverLimit},
	{Help: true, Kind: evidence.OutOfMemory, Pattern: "Requested CQE: % Error: Cannot allocate memory"},
	{Help: true, Kind: evidence.Memlock, Pattern: "BTL failed to register memory in the driver"},
	{Help: true, Kind: evidence.NoIP, Pattern: "appears that an OpenFabrics device does not have an IP address"},
	{Help: true, Kind: evidence.DeviceFailed, Pattern: "Open MPI failed to open an OpenFabrics device", Reason: cannotOpen},
	{
		Help:    true,
		Kind:    evidence.DeviceFailed,
		Pattern: "One or more nonexistent OpenFabrics devices/ports were",
		Reason:  Nonexistent,
	},

	{
		Help:      true,
		Kind:      evidence.FabricFailed,
		Pattern:   "Open MPI failed an OFI Libfabric library call (%)",
		Component: evidence.Libfabric,
	},
	{Help: true, Kind: evidence.FabricFailed, Pattern: "PSM2 was unable to open an endpoint", Component: "psm2"},
	{
		Help:      true,
		Kind:      evidence.FabricFailed,
		Pattern:   "unable to open an endpoint. Please make sure that the network link",
		Component: "psm",
	},
	{Help: true, Kind: evidence.FabricFailed, Pattern: "Initialization of PSM2 library failed", Component: "psm2"},
	{Help: true, Kind: evidence.FabricFailed, Pattern: "Initialization of PSM library failed", Component: "psm"},

	{Help: true, Kind: evidence.Unreachable, Pattern: "At least one pair of MPI processes are unable to reach each other"},
	{Help: true, Kind: evidence.Unreachable, Pattern: "MPI_INIT has failed because at least one MPI process is unreachable"},
	{Help: true, Kind: evidence.ConnectFailed, Pattern: "WARNING: Open MPI failed to TCP connect to a peer MPI process"},
	{Help: true, Kind: evidence.ConnectFailed, Pattern: "Open MPI detected an inbound MPI TCP connection request from a peer"},
	{
		Help:    true,
		Kind:    evidence.ConnectFailed,
		Pattern: "Open MPI accepted a TCP connection from what appears to be",
		Reason:  evidence.WrongPeer,
	},
	{Help: true, Kind: evidence.ComponentMissing, Pattern: "A requested component was not found, or was unable to be opened"},
	{Help: true, Kind: evidence.ComponentMissing, Pattern: "No components were able to be opened in the % framework",
		Takes: setFramework},
	// Up to 1.10.
	{Help: true, Kind: evidence.ComponentMissing, Pattern: "No available % components were found", Takes: setFramework},
	{Help: true, Kind: evidence.ComponentMissing, Pattern: "the \"sm\" BTL is no longer available", Component: "sm",
		Takes: func(c *evidence.Clue, _ scan.Fields) { c.Framework = "btl" }},
	{Help: true, Kind: evidence.PT2PTRefused, Pattern: "OSC pt2pt component does not support MPI_THREAD_MULTIPLE"},
	{Help: true, Kind: evidence.WindowFailed, Pattern: "An error occurred in MPI_Win_%", Takes: windowCall(creating)},
	{
		Help:    true,
		Kind:    evidence.WindowFailed,
		Pattern: "MPI_Win_%: MPI_ERR_WIN",
		Takes:   windowCall(evidence.NoOSC),
	}, // a program's own check
	{Help: true, Kind: evidence.WindowFailed, Pattern: "mpi4py.MPI.Exception: MPI_ERR_WIN", Reason: evidence.NoOSC},
	{Help: true, Kind: evidence.CMADenied, Pattern: "Linux kernel CMA support was requested"},
	{Help: true, Kind: evidence.CMADenied, Pattern: "not available due to different user namespaces"},

	{Help: true, Kind: evidence.Noise, Reason: "no-preset", Pattern: "WARNING: No preset parameters were found for the device"},
	{Help: true, Kind: evidence.Noise, Reason: "rd-win", Pattern: "WARNING: rd_win specification is non optimal"},
	{Help: true, Kind: evidence.Noise, Reason: "oob-ud", Pattern: "Open MPI has detected that there are UD-capable Verbs devices"},

	// What mpirun prints in place of the second and later copies of a help message.
	{Help: true, Kind: evidence.NoCPC, Pattern: "help-mpi-btl-openib-cpc-base.txt / no cpcs for port"},
	{Help: true, Kind: evidence.DeviceFailed, Pattern: "help-mpi-btl-openib.txt / error in device init"},
	{Help: true, Kind: evidence.IBNotAllowed, Pattern: "help-mpi-btl-openib.txt / ib port not selected"},
	{Help: true, Kind: evidence.PortDown, Pattern: "help-mpi-btl-openib.txt / no active ports found"},
	{Help: true, Kind: evidence.Memlock, Pattern: "help-mpi-btl-openib.txt / init-fail-no-mem"},
	{Help: true, Kind: evidence.Unreachable, Pattern: "help-mca-bml-r2.txt / unreachable proc"},
	{Help: true, Kind: evidence.PT2PTRefused, Pattern: "help-osc-pt2pt.txt / mpi-thread-multiple-not-supported"},

	{Pattern: "(Open MPI) %", Fold: installed},          // mpirun --version
	{Pattern: "Open MPI: %", Fold: installed},           // ompi_info
	{Pattern: "Open MPI v%, package:", Fold: installed}, // MPI_Get_library_version

	{Pattern: "MCA %: % (MCA v%, API v%, Component v%)", Fold: built}, // ompi_info

	{Pattern: "Local host: %", Field: setHost},
	{Pattern: "Host: %", Field: setHost},
	{Pattern: "Hostname: %", Field: setHost},
	{Pattern: "Process 1 (% is on host: %", Field: func(c *evidence.Clue, f scan.Fields) { c.Host = f.Word(1) }},
	{Pattern: "Local device: %", Field: scan.Device},
	{Pattern: "Local adapter: %", Field: scan.Device},
	{Pattern: "Device: %", Field: func(c *evidence.Clue, f scan.Fields) { c.Device = cmp.Or(c.Device, f.Word(0)) }},
	{Pattern: "Component: %", Field: scan.Component},
	{Pattern: "Module: *(%)", Field: func(c *evidence.Clue, f scan.Fields) { c.Component = f.Word(1) }},
	{Pattern: "Message: connect() to % failed", Field: scan.Peer},
	{Pattern: "Local port: %", Field: func(c *evidence.Clue, f scan.Fields) { c.Device += ":" + f.Word(0) }},
	{Pattern: "CPCs attempted: %, %, %", Field: setOthers},
	{Pattern: "CPCs attempted: %, %", Field: setOthers},
	{Pattern: "CPCs attempted: %", Field: setOthers},
	{Pattern: "BTLs attempted: *Your MPI job", Field: func(c *evidence.Clue, f scan.Fields) { c.Others = f.Word(0) }},
	{Pattern: "Nonexistent entities: %", Field: scan.Device},
	{Pattern: "Framework: %", Field: func(c *evidence.Clue, f scan.Fields) {
		c.Framework = f.Word(0)
		if c.Kind == evidence.ComponentMissing && !slices.Contains(fabric.Frameworks, c.Framework) { // fatal too, but no transport's
			c.Kind = evidence.Unrecognised
		}
		if c.Framework == "psec" {
			c.Reason = security
		}
	}},
	{Pattern: "Memlock limit: %", Kind: evidence.Memlock, Field: func(*evidence.Clue, scan.Fields) {}},
}

func setHost(c *evidence.Clue, f scan.Fields) {
	if f[0][0] != '[' { // the fork warning has the process's name there
		c.Host = f.Word(0)
	}
}

func setFramework(c *evidence.Clue, f scan.Fields) { c.Framework = f.Word(0) }

// windowCall gives a reason to the calls that make a window. From the others, MPI_ERR_WIN means a bad handle.
func windowCall(reason evidence.Reason) func(*evidence.Clue, scan.Fields) {
	return func(c *evidence.Clue, f scan.Fields) {
		if fabric.HasPrefix(f.Word(0), []string{"create", "allocate"}) {
			c.Reason = reason
		}
	}
}

// installed notes a version that the output names. A paste may name several.
func installed(_ *scan.Process, m scan.Message) { noteVersion(m.Unsigned(), m.Word(0)) }

// built reads a component of the frameworks that choose a transport. It has the version of its Open MPI.
func built(_ *scan.Process, m scan.Message) {
	if slices.Contains(fabric.Frameworks, m.Word(0)) {
		m.Report(evidence.Clue{Kind: evidence.Offered, Framework: m.Word(0), Component: m.Word(1), Text: m.Quote()})
		if p := m.Unsigned(); p.Facts.Libraries == nil {
			noteVersion(p, m.Word(4))
		}
	}
}

func noteVersion(p *scan.Process, version string) {
	known := slices.ContainsFunc(p.Facts.Libraries, func(l record.Library) bool { return record.Or(l.Version, "") == version })
	if !known && len(p.Facts.Libraries) < scan.MaxNames {
		p.Facts.Libraries = append(p.Facts.Libraries, record.Library{Name: record.OpenMPI, Version: &version})
	}
}

func setOthers(c *evidence.Clue, f scan.Fields) {
	c.Others = strings.TrimRight(f.Word(0)+","+f.Word(1)+","+f.Word(2), ",")
}
