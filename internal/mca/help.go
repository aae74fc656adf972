package mca

import (
	"cmp"
	"strings"
)

// helpLines are Open MPI's help messages and other text that no process signs. Each pattern lies within one line of the
// original, since the relay reads line by line.
var helpLines = []entry{
	{help: true, kind: NoCPC, pattern: "No OpenFabrics connection schemes reported that they were able to be"},
	{help: true, kind: DeviceFailed, pattern: "WARNING: There was an error initializing an OpenFabrics device"},
	{help: true, kind: IBNotAllowed, pattern: "By default, for Open MPI 4.0 and later, infiniband ports on a device"},
	{help: true, kind: OpenibNoDevice, pattern: "unable to find any relevant network interfaces"},
	{help: true, kind: PortDown, pattern: "there are no active ports detected"},
	{help: true, kind: Memlock, pattern: "BTL failed to initialize while trying to allocate some locked memory"},
	{help: true, kind: Memlock, pattern: "allocate some locked memory"},
	{help: true, kind: Memlock, pattern: "OpenFabrics subsystem is configured to only", subject: DriverLimit},
	{help: true, kind: OutOfMemory, pattern: "A process failed to create a queue pair"},
	{help: true, kind: OutOfMemory, pattern: "Requested CQE: % Error: Cannot allocate memory"},
	{help: true, kind: Memlock, pattern: "BTL failed to register memory in the driver"},
	{help: true, kind: NoIP, pattern: "appears that an OpenFabrics device does not have an IP address"},
	{help: true, kind: DeviceFailed, pattern: "Open MPI failed to open an OpenFabrics device", detail: "open"},
	{help: true, kind: DeviceFailed, pattern: "One or more nonexistent OpenFabrics devices/ports were", detail: "nonexistent"},
	{help: true, kind: LinkFailed, pattern: "The InfiniBand retry count between two MPI processes has been"},
	{help: true, kind: Memlock, pattern: "libibverbs: Warning: RLIMIT_MEMLOCK is % bytes", detail: "%"},

	{help: true, kind: FabricFailed, pattern: "Open MPI failed an OFI Libfabric library call (%)", subject: "%", detail: Libfabric},
	{help: true, kind: FabricFailed, pattern: "PSM2 was unable to open an endpoint", detail: "psm2"},
	{help: true, kind: FabricFailed, pattern: "unable to open an endpoint. Please make sure that the network link", detail: "psm"},
	{help: true, kind: FabricFailed, pattern: "Initialization of PSM2 library failed", detail: "psm2"},
	{help: true, kind: FabricFailed, pattern: "Initialization of PSM library failed", detail: "psm"},
	{help: true, kind: FabricFailed, pattern: "no hfi units are available", detail: "psm2"},
	{help: true, kind: FabricFailed, pattern: "The /dev/hfi% device failed to appear", detail: "psm2"},
	{help: true, kind: FabricFailed, pattern: "The /dev/ipath device failed to appear", detail: "psm"},
	{help: true, kind: FabricFailed, pattern: "no userspace device-specific driver found", detail: "libibverbs"},
	{help: true, kind: FabricFailed, pattern: "%.% can't open hfi unit", detail: "psm2"},
	{help: true, kind: FabricFailed, pattern: "%.% can't open nic unit", detail: "psm3"},
	{help: true, kind: PortDown, pattern: "no hfi units are active", subject: "hfi"},

	{help: true, kind: Unreachable, pattern: "At least one pair of MPI processes are unable to reach each other"},
	{help: true, kind: Unreachable, pattern: "MPI_INIT has failed because at least one MPI process is unreachable"},
	{help: true, kind: ConnectFailed, pattern: "WARNING: Open MPI failed to TCP connect to a peer MPI process"},
	{help: true, kind: ConnectFailed, pattern: "Open MPI detected an inbound MPI TCP connection request from a peer"},
	{help: true, kind: ConnectFailed, pattern: "Open MPI accepted a TCP connection from what appears to be", detail: WrongPeer},
	{help: true, kind: ComponentMissing, pattern: "A requested component was not found, or was unable to be opened"},
	{help: true, kind: ComponentMissing, pattern: "No components were able to be opened in the % framework", detail: "%"},
	{help: true, kind: ComponentMissing, pattern: "No available % components were found", detail: "%"}, // up to 1.10
	{help: true, kind: ComponentMissing, pattern: "the \"sm\" BTL is no longer available", subject: "sm", detail: "btl"},
	{help: true, kind: PT2PTRefused, pattern: "OSC pt2pt component does not support MPI_THREAD_MULTIPLE"},
	{help: true, kind: WindowFailed, pattern: "An error occurred in MPI_Win_%", subject: "%"},
	{help: true, kind: WindowFailed, pattern: "MPI_Win_%: MPI_ERR_WIN", subject: "%", detail: "WIN"}, // a program's own check
	{help: true, kind: WindowFailed, pattern: "mpi4py.MPI.Exception: MPI_ERR_WIN", subject: "create", detail: "WIN"},
	{help: true, kind: CMADenied, pattern: "Linux kernel CMA support was requested"},
	{help: true, kind: CMADenied, pattern: "not available due to different user namespaces"},

	{help: true, kind: Noise, subject: "no-preset", pattern: "WARNING: No preset parameters were found for the device"},
	{help: true, kind: Noise, subject: "rd-win", pattern: "WARNING: rd_win specification is non optimal"},
	{help: true, kind: Noise, subject: "oob-ud", pattern: "Open MPI has detected that there are UD-capable Verbs devices"},

	// What mpirun prints in place of the second and later copies of a help message.
	{help: true, kind: NoCPC, pattern: "help-mpi-btl-openib-cpc-base.txt / no cpcs for port"},
	{help: true, kind: DeviceFailed, pattern: "help-mpi-btl-openib.txt / error in device init"},
	{help: true, kind: IBNotAllowed, pattern: "help-mpi-btl-openib.txt / ib port not selected"},
	{help: true, kind: PortDown, pattern: "help-mpi-btl-openib.txt / no active ports found"},
	{help: true, kind: Memlock, pattern: "help-mpi-btl-openib.txt / init-fail-no-mem"},
	{help: true, kind: Unreachable, pattern: "help-mca-bml-r2.txt / unreachable proc"},
	{help: true, kind: PT2PTRefused, pattern: "help-osc-pt2pt.txt / mpi-thread-multiple-not-supported"},

	{help: true, kind: Version, subject: "%", pattern: "(Open MPI) %"},          // mpirun --version
	{help: true, kind: Version, subject: "%", pattern: "Open MPI: %"},           // ompi_info
	{help: true, kind: Version, subject: "%", pattern: "Open MPI v%, package:"}, // MPI_Get_library_version

	{pattern: "Local host: %", field: setHost},
	{pattern: "Host: %", field: setHost},
	{pattern: "Hostname: %", field: setHost},
	{pattern: "Process 1 (% is on host: %", field: func(c *Clue, f fields) { c.Host = f.word(1) }},
	{pattern: "Local device: %", field: setSubject},
	{pattern: "Local adapter: %", field: setSubject},
	{pattern: "Device: %", field: func(c *Clue, f fields) { c.Subject = cmp.Or(c.Subject, f.word(0)) }},
	{pattern: "Component: %", field: setSubject},
	{pattern: "Module: *(%)", field: func(c *Clue, f fields) { c.Subject = f.word(1) }},
	{pattern: "Message: connect() to % failed", field: setSubject},
	{pattern: "Local port: %", field: func(c *Clue, f fields) { c.Subject += ":" + f.word(0) }},
	{pattern: "CPCs attempted: %, %, %", field: setDetail},
	{pattern: "CPCs attempted: %, %", field: setDetail},
	{pattern: "CPCs attempted: %", field: setDetail},
	{pattern: "BTLs attempted: *Your MPI job", field: func(c *Clue, f fields) { c.Detail = f.word(0) }},
	{pattern: "Nonexistent entities: %", field: setSubject},
	{pattern: "Framework: %", field: setDetail},
	{pattern: "Memlock limit: %", field: setDetail},
	{pattern: "MPI_ERR_%:", field: setDetail},
}

func setHost(c *Clue, f fields)    { c.Host = f.word(0) }
func setSubject(c *Clue, f fields) { c.Subject = f.word(0) }

func setDetail(c *Clue, f fields) {
	c.Detail = strings.TrimRight(f.word(0)+","+f.word(1)+","+f.word(2), ",")
}
